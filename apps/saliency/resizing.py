"""Saliency and closure look at a small copy of the image; this makes it, and carries maps back."""

import math

import numpy as np
from PIL import Image

import sspx


def fit_shape(shape: tuple[int, ...], max_pixels: int) -> tuple[int, int]:
    """The largest (rows, cols) with the proportions of `shape` and at most `max_pixels`; never an enlargement.

    Examples
    --------
    >>> fit_shape((400, 600, 3), 60_000), fit_shape((1, 10**6), 500), fit_shape((4, 6), 500)
    ((200, 300), (1, 500), (4, 6))
    """
    scale = min(1.0, math.sqrt(max_pixels / (shape[0] * shape[1])))
    rows, cols = (min(max(int(side * scale), 1), max_pixels) for side in shape[:2])
    return rows, cols


def small_copy(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """`resize` for a user's (H, W, C) image. Types wider than float32 are shifted first, so as to keep their digits."""
    if not np.can_cast(image.dtype, np.float32):
        shifted = np.empty(image.shape, np.float32)
        image = np.subtract(image, sspx.content_range(image)[0], out=shifted, dtype=np.float64, casting="unsafe")
    return resize(image, shape)


def resize(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Resample a map or an image bilinearly, without aliasing.

    Parameters
    ----------
    values : (H, W) or (H, W, C) array
    shape
        Starts with the new (rows, cols).

    Returns
    -------
    `values` itself if it has that size. Otherwise a new array: uint8 for uint8, else float32.

    Examples
    --------
    >>> resize(np.array([[0.0, 1.0]]), (1, 4))
    array([[0.  , 0.25, 0.75, 1.  ]], dtype=float32)
    """
    if values.shape[:2] == shape[:2]:
        return values
    if values.ndim == 3:
        return np.dstack([resize(channel, shape) for channel in np.moveaxis(values, -1, 0)])
    plane = Image.fromarray(np.ascontiguousarray(values, np.uint8 if values.dtype == np.uint8 else np.float32))
    return np.array(plane.resize((shape[1], shape[0]), Image.Resampling.BILINEAR, reducing_gap=2))
