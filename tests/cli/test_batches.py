import shutil
from pathlib import Path

import numpy as np
import pytest

import sspx

SEGMENT = "segment --method flic --json"


@pytest.fixture
def folder(command, photo):
    Path("in/deep").mkdir(parents=True)
    for shift, name in enumerate(("a.png", "a.JPG", "b.v2.png", "deep/a.png")):
        sspx.write_image(f"in/{name}", np.roll(photo, 9 * shift, 1))
    Path("in/notes.txt").write_text("not an image")


def statuses(ran):
    return {Path(record["input"]).name: record["status"] for record in ran.records}


def visible(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("[!.]*.*"))


def test_every_input_gets_an_output_of_its_own(command, folder):
    records = command(f"{SEGMENT} in in/a.png -r -o out -n 20 -j 2").records
    assert visible("out") == ["a.JPG.npy", "a.png.npy", "b.v2.npy", "deep/a.npy"]
    assert len(records) == 4
    for record in records:
        expected = sspx.segment(sspx.read_image(record["input"]), 20, method="flic")
        np.testing.assert_array_equal(np.load(record["outputs"]["labels"]), expected)


def test_names_that_still_collide_are_refused(command, folder):
    shutil.copy("photo.png", "in/a.png.png")
    assert "already an output" in command(f"{SEGMENT} in -o out -f", 1).complaints[0]


def test_a_bad_file_is_reported_and_the_rest_go_on(command, folder):
    Path("in/0.png").touch()
    ran = command(f"{SEGMENT} in missing.png -o out", 1)
    assert [name for name, status in statuses(ran).items() if status == "failed"] == ["0.png", "missing.png"]
    assert len(ran.complaints) == 2
    assert len(visible("out")) == 3


def test_a_rerun_makes_only_what_is_missing(command, folder):
    command(f"{SEGMENT} in -o out --overlay out")
    Path("out/b.v2-overlay.png").unlink()
    with Path("out/.sspx-batch.jsonl").open("a") as ledger:
        ledger.write('\n{"output": "cut sho')
    found = statuses(command(f"{SEGMENT} in -o out --overlay out"))
    assert found == {"a.png": "skipped", "a.JPG": "skipped", "b.v2.png": "done"}


def test_stale_outputs_are_never_taken_for_done(command, folder):
    command(f"{SEGMENT} in -o out -n 20")
    assert set(statuses(command(f"{SEGMENT} in -o out -n 30", 1)).values()) == {"failed"}
    shutil.copy("in/b.v2.png", "in/a.png")
    command(f"{SEGMENT} in/b.v2.png -o out/b.v2.npy -n 40 --force")
    found = statuses(command(f"{SEGMENT} in -o out -n 20", 1))
    assert found == {"a.png": "failed", "a.JPG": "skipped", "b.v2.png": "failed"}


def test_a_forced_run_that_was_cut_short_resumes(command, folder, monkeypatch):
    def one_then_stop(*arguments):
        monkeypatch.setattr(sspx, "write_labels", stop)
        write(*arguments)

    def stop(*_):
        raise KeyboardInterrupt

    write = sspx.write_labels
    command(f"{SEGMENT} in -o out -n 20")
    monkeypatch.setattr(sspx, "write_labels", one_then_stop)
    command(f"{SEGMENT} in -o out -n 30 --force", 130)
    monkeypatch.setattr(sspx, "write_labels", write)
    assert sorted(statuses(command(f"{SEGMENT} in -o out -n 30")).values()) == ["done", "done", "skipped"]
    assert {np.load(path).max() for path in Path("out").glob("*.npy")} == {29}


def test_outputs_beside_the_inputs_neither_replace_nor_become_them(command, folder):
    before = Path("in/b.v2.png").read_bytes()
    assert "is an input" in command(f"{SEGMENT} in -o in --format png -f", 1).complaints[0]
    assert Path("in/b.v2.png").read_bytes() == before
    assert set(statuses(command(f"{SEGMENT} in -o in --format png", 1))) == {"a.png", "a.JPG", "b.v2.png"}


@pytest.mark.parametrize("name", ["closure", "saliency"])
def test_other_commands_take_folders(command, folder, name):
    assert "3 done" in command(f"{name} in -o out -j 2").out
    assert visible("out") == ["a.JPG.png", "a.png.png", "b.v2.png"]


def test_a_folder_there_and_back(command, folder):
    command("compress in -o small --max-bytes 400 -j 2")
    command("decompress small -o back --format tif")
    assert visible("back") == ["a.JPG.tif", "a.png.tif", "b.v2.tif"]
