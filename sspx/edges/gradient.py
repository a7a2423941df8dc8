"""The edge measure of Wang et al., Eq. 2: the colour gradient over its own local average."""

import numpy as np

from sspx import parallel
from sspx.compiling import kernel
from sspx.inputs import maps
from sspx.inputs.pyramid import LAB_STEP, Level

GAMMA = 0.12  # on CIELAB / 100: gradients well below this are not amplified, however isolated

f32 = np.float32


def gradient_edges(level: Level, n_segments: int, workers: int = 1) -> np.ndarray:
    """E = |∇I| / (G_σ * |∇I| + γ), as (H, W) float32. Strong edges reach 1 to 3."""
    magnitude, sigma = gradient(level, workers), np.sqrt(level.area / n_segments) / 2
    return np.divide(magnitude, smooth(magnitude, sigma) + f32(GAMMA), out=magnitude)


def gradient(level: Level, workers: int = 1) -> np.ndarray:
    """|∇I| of CIELAB / 100. Sobel's stencil does the paper's slight smoothing."""
    magnitude = np.empty(level.shape, f32)
    parallel.run_bands(_sobel, (level.planes, magnitude), magnitude.shape, workers)
    if level.mask is not None:  # the mask's outline is no edge of the picture
        unmasked = np.pad(level.mask, 1, mode="edge")
        unmasked = unmasked[:-2] & unmasked[1:-1] & unmasked[2:]
        magnitude *= unmasked[:, :-2] & unmasked[:, 1:-1] & unmasked[:, 2:]
    return magnitude


def smooth(plane: np.ndarray, sigma: float) -> np.ndarray:
    """Nearly a Gaussian blur, at a cost that does not grow with σ: shrink and enlarge again with tent filters."""
    small = [max(1, round(side / max(1, np.sqrt(3) * sigma))) for side in plane.shape]
    return maps.resize(maps.resize(plane, tuple(small)), plane.shape)


@kernel(fast=True)
def _sobel(planes: np.ndarray, magnitude: np.ndarray, top: int, bottom: int) -> None:
    for row in range(top, bottom):
        target = magnitude[row]
        for col in range(len(target)):
            target[col] = 0
        for channel in range(len(planes)):
            above, here, below = planes[channel, row], planes[channel, row + 1], planes[channel, row + 2]
            for col in range(len(target)):
                falling, rising = f32(below[col + 2]) - f32(above[col]), f32(above[col + 2]) - f32(below[col])
                across = falling + rising + f32(2) * (f32(here[col + 2]) - f32(here[col]))
                down = falling - rising + f32(2) * (f32(below[col + 1]) - f32(above[col + 1]))
                target[col] += across * across + down * down
        for col in range(len(target)):
            target[col] = np.sqrt(target[col]) * f32(LAB_STEP / 100 / 8)
