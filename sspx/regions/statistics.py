"""Region statistics: sums over each superpixel and along each border.

Sums add when superpixels merge, so the pixels are visited only once however much merging follows. In a volume,
read voxels for pixels, faces for cracks and areas for lengths.
"""

from typing import NamedTuple

import numpy as np

from sspx.compiling import kernel, u32
from sspx.compiling.hints import select

# The columns of the table of regions.
AREA = 0
MASS = 1  # the area, weighted by importance where there is any
SLICE_SUM, ROW_SUM, COL_SUM = 2, 3, 4  # of indices; the first is zero in a flat image
FRAME_LENGTH = 5  # cracks to skipped pixels or to the outside
EDGE_SUM = 6  # of the edge map
SQUARE_SUM = 7  # of the squares of all channels
COLOUR_SUM = 8  # the first of one column for each channel
# The columns of the table of borders: the number of cracks, and sums along them of the edge map and the colour step.
LENGTH, STRENGTH_SUM, CONTRAST_SUM = range(3)


class RegionGraph(NamedTuple):
    """The region adjacency graph as arrays. A crack is the line between two 4-adjacent pixels."""

    regions: np.ndarray  # (n, COLOUR_SUM + C) float64
    pairs: np.ndarray  # (E, 2) int32, the lower label first
    borders: np.ndarray  # (E, 3) float64


def contract(graph: RegionGraph, mapping: np.ndarray, count: int) -> RegionGraph:
    """The graph after each region `i` has become part of region ``mapping[i]``."""
    empty, slots = empty_graph(count, graph.regions.shape[1], len(graph.pairs))
    found = _contract(*graph, mapping, *empty, slots)
    return RegionGraph(empty.regions, empty.pairs[:found], empty.borders[:found])


def mean_colours(regions: np.ndarray) -> np.ndarray:
    """(n, C) from rows of the table of regions."""
    return regions[:, COLOUR_SUM:] / np.maximum(regions[:, AREA, None], 1)


def colour_variances(regions: np.ndarray) -> np.ndarray:
    """(n,) from rows of the table of regions, summed over the channels."""
    return np.maximum(regions[:, SQUARE_SUM] / np.maximum(regions[:, AREA], 1) - (mean_colours(regions) ** 2).sum(1), 0)


def scaled_down(graph: RegionGraph, factor: int) -> RegionGraph:
    """The graph as it would be on an image this many times smaller each way."""
    regions = graph.regions / factor**2
    regions[:, [ROW_SUM, COL_SUM]] /= factor
    regions[:, FRAME_LENGTH] *= factor
    return RegionGraph(regions, graph.pairs, graph.borders / factor)


def empty_graph(count: int, columns: int, capacity: int) -> tuple[RegionGraph, np.ndarray]:
    """An empty graph with room for `capacity` borders, and a hash table that they fill at most half."""
    empty = RegionGraph(np.zeros((count, columns)), np.empty((capacity, 2), np.int32), np.zeros((capacity, 3)))
    return empty, np.zeros(2 << capacity.bit_length(), np.int32)


@kernel(inline=True)
def border_index(a: int, b: int, pairs: np.ndarray, slots: np.ndarray, found: int) -> int:
    """The row of a pair. A new pair takes row `found`. A slot holds a row plus one, or zero while it is free.

    The first slot that is tried lies beside those of the region's other borders, and so is in the cache. Further ones
    are scattered by double hashing, since a region may have any number of neighbours.
    """
    a, b = min(a, b), max(a, b)
    hashed = (int(a) * 0x85EBCA77 + int(b) * 0x9E3779B1) >> 8
    slot = 8 * int(a) + (hashed >> 21 & 7)
    pairs[u32(found), 0], pairs[u32(found), 1] = a, b  # in case it is new: then only a collision takes a branch
    while True:
        slot &= len(slots) - 1
        row = select(slots[u32(slot)] == 0, found, int(slots[u32(slot)]) - 1)
        if (pairs[u32(row), 0] == a) & (pairs[u32(row), 1] == b):
            slots[u32(slot)] = row + 1
            return row
        slot += hashed | 1


@kernel
def _contract(
    old_regions: np.ndarray,
    old_pairs: np.ndarray,
    old_borders: np.ndarray,
    mapping: np.ndarray,
    regions: np.ndarray,
    pairs: np.ndarray,
    borders: np.ndarray,
    slots: np.ndarray,
) -> int:
    for old in range(len(old_regions)):
        for column in range(regions.shape[1]):
            regions[u32(mapping[old]), column] += old_regions[old, column]
    found = 0
    for old in range(len(old_pairs)):
        a, b = mapping[u32(old_pairs[old, 0])], mapping[u32(old_pairs[old, 1])]
        if a != b:
            border = u32(border_index(a, b, pairs, slots, found))
            found += border == found
            for column in range(3):
                borders[border, column] += old_borders[old, column]
    return found
