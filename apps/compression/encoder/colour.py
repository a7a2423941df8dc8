"""From grey, or from red, green and blue, to the codec's planes: the inverse of `format/colour.py`."""

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.colour import (
    CONES_TO_LINEAR,
    LEVEL_SHIFT,
    TRANSFER,
    XYB_CENTRE,
    XYB_SCALES,
    ycc_basis,
)

_LINEAR_TO_CONES = np.linalg.inv(CONES_TO_LINEAR.astype(np.float64)).astype(np.float32)
_CONES_TO_XYB = (np.array([[1, 1, 0], [1, -1, 0], [-1, -1, 2]]) * np.array(XYB_SCALES)[:, None] / 2).astype(np.float32)


def to_planes(samples: np.ndarray, is_perceptual: bool) -> np.ndarray:
    """Float32 samples (C, H, W), from 0 to 255, as YCC or XYB planes."""
    if is_perceptual:
        return cones_to_xyb(to_cones(samples))
    return _mix(ycc_basis(len(samples)), np.subtract(samples, np.float32(LEVEL_SHIFT), order="C"))


def to_cones(samples: np.ndarray) -> np.ndarray:
    """The linear light that the long, medium and short cones absorb; one plane for grey. Samples are clipped."""
    light = np.empty(samples.shape, np.float32)
    _to_light(samples.ravel(), light.ravel())
    return _mix(_LINEAR_TO_CONES, light)


def cones_to_xyb(cones: np.ndarray) -> np.ndarray:
    """The planes for a result of `to_cones`."""
    responses = np.cbrt(cones)
    responses -= np.float32(XYB_CENTRE)
    return _mix(_CONES_TO_XYB, responses) if len(cones) == 3 else responses * np.float32(XYB_SCALES[0])


@kernel(fast=True)
def _to_light(samples: np.ndarray, light: np.ndarray) -> None:
    a, b, c = TRANSFER[0], TRANSFER[1], TRANSFER[2]
    for i in range(len(samples)):
        sample = min(max(samples[i], np.float32(0)), np.float32(255))
        root = (np.sqrt(b * b + np.float32(4) * a * (sample - c)) - b) / (a + a)
        light[i] = root * root * root * root


def _mix(matrix: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """Multiply each pixel of three planes by a matrix, in place."""
    if len(planes) == 3:
        _mix_pixels(matrix, *planes.reshape(3, -1))
    return planes


@kernel(fast=True)
def _mix_pixels(m: np.ndarray, first: np.ndarray, second: np.ndarray, third: np.ndarray) -> None:
    for i in range(len(first)):
        a, b, c = first[i], second[i], third[i]
        first[i] = m[0, 0] * a + m[0, 1] * b + m[0, 2] * c
        second[i] = m[1, 0] * a + m[1, 1] * b + m[1, 2] * c
        third[i] = m[2, 0] * a + m[2, 1] * b + m[2, 2] * c
