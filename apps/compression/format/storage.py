"""How kernels hold their numbers: the casts of integers, and records."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

# It has two uses. Numba compiles a kernel again for every literal, boolean or narrower integer that is passed to it.
# And with the JIT off, NumPy keeps arithmetic in the narrow type of an array's element, where Numba uses 64 bits.
as_int = cast(Callable[[Any], int], np.int64)
# For a subscript that is never negative. Numba then leaves out the step that counts from the end.
as_index = cast(Callable[[Any], int], np.uint64)

Record = Any  # one element of a structured array, which kernels change in place
_CACHE_LINE = 64  # bytes


def record_type(**fields: Any) -> np.dtype:
    """A structured dtype whose fields are attributes, with the JIT on or off."""
    assert not any(hasattr(np.record, name) for name in fields), "NumPy's attribute would hide the field"
    return np.dtype((np.record, list(fields.items())), align=True)


def new_record(kind: np.dtype) -> Record:
    """A record of zeros. It starts on a cache line, so that vector loads of its leading arrays never straddle two."""
    memory = np.zeros(kind.itemsize + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + kind.itemsize].view(kind)[0]
