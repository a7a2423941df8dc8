"""Coarse-to-fine refinement: labels are enlarged level by level, with FLIC sweeps on each."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sspx.flic.move import add_pixels, enlarge_clusters
from sspx.flic.sweep import Regularisation, sweep
from sspx.inputs import pyramid
from sspx.inputs.pyramid import Level
from sspx.regions.connectivity import fill_unlabelled, find_unlabelled


class SweepSchedule(NamedTuple):
    """How to refine. The sequences start at the finest level, and their last entries serve all coarser ones."""

    m: float  # FLIC's compactness: the colour distance that weighs as much as one superpixel's width
    smoothness: Sequence[float]
    sweeps: Sequence[int]
    least_area: int = 0  # no move leaves a superpixel with fewer pixels at the finest level

    def at(self, compactness: float, least_area: int = 0) -> "SweepSchedule":
        """The schedule at a multiple of the default compactness. At ten times, cells are nearly square."""
        if compactness == 1:
            return SweepSchedule(self.m, self.smoothness, self.sweeps, least_area)
        factor = min(compactness, 4)
        sweeps = [round(sweeps * max(factor, 1)) for sweeps in self.sweeps]  # straightening a border takes longer
        smoothness = [smoothness * factor for smoothness in self.smoothness]
        return SweepSchedule(self.m * compactness**1.5, smoothness, sweeps, least_area)


class Moves(NamedTuple):
    """The steps that images and volumes each have kernels for."""

    sweep: Callable[[Level, np.ndarray, np.ndarray, Regularisation, bool, int], None]
    add_pixels: Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], None]


_PIXEL_MOVES = Moves(sweep, add_pixels)


def refine_coarse_to_fine(
    levels: list[Level],
    labels: np.ndarray,
    clusters: np.ndarray,
    schedule: SweepSchedule,
    workers: int,
    moves: Moves = _PIXEL_MOVES,
) -> np.ndarray:
    """Refine the bordered labels and clusters of the last level and enlarge them, level by level, to the first.

    The list is emptied of all levels but the first, to free their memory.
    """
    count, forward = len(clusters), True
    while True:
        level, depth = levels[-1], len(levels) - 1
        squared_width = (level.area * math.prod(level.spacing) / count) ** (2 / labels.ndim)
        smoothness = schedule.smoothness[min(depth, len(schedule.smoothness) - 1)]
        regularisation = Regularisation(schedule.m**2 / squared_width, smoothness, 0 if depth else schedule.least_area)
        for _ in range(schedule.sweeps[min(depth, len(schedule.sweeps) - 1)]):
            moves.sweep(level, labels, clusters, regularisation, forward, workers)
            forward = not forward
        if depth == 0:
            return labels
        coarse_shape = labels.shape
        del level, levels[-1]
        labels = pyramid.enlarge(labels, levels[-1], workers)
        enlarge_clusters(clusters, coarse_shape, labels.shape)
        if levels[-1].mask is not None:
            unlabelled = find_unlabelled(labels)
            fill_unlabelled(labels, count, unlabelled=unlabelled, islands=False)
            moves.add_pixels(levels[-1].planes, labels, unlabelled, clusters)
