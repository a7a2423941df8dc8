"""From pixels to the planes that the codec works on, and back, at any size."""

import numpy as np

from sspx import kernel

# Rows: luma, red against blue, green against both. Orthonormal, so squared error is the same in either space.
COLOUR_BASIS = (np.array([[1, 1, 1], [1, 0, -1], [-1, 2, -1]]) / np.sqrt([[3], [2], [6]])).astype(np.float32)
MIDDLE = 128


def colour_basis(n_colours: int) -> np.ndarray:
    """The matrix from grey, or from red, green and blue, to planes."""
    return COLOUR_BASIS if n_colours == 3 else np.ones((1, 1), np.float32)


def to_planes(colour: np.ndarray, peak: int) -> np.ndarray:
    """(H, W, 1 or 3) integers up to `peak` as float32 (C, H, W), on the scale of 8 bits and centred on zero."""
    basis = colour_basis(colour.shape[2])
    planes = np.empty((colour.shape[2], *colour.shape[:2]), np.float32)
    for top in range(0, len(colour), 256):
        strip = colour[top : top + 256].reshape(-1, len(basis)).astype(np.float32) * np.float32(255 / peak) - MIDDLE
        planes[:, top : top + 256] = (basis @ strip.T).reshape(len(basis), -1, colour.shape[1])
    return planes


def to_pixels(planes: np.ndarray, peak: int) -> np.ndarray:
    """The inverse of `to_planes`, rounded and clipped, as uint16."""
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
    scaled = (value + np.float32(MIDDLE)) * (peak / np.float32(255)) + np.float32(0.5)
    return np.int32(np.minimum(scaled, peak) if scaled > 0 else np.float32(0))


def pad_to(planes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Repeat the last row and column out to `shape`."""
    if planes.shape[1:] == shape:
        return planes
    return np.pad(planes, ((0, 0), (0, shape[0] - planes.shape[1]), (0, shape[1] - planes.shape[2])), mode="edge")


def reduce(planes: np.ndarray, factor: int) -> np.ndarray:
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


def enlarge(planes: np.ndarray, factor: int, shape: tuple[int, ...], softness: float) -> np.ndarray:
    """Cubic interpolation to `shape`. `softness` is Mitchell's B: 0 is Catmull-Rom, and 1 the B-spline."""
    if factor == 1 and not softness:
        return planes
    place = (np.arange(factor) + 0.5) / factor - 0.5
    distance = np.abs(np.arange(-2, 3) - place[:, None])
    b, c = softness, (1 - softness) / 2
    near = np.polyval([12 - 9 * b - 6 * c, -18 + 12 * b + 6 * c, 0, 6 - 2 * b], distance)
    far = np.polyval([-b - 6 * c, 6 * b + 30 * c, -12 * b - 48 * c, 8 * b + 24 * c], distance)
    taps = (np.where(distance < 1, near, far * (distance < 2)) / 6).astype(np.float32)
    out = np.empty((len(planes), *shape), np.float32)
    wide = np.empty((planes.shape[1], shape[1]), np.float32)
    for plane, result in zip(planes, out, strict=True):
        _enlarge(np.pad(plane, ((0, 0), (2, 2)), mode="edge"), taps, wide, result)
    return out


@kernel(fast=True)
def _enlarge(plane: np.ndarray, taps: np.ndarray, wide: np.ndarray, out: np.ndarray) -> None:
    factor, last = len(taps), len(plane) - 1
    for phase in range(factor):
        a, b, c, d, e = taps[phase, 0], taps[phase, 1], taps[phase, 2], taps[phase, 3], taps[phase, 4]
        for row in range(len(plane)):
            line = plane[row]
            for x in range((out.shape[1] - phase + factor - 1) // factor):
                total = a * line[x] + b * line[x + 1] + c * line[x + 2] + d * line[x + 3] + e * line[x + 4]
                wide[row, np.uint64(x * factor + phase)] = total
    for y in range(len(out)):
        row, phase = y // factor, y % factor
        a, b, c, d, e = taps[phase, 0], taps[phase, 1], taps[phase, 2], taps[phase, 3], taps[phase, 4]
        p, q, r, s = max(row - 2, 0), max(row - 1, 0), min(row + 1, last), min(row + 2, last)
        for x in range(out.shape[1]):
            out[y, x] = a * wide[p, x] + b * wide[q, x] + c * wide[row, x] + d * wide[r, x] + e * wide[s, x]
