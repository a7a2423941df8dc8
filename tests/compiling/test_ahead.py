"""Helper processes compile the kernels that a run will need, and a run never depends on them."""

import inspect
import json
import pkgutil
import time
from pathlib import Path

import pytest

from sspx.compiling import ahead

KERNELS = """
from sspx import kernel
@kernel
def first(x): return x + 1
@kernel
def second(x): return x + 2
@kernel
def elsewhere(x): return x + 3
"""
LISTED = [("first", ["a"]), ("second", ["a", "b"]), ("removed", ["a"]), ("elsewhere", ["b"])]


@pytest.fixture
def kernels(tmp_path, monkeypatch):
    """A module that nothing has compiled, with a list of first runs that names one kernel which no longer exists."""
    (tmp_path / f"{tmp_path.name}.py").write_text(KERNELS)
    entries = ({"kernel": f"{tmp_path.name}:{name}", "runs": runs, "arguments": ["int64"]} for name, runs in LISTED)
    (tmp_path / "runs.jsonl").write_text("\n".join(map(json.dumps, entries)))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(ahead, "FIRST_RUNS", tmp_path / "runs.jsonl")
    monkeypatch.setenv("SSPX_COMPILERS", "2")
    ahead._helpers.cache_clear()
    yield pkgutil.resolve_name(tmp_path.name)
    ahead._helpers.cache_clear()


def test_a_helper_compiles_what_goes_with_a_missing_kernel_and_nothing_else(kernels):
    assert kernels.first(1) == 2
    folder, deadline = Path(kernels.second.stats.cache_path), time.monotonic() + 120
    while not any(folder.glob("*.second-*.kernel")) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert (kernels.second(1), kernels.elsewhere(1)) == (3, 4)
    assert [bool(kernel.stats.cache_hits) for kernel in (kernels.second, kernels.elsewhere)] == [True, False]


@pytest.mark.parametrize("program", ["no-such-program", "false"])
def test_a_run_goes_on_when_its_helper_fails(kernels, monkeypatch, program):
    monkeypatch.setattr("sys.executable", program)
    assert (kernels.first(1), kernels.second(1)) == (2, 3)


def test_a_wrong_number_of_compilers_is_named(kernels, monkeypatch):
    monkeypatch.setenv("SSPX_COMPILERS", "all")
    with pytest.raises(ValueError, match="SSPX_COMPILERS must be a number"):
        kernels.first(1)


def test_the_listed_kernels_exist_and_take_those_arguments():
    """If this fails, run python -m tests.compiling.record_first_runs."""
    entries = [json.loads(line) for line in ahead.FIRST_RUNS.read_text().splitlines()]
    assert len(entries) > 50
    for entry in entries:
        kernel = pkgutil.resolve_name(entry["kernel"])
        assert len([*map(ahead.numba_type, entry["arguments"])]) == len(inspect.signature(kernel).parameters)
