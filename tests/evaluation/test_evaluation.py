import csv

import numpy as np
import pytest

import sspx

TRUTH = np.add.outer(np.arange(24) // 12 * 2, np.arange(30) // 17).astype(np.uint8)
NAMES = ("=1+1", "b")


@pytest.fixture
def data(tmp_path):
    for folder, content in {
        "images": 80 * TRUTH,
        "truth": TRUTH,
        "theirs/fine": TRUTH,
        "theirs/coarse": TRUTH // 2,
    }.items():
        (tmp_path / folder).mkdir(parents=True)
        for name in NAMES:
            sspx.write_image(tmp_path / folder / f"{name}.png", content)
    return tmp_path


def evaluate(methods, data, **options):
    return sspx.evaluate(methods, data / "images", data / "truth", counts=[12, 6], **options)


def test_names_callables_and_folders_are_scored_alike(data):
    methods = {
        "flic": "flic",
        "$rows": lambda image, n: np.indices(image.shape)[0] * n // 24,
        "_theirs": data / "theirs",
    }
    result = evaluate(methods, data, jobs=2)
    means = result.means()
    assert [(m.method, m.n_segments) for m in means] == [
        *[(name, n) for name in ("flic", "$rows") for n in (6, 12)],
        ("_theirs", 2),
        ("_theirs", 4),
    ]
    assert [m.achievable_accuracy for m in means[2:]] == pytest.approx([17 / 30] * 3 + [1])
    figure = result.plot()
    assert [len(ax.lines) for ax in figure.axes] == [3, 3, 3]
    assert figure.axes[2].lines[2].get_xydata().tolist() == [[2, pytest.approx(17 / 30)], [4, 1]]
    sspx.plots.save(figure, data / "plot.png")


def test_scattered_and_negative_labels_gain_nothing(data):
    stripes = evaluate({"stripes": lambda image, n: np.indices(image.shape)[0] % 2 - 1}, data).scores[0]
    assert (stripes.n_segments, stripes.achievable_accuracy) == (24, pytest.approx(17 / 30))


def test_names_stay_text_in_the_csv(data):
    evaluate({"theirs": data / "theirs/fine"}, data).write_csv(data / "scores.csv")
    with (data / "scores.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["image"], row["boundary_recall"], row["seconds"]) for row in rows] == [
        ("'=1+1.png", "1", ""),
        ("b.png", "1", ""),
    ]


def test_missing_and_misshapen_files_are_named(data):
    sspx.write_image(data / "theirs/fine/b.png", TRUTH.T)
    with pytest.raises(ValueError, match=r"b\.png has shape \(30, 24\)"):
        evaluate({"theirs": data / "theirs"}, data)
    (data / "truth/b.png").unlink()
    with pytest.raises(ValueError, match=r"no file for b\.png"):
        evaluate(["flic"], data)


def test_limit_is_a_count_of_images(data):
    assert [score.image for score in evaluate({"theirs": data / "theirs/fine"}, data, limit=1).scores] == ["=1+1.png"]
    for limit in (0, -1, False):
        with pytest.raises(sspx.ArgumentError, match=r"^limit must"):
            evaluate(["flic"], data, limit=limit)
