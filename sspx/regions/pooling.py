"""From pixels to superpixels and back."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from sspx.compiling import kernel
from sspx.inputs import gate

_STARTS = {"mean": 0.0, "sum": 0.0, "max": -np.inf, "min": np.inf}


def pool(
    features: ArrayLike,
    labels: ArrayLike,
    *,
    reduce: Literal["mean", "sum", "max", "min"] = "mean",
    channel_axis: int = -1,
) -> np.ndarray:
    """Reduce per-pixel features to one row for each superpixel.

    Parameters
    ----------
    features : (H, W) or (H, W, C) array
    labels : (H, W) integers
        Negative labels are skipped.

    Returns
    -------
    (n,) or (n, C) float64
        In order of ascending label, like the rows of `measure_regions`.

    Examples
    --------
    >>> pool([[1, 3, 9]], [[4, 4, 6]]).tolist()
    [2.0, 9.0]
    """
    if reduce not in _STARTS:
        raise ValueError(f"reduce must be one of {', '.join(_STARTS)}, got {reduce!r}")
    array = gate.as_image(features, channel_axis)
    rows, label = gate.as_labels(labels, array.shape)
    table = np.full((len(label), array.shape[2]), _STARTS[reduce])
    for top, strip in gate.strips(array, None, 0, len(array)):
        pixels = strip.reshape(-1, strip.shape[2]).astype(float)
        _reduce(pixels, rows[top : top + len(strip)].flatten(), reduce == "max", reduce == "min", table)
    if reduce == "mean":
        table /= np.bincount(rows.reshape(-1) + 1, minlength=1)[1:, None]
    return table[:, 0] if np.ndim(features) == 2 else table


def paint(values: ArrayLike, labels: ArrayLike, *, fill: float = 0) -> np.ndarray:
    """Give every pixel its superpixel's value.

    Parameters
    ----------
    values : (n, ...) array
        In order of ascending label, as `pool` returns them.
    labels : (H, W) integers
    fill
        The value of pixels with negative labels.

    Returns
    -------
    (H, W, ...) array, of the values' dtype if that can hold `fill`

    Examples
    --------
    >>> paint([2, 9], [[4, 4, -1, 6]]).tolist()
    [[2, 2, 0, 9]]
    """
    table = np.asarray(values)
    rows, label = gate.as_labels(labels)
    if table.shape[:1] != label.shape:
        raise ValueError(f"values must have one row for each of the {len(label)} labels, got shape {table.shape}")
    dtype = table.dtype if fill == 0 else np.promote_types(table.dtype, np.min_scalar_type(fill))
    return np.concatenate([table, np.full((1, *table.shape[1:]), fill, dtype)]).take(rows, axis=0)


@kernel
def _reduce(pixels: np.ndarray, rows: np.ndarray, greatest: bool, least: bool, table: np.ndarray) -> None:
    for pixel in range(len(rows)):
        if rows[pixel] >= 0:
            target = table[rows[pixel]]
            for channel in range(len(target)):
                old, new = target[channel], pixels[pixel, channel]
                target[channel] = np.maximum(old, new) if greatest else np.minimum(old, new) if least else old + new
