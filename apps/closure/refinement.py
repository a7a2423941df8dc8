"""From a set of superpixels to an outline that is right to the pixel, at any size."""

import numpy as np

import sspx
from sspx import kernel
from sspx.apps.saliency import resize

RADIUS = 4  # pixels: how far the outline may move at each size
LIKENESS = 12.0  # colours this far apart, out of 255, have a quarter of a vote
FIRMNESS = 3.0  # how much a majority is amplified; lower leaves a softer edge where the colours say little
CRISPNESS = 1.6  # the same for the last 3×3 smoothing; higher leaves a thinner, more jagged edge


def as_guide(image: np.ndarray) -> np.ndarray:
    """A private uint8 copy of an (H, W, C) image, whose colours guide the outline."""
    if image.dtype == np.uint8:
        return np.array(image, order="C")
    guide = np.empty(image.shape, np.uint8)
    low, high = sspx.content_range(image)
    for channel in range(image.shape[2]):
        guide[..., channel] = np.clip((image[..., channel] - low) * (255 / (high - low)) + 0.5, 0, 255)
    return guide


def snap(alpha: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """Move an outline to the nearest change of colour, and smooth it.

    Each pixel near the outline joins the side where it finds more pixels of its own colour: one mean-field step of a
    random field with bilateral weights (Krähenbühl and Koltun, NIPS 2011).

    Parameters
    ----------
    alpha : (H, W) uint8
    guide : (H, W, C) uint8
    """
    return vote(vote(alpha, guide, RADIUS, LIKENESS, FIRMNESS), guide, 1, np.inf, CRISPNESS)


def vote(alpha: np.ndarray, guide: np.ndarray, radius: int, likeness: float, firmness: float) -> np.ndarray:
    """Each pixel's opacity becomes the amplified mean of its window's, weighted by likeness of colour."""
    band, voted = np.zeros(alpha.shape, bool), alpha.copy()
    _mark_band(alpha, radius, band)
    _vote(alpha, guide, np.flatnonzero(band), radius, np.float32(likeness**-2), np.float32(firmness), voted)
    return voted


def enlarge(alpha: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """Bring an opacity map to the guide's size by at most doubling it, and snapping it, again and again."""
    if alpha.shape == guide.shape[:2]:
        return alpha.copy()
    half = tuple(max((full + 1) // 2, now) for full, now in zip(guide.shape, alpha.shape, strict=False))
    if half != alpha.shape:
        alpha = enlarge(alpha, resize(guide, half))
    return snap(resize(alpha, guide.shape), guide)


@kernel
def _mark_band(alpha: np.ndarray, radius: int, band: np.ndarray) -> None:
    """Mark the pixels within `radius` of a change in opacity."""
    rows, cols = alpha.shape
    for row in range(rows):
        here, below = alpha[row], alpha[min(row + 1, rows - 1)]
        for col in range(cols):
            if here[col] != below[col] or here[col] != here[min(col + 1, cols - 1)]:
                for r in range(max(row - radius + 1, 0), min(row + radius + 1, rows)):
                    for c in range(max(col - radius + 1, 0), min(col + radius + 1, cols)):
                        band[r, c] = True


@kernel(fast=True)
def _vote(
    alpha: np.ndarray,
    guide: np.ndarray,
    band: np.ndarray,
    radius: int,
    strictness: np.float32,
    firmness: np.float32,
    voted: np.ndarray,
) -> None:
    rows, cols, channels = guide.shape
    for pixel in band:
        row, col = pixel // cols, pixel % cols
        total = votes = np.float32(0)
        for r in range(max(row - radius, 0), min(row + radius + 1, rows)):
            for c in range(max(col - radius, 0), min(col + radius + 1, cols)):
                distance = 0
                for k in range(channels):
                    step = np.int32(guide[r, c, k]) - np.int32(guide[row, col, k])
                    distance += step * step
                spread = np.float32(1) + strictness * np.float32(distance) / np.float32(channels)
                weight = np.float32(1) / (spread * spread)
                total += weight
                votes += weight * np.float32(alpha[r, c])
        voted[row, col] = min(max(128 + firmness * (votes / total - 127.5), 0), 255)
