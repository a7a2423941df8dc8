"""The one decorator that turns a Python loop into a compiled kernel."""

import contextlib
import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher

# Sums may be reordered and fused, which lets loops vectorise. NaN and infinity keep their meaning.
_FAST_FLAGS = {"reassoc", "contract", "arcp", "nsz"}


def kernel(
    function: Callable[..., Any] | None = None, *, fast: bool = False, inline: bool = False, allocates: bool = False
) -> Any:
    """Compile a function with Numba on its first call, and keep the machine code on disk where possible.

    Kernels are serial and release the GIL. Numba's own thread pools are unsafe after ``fork`` or under Python
    threads, so parallel work runs kernels from Python threads instead.

    Parameters
    ----------
    fast
        Let the compiler reorder floating-point arithmetic. Keep it out of anything a file's bits depend on.
    inline
        Paste the body into calling kernels, for small helpers in hot loops. It lengthens compilation.
    allocates
        The kernel makes or returns arrays. Other kernels only borrow theirs and count no references, which can
        otherwise cost more than the work.

    Examples
    --------
    >>> @kernel
    ... def double(x):
    ...     return 2 * x
    >>> double(4)
    8
    """

    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": _FAST_FLAGS if fast else False,
        "inline": "always" if inline else "never",
        "no_cfunc_wrapper": True,
        "_nrt": allocates,
    }

    def decorate(function: Callable[..., Any]) -> Any:
        compiled = numba.njit(function, **options)
        if isinstance(compiled, Dispatcher):  # NUMBA_DISABLE_JIT leaves the plain function
            with contextlib.suppress(RuntimeError):  # nowhere to write: compile in every process
                compiled._cache = _CalleeAwareCache(function)  # type: ignore[attr-defined]
        return compiled

    return decorate if function is None else decorate(function)


class _CalleeAwareCache(FunctionCache):
    """Numba's cache watches only a kernel's own file; this one also watches its callees, constants and flags."""

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        digest = hashlib.sha256(Path(__file__).read_bytes() + repr(vars(numba.config)["BOUNDSCHECK"]).encode())
        for ingredient in _ingredients(self._py_func, set()):
            digest.update(ingredient)
        return (*super()._index_key(sig, codegen), digest.hexdigest())


def _ingredients(function: Any, seen: set[Any]) -> Iterator[bytes]:
    """Everything that Numba freezes into a function's machine code."""
    seen.add(function)
    source = Path(function.__code__.co_filename)
    if source not in seen and source.is_file():
        seen.add(source)
        yield source.read_bytes()
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        if isinstance(value, Dispatcher) and value.py_func not in seen:
            yield from _ingredients(value.py_func, seen)
        elif isinstance(value, np.ndarray):
            yield value.tobytes()
        elif isinstance(value, int | float | tuple | np.generic):
            yield repr(value).encode()
