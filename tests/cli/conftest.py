import functools
import json
import shlex
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import skimage.data
import typer.main

import sspx
from sspx.apps.cli import run


class Ran(NamedTuple):
    status: int
    out: str
    complaints: list[str]

    @property
    def records(self):
        return [json.loads(line, parse_constant=pytest.fail) for line in self.out.splitlines()]

    @property
    def statuses(self):
        return {Path(record["input"]).name: record["status"] for record in self.records}


PHOTO = skimage.data.coffee()[::6, ::6]
# Typer builds every command anew for each run, which takes longer than most of the runs here.
build_once = functools.cache(typer.main.get_command)


@pytest.fixture
def photo():
    return PHOTO.copy()


@pytest.fixture
def command(tmp_path, monkeypatch, capsys, photo):
    """Runs command lines in this process, in a folder that holds photo.png, and checks their exit status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("typer.main.get_command", build_once)
    sspx.write_image("photo.png", photo)

    def ran(line, status=0):
        found = run(shlex.split(line))
        out, err = capsys.readouterr()
        assert found == status, err
        return Ran(found, out, [line for line in err.splitlines() if "compiling" not in line])

    return ran


@pytest.fixture
def folder(command, photo):
    Path("in/deep").mkdir(parents=True)
    for shift, name in enumerate(("a.png", "a.JPG", "b.v2.png", "deep/a.png")):
        sspx.write_image(f"in/{name}", np.roll(photo, 9 * shift, 1))
    Path("in/notes.txt").write_text("not an image")


@pytest.fixture
def listing():
    """The files below a folder, hidden ones too, apart from the ledger."""

    def files(folder):
        found = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".sspx-batch.jsonl")
        return sorted(path.relative_to(folder).as_posix() for path in found)

    return files
