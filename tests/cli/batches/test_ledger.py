import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import sspx

SEGMENT = "segment --method flic --json"


def test_a_rerun_makes_only_what_is_missing(command, folder):
    command(f"{SEGMENT} in -o out --overlay out")
    Path("out/b.v2-overlay.png").unlink()
    with Path("out/.sspx-batch.jsonl").open("a") as ledger:
        ledger.write('\n{"output": "cut sho')
    found = command(f"{SEGMENT} in -o out --overlay out --workers 2").statuses
    assert found == {"a.png": "skipped", "a.JPG": "skipped", "b.v2.png": "done"}


def test_stale_outputs_are_never_taken_for_done(command, folder):
    command(f"{SEGMENT} in -o out -n 20")
    assert set(command(f"{SEGMENT} in -o out -n 30", 1).statuses.values()) == {"failed"}
    shutil.copy("in/b.v2.png", "in/a.png")
    command(f"{SEGMENT} in/b.v2.png -o out/b.v2.npy -n 40 --force")
    found = command(f"{SEGMENT} in -o out -n 20", 1).statuses
    assert found == {"a.png": "failed", "a.JPG": "skipped", "b.v2.png": "failed"}


def test_outputs_beside_the_inputs_neither_replace_nor_become_them(command, folder):
    before = Path("in/b.v2.png").read_bytes()
    assert "is an input" in command(f"{SEGMENT} in -o in --format png -f", 1).complaints[0]
    assert Path("in/b.v2.png").read_bytes() == before
    assert set(command(f"{SEGMENT} in -o in --format png", 1).statuses) == {"a.png", "a.JPG", "b.v2.png"}


def test_a_photograph_put_in_an_outputs_place_is_an_input(command, folder):
    command(f"{SEGMENT} in --overlay in")
    shutil.copy("photo.png", "in/b.v2-overlay.png")
    assert "is an input" in command(f"{SEGMENT} in --overlay in --force", 1).complaints[0]
    assert Path("in/b.v2-overlay.png").read_bytes() == Path("photo.png").read_bytes()


@pytest.fixture
def interrupted(command, monkeypatch):
    """Runs a command line that gets Ctrl-C just before it would move its (done + 1)th output into place."""

    def run(line, done):
        def publish(staging, output):
            if next(calls) == done:
                raise KeyboardInterrupt
            original(staging, output)

        original, calls = sspx.Staging.publish, iter(range(done + 1))
        with monkeypatch.context() as patch:
            patch.setattr(sspx.Staging, "publish", publish)
            command(line, 130)

    return run


@pytest.mark.parametrize("done", range(4))
def test_a_forced_run_that_was_cut_short_resumes(command, folder, interrupted, done):
    line = f"{SEGMENT} in -o out --regions out"
    command(f"{line} -n 20")
    interrupted(f"{line} -n 30 --force", done)
    assert list(command(f"{line} -n 30").statuses.values()).count("skipped") == done // 2
    assert [np.load(path).max() for path in Path("out").glob("*.npy")] == [29] * 3
    assert [len(np.load(path)["label"]) for path in Path("out").glob("*.npz")] == [30] * 3


@pytest.mark.parametrize("name", ["a.png.npy", "b.v2.npy"], ids=["recorded", "not begun"])
def test_a_strangers_file_under_a_pending_name_is_neither_done_nor_replaced(command, folder, interrupted, name):
    interrupted(f"{SEGMENT} in -o out", 1)
    Path("out", name).write_text("precious")
    assert sorted(command(f"{SEGMENT} in -o out", 1).statuses.values()) == ["done", "failed", "skipped"]
    assert Path("out", name).read_text() == "precious"


