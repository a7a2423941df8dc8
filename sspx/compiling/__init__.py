"""The one decorator that turns a Python loop into a compiled kernel.

This folder builds on Numba's internals, so pyproject.toml caps Numba at the newest version that was tested.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from sspx.compiling.dispatcher import Kernel
from sspx.compiling.fingerprint import Fingerprint

_JIT_IS_OFF = vars(numba.config)["DISABLE_JIT"]

# An unsigned subscript needs no test for negative indices, which would stop a loop from vectorising. Compiled code
# widens it again in arithmetic and NumPy does not, so with the JIT off it is a Python integer.
u32: Any = int if _JIT_IS_OFF else np.uint32

# Sums may be reordered and fused, which lets loops vectorise. NaN and infinity keep their meaning.
_FAST_FLAGS = {"reassoc", "contract", "arcp", "nsz"}

# Every call allocates its kernels' arrays anew. glibc gives such memory back at once, and the next call waits for fresh
# pages, until it has seen a block this large freed. This one is never touched, so it takes neither time nor memory.
np.empty(30 << 20, np.uint8)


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
        Paste the body into calling kernels, for small helpers in hot loops. It takes on their `fast` and `allocates`.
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
        "nopython": True,
        "boundscheck": None,
    }

    def decorate(function: Callable[..., Any]) -> Any:
        if "<" in function.__qualname__:
            # Closures and lambdas share a name. Loaded from the caches of two processes, they would share a symbol.
            function.__qualname__ += Fingerprint(function).digest[:16]
        return function if _JIT_IS_OFF else Kernel(function, {}, options)

    return decorate if function is None else decorate(function)
