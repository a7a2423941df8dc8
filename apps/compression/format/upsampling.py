"""Upsampling by a whole factor with a Mitchell-Netravali cubic."""

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.storage import as_index


def upsample(planes: np.ndarray, factor: int, shape: tuple[int, ...], softness: float) -> np.ndarray:
    """Cubic interpolation to `shape`. `softness` is Mitchell's B: 0 is Catmull-Rom, and 1 the B-spline."""
    if factor == 1 and not softness:
        return planes
    offset = (np.arange(factor) + 0.5) / factor - 0.5
    distance = np.abs(np.arange(-2, 3) - offset[:, None])
    b, c = softness, (1 - softness) / 2
    near = np.polyval([12 - 9 * b - 6 * c, -18 + 12 * b + 6 * c, 0, 6 - 2 * b], distance)
    far = np.polyval([-b - 6 * c, 6 * b + 30 * c, -12 * b - 48 * c, 8 * b + 24 * c], distance)
    taps = (np.where(distance < 1, near, far * (distance < 2)) / 6).astype(np.float32)
    out = np.empty((len(planes), *shape), np.float32)
    wide = np.empty((planes.shape[1], shape[1]), np.float32)
    lines = np.empty((1 + factor, planes.shape[2] + 4), np.float32)
    for plane, result in zip(planes, out, strict=True):
        _upsample(np.ascontiguousarray(plane), taps, lines, wide, result)
    return out


@kernel
def _upsample(plane: np.ndarray, taps: np.ndarray, lines: np.ndarray, wide: np.ndarray, out: np.ndarray) -> None:
    """`lines` holds a padded row, and its outputs of each phase. Apart from interleaving those, the loops vectorise."""
    factor, last, width, line = len(taps), len(plane) - 1, plane.shape[1], lines[-1]
    for row in range(len(plane)):
        line[0] = line[1] = plane[row, 0]
        line[width + 2] = line[width + 3] = plane[row, width - 1]
        for x in range(width):
            line[x + 2] = plane[row, x]
        for phase in range(factor):
            a, b, c, d, e = taps[phase, 0], taps[phase, 1], taps[phase, 2], taps[phase, 3], taps[phase, 4]
            for x in range(width):
                lines[phase, x] = a * line[x] + b * line[x + 1] + c * line[x + 2] + d * line[x + 3] + e * line[x + 4]
            for x in range((out.shape[1] - phase + factor - 1) // factor):
                wide[row, as_index(x * factor + phase)] = lines[phase, x]
    for y in range(len(out)):
        row, phase = y // factor, y % factor
        a, b, c, d, e = taps[phase, 0], taps[phase, 1], taps[phase, 2], taps[phase, 3], taps[phase, 4]
        p, q, r, s = max(row - 2, 0), max(row - 1, 0), min(row + 1, last), min(row + 2, last)
        for x in range(out.shape[1]):
            out[y, x] = a * wide[p, x] + b * wide[q, x] + c * wide[row, x] + d * wide[r, x] + e * wide[s, x]
