"""FLIC's one move: a border pixel goes to the neighbouring superpixel whose mean is nearest (Zhao et al. 2018).

A cluster, which the paper calls a seed, is a row of a float32 table: a superpixel's size in pixels, then its mean
position and its mean colour. Kernels address the pixel ``(row + 1, left + 1)`` of a bordered plane by `row` and `left`,
which are never negative.
"""

from typing import NamedTuple

import numpy as np

from sspx import parallel
from sspx.compiling import kernel, u32
from sspx.compiling.hints import short_loop
from sspx.inputs.pyramid import Level
from sspx.regions import statistics

SIZE, MEAN_ROW, MEAN_COL, MEAN_COLOUR = range(4)  # the columns of the cluster table

f32 = np.float32


class DistanceWeights(NamedTuple):
    """The weights of a squared distance, relative to 1 for lightness."""

    position: np.float32  # (m / S)², in the planes' steps
    chroma: np.float32  # of a and b


def measure_clusters(level: Level, labels: np.ndarray, count: int, workers: int = 1) -> np.ndarray:
    """The clusters of bordered labels."""

    def sums(top: int, bottom: int) -> np.ndarray:
        table = np.zeros((count, MEAN_COLOUR + len(level.planes)))
        _sum_pixels(level.planes, labels, top, bottom, table)
        return table

    first, *others = parallel.run(sums, parallel.bands(level.shape, count), workers)
    return clusters_from_sums(sum(others, first))


def clusters_from_sums(sums: np.ndarray) -> np.ndarray:
    """Clusters from sums over pixels, in the same columns."""
    clusters = np.empty(sums.shape, f32)
    _divide_by_size(sums, clusters)
    return clusters


def clusters_from_regions(regions: np.ndarray, ndim: int = 2) -> np.ndarray:
    """The clusters of regions that have been measured already."""
    positions = (statistics.SLICE_SUM, statistics.ROW_SUM, statistics.COL_SUM)[-ndim:]
    columns = [statistics.AREA, *positions, *range(statistics.COLOUR_SUM, regions.shape[1])]
    return clusters_from_sums(regions.take(columns, axis=1))


def sums_from_clusters(clusters: np.ndarray) -> np.ndarray:
    """The inverse of `clusters_from_sums`, for adding up the changes that several bands made."""
    sums = np.multiply(clusters, clusters[:, :1], dtype=float)
    sums[:, SIZE] = clusters[:, SIZE]
    return sums


@kernel
def _divide_by_size(sums: np.ndarray, clusters: np.ndarray) -> None:
    for label in range(len(sums)):
        clusters[label, SIZE] = size = sums[label, SIZE]
        for column in range(MEAN_ROW, sums.shape[1]):
            clusters[label, column] = sums[label, column] / max(size, 1)


@kernel
def enlarge_clusters(clusters: np.ndarray, coarse_shape: tuple[int, ...], fine_shape: tuple[int, ...]) -> None:
    """Bring clusters to the next finer level, in place. A volume may not be doubled along every axis."""
    for axis in range(len(fine_shape)):
        for label in range(len(clusters) if fine_shape[axis] > coarse_shape[axis] else 0):
            clusters[label, SIZE] *= 2
            clusters[label, 1 + axis] = 2 * clusters[label, 1 + axis] + 0.5


@kernel
def _sum_pixels(planes: np.ndarray, labels: np.ndarray, top: int, bottom: int, sums: np.ndarray) -> None:
    for i in range(bottom - top):
        row = u32(top + i)
        here = labels[row + 1]
        for left in range(len(here) - 2):
            if here[left + 1] >= 0:
                cluster = sums[u32(here[left + 1])]
                cluster[SIZE] += 1
                cluster[MEAN_ROW] += row
                cluster[MEAN_COL] += left
                for channel in range(3):
                    cluster[MEAN_COLOUR + channel] += planes[channel, row + 1, left + 1]
                for channel in range(3, len(planes)):
                    short_loop()
                    cluster[MEAN_COLOUR + channel] += planes[channel, row + 1, left + 1]


@kernel(fast=True, inline=True)
def gain(
    planes: np.ndarray, row: int, left: int, clusters: np.ndarray, own: int, candidate: int, weights: DistanceWeights
) -> np.float32:
    """How much nearer a pixel is to a candidate cluster than to its own, in squared distance."""
    old, new = clusters[u32(own)], clusters[u32(candidate)]
    total = weights.position * (
        nearer_by(f32(row), old[MEAN_ROW], new[MEAN_ROW]) + nearer_by(f32(left), old[MEAN_COL], new[MEAN_COL])
    )
    for channel in range(3):  # a loop of fixed length is unrolled, and most images end here
        nearer = nearer_by(
            f32(planes[channel, row + 1, left + 1]), old[MEAN_COLOUR + channel], new[MEAN_COLOUR + channel]
        )
        total += weights.chroma * nearer if channel else nearer
    for channel in range(3, len(planes)):
        short_loop()
        column = u32(MEAN_COLOUR + channel)
        total += nearer_by(f32(planes[u32(channel), row + 1, left + 1]), old[column], new[column])
    return total


@kernel(fast=True)
def nearer_by(value: np.float32, old: np.float32, new: np.float32) -> np.float32:
    """How much less the squared distance to `new` is than that to `old`."""
    return (new - old) * (value + value - old - new)


@kernel(fast=True, inline=True)
def transfer(planes: np.ndarray, row: int, left: int, clusters: np.ndarray, source: int, target: int) -> None:
    """The joint update: both clusters follow the moving pixel at once, so the next move already sees them."""
    _update_mean(planes, row, left, clusters[u32(source)], f32(-1))
    _update_mean(planes, row, left, clusters[u32(target)], f32(1))


@kernel(fast=True)
def add_pixels(planes: np.ndarray, labels: np.ndarray, pixels: np.ndarray, clusters: np.ndarray) -> None:
    """Add newly labelled pixels, by flat index, to their clusters. A mean diverges if it loses uncounted pixels."""
    for pixel in pixels:
        row, col = divmod(pixel, labels.shape[1])
        if labels[row, col] >= 0:
            _update_mean(planes, row - 1, col - 1, clusters[labels[row, col]], f32(1))


@kernel(fast=True, inline=True)
def _update_mean(planes: np.ndarray, row: int, left: int, cluster: np.ndarray, change: np.float32) -> None:
    cluster[SIZE] = max(cluster[SIZE] + change, f32(1))
    share = change / cluster[SIZE]
    cluster[MEAN_ROW] += share * (f32(row) - cluster[MEAN_ROW])
    cluster[MEAN_COL] += share * (f32(left) - cluster[MEAN_COL])
    for channel in range(3):
        cluster[MEAN_COLOUR + channel] += share * (
            f32(planes[channel, row + 1, left + 1]) - cluster[MEAN_COLOUR + channel]
        )
    for channel in range(3, len(planes)):
        short_loop()
        column = u32(MEAN_COLOUR + channel)
        cluster[column] += share * (f32(planes[u32(channel), row + 1, left + 1]) - cluster[column])
