"""The fitted cost of merging two superpixels: their size times the probability that they lie in different objects.

The probability comes from a network with one hidden layer, which training/merging.py fits. It weighs what a fixed
formula cannot: a step in colour means little between two textures, and a change of hue more than one of shade.
"""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sspx import parallel
from sspx.compiling import kernel, u32
from sspx.compiling.elementary import exp, log
from sspx.compiling.hints import short_loop
from sspx.inputs.pyramid import LAB_STEP
from sspx.regions import statistics
from sspx.regions.statistics import CONTRAST_SUM, LENGTH, STRENGTH_SUM, RegionGraph
from sspx.weights import load_weights, sigmoid

_MIN_PROBABILITY = 0.004  # keeps a sky in a few superpixels, not one
_WARD = 3e-5  # probability added per squared CIELAB unit, so that distinct colours within one object stay apart
_ROUNDNESS = 0.15  # the power to which a long shared border makes a merge cheaper
_SPECK_DISCOUNT = 1e-4  # on the cost of merging a region below the least area
_BLOCK = 320  # borders at a time, so that their features stay in the cache
_PIXELS_PER_BORDER = 16  # a border is about as much work, when it is shared out among threads
# The columns of `summarise`. The mean of each further channel follows that of b.
AREA, MASS, CENTRE_ROW, CENTRE_COL, PERIMETER, MEAN_EDGE, DEVIATION, MEAN_L, MEAN_A, MEAN_B = range(10)

f32 = np.float32


class BorderFeatures(NamedTuple):
    """The inputs of the network, which takes their logarithms. "Small" and "large" are the two regions, by area."""

    small_area: Any
    large_area: Any
    length: Any
    small_perimeter_share: Any  # the border's share of the region's perimeter
    large_perimeter_share: Any
    lightness_step: Any  # between the two mean colours
    chroma_step: Any  # in a, b and any further channels
    hue_step: Any
    chroma: Any  # of the sum of the two mean colours
    lightness: Any
    small_deviation: Any  # of colour within the region
    large_deviation: Any
    small_edge_mean: Any  # of the edge map within the region
    large_edge_mean: Any
    border_strength: Any  # the edge map's mean along the border
    border_contrast: Any  # the mean step in colour across it
    squared_distance: Any  # between the two centroids


N_FEATURES = len(BorderFeatures._fields)
_FEATURE = BorderFeatures(*range(N_FEATURES))  # each feature's row in a table of them


class MergeNetwork(NamedTuple):
    hidden: np.ndarray  # (units, N_FEATURES) float32
    bias: np.ndarray  # (units, 1)
    output: np.ndarray  # (units,)
    offset: np.ndarray  # (1,)

    def cost(self, graph: RegionGraph, workers: int = 1, least_area: float = 0) -> np.ndarray:
        """The cost of removing each border. Regions smaller than `least_area` are the first to go."""
        summary, costs = summarise(graph), np.empty(len(graph.pairs), f32)

        def fill(start: int, stop: int) -> None:
            table = np.empty((N_FEATURES + 3, _BLOCK), f32)
            _costs(self, summary, graph.pairs, graph.borders, float(least_area), start, stop, table, costs)

        parallel.run_bands(fill, (), (len(costs), _PIXELS_PER_BORDER), workers)
        return costs

    def probability(self, logarithms: np.ndarray) -> np.ndarray:
        """From (N_FEATURES, E) log features, the probability that a pixel from each side lies in another object."""
        logits = np.full(logarithms.shape[1], self.offset[0])
        _add_units(self.hidden, self.bias, self.output, logarithms, logits)
        return sigmoid(logits)


def weights_path(edges: str) -> Path:
    """The file of the network for "gradient" or "learned" edges."""
    return Path(__file__).with_name(f"merge_cost_{edges}.npz")


@cache
def load_network(edges: str) -> MergeNetwork:
    """The network for "gradient" or "learned" edges."""
    return MergeNetwork(**load_weights(weights_path(edges)))


def summarise(graph: RegionGraph) -> np.ndarray:
    """Each region's area, mass, centroid, perimeter, mean edge strength, deviation of colour and mean colour."""
    summary = np.empty((len(graph.regions), MEAN_L + graph.regions.shape[1] - statistics.COLOUR_SUM), f32)
    _summarise(*graph, summary)
    return summary


