"""Each command gives what the library gives."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal
from PIL import Image

import sspx
from sspx.apps import closure, compression, saliency
from tests.compression.conformance.check import HERE as CONFORMANCE


def test_segment_writes_every_output(command, photo):
    command(
        "segment photo.png -n 30 --start-label 1 -o a.tif --overlay b.png --mean-colours c.png --graph d.svg "
        "--regions e.npz"
    )
    labels = sspx.segment(photo, 30, start_label=1)
    assert_array_equal(sspx.read_labels("a.tif"), labels)
    assert_array_equal(sspx.read_image("b.png"), sspx.plots.draw_boundaries(photo, labels))
    assert_array_equal(sspx.read_image("c.png"), sspx.plots.draw_mean_colours(photo, labels))
    assert ElementTree.parse("d.svg").getroot().tag.endswith("svg")
    for name, column in sspx.measure_regions(photo, labels)._asdict().items():
        assert_array_equal(np.load("e.npz")[name], column)


def test_segment_takes_maps_and_masks_from_files(command, photo):
    ramp = np.uint8(np.indices(photo.shape[:2])[1] * 2)
    sspx.write_image("ramp.png", ramp)
    sspx.write_image("mask.png", np.dstack([0 * photo, 255 * np.uint8(ramp > 50)]))  # black paint on a clear ground
    np.save("holed.npy", np.where(ramp[..., None] > 50, photo, np.nan))
    for options, expected in {
        "photo.png --mask mask.png --edges ramp.png": sspx.segment(photo, 30, mask=ramp > 50, edges=ramp),
        "photo.png --saliency": saliency.segment(photo, 30),
        "photo.png --saliency ramp.png --strength 3": saliency.segment(photo, 30, saliency=ramp, strength=3),
        "--saliency=ramp.png photo.png": saliency.segment(photo, 30, saliency=ramp),
        "holed.npy --no-data nan --json": sspx.segment(photo / 1, 30, mask=ramp > 50),
    }.items():
        command(f"segment {options} -n 30 -f -o a.npy")
        assert_array_equal(np.load("a.npy"), expected)


def test_compress_info_decompress(command):
    (made,) = command("compress photo.png --max-bytes 500 --saliency --json").records
    data = Path("photo.sspx").read_bytes()
    assert made["bytes"] == len(data) <= 500
    assert (made["version"], made["settings"]["max_bytes"]) == (sspx.__version__, 500)
    assert sum(command("info photo.sspx --json").records[0]["sizes"].values()) == len(data)
    assert "100 × 67 RGB uint8" in command("info .").out
    command("decompress photo.sspx -o back.png --labels labels.png")
    assert_array_equal(sspx.read_image("back.png"), compression.decompress(data))
    assert_array_equal(sspx.read_labels("labels.png"), compression.read_model(data).labels)


@pytest.mark.parametrize(("option", "expected"), [("", {}), ("--keep-exif", {315: "A. Maker"})])
def test_exif_is_kept_only_on_request(command, photo, option, expected):
    exif = Image.Exif()
    exif.update({274: 6, 315: "A. Maker"})
    Image.fromarray(photo).save("turned.jpg", exif=exif)
    assert command(f"compress turned.jpg --max-error 0 --json {option}").records[0]["psnr"] == "inf"
    command("decompress turned.sspx")
    assert_array_equal(sspx.read_image("turned.png"), sspx.read_image("turned.jpg"))
    with Image.open("turned.png") as picture:
        assert dict(picture.getexif()) == expected
    assert "--keep-exif" in command("compress --help").out


def test_compare(command, photo):
    sspx.write_image("photo.png", photo[:40, :40])
    command("compare photo.png --effort 0")
    assert sspx.read_image("photo-compare.png").std() > 10


def test_closure_writes_every_output(command, photo):
    hints = "--inside 25,48 --inside 30,50 --outside 60,5 --box 0,2,66,98"
    command(f"closure photo.png -o a.png --cutout b.png --svg c.svg --coco d.json --sheet e.png --rank 2 {hints}")
    figure = closure.extract(photo, inside=[(25, 48), (30, 50)], outside=[(60, 5)], box=(0, 2, 66, 98))[1]
    assert_array_equal(sspx.read_image("a.png"), 255 * figure.mask)
    assert_array_equal(sspx.read_image("b.png"), closure.cutout(photo, figure))
    assert Path("c.svg").read_text() == closure.to_svg([figure])
    assert json.loads(Path("d.json").read_text())["annotations"][0]["area"] == figure.mask.sum()
    assert sspx.read_image("e.png").std() > 10


def test_closure_takes_scribbles(command, photo):
    scribble = np.zeros(photo.shape[:2], bool)
    scribble[55, 5:15] = True
    sspx.write_image("scribble.png", scribble)
    command("closure photo.png --inside scribble.png --model light")
    assert sspx.read_mask("photo-mask.png")[scribble].all()


def test_saliency(command, photo):
    command("saliency photo.png -n 30")
    assert_array_equal(sspx.read_image("photo-saliency.png"), np.rint(255 * saliency.gbvs(photo)))
    assert Path("photo-weighting.png").exists()
    command("saliency photo.png --model objects -o a.npy")
    assert_array_equal(np.load("a.npy"), saliency.objects(photo))


def test_video(command, photo):
    with sspx.clip_writer("clip.mp4", rate=10) as append:
        for shift in range(5):
            append(photo[:64, shift : shift + 80])
    assert command("video clip.mp4 -n 20 --compactness 30 --json").records[0]["frames"] == 5
    assert_array_equal(
        np.load("clip-labels.npy"), list(sspx.segment_video(sspx.read_clip("clip.mp4").frames, 20, compactness=30))
    )
    assert sspx.read_clip("clip-overlay.mp4")[1:] == (5, 10)
    for workers in (1, 2):
        command(f"video clip.mp4 -n 20 --compactness 30 --overlay {workers}.mp4 --workers {workers}")
    assert Path("1.mp4").read_bytes() == Path("2.mp4").read_bytes()


def test_tiles(command, photo):
    sspx.write_image("big.tif", photo)
    for count in (150, 160):
        command(f"tiles big.tif -n {count} --tile-size 50 --method flic --force")
        assert len(np.unique(zarr.open("big-labels.zarr"))) == count


def test_evaluate_scores_the_commands_own_labels_as_it_scores_the_method(command, photo):
    command("segment photo.png -n 5 -o truth --format png")
    command("segment photo.png -n 30 --method flic -o saved")
    ours, saved = command("evaluate . truth -m flic --labels saved -n 30 --json").records
    assert 0.5 < ours["achievable_accuracy"] == saved["achievable_accuracy"] < 1
    assert len(Path("evaluation.csv").read_text().splitlines()) == 3
    assert Path("evaluation.png").exists()


@pytest.mark.filterwarnings("ignore:using the light model")
def test_the_demo_replaces_its_own_figure_and_no_other_file(command, offline):
    for _ in range(2):
        assert "PSNR" in command("demo photo.png").out
    sspx.write_image("sspx-demo.png", [[1]])
    command("demo photo.png", 1)
    assert sspx.read_image("sspx-demo.png").shape == (1, 1)


WARMUP = """
import sys
from numba.core import event
from sspx.apps.cli import run

