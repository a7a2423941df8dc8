"""Moving an outline to the nearest change of colour, at each doubling of the size."""

import numpy as np

import sspx
from sspx import kernel

RADIUS = 4  # pixels: how far the outline may move at each size, at a cost of its cube
COLOUR_SCALE = 12.0  # colours this far apart, out of 255, have a quarter of a vote; higher smooths the outline more
GAIN = 3.0  # how much a majority is amplified; lower leaves a softer edge where the colours say little
SIDE_RADIUS = 2  # pixels from which the colours on the two sides of the outline are estimated
NOISE = 12.0  # out of 255: where the two sides differ by less, the edge is smoothed and not read from the colours
NOISE_WEIGHT = 4.0  # the weight of noise and texture against contrast: a smooth edge against a faithful one

f32 = np.float32


def snap(alpha: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """Move the outline of a uint8 (H, W) opacity map to the nearest change of colour in the guide, and soften it."""
    return antialias(vote(alpha, guide), guide)


def enlarge(alpha: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """Bring an opacity map to the guide's size by at most doubling it, and snapping it, again and again."""
    if alpha.shape == guide.shape[:2]:
        return alpha.copy()
    half = tuple(max((full + 1) // 2, now) for full, now in zip(guide.shape, alpha.shape, strict=False))
    if half != alpha.shape:
        alpha = enlarge(alpha, sspx.resize(guide, half))
    return snap(sspx.resize(alpha, guide.shape), guide)


def vote(alpha: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """Each pixel near the outline joins the side where it finds more pixels of its own colour.

    This is one mean-field step of a random field with bilateral weights (Krähenbühl and Koltun, NIPS 2011).
    """
    voted = alpha.copy()
    _vote(np.ascontiguousarray(alpha), np.ascontiguousarray(guide), _band(alpha, RADIUS), voted)
    return voted


def antialias(alpha: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """Each pixel on the outline takes the opacity α that best explains its colour as α·figure + (1 − α)·background.

    The less the two sides differ, compared with their own variation, the more α is just the local average.
    """
    smoothed = alpha.copy()
    _antialias(np.ascontiguousarray(alpha), np.ascontiguousarray(guide), _band(alpha, 1), smoothed)
    return smoothed


def _band(alpha: np.ndarray, radius: int) -> np.ndarray:
    """Flat indices of the pixels within `radius` of a change in opacity."""
    band = np.zeros(alpha.shape, bool)
    _widen(np.flatnonzero(sspx.metrics.boundaries(alpha)), radius, band)
    return np.flatnonzero(band)


@kernel
def _widen(changes: np.ndarray, radius: int, band: np.ndarray) -> None:
    rows, cols = band.shape
    for pixel in changes:
        row, col = pixel // cols, pixel % cols
        for r in range(max(row - radius + 1, 0), min(row + radius + 1, rows)):
            for c in range(max(col - radius + 1, 0), min(col + radius + 1, cols)):
                band[r, c] = True


@kernel(fast=True)
def _vote(alpha: np.ndarray, guide: np.ndarray, band: np.ndarray, voted: np.ndarray) -> None:
    rows, cols, channels = guide.shape
    strictness = f32(1 / (COLOUR_SCALE * COLOUR_SCALE * channels))
    for pixel in band:
        row, col = pixel // cols, pixel % cols
        total = votes = f32(0)
        for r in range(max(row - RADIUS, 0), min(row + RADIUS + 1, rows)):
            for c in range(max(col - RADIUS, 0), min(col + RADIUS + 1, cols)):
                spread = f32(1)
                for k in range(channels):
                    step = f32(guide[r, c, k]) - f32(guide[row, col, k])
                    spread += strictness * step * step
                weight = f32(1) / (spread * spread)
                total += weight
                votes += weight * f32(alpha[r, c])
        voted[row, col] = min(max(128 + GAIN * (votes / total - 127.5), 0.0), 255.0)


@kernel(fast=True)
def _antialias(alpha: np.ndarray, guide: np.ndarray, band: np.ndarray, smoothed: np.ndarray) -> None:
    rows, cols, channels = guide.shape
    for pixel in band:
        row, col = pixel // cols, pixel % cols
        contrast = along = variance = average = 0.0
        for k in range(channels):
            count = covered = total = figure = squares = average = 0.0
            for r in range(max(row - SIDE_RADIUS, 0), min(row + SIDE_RADIUS + 1, rows)):
                for c in range(max(col - SIDE_RADIUS, 0), min(col + SIDE_RADIUS + 1, cols)):
                    share, value = alpha[r, c] / 255, float(guide[r, c, k])
                    count, covered = count + 1, covered + share
                    total, figure, squares = total + value, figure + share * value, squares + value * value
            background = (total - figure) / (count - covered + 1e-9)
            step = figure / (covered + 1e-9) - background
            average = covered / count
            contrast += step * step
            along += step * (guide[row, col, k] - background)
            # The variance that is left within the two sides.
            variance += NOISE * NOISE + squares / count - (total / count) ** 2 - average * (1 - average) * step * step
        smooth = 0.5 + GAIN * (average - 0.5)
        share = (along + NOISE_WEIGHT * variance * smooth) / (contrast + NOISE_WEIGHT * variance)
        smoothed[row, col] = min(max(255 * share + 0.5, 0.0), 255.0)
