"""The cost of merging two supervoxels: their size times how likely they are to lie in different tissues.

It takes the cues of `geodesic/merge_cost.py` in a fixed formula, since that network knows only photographs.
Differences of intensity are in units of `typical_step`.
"""

import numpy as np

from sspx.compiling import kernel, u32
from sspx.compiling.hints import short_loop
from sspx.geodesic.merge_cost import AREA, DEVIATION, MEAN_L, PERIMETER, summarise
from sspx.inputs.pyramid import LAB_STEP
from sspx.regions.statistics import CONTRAST_SUM, LENGTH, RegionGraph

_NOISE = 9.0  # the squared step that is as likely as not to be a boundary between two uniform regions
_TEXTURE = (15.0, 3.0)  # what the lower and the higher of their variances add to it
_BORDER_WEIGHT = 0.3  # of the squared step across the border, beside that between the means
_MIN_PROBABILITY = 0.01  # keeps the air round a body in several supervoxels, not one
_WARD = 1e-4  # probability added per squared step, so that the strongest contrasts are merged last
_SIZE_POWER = 0.7  # less keeps more small structures, and makes sizes less even
_ROUNDNESS = 0.75  # the power to which a border's share of the surface makes a merge cheaper

f32 = np.float32


def merge_cost(graph: RegionGraph, unit: float) -> np.ndarray:
    """The cost of removing each border."""
    factors = np.empty((3, len(graph.pairs)), f32)
    _cost_factors(summarise(graph), graph.pairs, graph.borders, 1 / unit, factors)
    size, probability, share = factors
    return probability * np.exp(_SIZE_POWER * np.log(size) - _ROUNDNESS * np.log(share))


@kernel(fast=True)
def _cost_factors(
    summary: np.ndarray, pairs: np.ndarray, borders: np.ndarray, scale: float, factors: np.ndarray
) -> None:
    """Ward's size, the probability of a boundary, and the border's share of the smaller surface."""
    for border in range(len(pairs)):
        a, b, length = summary[u32(pairs[border, 0])], summary[u32(pairs[border, 1])], borders[border, LENGTH]
        step, across = 0.0, borders[border, CONTRAST_SUM] * LAB_STEP * scale / length
        for column in range(MEAN_L, len(a)):
            short_loop()
            step += ((a[column] - b[column]) * scale) ** 2
        evidence = step + _BORDER_WEIGHT * across * across
        lower, higher = min(a[DEVIATION], b[DEVIATION]) * scale, max(a[DEVIATION], b[DEVIATION]) * scale
        texture = _TEXTURE[0] * lower**2 + _TEXTURE[1] * higher**2
        factors[0, border] = a[AREA] * b[AREA] / (a[AREA] + b[AREA])
        factors[1, border] = evidence / (evidence + _NOISE + texture) + _MIN_PROBABILITY + _WARD * step
        factors[2, border] = length / min(a[PERIMETER], b[PERIMETER])
