"""Keeping NumPy's and SciPy's matrix products on the calling thread.

The matrices here are too small for BLAS's threads to gain anything, and after each product those threads spin for a
tenth of a second, on cores that other jobs need.
"""

import contextlib
import os
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np  # noqa: F401  (it loads the first BLAS)

_lock = threading.Lock()
_depths: Counter[int] = Counter()  # of the open blocks, for each thread that has any
# The libraries that are now limited, with their own numbers of threads: for one thread, or under None for the process.
_before: dict[int | None, list[tuple[Any, int]]] = {}


@contextlib.contextmanager
def serial_blas() -> Iterator[None]:
    """Limit BLAS to one thread for a ``with`` block or, as a decorator, for each call of a function.

    Most builds of BLAS have one setting for the whole process. It comes back when the last such block on any thread
    has ended.

    Examples
    --------
    >>> with serial_blas():
    ...     float((np.ones((300, 300)) @ np.ones((300, 300))).max())
    300.0
    """
    thread = threading.get_ident()
    try:
        with _lock:
            _depths[thread] += 1
            for library in _libraries(with_scipy="scipy.linalg._fblas" in sys.modules):
                if (count := library.num_threads or 1) > 1:
                    _before.setdefault(thread if _is_set_per_thread(library) else None, []).append((library, count))
                    _set_threads(library, 1)
        yield
    finally:
        with _lock:
            _depths[thread] -= 1
            if _depths[thread] <= 0:
                del _depths[thread]
                _restore(thread)
            if not _depths:
                _restore(None)


@cache
def _libraries(*, with_scipy: bool) -> list[Any]:
    """The search takes milliseconds, so it is repeated only once SciPy has loaded its own BLAS."""
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _is_set_per_thread(library: Any) -> bool:
    return bool(library.internal_api == "mkl" or getattr(library, "threading_layer", None) == "openmp")


def _set_threads(library: Any, count: int) -> None:
    library.set_num_threads(count)
    if library.internal_api == "openblas":
        library.clear_controlling_thread()  # or threadpoolctl would ignore other threads, the user's included


def _restore(owner: int | None) -> None:
    for library, count in _before.pop(owner, []):
        _set_threads(library, count)


def _forget_other_threads() -> None:
    """A forked child has only the thread that forked, so the others' blocks would never end."""
    for thread in _depths.keys() - {threading.get_ident()}:
        del _depths[thread]
        _before.pop(thread, None)
    if not _depths:
        _restore(None)
    _lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_forget_other_threads)
