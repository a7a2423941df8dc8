import shutil
from pathlib import Path, PureWindowsPath

import numpy as np
import pytest

import sspx
from sspx.apps.cli.batches.naming import relative_to_common_root

SEGMENT = "segment --method flic --json"


def test_every_input_gets_an_output_of_its_own(command, folder, listing):
    records = command(f"{SEGMENT} in in/a.png -r -o out -n 20 -j 2").records
    assert listing("out") == ["a.JPG.npy", "a.png.npy", "b.v2.npy", "deep/a.npy"]
    assert len(records) == 4
    for record in records:
        expected = sspx.segment(sspx.read_image(record["input"]), 20, method="flic")
        np.testing.assert_array_equal(np.load(record["outputs"]["labels"]), expected)


def test_names_that_still_collide_are_refused(command, folder):
    shutil.copy("photo.png", "in/a.png.png")
    assert "already an output" in command(f"{SEGMENT} in -o out -f", 1).complaints[0]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["C:/scans/a/1.png", "c:/Scans/b/1.png"], ["a/1.png", "b/1.png"]),
        (["C:/scans/1.png", "D:/scans/1.png"], ["C/scans/1.png", "D/scans/1.png"]),
        (["C:/1.png", "//server/share/1.png"], ["C/1.png", "server/share/1.png"]),
    ],
)
def test_windows_paths_on_one_drive_or_two(files, expected):
    paths = [PureWindowsPath(file) for file in files]
    shorten = relative_to_common_root([path.parent for path in paths])
    assert [shorten(path).as_posix() for path in paths] == expected


def test_wildcards_that_the_shell_left_are_expanded(command, folder):
    Path("in").rename("in [2]")
    assert list(command(f"{SEGMENT} 'in [2]/*.png' -o out").statuses) == ["a.png", "b.v2.png"]
    assert command("video 'in [2]/?.???' -n 9 -o out.npy --json").records[0]["frames"] == 2
    assert "*.gif" in command(f"{SEGMENT} *.gif", 1).complaints[0]
