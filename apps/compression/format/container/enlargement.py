"""Enlarging a shrunk tile by cubic interpolation, with every operation in the order that the specification gives."""

import numpy as np

from sspx.apps.compression.format.container.tiling import Box

# The weights of the neighbours, as cubics in the distance past the middle one on the left; the highest power is first.
_SPLINE36 = np.array(
    [
        [19, -45, 26, 0],
        [-114, 270, -156, 0],
        [247, -453, -3, 209],
        [-247, 288, 168, 0],
        [114, -72, -42, 0],
        [-19, 12, 7, 0],
    ]
)
_B_SPLINE = np.array([[-1, 3, -3, 1], [3, -6, 0, 4], [-3, 3, 3, 1], [1, 0, 0, 0]])


def enlarge(plane: np.ndarray, size: tuple[int, int], window: Box, is_soft: bool) -> np.ndarray:
    """A window of the float32 `plane` at `size`. Spline36 keeps detail; the soft B-spline hides the pixels."""
    rows, row_weights = _taps(len(plane), size[0], window.top, window.bottom, is_soft)
    cols, col_weights = _taps(plane.shape[1], size[1], window.left, window.right, is_soft)
    needed = plane[rows.min() : rows.max() + 1]
    wide = _weighted_sum(needed, cols, col_weights[:, None], axis=1)
    return _weighted_sum(wide, rows - rows.min(), row_weights[..., None], axis=0)


def _taps(n_coded: int, n_full: int, start: int, stop: int, is_soft: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each output from `start` to `stop`, its inputs and their weights, as two arrays of (taps, n)."""
    whole, remainder = np.divmod((2 * np.arange(start, stop) + 1) * n_coded - n_full, 2 * n_full)
    t = remainder / (2 * n_full)
    cubics = _B_SPLINE if is_soft else _SPLINE36
    a, b, c, d = cubics.T[..., None]
    weights = (((a * t + b) * t + c) * t + d) / d.sum()
    offsets = np.arange(len(cubics)) + 1 - len(cubics) // 2
    return np.clip(whole + offsets[:, None], 0, n_coded - 1), weights.astype(np.float32)


def _weighted_sum(values: np.ndarray, taps: np.ndarray, weights: np.ndarray, axis: int) -> np.ndarray:
    total = values.take(taps[0], axis) * weights[0]
    for tap, weight in zip(taps[1:], weights[1:], strict=True):
        total += values.take(tap, axis) * weight
    return total
