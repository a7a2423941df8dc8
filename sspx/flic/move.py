"""FLIC's one move: a border pixel goes to the neighbouring superpixel with the nearest seed (Zhao et al. 2018).

A seed is a row of a float32 table: a superpixel's area, then its mean position and its mean colour. Kernels address
the pixel ``(row + 1, left + 1)`` of a bordered plane by `row` and `left`, which are never negative.
"""

from typing import NamedTuple

import numpy as np

from sspx import parallel
from sspx.compiling import kernel
from sspx.inputs.colour import MAX_PLANES
from sspx.inputs.pyramid import Level
from sspx.regions import tally

AREA, ROW, COL, COLOUR = range(4)  # the columns of the seed table

f32, u32 = np.float32, np.uint32


class Metric(NamedTuple):
    """The weights of a squared distance, beside 1 for lightness."""

    stiffness: np.float32  # of position: (m / S)², in the planes' steps
    chroma: np.float32  # of a and b


def measure_seeds(level: Level, labels: np.ndarray, count: int, workers: int = 1) -> np.ndarray:
    """The seeds of bordered labels."""

    def sums(top: int, bottom: int) -> np.ndarray:
        table = np.zeros((count, COLOUR + len(level.planes)))
        _add_pixels(level.planes, labels, top, bottom, table)
        return table

    return seeds_of(np.sum(parallel.run(sums, parallel.bands(level.shape, count), workers), 0))


def seeds_of(sums: np.ndarray) -> np.ndarray:
    """Seeds from sums over pixels, in the same columns."""
    seeds = (sums / np.maximum(sums[:, :1], 1)).astype(f32)
    seeds[:, AREA] = sums[:, AREA]
    return seeds


def seeds_of_tally(regions: np.ndarray) -> np.ndarray:
    """The seeds of regions that have been measured already."""
    return seeds_of(regions.take([tally.AREA, tally.ROW, tally.COL, *range(tally.COLOUR, regions.shape[1])], axis=1))


def sums_of(seeds: np.ndarray) -> np.ndarray:
    """The inverse of `seeds_of`. Sums add where means do not."""
    sums = np.multiply(seeds, seeds[:, :1], dtype=float)
    sums[:, AREA] = seeds[:, AREA]
    return sums


@kernel
def _add_pixels(planes: np.ndarray, labels: np.ndarray, top: int, bottom: int, sums: np.ndarray) -> None:
    for i in range(bottom - top):
        row = u32(top + i)
        here = labels[row + 1]
        for left in range(len(here) - 2):
            if here[left + 1] >= 0:
                seed = sums[u32(here[left + 1])]
                seed[AREA] += 1
                seed[ROW] += row
                seed[COL] += left
                for channel in range(3):
                    seed[COLOUR + channel] += planes[channel, row + 1, left + 1]
                for channel in range(3, min(len(planes), MAX_PLANES)):
                    seed[COLOUR + channel] += planes[channel, row + 1, left + 1]


@kernel(fast=True, inline=True)
def gain(
    planes: np.ndarray, row: int, left: int, seeds: np.ndarray, own: int, rival: int, metric: Metric
) -> np.float32:
    """How much nearer a pixel is to a rival's seed than to its own, in squared distance."""
    old, new = seeds[u32(own)], seeds[u32(rival)]
    total = metric.stiffness * (_nearer(f32(row), old[ROW], new[ROW]) + _nearer(f32(left), old[COL], new[COL]))
    for channel in range(3):  # a loop of fixed length is unrolled, and most images end here
        nearer = _nearer(f32(planes[channel, row + 1, left + 1]), old[COLOUR + channel], new[COLOUR + channel])
        total += metric.chroma * nearer if channel else nearer
    if len(planes) > 3:
        for channel in range(3, min(len(planes), MAX_PLANES)):
            total += _nearer(f32(planes[channel, row + 1, left + 1]), old[COLOUR + channel], new[COLOUR + channel])
    return total


@kernel(fast=True)
def _nearer(value: np.float32, old: np.float32, new: np.float32) -> np.float32:
    return (new - old) * (value + value - old - new)


@kernel(fast=True, inline=True)
def transfer(planes: np.ndarray, row: int, left: int, seeds: np.ndarray, loser: int, gainer: int) -> None:
    """The joint update: both seeds follow the moving pixel at once, so the next move already sees them."""
    _shift(planes, row, left, seeds[u32(loser)], f32(-1))
    _shift(planes, row, left, seeds[u32(gainer)], f32(1))


@kernel(fast=True)
def take_in(planes: np.ndarray, labels: np.ndarray, pixels: np.ndarray, seeds: np.ndarray) -> None:
    """Add newly labelled pixels, by flat index, to their seeds. One that lost more than it held would diverge."""
    for pixel in pixels:
        row, col = divmod(pixel, labels.shape[1])
        if labels[row, col] >= 0:
            _shift(planes, row - 1, col - 1, seeds[labels[row, col]], f32(1))


@kernel(fast=True, inline=True)
def _shift(planes: np.ndarray, row: int, left: int, seed: np.ndarray, change: np.float32) -> None:
    seed[AREA] = max(seed[AREA] + change, f32(1))
    share = change / seed[AREA]
    seed[ROW] += share * (f32(row) - seed[ROW])
    seed[COL] += share * (f32(left) - seed[COL])
    for channel in range(3):
        seed[COLOUR + channel] += share * (f32(planes[channel, row + 1, left + 1]) - seed[COLOUR + channel])
    if len(planes) > 3:
        for channel in range(3, min(len(planes), MAX_PLANES)):
            seed[COLOUR + channel] += share * (f32(planes[channel, row + 1, left + 1]) - seed[COLOUR + channel])
