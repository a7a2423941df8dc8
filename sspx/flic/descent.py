"""Carrying labels down the pyramid, with FLIC sweeps on each level."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sspx.flic.move import AREA, COL, ROW, take_in
from sspx.flic.sweep import Forces, sweep
from sspx.inputs import pyramid
from sspx.inputs.pyramid import Level
from sspx.regions.connectivity import claim_strays, find_strays


class Plan(NamedTuple):
    """How to refine. The sequences start at the finest level, and their last entries serve all coarser ones."""

    m: float  # FLIC's compactness: the colour distance that weighs as much as one superpixel's width
    tension: Sequence[float]
    sweeps: Sequence[int]

    def at(self, compactness: float) -> "Plan":
        """The plan at a multiple of the default compactness. Ten times is nearly square; zero is colour alone."""
        if compactness == 1:
            return self
        pull = min(compactness, 4)
        sweeps = [round(sweeps * max(pull, 1)) for sweeps in self.sweeps]  # straightening a border takes longer
        return Plan(self.m * compactness**1.5, [tension * pull for tension in self.tension], sweeps)


def descend(levels: list[Level], labels: np.ndarray, seeds: np.ndarray, plan: Plan, workers: int) -> np.ndarray:
    """Refine the bordered labels and seeds of the last level and enlarge them, level by level, to the first.

    The list is emptied of all levels but the first, to free their memory.
    """
    count, forward = len(seeds), True
    while True:
        level, depth = levels[-1], len(levels) - 1
        forces = Forces(plan.m**2 * count / level.area, plan.tension[min(depth, len(plan.tension) - 1)])
        for _ in range(plan.sweeps[min(depth, len(plan.sweeps) - 1)]):
            sweep(level, labels, seeds, forces, forward, workers)
            forward = not forward
        if depth == 0:
            return labels
        del level, levels[-1]
        labels = pyramid.enlarge(labels, levels[-1], workers)
        seeds[:, AREA] *= 4
        seeds[:, ROW : COL + 1] = 2 * seeds[:, ROW : COL + 1] + 0.5
        if levels[-1].mask is not None:
            strays = find_strays(labels)
            claim_strays(labels, count, strays=strays, islands=False)
            take_in(levels[-1].planes, labels, strays, seeds)
