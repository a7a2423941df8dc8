"""Splitting superpixels by shape, size and colour (Eq. 18 to 21)."""

import numpy as np

from sspx.compiling import kernel
from sspx.geodesic.centres import Moments
from sspx.regions.statistics import AREA, colour_variances

T_SHAPE, T_SIZE = 4.0, 2.0  # T_c and T_s of Eq. 18
# Eq. 20 and 25 divide the image's deviation by 0.015 N, which allows anything at N = 10 and nothing at N = 50,000.
# We keep the value that this has at a few hundred superpixels for every N.
DEVIATIONS = 0.015 * 300


def deviation(regions: np.ndarray) -> np.ndarray:
    """The standard deviation of colour in each row of a table of regions."""
    return np.sqrt(colour_variances(regions))


def colour_limit(regions: np.ndarray) -> float:
    """The right-hand side of Eq. 25, and of Eq. 20 at the full count."""
    return max(float(deviation(regions.sum(0, keepdims=True))[0]) / DEVIATIONS, 1e-9)


def split_scores(moments: Moments, regions: np.ndarray, n_segments: int) -> tuple[np.ndarray, np.ndarray]:
    """Each superpixel's score, and whether it meets any of the three criteria."""
    minor, major = np.linalg.eigvalsh(moments.scatter).T
    criteria = np.stack(
        [
            major / np.maximum(minor + 0.05 * major, 1e-30) / T_SHAPE,  # bounded, or one-pixel lines outrank all else
            moments.area / (moments.area.sum() / n_segments) / T_SIZE,
            deviation(regions) / (colour_limit(regions) * n_segments / len(regions)),
        ]
    )
    divisible = regions[:, AREA] > 1
    return np.where(divisible, criteria.mean(0), -np.inf), divisible & (criteria > 1).any(0)


def split(
    labels: np.ndarray, distance: np.ndarray, centres: np.ndarray, moments: Moments, chosen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Cut the chosen superpixels across their principal axes, giving one half of each the next free label.

    Returns the two new centres of each (Eq. 21), for the half that keeps the label and the other.
    """
    slot = np.full(len(centres), -1)
    slot[chosen] = np.arange(len(chosen))
    axes = np.linalg.eigh(moments.scatter[chosen])[1][:, :, 1]
    # Aim at the bulk of the superpixel, so that this side is never empty; the old centre stays on the other.
    axes *= np.where(((moments.centre - centres)[chosen] * axes).sum(1) < 0, -1, 1)[:, None]
    sums = np.zeros((len(chosen), 2, 3))
    _split_pixels(labels, distance, centres, slot, np.ascontiguousarray(axes), sums)
    halves = centres[chosen, None] + sums[:, :, 1:] / np.maximum(sums[:, :, :1], 1e-30)
    return halves[:, 0], halves[:, 1]


@kernel
def _split_pixels(
    labels: np.ndarray, distance: np.ndarray, centres: np.ndarray, slot: np.ndarray, axes: np.ndarray, sums: np.ndarray
) -> None:
    for row in range(labels.shape[0]):
        for col in range(labels.shape[1]):
            label = labels[row, col]
            entry = slot[label] if label >= 0 else -1
            if entry < 0:
                continue
            down, across = row - 1 - centres[label, 0], col - 1 - centres[label, 1]
            side = int(down * axes[entry, 0] + across * axes[entry, 1] > 0)
            mass = distance[row, col] / max(np.sqrt(down * down + across * across), 1)
            sums[entry, side, 0] += mass
            sums[entry, side, 1] += mass * down
            sums[entry, side, 2] += mass * across
            if side:
                labels[row, col] = len(centres) + entry
