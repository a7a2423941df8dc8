"""Work in bands of rows. The bands depend on the image alone, so results never depend on the number of workers."""

import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

Result = TypeVar("Result")

_BAND_PIXELS = 1 << 17  # smaller bands balance the load better, but each costs a call and leaves a seam
_BAND_ROWS = 32
_PIXELS_PER_TABLE_ROW = 8
_MAX_BANDS = 8
_MAX_BAND_PIXELS = 1 << 22  # overrides the number of bands, so that no call keeps Ctrl-C waiting


def bands(shape: Sequence[int], table_rows: int = 1) -> list[tuple[int, int]]:
    """Cut an image's rows, or a volume's slices, into an even number of (top, bottom) ranges, or one if it is small.

    Where each band needs its own copy of a table, `table_rows` keeps the copies small beside the image.
    """
    pixels = math.prod(shape)
    if pixels < 2 * _BAND_PIXELS:
        return [(0, shape[0])]
    wanted = max(min(pixels // _BAND_PIXELS, _MAX_BANDS), pixels // _MAX_BAND_PIXELS)
    count = max(min(wanted, shape[0] // _BAND_ROWS, pixels // (_PIXELS_PER_TABLE_ROW * table_rows)) // 2 * 2, 1)
    return list(pairwise(shape[0] * i // count for i in range(count + 1)))


def run(function: Callable[..., Result], tasks: Sequence[Sequence[Any]], workers: int) -> list[Result]:
    """Call a function on each tuple of arguments."""
    if len(tasks) == 1:
        return [function(*tasks[0])]
    if workers == 1:
        return [function(*task) for task in tasks]
    return list(_pool(os.getpid(), workers).map(lambda task: function(*task), tasks))


def run_bands(function: Callable[..., object], arguments: Sequence[Any], shape: Sequence[int], workers: int) -> None:
    """Call ``function(*arguments, top, bottom)`` on each band of an image."""
    if shape[0] * shape[1] < 2 * _BAND_PIXELS:
        function(*arguments, 0, shape[0])
    else:
        run(function, [(*arguments, *band) for band in bands(shape)], workers)


@cache
def _pool(process: int, workers: int) -> ThreadPoolExecutor:
    """Threads are kept, since new ones take milliseconds to spread over the cores. A forked child gets its own."""
    return ThreadPoolExecutor(workers, thread_name_prefix="sspx")
