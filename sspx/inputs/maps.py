"""Maps that go with an image, such as edges, importance and saliency: checking, scaling and resizing them."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from sspx.errors import ArgumentError
from sspx.inputs.gate import is_masked_array


def as_plane(values: ArrayLike, name: str, mask: np.ndarray | None = None) -> np.ndarray:
    """A finite two-dimensional map as float32.

    The values under a `mask` of the map's size are ignored. Those that the map itself masks count as its lowest.
    """
    if is_masked_array(values):
        values = values.filled(values.min() if values.count() else 0)
    array = np.asarray(values)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim != 2 or array.size == 0 or array.dtype.kind not in "biuf":
        raise ArgumentError(name, f"must be a 2-D array of real numbers, got {array.dtype} of shape {array.shape}")
    if mask is not None and mask.shape == array.shape:
        array = np.where(mask, array, array.flat[mask.argmax()])
    array = np.require(array, np.float32, ["C", "W"])
    if not np.isfinite(array).all():
        raise ArgumentError(name, "holds NaN or infinity; replace those values")
    return array


def as_map(values: ArrayLike, shape: tuple[int, ...], name: str) -> np.ndarray:
    """Stretch a map of any size and scale to (H, W) float32 in [0, 1]. A constant map gives zeros.

    Examples
    --------
    >>> as_map([[10, 30]], (1, 4), "saliency").tolist()
    [[0.0, 0.25, 0.75, 1.0]]
    """
    plane = as_plane(values, name)
    low, high = plane.min(), plane.max()
    return resize((plane - low) / (high - low if high > low else 1), shape)


def resize(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Resample a map or an image bilinearly, without aliasing where it shrinks.

    Parameters
    ----------
    values : (H, W) or (H, W, C) array
    shape
        Starts with the new height and width.

    Returns
    -------
    `values` itself if it has that size. Otherwise a new array: uint8 for uint8, and float32 for other types.

    Examples
    --------
    >>> resize(np.array([[0.0, 1.0]]), (1, 4)).tolist()
    [[0.0, 0.25, 0.75, 1.0]]
    """
    if values.shape[:2] == tuple(shape[:2]):
        return values
    is_bytes = values.dtype == np.uint8
    if values.ndim == 3 and not (is_bytes and values.shape[2] == 3):
        return np.dstack([resize(channel, shape) for channel in np.moveaxis(values, -1, 0)])
    from PIL import Image

    picture = Image.fromarray(values if is_bytes else np.asarray(values, np.float32))
    # Averaging blocks first is several times quicker on a large photograph, and 8 bits hardly show it.
    return np.array(
        picture.resize((shape[1], shape[0]), Image.Resampling.BILINEAR, reducing_gap=2 if is_bytes else None)
    )
