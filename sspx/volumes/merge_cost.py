"""The cost of merging two supervoxels: their size times how likely they are to lie in different tissues.

It takes the cues of `geodesic/merge_cost.py` in a fixed formula, since that network knows only photographs.
Differences of intensity are in units of `typical_step`.
"""

import numpy as np

from sspx.compiling import kernel, u32
from sspx.inputs.pyramid import LAB_STEP
from sspx.regions.statistics import AREA, COLOUR_SUM, CONTRAST_SUM, FRAME_LENGTH, LENGTH, SQUARE_SUM, RegionGraph

_NOISE = 9.0  # the squared step that is as likely as not to be a boundary between two uniform regions
_TEXTURE = (15.0, 3.0)  # what the lower and the higher of their variances add to it
_BORDER_WEIGHT = 0.3  # of the squared step across the border, beside that between the means
_MIN_PROBABILITY = 0.01  # keeps the air round a body in several supervoxels, not one
_WARD = 1e-4  # probability added per squared step, so that the strongest contrasts are merged last
_SIZE_POWER = 0.7  # less keeps more small structures, and makes sizes less even
_ROUNDNESS = 0.75  # the power to which a border's share of the surface makes a merge cheaper
_SIZE, _SURFACE, _VARIANCE, _MEAN = range(4)  # the columns of a summary

f32 = np.float32


def merge_cost(graph: RegionGraph, unit: float) -> np.ndarray:
    """The cost of removing each border."""
    summary = np.empty((len(graph.regions), _MEAN + graph.regions.shape[1] - COLOUR_SUM), f32)
    factors = np.empty((3, len(graph.pairs)), f32)
    _summarise(*graph, LAB_STEP / unit, summary)
    _cost_factors(summary, graph.pairs, graph.borders, LAB_STEP / unit, factors)
    size, probability, share = factors
    return probability * np.exp(_SIZE_POWER * np.log(size) - _ROUNDNESS * np.log(share))


@kernel(fast=True)
def _summarise(regions: np.ndarray, pairs: np.ndarray, borders: np.ndarray, scale: float, summary: np.ndarray) -> None:
    for region in range(len(regions)):
        sums, row = regions[region], summary[region]
        variance = sums[SQUARE_SUM] / sums[AREA] * scale * scale
        for channel in range(len(sums) - COLOUR_SUM):
            mean = row[_MEAN + channel] = sums[COLOUR_SUM + channel] / sums[AREA] * scale
            variance -= mean * mean
        row[_SIZE], row[_SURFACE], row[_VARIANCE] = sums[AREA], sums[FRAME_LENGTH], max(variance, 0)
    for border in range(len(pairs)):
        summary[u32(pairs[border, 0]), _SURFACE] += borders[border, LENGTH]
        summary[u32(pairs[border, 1]), _SURFACE] += borders[border, LENGTH]


@kernel(fast=True)
def _cost_factors(
    summary: np.ndarray, pairs: np.ndarray, borders: np.ndarray, scale: float, factors: np.ndarray
) -> None:
    """Ward's size, the probability of a boundary, and the border's share of the smaller surface."""
    for border in range(len(pairs)):
        a, b, length = summary[u32(pairs[border, 0])], summary[u32(pairs[border, 1])], borders[border, LENGTH]
        step, across = 0.0, borders[border, CONTRAST_SUM] * scale / length
        for column in range(_MEAN, len(a)):
            step += (a[column] - b[column]) * (a[column] - b[column])
        evidence = step + _BORDER_WEIGHT * across * across
        texture = _TEXTURE[0] * min(a[_VARIANCE], b[_VARIANCE]) + _TEXTURE[1] * max(a[_VARIANCE], b[_VARIANCE])
        factors[0, border] = a[_SIZE] * b[_SIZE] / (a[_SIZE] + b[_SIZE])
        factors[1, border] = evidence / (evidence + _NOISE + texture) + _MIN_PROBABILITY + _WARD * step
        factors[2, border] = length / min(a[_SURFACE], b[_SURFACE])
