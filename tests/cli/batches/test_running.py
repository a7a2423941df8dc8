from pathlib import Path

import numpy as np
import pytest

import sspx
from sspx.apps.cli import run

SEGMENT = "segment --method flic --json"


def test_a_bad_file_is_reported_and_the_rest_go_on(command, folder, listing):
    Path("in/0.png").touch()
    ran = command(f"{SEGMENT} in missing.png -o out", 1)
    assert [name for name, status in ran.statuses.items() if status == "failed"] == ["0.png", "missing.png"]
    assert len(ran.complaints) == 2
    assert len(listing("out")) == 3


@pytest.mark.parametrize("name", ["closure --model light", "saliency"])
def test_other_commands_take_folders(command, folder, listing, name):
    assert "3 done" in command(f"{name} in -o out -j 2").out
    assert listing("out") == ["a.JPG.png", "a.png.png", "b.v2.png"]


def test_a_folder_there_and_back(command, folder, listing):
    command("compress in -o small --max-bytes 400 --effort 0 -j 2")
    command("decompress small -o back --format tif")
    assert listing("back") == ["a.JPG.tif", "a.png.tif", "b.v2.tif"]


def test_a_task_that_fails_leaves_none_of_its_outputs(command, folder, listing, monkeypatch):
    def refuse(path, _, **__):
        raise ValueError(f"{path} cannot hold it")

    monkeypatch.setattr(sspx, "write_image", refuse)  # after the labels are written
    ran = command(f"{SEGMENT} in/a.png in/b.v2.png -o out --overlay out", 1)
    assert ran.records[0]["error"] == f"{Path('in/a.png')}: {Path('out/a-overlay.png')} cannot hold it"
    assert listing("out") == []


@pytest.fixture
def meanwhile(monkeypatch):
    """Has something happen once, while a command is at work on its first image."""

    def arrange(event):
        def segment(*arguments, **options):
            monkeypatch.setattr(sspx, "segment", original)
            event()
            return original(*arguments, **options)

        original = sspx.segment
        monkeypatch.setattr(sspx, "segment", segment)

    return arrange


@pytest.mark.parametrize("second", ["in -o out", "in -o out --force", "in/b.v2.png -o out/b.v2.npy"])
def test_a_second_run_on_the_same_outputs_gives_way(command, folder, meanwhile, second):
    statuses = []
    meanwhile(lambda: statuses.append(run(f"{SEGMENT} -n 30 {second}".split())))
    (complaint,) = command(f"{SEGMENT} in -o out -n 20").complaints
    assert statuses == [1]
    assert "another run of sspx" in complaint
    assert [np.load(path).max() for path in Path("out").glob("*.npy")] == [19] * 3


def test_runs_with_different_inputs_share_a_folder(command, folder, meanwhile):
    meanwhile(lambda: run(f"{SEGMENT} in/b.v2.png -o out".split()))
    command(f"{SEGMENT} in/a.png -o out")
    assert command(f"{SEGMENT} in/a.png in/b.v2.png -o out").statuses == {"a.png": "skipped", "b.v2.png": "skipped"}


@pytest.mark.parametrize("line", ["in -o out", "in -o out --force", "in/b.v2.png -o out/b.v2.npy"])
def test_a_file_that_appears_during_a_run_is_kept(command, folder, meanwhile, line):
    Path("out").mkdir()
    meanwhile(lambda: Path("out/b.v2.npy").write_text("precious"))
    assert "another program wrote it" in command(f"{SEGMENT} {line}", 1).complaints[0]
    command(f"{SEGMENT} in -o out", 1)
    assert Path("out/b.v2.npy").read_text() == "precious"


@pytest.mark.parametrize(
    ("line", "workers"),
    [("photo.png", 3), ("photo.png --workers 1", 1), ("in -o out", 1), ("in -o out --workers 2", 2)],
)
def test_a_single_input_gets_the_cores_that_the_process_may_use(command, folder, monkeypatch, line, workers):
    def segment(*arguments, **options):
        seen.add(options["workers"])
        return original(*arguments, **options)

    original, seen = sspx.segment, set()
    monkeypatch.setattr(sspx, "segment", segment)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 5, 6}, raising=False)
    command(f"{SEGMENT} {line}")
    assert seen == {workers}
