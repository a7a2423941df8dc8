"""Helper processes that compile the kernels which a first run is about to need.

Numba compiles one kernel at a time, and learns its types only when it is called. So `first_runs.jsonl` lists the
kernels of some typical runs, with their types. When a kernel is not in the cache, helpers compile those that always ran
with it, from the last to the first, while this process works forwards. They meet in the cache on disk, so an entry that
is wrong, or a helper that dies, costs only time.
"""

import atexit
import contextlib
import json
import os
import pkgutil
import queue
import sys
import threading
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

from numba import from_dtype, types

FIRST_RUNS = Path(__file__).with_name("first_runs.jsonl")
_PROCESSES = "SSPX_COMPILERS"  # the variable that says how many compile at once, this one included
_IDLE_SECONDS = 5  # after which a helper gives its memory back


@dataclass
class _Entry:
    """A line of `FIRST_RUNS`. Whichever process takes it holds the lock while it compiles."""

    kernel: str  # module:name
    runs: list[str]
    arguments: list[Any]
    is_queued: bool = False
    is_taken: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)


class _Helpers:
    """A queue of entries, and a thread to feed each helper process from it."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._entries = [_Entry(**json.loads(line)) for line in FIRST_RUNS.read_text(encoding="utf-8").splitlines()]
        self._queue: queue.SimpleQueue[_Entry] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []

    def note_miss(self, kernel: str) -> None:
        own = [entry for entry in self._entries if entry.kernel == kernel]
        runs = {run for entry in own for run in entry.runs}
        for entry in reversed(self._entries):
            if runs and runs <= set(entry.runs) and entry.kernel != kernel and not (entry.is_queued or entry.is_taken):
                entry.is_queued = True
                self._queue.put(entry)
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        for _ in range(min(self._count - len(self._threads), self._queue.qsize())):
            self._threads.append(threading.Thread(target=self._feed, daemon=True))
            self._threads[-1].start()
        for entry in own:
            with entry.lock:
                entry.is_taken = True

    def _feed(self) -> None:
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
        environment = os.environ | {_PROCESSES: "1", "PYTHONPATH": os.pathsep.join(sys.path)}
        with (
            contextlib.suppress(OSError, queue.Empty),
            Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment, text=True) as helper,
        ):
            assert helper.stdout
            atexit.register(helper.kill)
            while True:
                entry = self._queue.get(timeout=_IDLE_SECONDS)
                with entry.lock:
                    if not entry.is_taken:
                        entry.is_taken = True
                        print(json.dumps([entry.kernel, entry.arguments]), file=helper.stdin, flush=True)
                        helper.stdout.readline()


def compile_ahead(kernel: str) -> bool:
    """Start on the kernels that go with one which is not in the cache. If a helper has that one in hand, wait for it.

    Returns whether there are helpers, and so whether the cache is worth another look.
    """
    processes = os.environ.get(_PROCESSES) or "1"
    if not processes.isdecimal():
        raise ValueError(f"{_PROCESSES} must be a number of processes, got {processes!r}")
    if int(processes) > 1:
        _helpers(os.getpid(), int(processes) - 1).note_miss(kernel)
    return int(processes) > 1


@cache
def _helpers(process: int, count: int) -> _Helpers:
    """A forked child has none of its parent's threads, and gets helpers of its own."""
    return _Helpers(count)


def serve() -> None:
    """A helper's life: compile the entry on each line of its input, and answer with a line."""
    for line in sys.stdin:
        kernel, arguments = json.loads(line)
        with contextlib.suppress(Exception):  # the process that needs the kernel will meet the error itself
            pkgutil.resolve_name(kernel).compile(tuple(map(numba_type, arguments)))
        print(flush=True)


def numba_type(description: Any) -> Any:
    """The type of an argument, as `FIRST_RUNS` describes it.

    Examples
    --------
    >>> numba_type({"array": "uint8", "ndim": 2, "layout": "C"}), numba_type(["int64", "int64"])
    (Array(uint8, 2, 'C', False, aligned=True), UniTuple(int64, 2))
    """
    match description:
        case str():
            return getattr(types, description)
        case list():
            return types.BaseTuple.from_types([*map(numba_type, description)])
        case {"record": dtype}:
            return from_dtype(pkgutil.resolve_name(dtype))
        case {"array": item, "ndim": ndim, "layout": layout}:
            return types.Array(numba_type(item), ndim, layout, readonly="readonly" in description)
    return types.BaseTuple.from_types(
        [*map(numba_type, description["fields"])], pkgutil.resolve_name(description["tuple"])
    )