@pytest.mark.parametrize("line", ["{}/a.npy", "photo.png --mask {}/a.npy"])
def test_a_file_is_known_by_its_content(command, photo, line):
    for name, shift in {"one": 0, "twin": 0, "other": 9}.items():
        Path(name).mkdir()
        np.save(f"{name}/a.npy", np.roll(photo[..., 0] > 100, shift, 1))
        os.utime(f"{name}/a.npy", (9, 9))
    os.utime("twin/a.npy", (99, 99))
    for name, status in {"one": "done", "twin": "skipped", "other": "failed"}.items():
        (record,) = command(f"{SEGMENT} -n 200 {line.format(name)} -o out", int(status == "failed")).records
        assert record["status"] == status


def test_outputs_on_two_drives_resume(command, folder, monkeypatch):
    def relpath(path, start):
        if Path(path).parts[0] == "far":
            raise ValueError("path is on mount 'D:', start on mount 'C:'")
        return original(path, start)

    original = os.path.relpath
    with monkeypatch.context() as patch:
        patch.setattr("os.path.relpath", relpath)
        for status in ("done", "skipped"):
            assert set(command(f"{SEGMENT} in -o out --overlay far").statuses.values()) == {status}


def first_version_entry(name, settings, source, output, *, finished):
    """A line as 0.1.0 wrote it, when a task began or when it ended."""

    def identity(path):
        return [path.name, path.stat().st_size, path.stat().st_mtime_ns]

    entry = {"output": output, "source": identity(Path(source)), "command": name, "before": None}
    entry["settings"] = json.dumps(settings, sort_keys=True, default=identity)
    return "\n" + json.dumps(entry | ({"after": identity(Path("out", output))} if finished else {}))


DEFAULTS = {"method": "geodesic", "n_segments": 400, "start_label": 0}


@pytest.mark.parametrize(
    ("line", "settings", "output"),
    [
        ("segment", DEFAULTS, "photo.npy"),
        (
            "segment --mask photo.png --value-range 0 9",
            DEFAULTS | {"mask": Path("photo.png"), "value_range": [0.0, 9.0]},
            "photo.npy",
        ),
        ("segment --no-data nan", DEFAULTS | {"no_data": float("nan")}, "photo.npy"),
        ("segment --workers 2", DEFAULTS | {"workers": 2}, "photo.npy"),
        ("compress", {"keep_exif": False}, "photo.sspx"),
        ("decompress", {}, "photo.png"),
        ("compare", {}, "photo-compare.png"),
        ("closure", {"edges": "learned", "method": "salient", "n_figures": 10, "rank": 1}, "photo.png"),
        ("saliency", {"model": "gbvs", "n_segments": 400}, "photo.png"),
    ],
)
def test_what_the_first_version_finished_stays_done(command, line, settings, output):
    Path("out").mkdir()
    Path("out", output).write_text("a result")
    entry = first_version_entry(line.split()[0], settings, "photo.png", output, finished=True)
    Path("out/.sspx-batch.jsonl").write_text(entry)
    assert command(f"{line} photo.png -o out --json").statuses == {"photo.png": "skipped"}
    os.utime("photo.png", (0, 0))
    command(f"{line} photo.png -o out", 1)


def test_what_the_first_version_began_is_taken_up_only_if_it_is_ours(command, folder):
    outputs = {"a.png": "a.png.npy", "a.JPG": "a.JPG.npy", "b.v2.png": "b.v2.npy"}
    Path("out").mkdir()
    Path("out/.sspx-batch.jsonl").write_text(
        "".join(
            first_version_entry("segment", DEFAULTS | {"method": "flic"}, f"in/{source}", output, finished=False)
            for source, output in outputs.items()
        )
    )
    command(f"{SEGMENT} in/a.png -o out/a.png.npy")
    Path("out/a.JPG.npy").write_text("precious")
    for ours in ("done", "skipped"):
        assert command(f"{SEGMENT} in -o out", 1).statuses == {"a.png": ours, "a.JPG": "failed", "b.v2.png": ours}
    assert Path("out/a.JPG.npy").read_text() == "precious"
