"""From pixels to superpixels and back."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from sspx.compiling import kernel, u32
from sspx.errors import ArgumentError
from sspx.inputs import gate
from sspx.inputs.labelled import as_labelled_image
from sspx.regions.scanning import working_type

Reduction = Literal["mean", "sum", "max", "min", "std", "median", "majority"]


def pool(
    features: ArrayLike,
    labels: ArrayLike,
    *,
    reduce: Reduction = "mean",
    mask: ArrayLike | None = None,
    channel_axis: gate.ChannelAxis = "last",
) -> np.ndarray:
    """Reduce per-pixel features to one row for each superpixel.

    Parameters
    ----------
    features : (H, W) or (H, W, C) array; or a volume, (D, H, W) or (D, H, W, C)
    labels : (H, W) or (D, H, W) integers
        Negative labels are skipped.
    reduce : "mean", "sum", "max", "min", "std", "median" or "majority"
        Each channel is reduced alone, and a NaN in it gives NaN. The standard deviation divides by the area. The
        majority is the commonest value, and the lowest of several.
    mask, channel_axis
        As for `segment`. Masked pixels are skipped too.

    Returns
    -------
    (n,) or (n, C) float64
        In order of ascending label, like the rows of `measure_regions`. A superpixel that is wholly masked keeps its
        row, which is NaN, or zero for a sum.

    Examples
    --------
    >>> pool([[1, 3, 9]], [[4, 4, 6]]).tolist()
    [2.0, 9.0]
    """
    if reduce not in get_args(Reduction):
        raise ArgumentError("reduce", f"must be one of {', '.join(get_args(Reduction))}, got {reduce!r}")
    array, indices, label = as_labelled_image(features, labels, mask, channel_axis)
    table = reduce_regions(array, indices, len(label), [reduce])[reduce]
    return table[:, 0] if np.ndim(features) == indices.ndim else table


def reduce_regions(
    array: np.ndarray, indices: np.ndarray, count: int, reductions: Collection[str]
) -> dict[str, np.ndarray]:
    """Several of `pool`'s tables at once, as (n, C), for what has passed the gate."""
    shape, wanted = (count, array.shape[-1]), set(reductions)
    sums, areas = np.zeros(shape), np.zeros(count, np.int64)
    lows, highs = (np.full(shape if wanted & {"min", "max"} else (0, 0), bound) for bound in (np.inf, -np.inf))
    for pixels, rows in _flat_strips(array, indices):
        _accumulate(pixels, rows, areas, sums, lows, highs)
    divisor = np.where(areas > 0, areas, np.nan)[:, None]
    tables = {"sum": sums, "mean": sums / divisor, "min": lows, "max": highs}
    if "std" in wanted:
        squares = np.zeros(shape)
        for pixels, rows in _flat_strips(array, indices):
            _add_squared_deviations(pixels, rows, tables["mean"], squares)
        tables["std"] = np.sqrt(squares / divisor)
    for reduce in wanted & {"median", "majority"}:
        tables[reduce] = np.empty(shape)
        for channel in range(array.shape[-1]):
            tables[reduce][areas > 0, channel] = _order_statistic(array[..., channel, None], indices, areas, reduce)
    for reduce in wanted - {"sum"}:
        tables[reduce][areas == 0] = np.nan
    return {reduce: tables[reduce] for reduce in reductions}


