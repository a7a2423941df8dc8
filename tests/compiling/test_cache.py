"""The cache on disk never runs stale code and never stops a run."""

import errno
import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

HEADER = """
from typing import NamedTuple
import numpy as np
from numba.extending import intrinsic, overload, register_jitable
from sspx import kernel
"""
CALLEE = "@kernel\ndef step(x): return x + AMOUNT"
INTRINSIC = """
def add(builder, x): return builder.add(x, x.type(amount))
amount = AMOUNT
@intrinsic
def step(_, x): return x(x), lambda context, builder, signature, arguments: add(builder, arguments[0])
"""
# Ways in which a kernel can depend on another file. AMOUNT is what gets edited.
DEPENDENCIES = {
    "callee": (CALLEE, "step(x)"),
    "callee through its module": (CALLEE, "callee.step(x)"),
    "inlined callee": (CALLEE.replace("@kernel", "@kernel(inline=True)"), "step(x)"),
    "callee in an inner function": (CALLEE, "(lambda y: step(y))(x)"),
    "constant through its module": ("step = AMOUNT", "x + callee.step"),
    "array": ("step = np.pad([AMOUNT], 2000)", "x + step[2000]"),
    "default": ("@kernel\ndef step(x, by=AMOUNT): return x + by", "step(x)"),
    "closure": ("step = (lambda by: kernel(lambda x: x + by))(AMOUNT)", "step(x)"),
    "intrinsic": (INTRINSIC, "step(x)"),
    "overload": ("def step(x): ...\n@overload(step)\ndef _(x): return lambda x: x + AMOUNT", "step(x)"),
    "jitable function": ("@register_jitable\ndef step(x): return x + AMOUNT", "step(x)"),
}


class Project:
    """A kernel in caller.py that depends on callee.py. Each run imports both afresh, as a new process would."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, amount, callee=CALLEE, expression="step(x)"):
        (self.folder / "callee.py").write_text(HEADER + callee.replace("AMOUNT", str(amount)))
        caller = f"import callee\nfrom callee import kernel, step\n@kernel\ndef main(x): return {expression}"
        (self.folder / "caller.py").write_text(caller)

    def load(self):
        self.forget()
        importlib.invalidate_caches()
        return importlib.import_module("caller")

    def forget(self):
        for name in ("caller", "callee"):
            sys.modules.pop(name, None)

    def run(self):
        main = self.load().main
        return main(0), "loaded" if main.stats.cache_hits else "compiled"

    def files(self):
        return sorted(self.folder.glob("__pycache__/*"))


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.syspath_prepend(tmp_path / "project")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "home" / name)
    project = Project(tmp_path / "project")
    project.write(1)
    yield project
    project.forget()


def break_writes(patch, under):
    """Writes stop half way, as on a full disk. File permissions would not stop a test that runs as root."""
    write_bytes = Path.write_bytes

    def write(path, contents):
        if path.is_relative_to(under):
            write_bytes(path, contents[:100])
            raise OSError(errno.ENOSPC, "No space left on device")
        write_bytes(path, contents)

    patch.setattr(Path, "write_bytes", write)


@pytest.mark.parametrize("dependency", DEPENDENCIES)
def test_code_is_reused_until_what_it_depends_on_changes(project, dependency):
    project.write(1, *DEPENDENCIES[dependency])
    assert [project.run(), project.run()] == [(1, "compiled"), (1, "loaded")]
    project.write(7, *DEPENDENCIES[dependency])
    assert project.run() == (7, "compiled")


def test_the_order_of_an_arguments_fields_counts(project):
    for fields, expected in (("a b", 1), ("b a", 2)):
        project.write(0, f"import collections\nstep = 0\nPair = collections.namedtuple('Pair', '{fields}')", "x.a")
        caller = project.load()
        assert caller.main(caller.callee.Pair(1, 2)) == expected


def test_an_edit_elsewhere_in_the_file_compiles_nothing(project):
    project.run()
    project.write(1, "def unrelated(): ...\n" + CALLEE)
    assert project.run() == (1, "loaded")


def test_an_edit_after_the_import_does_not_pass_old_code_off_as_new(project):
    caller = project.load()
    project.write(7)
    assert caller.main(0) == 1
    assert project.run() == (7, "compiled")


def test_a_callee_compiled_before_its_constant_changed_is_not_stored_in_its_caller(project):
    project.write(1, "by = AMOUNT\n@kernel\ndef step(x): return x + by\n@kernel\ndef other(x): return step(x)")
    caller = project.load()
    caller.callee.by = 7
    caller.callee.other(0)
    caller.callee.by = 1
    assert caller.main(0) == 7
    assert project.run() == (1, "compiled")


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-200], lambda data: data[:999] + bytes(500) + data[1499:]],
    ids=["empty", "cut", "overwritten"],
)
def test_a_damaged_file_is_replaced(project, damage):
    project.run()
    for path in project.files():
        path.write_bytes(damage(path.read_bytes()))
    assert [project.run(), project.run()] == [(1, "compiled"), (1, "loaded")]


def test_a_failed_write_stops_nothing_and_does_not_revive_old_code(project, monkeypatch):
    project.run()
    before = project.files()
    project.write(7)
    with monkeypatch.context() as patch:
        break_writes(patch, under=project.folder.parent)
        assert project.run() == (7, "compiled")
    assert project.files() == before
    assert project.run() == (7, "compiled")


def test_a_warm_cache_that_takes_no_writes_is_used_and_new_code_goes_to_the_users_folder(project, monkeypatch):
    project.run()
    break_writes(monkeypatch, under=project.folder)
    assert project.run() == (1, "loaded")
    project.write(7)
    assert [project.run(), project.run()] == [(7, "compiled"), (7, "loaded")]


def test_a_warm_cache_can_be_moved_and_read_by_whoever_reads_the_source(project, monkeypatch):
    project.run()
    assert {path.stat().st_mode for path in project.files()} == {(project.folder / "caller.py").stat().st_mode}
    monkeypatch.syspath_prepend(shutil.move(project.folder, project.folder.with_name("moved")))
    assert project.run() == (1, "loaded")


def test_numbas_own_setting_names_the_folder(project, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(project.folder / "chosen"))
    assert [project.run(), project.run()] == [(1, "compiled"), (1, "loaded")]
    assert project.files() == []
    assert len(list(project.folder.glob("chosen/*/*"))) == 1


def test_processes_that_write_at_once_keep_each_others_work(project):
    closures = "def adder(by): return kernel(lambda x: x + by)\none, two, step = adder(1), adder(2), 0"
    project.write(0, closures, "10 * callee.one(x) + callee.two(x)")
    calls = "one(0) == 1", "one(0) == 1", "two(0) == 2", "one(0.5) == 1.5"
    lines = [[sys.executable, "-B", "-c", f"import callee; assert callee.{call}"] for call in calls]
    environment = os.environ | {"PYTHONHASHSEED": "random"}
    writers = [subprocess.Popen(line, cwd=project.folder, env=environment) for line in lines]
    assert [writer.wait() for writer in writers] == [0, 0, 0, 0]
    caller = project.load()
    assert (caller.callee.one(0), caller.callee.one(0.5), caller.callee.two(0)) == (1, 1.5, 2)
    assert (caller.main(0), caller.main(0.5)) == (12, 17.5)
    assert [len(adder.stats.cache_hits) for adder in (caller.callee.one, caller.callee.two)] == [2, 1]
