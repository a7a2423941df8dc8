"""The fitted cost of merging two superpixels: their size times the chance that people would keep them apart.

The chance comes from a perceptron with one hidden layer, which training/merging.py fits. It sees what a fixed formula
cannot weigh: a step in colour means little between two textures, and a change of hue more than one of shade.
"""

from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np

from sspx.compiling import kernel
from sspx.pyramid import STEP
from sspx.regions.tally import AREA, COL, COLOUR, CONTRAST, EDGES, FRAME, LENGTH, MASS, ROW, SQUARES, STRENGTH, Tally

N_CUES = 17
_SHARED, _COLOUR_STEPS = 3, slice(5, 7)  # the cues that the cost also uses directly
_LEAST_CHANCE = 0.004  # keeps a sky in a few superpixels, not one; lower is more accurate and less even
_WARD = 3e-5  # chance added per squared CIELAB unit, so that distinct colours stay apart whatever people would do
_ROUNDNESS = 0.15  # the power to which a long shared border makes a merge cheaper

f32, u32 = np.float32, np.uint32


class Perceptron(NamedTuple):
    hidden: np.ndarray  # (units, N_CUES)
    bias: np.ndarray  # (units, 1)
    output: np.ndarray  # (units,)
    offset: np.ndarray  # ()

    def cost(self, graph: Tally) -> np.ndarray:
        """The cost of removing each border."""
        seen = cues(graph)
        chance = self.chance(seen) + _LEAST_CHANCE + _WARD * np.exp(2 * seen[_COLOUR_STEPS]).sum(0)
        inverse = (1 / graph.regions[:, MASS]).astype(f32).take(graph.pairs)
        return chance * np.exp(-_ROUNDNESS * seen[_SHARED]) / (inverse[:, 0] + inverse[:, 1])

    def chance(self, seen: np.ndarray) -> np.ndarray:
        """From (N_CUES, E) cues, the chance that a pixel from each side lies in different objects."""
        units = self.hidden @ seen
        units += self.bias
        odds = self.output @ np.maximum(units, 0, out=units) + self.offset
        return 0.5 + 0.5 * np.tanh(0.5 * odds)


@cache
def perceptron(edges: str) -> Perceptron:
    """The weights for "gradient" or "learned" edges."""
    with resources.files(__package__).joinpath(f"affinity_{edges}.npz").open("rb") as file:
        return Perceptron(**np.load(file))


def cues(graph: Tally) -> np.ndarray:
    """(N_CUES, E) float32: the logarithms of what the perceptron sees of each border."""
    found = np.empty((N_CUES, len(graph.pairs)), f32)
    _cues(*graph, np.empty(graph.regions.shape, f32), found)
    return np.log(found, out=found)


@kernel(fast=True)
def _cues(regions: np.ndarray, pairs: np.ndarray, borders: np.ndarray, means: np.ndarray, found: np.ndarray) -> None:
    # `means` has the columns of `regions`, with the whole outline under FRAME and the deviation under SQUARES.
    for region in range(len(regions)):
        sums, mean = regions[region], means[region]
        share, variance = 1 / sums[AREA], sums[SQUARES] / sums[AREA] * STEP**2
        mean[AREA], mean[FRAME], mean[EDGES] = sums[AREA], sums[FRAME], sums[EDGES] * share
        mean[ROW], mean[COL] = sums[ROW] * share, sums[COL] * share
        for column in range(COLOUR, len(sums)):
            mean[column] = sums[column] * share * STEP
            variance -= (sums[column] * share * STEP) ** 2
        mean[SQUARES] = np.sqrt(max(variance, 0))
    for border in range(len(pairs)):
        means[u32(pairs[border, 0]), FRAME] += borders[border, LENGTH]
        means[u32(pairs[border, 1]), FRAME] += borders[border, LENGTH]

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
        found[15, border] = f32(borders[border, CONTRAST] * STEP) / length + f32(0.5)
        found[16, border] = (small[ROW] - large[ROW]) ** 2 + (small[COL] - large[COL]) ** 2 + f32(1)
