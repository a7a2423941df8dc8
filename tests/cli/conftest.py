import json
import shlex
from typing import NamedTuple

import pytest
import skimage.data

import sspx
from sspx.apps.cli import run


class Ran(NamedTuple):
    status: int
    out: str
    complaints: list[str]

    @property
    def records(self):
        return [json.loads(line, parse_constant=pytest.fail) for line in self.out.splitlines()]


@pytest.fixture
def photo():
    return skimage.data.coffee()[::6, ::6].copy()


@pytest.fixture
def command(tmp_path, monkeypatch, capsys, photo):
    """Runs command lines in this process, in a folder that holds photo.png, and checks their exit status."""
    monkeypatch.chdir(tmp_path)
    sspx.write_image("photo.png", photo)

    def ran(line, status=0):
        found = run(shlex.split(line))
        out, err = capsys.readouterr()
        assert found == status, err
        return Ran(found, out, [line for line in err.splitlines() if "compiling" not in line])

    return ran
