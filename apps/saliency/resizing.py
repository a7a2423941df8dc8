"""Saliency and closure look at a small copy of the image; this chooses its size, and carries labels back."""

import math

import numpy as np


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


def sample(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Labels or a mask at another size: each new pixel takes the value under its centre."""
    if labels.shape == shape[:2]:
        return labels
    rows, cols = ((2 * np.arange(new) + 1) * old // (2 * new) for old, new in zip(labels.shape, shape, strict=False))
    return labels.take(rows, 0).take(cols, 1)
