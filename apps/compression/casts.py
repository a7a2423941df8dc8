"""The cast that keeps kernels to one signature."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

# Numba compiles a kernel again for every literal, boolean or narrower integer that another kernel passes to it.
as_int = cast(Callable[[Any], int], np.int64)