assert run(["warmup"]) == 0
with event.install_recorder("numba:compiler_lock") as loaded:  # held to compile a kernel, or to load it from the cache
    assert [run(line.split()) for line in sys.argv[1:]] == [0] * len(sys.argv[1:])
assert not loaded.buffer
"""


def test_warmup_leaves_nothing_to_compile(command):
    """In a new process, because in this one other tests have compiled the kernels."""
    lines = ["segment photo.png --edges learned --regions a.npz", "compress photo.png", "closure photo.png"]
    subprocess.run([sys.executable, "-c", WARMUP, *lines], check=True)


@pytest.mark.parametrize(("option", "workers"), [("", 3), ("--workers 1", 1)])
@pytest.mark.parametrize(
    ("line", "function", "argument"),
    [
        ("segment volume.npy --spacing 1 1 1 -n 9", "sspx.segment_volume", "workers"),
        ("video photo.png", "sspx.segment_video", "workers"),
        ("tiles photo.png -n 9", "sspx.segment_tiled", "jobs"),
        ("saliency photo.png --labels a.npy", "sspx.apps.saliency.segment", "workers"),
        ("compress photo.png", "sspx.apps.compression.compress_raster", "workers"),
        ("decompress a.sspx", "sspx.apps.compression.decompress_raster", "workers"),
    ],
)
def test_a_single_input_gets_the_cores_by_default(command, monkeypatch, line, function, argument, option, workers):
    def report(*_, **options):
        raise ValueError(f"{options[argument]} threads")

    np.save("volume.npy", np.zeros((4, 4, 4)))
    shutil.copy(CONFORMANCE / "version-2/psnr.sspx", "a.sspx")
    monkeypatch.setattr(function, report)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 5, 6}, raising=False)
    assert command(f"{line} {option}", 1).complaints[0].endswith(f": {workers} threads")
