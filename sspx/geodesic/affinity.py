"""The fitted cost of merging two superpixels: their size times the chance that people would keep them apart.

The chance comes from a perceptron with one hidden layer, which training/merging.py fits. It sees what a fixed formula
cannot weigh: a step in colour means little between two textures, and a change of hue more than one of shade.
"""

from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np

from sspx import parallel
from sspx.compiling import kernel
from sspx.inputs.pyramid import LAB_STEP
from sspx.regions.tally import AREA, COL, COLOUR, CONTRAST, EDGES, FRAME, LENGTH, MASS, ROW, SQUARES, STRENGTH, Tally

N_CUES = 17
_SHARED, _LIGHTNESS_STEP, _CHROMA_STEP = 3, 5, 6  # the cues that the cost also uses directly
_LEAST_CHANCE = 0.004  # keeps a sky in a few superpixels, not one
_WARD = 3e-5  # chance added per squared CIELAB unit, so that distinct colours stay apart whatever people would do
_ROUNDNESS = 0.15  # the power to which a long shared border makes a merge cheaper
_BATCH = 8000  # borders priced at a time, so that their cues stay in the cache

f32, u32 = np.float32, np.uint32


class Perceptron(NamedTuple):
    hidden: np.ndarray  # (units, N_CUES) float32
    bias: np.ndarray  # (units, 1)
    output: np.ndarray  # (units,)
    offset: np.ndarray  # (1,)

    def cost(self, graph: Tally, workers: int = 1) -> np.ndarray:
        """The cost of removing each border."""
        means, costs = summarise(graph), np.empty(len(graph.pairs), f32)

        def price(batch: slice) -> None:
            seen, size = cues(means, graph.pairs[batch], graph.borders[batch])
            ward = _WARD * (seen[_LIGHTNESS_STEP] ** 2 + seen[_CHROMA_STEP] ** 2)
            chance = self.chance(np.log(seen, out=seen)) + ward + _LEAST_CHANCE
            costs[batch] = size * chance * np.exp(-_ROUNDNESS * seen[_SHARED])

        parallel.run(price, [(slice(start, start + _BATCH),) for start in range(0, len(costs), _BATCH)], workers)
        return costs

    def chance(self, logarithms: np.ndarray) -> np.ndarray:
        """From the logarithms of (N_CUES, E) cues, the chance that a pixel from each side lies in another object."""
        odds = np.full(logarithms.shape[1], self.offset[0])
        _add_units(self.hidden, self.bias, self.output, logarithms, odds)
        return 0.5 + 0.5 * np.tanh(0.5 * odds)


@cache
def perceptron(edges: str) -> Perceptron:
    """The weights for "gradient" or "learned" edges."""
    with resources.files(__package__).joinpath(f"affinity_{edges}.npz").open("rb") as file:
        return Perceptron(**np.load(file))


def summarise(graph: Tally) -> np.ndarray:
    """The tally's columns as means, but with the whole outline under FRAME and the deviation under SQUARES."""
    means = np.empty(graph.regions.shape, f32)
    _summarise(*graph, means)
    return means


def cues(means: np.ndarray, pairs: np.ndarray, borders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What the perceptron sees of each border, as (N_CUES, E) positive numbers; and Ward's size, ab / (a + b)."""
    found = np.empty((N_CUES + 1, len(pairs)), f32)
    _cues(means, pairs, borders, found)
    return found[:-1], found[-1]


@kernel(fast=True)
def _add_units(hidden: np.ndarray, bias: np.ndarray, output: np.ndarray, seen: np.ndarray, odds: np.ndarray) -> None:
    """Not through BLAS, which would start threads of its own."""
    for start in range(0, len(odds), 256):
        for unit in range(len(hidden)):
            for i in range(min(256, len(odds) - start)):
                border, total = np.uint64(start + i), bias[unit, 0]
                for cue in range(N_CUES):
                    total += hidden[unit, cue] * seen[cue, border]
                odds[border] += output[unit] * max(total, f32(0))


@kernel(fast=True)
def _summarise(regions: np.ndarray, pairs: np.ndarray, borders: np.ndarray, means: np.ndarray) -> None:
    for region in range(len(regions)):
        sums, mean = regions[region], means[region]
        share = 1 / sums[AREA]
        variance = sums[SQUARES] * share * LAB_STEP**2
        mean[AREA], mean[MASS], mean[FRAME] = sums[AREA], sums[MASS], sums[FRAME]
        mean[ROW], mean[COL], mean[EDGES] = sums[ROW] * share, sums[COL] * share, sums[EDGES] * share
        for column in range(COLOUR, len(sums)):
            mean[column] = sums[column] * share * LAB_STEP
            variance -= (sums[column] * share * LAB_STEP) ** 2
        mean[SQUARES] = np.sqrt(max(variance, 0))
    for border in range(len(pairs)):
        means[u32(pairs[border, 0]), FRAME] += borders[border, LENGTH]
        means[u32(pairs[border, 1]), FRAME] += borders[border, LENGTH]


@kernel(fast=True)
def _cues(means: np.ndarray, pairs: np.ndarray, borders: np.ndarray, found: np.ndarray) -> None:
    for border in range(len(pairs)):
        a, b, length = u32(pairs[border, 0]), u32(pairs[border, 1]), f32(borders[border, LENGTH])
        swap = means[a, AREA] > means[b, AREA]
        small, large = means[b if swap else a], means[a if swap else b]
        chroma_step = f32(0)
        for column in range(COLOUR + 1, len(small)):
            chroma_step += (small[column] - large[column]) ** 2
        red, yellow = small[COLOUR + 1] + large[COLOUR + 1], small[COLOUR + 2] + large[COLOUR + 2]
        saturation = np.sqrt(red * red + yellow * yellow) + f32(4)
        turn = small[COLOUR + 1] * large[COLOUR + 2] - small[COLOUR + 2] * large[COLOUR + 1]
        # The small constants stand for what noise alone would give.
        found[0, border] = small[AREA]
        found[1, border] = large[AREA]
        found[2, border] = length
        found[3, border] = length / small[FRAME]
        found[4, border] = length / large[FRAME]
        found[5, border] = abs(small[COLOUR] - large[COLOUR]) + f32(1)
        found[6, border] = np.sqrt(chroma_step) + f32(0.5)
        found[7, border] = abs(turn) / saturation + f32(0.25)
        found[8, border] = saturation
        found[9, border] = abs(small[COLOUR] + large[COLOUR]) + f32(20)
        found[10, border] = small[SQUARES] + f32(0.5)
        found[11, border] = large[SQUARES] + f32(0.5)
        found[12, border] = small[EDGES] + f32(0.005)
        found[13, border] = large[EDGES] + f32(0.005)
        found[14, border] = f32(borders[border, STRENGTH]) / length + f32(0.005)
        found[15, border] = f32(borders[border, CONTRAST] * LAB_STEP) / length + f32(0.5)
        found[16, border] = (small[ROW] - large[ROW]) ** 2 + (small[COL] - large[COL]) ** 2 + f32(1)
        found[N_CUES, border] = small[MASS] * large[MASS] / (small[MASS] + large[MASS])
