"""The cast that widens an integer in a kernel."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

# It has two uses. Numba compiles a kernel again for every literal, boolean or narrower integer that is passed to it.
# And with the JIT off, NumPy keeps arithmetic in the narrow type of an array's element, where Numba uses 64 bits.
as_int = cast(Callable[[Any], int], np.int64)
