"""From pixels to superpixels and back."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from sspx.compiling import kernel
from sspx.errors import ArgumentError
from sspx.inputs import gate

_IDENTITIES = {"mean": 0.0, "sum": 0.0, "max": -np.inf, "min": np.inf}


def pool(
    features: ArrayLike,
    labels: ArrayLike,
    *,
    reduce: Literal["mean", "sum", "max", "min"] = "mean",
    mask: ArrayLike | None = None,
    channel_axis: gate.ChannelAxis = "last",
) -> np.ndarray:
    """Reduce per-pixel features to one row for each superpixel.

    Parameters
    ----------
    features : (H, W) or (H, W, C) array
    labels : (H, W) integers
        Negative labels are skipped.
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
    if reduce not in _IDENTITIES:
        raise ArgumentError("reduce", f"must be one of {', '.join(_IDENTITIES)}, got {reduce!r}")
    array, indices, label = gate.as_labelled_image(features, labels, mask, channel_axis)
    table = np.full((len(label), array.shape[2]), _IDENTITIES[reduce])
    for top, strip in gate.strips(array, None, 0, len(array)):
        pixels = strip.reshape(-1, strip.shape[2]).astype(float)
        _reduce(pixels, indices[top : top + len(strip)].flatten(), reduce == "max", reduce == "min", table)
    if reduce != "sum":
        areas = np.bincount(indices.reshape(-1) + 1, minlength=len(label) + 1)[1:]
        table[areas == 0] = np.nan
        if reduce == "mean":
            table /= areas[:, None]
    return table[:, 0] if np.ndim(features) == 2 else table


def paint(values: ArrayLike, labels: ArrayLike, *, fill: ArrayLike = 0) -> np.ndarray:
    """Give every pixel its superpixel's value.

    Parameters
    ----------
    values : (n, ...) array
        In order of ascending label, as `pool` returns them.
    labels : (H, W) integers
    fill
        The value of pixels with negative labels, and of masked labels or values.

    Returns
    -------
    (H, W, ...) array
        Of the values' dtype if that holds `fill`, and otherwise of one that holds both.

    Examples
    --------
    >>> paint([2, 9], [[4, 4, -1, 6]]).tolist()
    [[2, 2, 0, 9]]
    """
    table = np.asarray(values)
    indices, label = gate.as_labels(labels)
    if table.shape[:1] != label.shape:
        raise ArgumentError("values", f"must have one row for each of the {len(label)} labels, got shape {table.shape}")
    dtype = _dtype_for(table, np.asarray(fill))
    table = np.concatenate([table.astype(dtype), np.full((1, *table.shape[1:]), fill, dtype)])
    if gate.is_masked_array(values):
        np.copyto(table[:-1], table[-1], where=np.ma.getmaskarray(values))
    return table.take(indices, axis=0)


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
def _reduce(pixels: np.ndarray, indices: np.ndarray, is_max: bool, is_min: bool, table: np.ndarray) -> None:
    for pixel in range(len(indices)):
        if indices[pixel] >= 0:
            target = table[indices[pixel]]
            for channel in range(len(target)):
                old, new = target[channel], pixels[pixel, channel]
                target[channel] = np.maximum(old, new) if is_max else np.minimum(old, new) if is_min else old + new