def border_features(summary: np.ndarray, pairs: np.ndarray, borders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `BorderFeatures` of each border, as (N_FEATURES, E) positive numbers; and Ward's size, ab / (a + b)."""
    table = np.empty((N_FEATURES + 1, len(pairs)), f32)
    _border_features(summary, pairs, borders, table)
    return table[:-1], table[-1]


@kernel(fast=True)
def _add_units(
    hidden: np.ndarray, bias: np.ndarray, output: np.ndarray, inputs: np.ndarray, logits: np.ndarray
) -> None:
    """The hidden layer, without BLAS, which would start threads of its own."""
    for start in range(0, len(logits), _BLOCK):
        for unit in range(len(hidden)):
            for i in range(min(_BLOCK, len(logits) - start)):
                border, total = np.uint64(start + i), bias[unit, 0]
                for feature in range(N_FEATURES):
                    total += hidden[unit, feature] * inputs[feature, border]
                logits[border] += output[unit] * max(total, f32(0))


@kernel(fast=True)
def _costs(
    network: MergeNetwork,
    summary: np.ndarray,
    pairs: np.ndarray,
    borders: np.ndarray,
    least_area: float,
    start: int,
    stop: int,
    table: np.ndarray,
    costs: np.ndarray,
) -> None:
    """`table` has a row for each feature and for Ward's size, and then two of working space."""
    sizes, logits, extra = table[N_FEATURES], table[N_FEATURES + 1], table[N_FEATURES + 2]
    for first in range(start, stop, _BLOCK):
        block = costs[first : min(first + _BLOCK, stop)]
        _border_features(summary, pairs[first : first + len(block)], borders[first:], table)
        for i in range(len(block)):
            ward = f32(_WARD) * (table[_FEATURE.lightness_step, i] ** 2 + table[_FEATURE.chroma_step, i] ** 2)
            sizes[i] *= f32(_SPECK_DISCOUNT if table[_FEATURE.small_area, i] < least_area else 1)
            logits[i], extra[i] = network.offset[0], ward + f32(_MIN_PROBABILITY)
        for feature in range(N_FEATURES):
            for i in range(len(block)):
                table[feature, i] = log(table[feature, i])
        _add_units(network.hidden, network.bias, network.output, table, logits[: len(block)])
        for i in range(len(block)):
            probability = f32(1) / (f32(1) + exp(-logits[i])) + extra[i]
            block[i] = sizes[i] * probability * exp(f32(-_ROUNDNESS) * table[_FEATURE.small_perimeter_share, i])


@kernel(fast=True)
def _summarise(regions: np.ndarray, pairs: np.ndarray, borders: np.ndarray, summary: np.ndarray) -> None:
    for region in range(len(regions)):
        sums, row = regions[region], summary[region]
        share = 1 / sums[statistics.AREA]
        variance = sums[statistics.SQUARE_SUM] * share * LAB_STEP**2
        row[AREA], row[MASS] = sums[statistics.AREA], sums[statistics.MASS]
        row[CENTRE_ROW], row[CENTRE_COL] = sums[statistics.ROW_SUM] * share, sums[statistics.COL_SUM] * share
        row[PERIMETER], row[MEAN_EDGE] = sums[statistics.FRAME_LENGTH], sums[statistics.EDGE_SUM] * share
        for channel in range(len(sums) - statistics.COLOUR_SUM):
            short_loop()
            mean = sums[statistics.COLOUR_SUM + channel] * share * LAB_STEP
            row[MEAN_L + channel] = mean
            variance -= mean**2
        row[DEVIATION] = np.sqrt(max(variance, 0))
    for border in range(len(pairs)):
        summary[u32(pairs[border, 0]), PERIMETER] += borders[border, LENGTH]
        summary[u32(pairs[border, 1]), PERIMETER] += borders[border, LENGTH]


@kernel(fast=True)
def _border_features(summary: np.ndarray, pairs: np.ndarray, borders: np.ndarray, table: np.ndarray) -> None:
    for border in range(len(pairs)):
        first, second, length = u32(pairs[border, 0]), u32(pairs[border, 1]), f32(borders[border, LENGTH])
        swap = summary[first, AREA] > summary[second, AREA]
        small, large = summary[second if swap else first], summary[first if swap else second]
        chroma_step = f32(0)
        for column in range(MEAN_A, len(small)):
            short_loop()
            chroma_step += (small[column] - large[column]) ** 2
        a, b = small[MEAN_A] + large[MEAN_A], small[MEAN_B] + large[MEAN_B]
        chroma = np.sqrt(a * a + b * b) + f32(4)
        down, across = small[CENTRE_ROW] - large[CENTRE_ROW], small[CENTRE_COL] - large[CENTRE_COL]
        # The constants keep the logarithms finite, and are about what noise alone would give.
        features = BorderFeatures(
            small_area=small[AREA],
            large_area=large[AREA],
            length=length,
            small_perimeter_share=length / small[PERIMETER],
            large_perimeter_share=length / large[PERIMETER],
            lightness_step=abs(small[MEAN_L] - large[MEAN_L]) + f32(1),
            chroma_step=np.sqrt(chroma_step) + f32(0.5),
            hue_step=abs(small[MEAN_A] * large[MEAN_B] - small[MEAN_B] * large[MEAN_A]) / chroma + f32(0.25),
            chroma=chroma,
            lightness=abs(small[MEAN_L] + large[MEAN_L]) + f32(20),
            small_deviation=small[DEVIATION] + f32(0.5),
            large_deviation=large[DEVIATION] + f32(0.5),
            small_edge_mean=small[MEAN_EDGE] + f32(0.005),
            large_edge_mean=large[MEAN_EDGE] + f32(0.005),
            border_strength=f32(borders[border, STRENGTH_SUM]) / length + f32(0.005),
            border_contrast=f32(borders[border, CONTRAST_SUM] * LAB_STEP) / length + f32(0.5),
            squared_distance=down**2 + across**2 + f32(1),
        )
        for feature in range(N_FEATURES):
            table[feature, border] = features[feature]
        table[N_FEATURES, border] = small[MASS] * large[MASS] / (small[MASS] + large[MASS])
