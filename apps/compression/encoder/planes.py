"""Padding and shrinking planes."""

import numpy as np


def pad_to(planes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Repeat the last row and column out to `shape`."""
    if planes.shape[1:] == shape:
        return planes
    return np.pad(planes, ((0, 0), (0, shape[0] - planes.shape[1]), (0, shape[1] - planes.shape[2])), mode="edge")


def downsample(planes: np.ndarray, factor: int) -> np.ndarray:
    """The mean of each `factor` x `factor` cell."""
    if factor == 1:
        return planes
    for _ in range(2):  # down the rows, and then down the columns
        total, count = planes[:, ::factor].copy(order="K"), np.ones((-(-planes.shape[1] // factor), 1), np.float32)
        for phase in range(1, min(factor, planes.shape[1])):
            part = planes[:, phase::factor]
            total[:, : part.shape[1]] += part
            count[: part.shape[1]] += 1
        planes = (total / count).swapaxes(1, 2)
    return np.ascontiguousarray(planes)
