"""The colour transform between pixels and the codec's planes: luma, and two of chroma."""

import numpy as np

from sspx import kernel

# Rows: luma, red - blue, and green - magenta. Orthonormal, so squared error is the same in either space.
COLOUR_BASIS = (np.array([[1, 1, 1], [1, 0, -1], [-1, 2, -1]]) / np.sqrt([[3], [2], [6]])).astype(np.float32)
LEVEL_SHIFT = 128  # planes are on the scale of 8-bit samples, less this


def colour_basis(n_planes: int) -> np.ndarray:
    """The matrix from grey, or from red, green and blue, to planes."""
    return COLOUR_BASIS if n_planes == 3 else np.ones((1, 1), np.float32)


def to_pixels(planes: np.ndarray, peak: int) -> np.ndarray:
    """Float32 planes (C, H, W) as uint16 pixels (H, W, C), rounded and clipped to `peak`."""
    pixels = np.empty((*planes.shape[1:], len(planes)), np.uint16)
    _to_pixels(np.ascontiguousarray(planes).reshape(len(planes), -1), np.float32(peak), pixels.ravel())
    return pixels


@kernel(fast=True)
def _to_pixels(planes: np.ndarray, peak: float, pixels: np.ndarray) -> None:
    if len(planes) == 1:
        for i in range(planes.shape[1]):
            pixels[i] = _to_sample(planes[0, i], peak)
        return
    for i in range(planes.shape[1]):
        luma, red, green = (
            planes[0, i] * COLOUR_BASIS[0, 0],
            planes[1, i] * COLOUR_BASIS[1, 0],
            planes[2, i] * COLOUR_BASIS[2, 1],
        )
        pixels[3 * i] = _to_sample(luma + red - green * np.float32(0.5), peak)
        pixels[3 * i + 1] = _to_sample(luma + green, peak)
        pixels[3 * i + 2] = _to_sample(luma - red - green * np.float32(0.5), peak)


@kernel(fast=True)
def _to_sample(value: np.float32, peak: np.float32) -> np.int32:
    scaled = (value + np.float32(LEVEL_SHIFT)) * (peak / np.float32(255)) + np.float32(0.5)
    return np.int32(np.minimum(scaled, peak) if scaled > 0 else np.float32(0))
