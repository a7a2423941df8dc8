"""Relocating centres (Eq. 13 and 17), and the measurements that decide splits and merges."""

from typing import NamedTuple

import numpy as np

from sspx.compiling import kernel

EPSILON = 1.0  # of Eq. 13, for distances in units of each superpixel's root mean square distance


class Moments(NamedTuple):
    """Sums over each superpixel."""

    area: np.ndarray  # (n,) A of Eq. 6: the density that it covers
    mass: np.ndarray  # (n,) m of Eq. 17
    centre: np.ndarray  # (n, 2) c' of Eq. 17
    scatter: np.ndarray  # (n, 2, 2) Eq. 19
    energy: float  # Eq. 8


def measure(labels: np.ndarray, distance: np.ndarray, density: np.ndarray, centres: np.ndarray) -> Moments:
    """Take the moments of bordered labels round their (n, 2) centres.

    On raw distances, the paper's ε = 2 leaves no weight beyond three pixels and centres never move. We measure
    distance relative to the superpixel's own.
    """
    totals, sums = np.zeros((len(centres), 3)), np.zeros((len(centres), 7))
    _add_totals(labels, distance, density, totals)
    _add_moments(labels, distance, centres, EPSILON * totals[:, 2] / totals[:, 0], sums)
    centre = centres + sums[:, 1:3] / np.maximum(sums[:, :1], 1e-30)
    return Moments(totals[:, 1], sums[:, 0], centre, sums[:, [3, 4, 4, 5]].reshape(-1, 2, 2), float(sums[:, 6].sum()))


def snap(labels: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For each superpixel, its own pixel nearest to a point. A centroid may lie outside, or on another's."""
    pixels = np.zeros((len(points), 2), np.int64)
    _nearest_own(labels, points, np.full(len(points), np.inf), pixels)
    return pixels


@kernel
def _add_totals(labels: np.ndarray, distance: np.ndarray, density: np.ndarray, totals: np.ndarray) -> None:
    for row in range(labels.shape[0]):
        for col in range(labels.shape[1]):
            label = labels[row, col]
            if label >= 0:
                totals[label, 0] += 1
                totals[label, 1] += density[row, col]
                totals[label, 2] += np.float64(distance[row, col]) ** 2


@kernel(fast=True)
def _add_moments(
    labels: np.ndarray, distance: np.ndarray, centres: np.ndarray, epsilon: np.ndarray, sums: np.ndarray
) -> None:
    for row in range(labels.shape[0]):
        for col in range(labels.shape[1]):
            label = labels[row, col]
            if label < 0:
                continue
            down, across = row - 1 - centres[label, 0], col - 1 - centres[label, 1]
            if down == 0 and across == 0:
                continue
            squared = np.float64(distance[row, col]) ** 2
            weight = np.exp(-np.float32(min(squared / epsilon[label], 20)))  # Eq. 13
            stretch = squared / (down * down + across * across)
            mass = weight * np.sqrt(stretch)  # Eq. 17
            terms = mass, mass * down, mass * across, stretch * down**2, stretch * down * across, stretch * across**2
            for column in range(6):
                sums[label, column] += terms[column]
            sums[label, 6] += weight * squared


@kernel
def _nearest_own(labels: np.ndarray, points: np.ndarray, least: np.ndarray, pixels: np.ndarray) -> None:
    for row in range(labels.shape[0] - 2):
        for col in range(labels.shape[1] - 2):
            label = labels[row + 1, col + 1]
            if label >= 0:
                squared = (row - points[label, 0]) ** 2 + (col - points[label, 1]) ** 2
                if squared < least[label]:
                    least[label], pixels[label, 0], pixels[label, 1] = squared, row, col
