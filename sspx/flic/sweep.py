"""The move applied to a whole image in raster order, forwards or backwards."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sspx import parallel
from sspx.compiling import kernel, u32
from sspx.compiling.compaction import list_unequal
from sspx.compiling.hints import select
from sspx.flic.move import SIZE, DistanceWeights, clusters_from_sums, gain, sums_from_clusters, transfer
from sspx.inputs.pyramid import LAB_STEP, Level
from sspx.regions.connectivity import count_neighbours, is_simple_point, neighbourhood

_CHROMA_WEIGHT = 4.0  # a and b count double, since shading within an object changes mostly L

f32 = np.float32


class Regularisation(NamedTuple):
    """What decides a move besides colour. The costs are in squared CIELAB units."""

    spatial_weight: float  # per squared pixel of distance from the cluster's centre
    smoothness: float  # a Potts term, per neighbour of eight that has another label; it is not in the paper
    least_area: int = 0  # in an image, no move leaves a superpixel with fewer pixels


def sweep(
    level: Level, labels: np.ndarray, clusters: np.ndarray, regularisation: Regularisation, forward: bool, workers: int
) -> None:
    """Try one move for every border pixel, changing labels and clusters in place."""
    spatial_weight, smoothness, least_area = regularisation
    chroma_weight = _CHROMA_WEIGHT if level.is_colour else 1.0
    terms = spatial_weight / LAB_STEP**2, chroma_weight, smoothness / LAB_STEP**2, float(least_area)

    def rows(top: int, bottom: int, table: np.ndarray) -> np.ndarray:
        scratch = np.empty((3, labels.shape[1] - 2), np.int32)
        _sweep(level.planes, labels, table, terms, top, bottom, 1 if forward else -1, scratch)
        return table

    sweep_bands(rows, level, clusters, workers)


def sweep_bands(
    rows: Callable[[int, int, np.ndarray], np.ndarray], level: Level, clusters: np.ndarray, workers: int
) -> None:
    """Call ``rows(top, bottom, clusters)``, which changes the clusters and returns them, for all of a level.

    Bands run at once, each with its own copy of the clusters. The last row of each waits until the others are done,
    so no band ever reads a row that another is writing.
    """
    bands = level.bands(len(clusters))
    if len(bands) == 1:
        rows(*bands[0], clusters)
        return
    before = sums_from_clusters(clusters)
    changes = parallel.run(
        lambda top, bottom: sums_from_clusters(rows(top, bottom - 1, clusters.copy())) - before, bands, workers
    )
    clusters[:] = clusters_from_sums(sum(changes, before))
    for _, bottom in bands:
        rows(bottom - 1, bottom, clusters)


@kernel(inline=True)
def _propose(behind: np.ndarray, here: np.ndarray, ahead: np.ndarray, left: int, step: int) -> tuple[int, int]:
    """The label that a pixel could move to, or its own, and how many more neighbours have that than its own.

    Where there are several, the one that the sweep has just passed is proposed; the sweep back proposes another.
    """
    own = candidate = here[left + 1]
    west, east = here[left], here[left + 2]
    for other in (ahead[left + 1], east if step > 0 else west, west if step > 0 else east, behind[left + 1]):
        candidate = other if (other != own) & (other >= 0) else candidate
    around = neighbourhood(behind, here, ahead, left, own)
    votes = count_neighbours(neighbourhood(behind, here, ahead, left, candidate)) - count_neighbours(around)
    return candidate if is_simple_point(around) & (own >= 0) else own, votes


@kernel(fast=True)
def _sweep(
    planes: np.ndarray,
    labels: np.ndarray,
    clusters: np.ndarray,
    terms: tuple[float, float, float, float],
    top: int,
    bottom: int,
    step: int,
    scratch: np.ndarray,
) -> None:
    """Mispredicted branches would take most of the time, so loops without any first shortlist a row's pixels."""
    weights, smoothness, least_area = DistanceWeights(f32(terms[0]), f32(terms[1])), f32(terms[2]), f32(terms[3])
    candidates, votes, shortlist = scratch[0], scratch[1], scratch[2]
    width = labels.shape[1] - 2
    for i in range(bottom - top):
        row = u32(top + i if step > 0 else bottom - 1 - i)
        behind, here, ahead = labels[row + 1 - step], labels[row + 1], labels[row + 1 + step]
        for col in range(width):
            candidates[col], votes[col] = _propose(behind, here, ahead, col, step)
        for j in range(list_unequal(candidates, here[1:], shortlist)):
            left = u32(shortlist[j])
            own, candidate = here[left + 1], candidates[left]
            nearer = gain(planes, row, left, clusters, own, candidate, weights)
            candidates[left] = select(nearer + smoothness * f32(votes[left]) > 0, candidate, own)

        improving = list_unequal(candidates, here[1:], shortlist)
        for j in range(improving):
            left = u32(shortlist[u32(j if step > 0 else improving - 1 - j)])
            while True:  # earlier moves may have changed the proposal; and one move may start a run along the row
                own = here[left + 1]
                candidate, vote = _propose(behind, here, ahead, left, step)
                if candidate == own or clusters[u32(own), SIZE] <= least_area:
                    break
                if gain(planes, row, left, clusters, own, candidate, weights) + smoothness * f32(vote) <= 0:
                    break
                here[left + 1] = candidate
                transfer(planes, row, left, clusters, own, candidate)
                if here[u32(left + 1 + step)] != own:
                    break
                left = u32(left + step)
