"""A batch's jobs as processes. On small images, threads would spend much of their time waiting for Python's lock."""

import contextlib
import multiprocessing
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from sspx.apps.cli.batches.naming import Task
from sspx.apps.cli.printing import explain

_MOST_PROCESSES = 256  # each takes three of the thousand files that a process may usually hold open


@contextlib.contextmanager
def in_processes(function: Callable[[Task], Any], count: int) -> Iterator[Callable[[Task], Any]]:
    """Give a stand-in for a function, which `count` threads may call at once, and which runs it in forked processes.

    Forking is safe only on Linux, and before any thread has started. Otherwise the stand-in is the function itself.
    """
    if count < 2 or sys.platform != "linux" or threading.active_count() > 1:
        yield function
        return
    idle: queue.SimpleQueue[Any] = queue.SimpleQueue()  # a connection for each idle process, or None for a dead one

    def call(task: Task) -> Any:
        connection = idle.get()
        try:
            if connection is None:
                return function(task)
            try:
                connection.send(task)
                result, problem = connection.recv()
            except (EOFError, OSError):
                connection, problem = None, "the process that worked on it was killed, perhaps for want of memory"
            if problem:
                raise ValueError(problem)
            return result
        finally:
            idle.put(connection)

    with contextlib.ExitStack() as started:
        for number in range(min(count, _MOST_PROCESSES)):
            ours, theirs = multiprocessing.Pipe()
            process = multiprocessing.get_context("fork").Process(target=_serve, args=(function, theirs, number))
            with theirs:
                process.start()
            started.enter_context(ours)
            started.callback(process.join)
            started.callback(process.kill)
            idle.put(ours)
        yield call


def _serve(function: Callable[[Task], Any], connection: Any, number: int) -> None:
    """Answer each task with its result or its error. The parent takes Ctrl-C, and this process ends with it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if number:  # on a first run, one set of helpers is enough to fill the kernel cache
        os.environ["SSPX_COMPILERS"] = "1"
    while True:
        task = connection.recv()
        try:
            connection.send((function(task), None))
        except Exception as error:
            connection.send((None, explain(error, task.source)))


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
