"""From pixels to planes, at the size at which they are coded."""

import numpy as np

from sspx.apps.compression.format.colour import LEVEL_SHIFT, colour_basis
from sspx.apps.compression.format.upsampling import upsample


def to_planes(colour: np.ndarray, peak: int) -> np.ndarray:
    """(H, W, 1 or 3) integers up to `peak` as float32 (C, H, W), on the scale of 8 bits and centred on zero."""
    basis = colour_basis(colour.shape[2])
    planes = np.empty((colour.shape[2], *colour.shape[:2]), np.float32)
    for top in range(0, len(colour), 256):
        strip = (
            colour[top : top + 256].reshape(-1, len(basis)).astype(np.float32) * np.float32(255 / peak) - LEVEL_SHIFT
        )
        planes[:, top : top + 256] = (basis @ strip.T).reshape(len(basis), -1, colour.shape[1])
    return planes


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


def downsample_sharpened(planes: np.ndarray, factor: int) -> np.ndarray:
    """Smaller planes, with one step of back-projection for what upsampling them will lose. Overwrites `planes`."""
    if factor == 1:
        return planes
    small = downsample(planes, factor)
    planes -= upsample(small, factor, planes.shape[1:], 0)
    return small + downsample(planes, factor)


def replicate(values: np.ndarray, factor: int, shape: tuple[int, ...]) -> np.ndarray:
    """Nearest-neighbour upsampling of a 2-D array, cropped to `shape`."""
    return np.ascontiguousarray(values.repeat(factor, 0).repeat(factor, 1)[: shape[0], : shape[1]])