def _flat_strips(array: np.ndarray, indices: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """(P, C) float64 copies of a few pixels at a time, and their (P,) indices."""
    for top, strip in gate.strips(array, None, 0, len(array)):
        yield strip.reshape(-1, strip.shape[-1]).astype(float), indices[top : top + len(strip)].ravel()


def _order_statistic(channel: np.ndarray, indices: np.ndarray, areas: np.ndarray, reduce: str) -> np.ndarray:
    """The median or majority of each region that has pixels. Its values are gathered, and then sorted."""
    ordered = np.empty(areas.sum(), working_type(channel.dtype))
    ends = np.cumsum(areas) - areas
    for pixels, rows in _flat_strips(channel, indices):
        _gather(pixels.ravel(), rows, ends, ordered)
    bounds = np.append(0, ends[areas > 0])
    for start, stop in pairwise(bounds.tolist()):
        ordered[start:stop].sort(kind=None if ordered.dtype.kind == "f" else "stable")  # radix, for narrow integers
    if reduce == "median":
        twice_middle = bounds[:-1] + bounds[1:] - 1
        found = np.add(ordered[twice_middle // 2], ordered[(twice_middle + 1) // 2], dtype=float) / 2
    else:
        found = np.empty(len(bounds) - 1)
        _longest_runs(ordered, bounds, found)
    return np.where(np.isnan(ordered[bounds[1:] - 1]), np.nan, found)  # NaN sorts last


def paint(values: ArrayLike, labels: ArrayLike, *, fill: ArrayLike = 0) -> np.ndarray:
    """Give every pixel its superpixel's value.

    Parameters
    ----------
    values : (n, ...) array
        In order of ascending label, as `pool` returns them.
    labels : (H, W) or (D, H, W) integers
    fill
        The value of pixels with negative labels, and of masked labels or values.

    Returns
    -------
    (H, W, ...) or (D, H, W, ...) array
        Of the values' dtype if that holds `fill`, and otherwise of one that holds both.

    Examples
    --------
    >>> paint([2, 9], [[4, 4, -1, 6]]).tolist()
    [[2, 2, 0, 9]]
    """
    table = np.asarray(values)
    indices, label = gate.index_labels(labels)
    if table.shape[:1] != label.shape:
        raise ArgumentError("values", f"must have one row for each of the {len(label)} labels, got shape {table.shape}")
    dtype = _dtype_for(table, np.asarray(fill))
    table = np.concatenate([table.astype(dtype), np.full((1, *table.shape[1:]), fill, dtype)])
    if gate.is_masked_array(values):
        np.copyto(table[:-1], table[-1], where=np.ma.getmaskarray(values))
    painted = np.empty(indices.shape + table.shape[1:], table.dtype)
    for top, strip in gate.strips(indices[..., None], None, 0, len(indices)):  # `take` widens all that it is given
        table.take(strip[..., 0], axis=0, out=painted[top : top + len(strip)], mode="wrap")
    return painted


def _dtype_for(table: np.ndarray, fill: np.ndarray) -> np.dtype:
    """The narrowest type, from the table's own up, that holds both the table and `fill` exactly."""
    if table.dtype.kind not in "biuf" or fill.dtype.kind not in "biuf":
        return np.promote_types(table.dtype, fill.dtype) if np.any(fill != 0) else table.dtype
    for wider in (table.dtype, np.min_scalar_type(fill), np.float32, np.float64):
        dtype = np.promote_types(table.dtype, wider)
        if _holds(dtype, fill) and _holds(dtype, table):
            return dtype
    raise ArgumentError("fill", f"is {fill}, and no type holds both that and these {table.dtype} values")


def _holds(dtype: np.dtype, numbers: np.ndarray) -> bool:
    """Comparing finds an integer that wrapped round, and converting back finds one that a float rounded."""
    with np.errstate(all="ignore"):
        stored = numbers.astype(dtype, copy=False)
        return all(np.array_equal(found, numbers, equal_nan=True) for found in (stored, stored.astype(numbers.dtype)))


@kernel
def _accumulate(
    pixels: np.ndarray, indices: np.ndarray, areas: np.ndarray, sums: np.ndarray, lows: np.ndarray, highs: np.ndarray
) -> None:
    """A run of pixels at a time, so that its totals stay in registers. `lows` and `highs` may be empty."""
    start = 0
    while start < len(indices):
        region, run = indices[start], pixels[start : _run_end(indices, start)]
        start += len(run)
        if region < 0:
            continue
        areas[region] += len(run)
        for channel in range(run.shape[1]):
            total, low, high, has_nan = 0.0, np.inf, -np.inf, False
            for pixel in range(len(run)):
                value = run[pixel, channel]
                total, low, high = total + value, min(low, value), max(high, value)
                has_nan |= value != value
            sums[region, channel] += total
            if len(lows):
                lows[region, channel] = np.nan if has_nan else np.minimum(lows[region, channel], low)
                highs[region, channel] = np.nan if has_nan else np.maximum(highs[region, channel], high)


@kernel
def _add_squared_deviations(pixels: np.ndarray, indices: np.ndarray, means: np.ndarray, squares: np.ndarray) -> None:
    start = 0
    while start < len(indices):
        region, run = indices[start], pixels[start : _run_end(indices, start)]
        start += len(run)
        for channel in range(run.shape[1] if region >= 0 else 0):
            total, mean = 0.0, means[region, channel]
            for pixel in range(len(run)):
                total += (run[pixel, channel] - mean) ** 2
            squares[region, channel] += total


@kernel(inline=True)
def _run_end(indices: np.ndarray, start: int) -> int:
    end = start + 1
    while end < len(indices) and indices[u32(end)] == indices[u32(start)]:
        end += 1
    return end


@kernel
def _gather(values: np.ndarray, indices: np.ndarray, ends: np.ndarray, gathered: np.ndarray) -> None:
    for pixel in range(len(indices)):
        if indices[pixel] >= 0:
            gathered[ends[indices[pixel]]] = values[pixel]
            ends[indices[pixel]] += 1


@kernel
def _longest_runs(ordered: np.ndarray, bounds: np.ndarray, commonest: np.ndarray) -> None:
    for region in range(len(commonest)):
        longest, start = 0, bounds[region]
        for entry in range(bounds[region], bounds[region + 1]):
            start = start if ordered[entry] == ordered[start] else entry
            if entry - start >= longest:
                longest, commonest[region] = entry - start + 1, ordered[entry]
