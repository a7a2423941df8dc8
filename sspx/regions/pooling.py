"""From pixels to superpixels and back."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from sspx.compiling import kernel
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
    table, areas = _accumulate(array, indices, len(label), reduce)
    if reduce != "sum":
        table[areas == 0] = np.nan
    if reduce in ("mean", "std"):
        table /= areas[:, None]
    if reduce == "std":
        squares, _ = _accumulate(array, indices, len(label), "sum", means=table)
        table = np.sqrt(squares / np.where(areas > 0, areas, np.nan)[:, None])
    if reduce in ("median", "majority"):
        for channel in range(array.shape[-1]):
            table[areas > 0, channel] = _order_statistic(array[..., channel, None], indices, areas, reduce)
    return table[:, 0] if np.ndim(features) == indices.ndim else table


def _flat_strips(array: np.ndarray, indices: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """(P, C) float64 copies of a few pixels at a time, and their (P,) indices."""
    for top, strip in gate.strips(array, None, 0, len(array)):
        yield strip.reshape(-1, strip.shape[-1]).astype(float), indices[top : top + len(strip)].ravel()


def _accumulate(
    array: np.ndarray, indices: np.ndarray, count: int, reduce: str, means: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each region's maximum, minimum or else sum, and its area. With `means`, of the squared deviations from them."""
    table = np.full((count, array.shape[-1]), {"max": -np.inf, "min": np.inf}.get(reduce, 0.0))
    areas = np.zeros(count, np.int64)
    for pixels, rows in _flat_strips(array, indices):
        if means is not None and count:
            with np.errstate(invalid="ignore", over="ignore"):  # skipped pixels may hold anything
                pixels = (pixels - means[rows]) ** 2
        _reduce(pixels, rows, reduce == "max", reduce == "min", table, areas)
    return table, areas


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
def _reduce(
    pixels: np.ndarray, indices: np.ndarray, is_max: bool, is_min: bool, table: np.ndarray, areas: np.ndarray
) -> None:
    for pixel in range(len(indices)):
        if indices[pixel] >= 0:
            areas[indices[pixel]] += 1
            target = table[indices[pixel]]
            for channel in range(len(target)):
                old, new = target[channel], pixels[pixel, channel]
                target[channel] = np.maximum(old, new) if is_max else np.minimum(old, new) if is_min else old + new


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
