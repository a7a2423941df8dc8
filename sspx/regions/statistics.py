"""Region statistics: sums over each superpixel and along each border.

Sums add when superpixels merge, so the pixels are visited only once however much merging follows. In a volume,
read voxels for pixels, faces for cracks and areas for lengths.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sspx import parallel
from sspx.compiling import kernel, u32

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

f32 = np.float32


class RegionGraph(NamedTuple):
    """The region adjacency graph as arrays. A crack is the line between two 4-adjacent pixels."""

    regions: np.ndarray  # (n, COLOUR_SUM + C) float64
    pairs: np.ndarray  # (E, 2) int32, the lower label first
    borders: np.ndarray  # (E, 3) float64


class _Scratch(NamedTuple):
    lines: np.ndarray  # (2, 1 + C, W): this row and the next, of the edge map and of each channel
    columns: np.ndarray  # (COLOUR_SUM + C, W): sums over the run of pixels that ends in this row
    changed: np.ndarray  # (W,) where the label changes


def region_graph(
    values: np.ndarray,
    labels: np.ndarray,
    count: int,
    edges: np.ndarray | None,
    *,
    spacing: np.ndarray | tuple[float, ...] = (1, 1),
    boxes: np.ndarray | None = None,
    workers: int = 1,
) -> RegionGraph:
    """Measure (C, H, W) values under bordered (H + 2, W + 2) labels, skipping negative ones.

    `spacing` weights the sums along borders and the frame, and no others. `boxes`, from `empty_boxes`, are widened in
    place to hold each region; they are for one worker only.
    """
    edges = np.empty((0, 0), f32) if edges is None else edges
    boxes = np.empty((0, 4), np.int32) if boxes is None else boxes
    channels, _, width = values.shape
    below, beside = face_sizes(spacing)

    def scan(top: int, bottom: int, graph: RegionGraph, slots: np.ndarray) -> int:
        scratch = scan_scratch(channels, width)
        return scan_rows(values, labels, edges, top, bottom, (beside, below), graph, slots, boxes, scratch, 0)

    capacity = 3 * count  # enough for connected regions, whose graph is planar
    return scan_bands(scan, parallel.bands(values.shape[1:], capacity), count, channels, capacity, workers)


def scan_bands(
    scan: Callable[..., int], bands: list[tuple[int, int]], count: int, channels: int, capacity: int, workers: int
) -> RegionGraph:
    """Scan each band into a graph of its own, again with more room if it has too many borders, and add them up."""

    def measure(start: int, stop: int) -> RegionGraph:
        room, found = capacity + 1, -1
        while found < 0:
            empty, slots = _empty(count, COLOUR_SUM + channels, room)
            found, room = scan(start, stop, empty, slots), 4 * room
        return RegionGraph(empty.regions, empty.pairs[:found], empty.borders[:found])

    first, *others = parts = parallel.run(measure, bands, workers)
    if not others:
        return first
    pairs, borders = np.concatenate([p.pairs for p in parts]), np.concatenate([p.borders for p in parts])
    stacked = RegionGraph(sum((part.regions for part in others), first.regions), pairs, borders)
    return contract(stacked, np.arange(count, dtype=np.int32), count)


def scan_scratch(channels: int, width: int) -> _Scratch:
    """The working space of `scan_rows`."""
    lines, columns = np.zeros((2, 1 + channels, width)), np.zeros((COLOUR_SUM + channels, width))
    return _Scratch(lines, columns, np.empty(width, np.uint32))


def face_sizes(spacing: np.ndarray | tuple[float, ...]) -> list[float]:
    """For each axis, the length of the crack or the area of the face between two neighbours along it."""
    return [float(math.prod(spacing) / size) for size in spacing]


def working_type(dtype: np.dtype) -> type:
    """A type that holds the values, from the few for which the kernels are compiled."""
    return next((held for held in (np.uint8, np.int16, f32) if np.can_cast(dtype, held)), np.float64)


def contract(graph: RegionGraph, mapping: np.ndarray, count: int) -> RegionGraph:
    """The graph after each region `i` has become part of region ``mapping[i]``."""
    empty, slots = _empty(count, graph.regions.shape[1], len(graph.pairs))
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


def empty_boxes(count: int, shape: tuple[int, ...]) -> np.ndarray:
    """Boxes that hold no pixel, as top, left, bottom and right, and in a volume then front and back."""
    return np.tile(np.array([*shape[-2:], 0, 0, shape[0], 0][: 2 * len(shape)], np.int32), (count, 1))


@kernel(inline=True)
def extend_box(box: np.ndarray, row: int, col: int) -> None:
    """Make a box of top, left, bottom and right hold a pixel."""
    box[0], box[1], box[2], box[3] = min(box[0], row), min(box[1], col), max(box[2], row + 1), max(box[3], col + 1)


def _empty(count: int, columns: int, capacity: int) -> tuple[RegionGraph, np.ndarray]:
    """An empty graph with room for `capacity` borders, and a hash table that they fill at most half."""
    empty = RegionGraph(np.zeros((count, columns)), np.empty((capacity, 2), np.int32), np.zeros((capacity, 3)))
    return empty, np.zeros(2 << capacity.bit_length(), np.int32)


@kernel(inline=True)
def border_index(a: int, b: int, pairs: np.ndarray, slots: np.ndarray, found: int) -> int:
    """The row of a pair. A new pair takes row `found`. A slot holds a row plus one, or zero while it is free."""
    a, b = min(a, b), max(a, b)
    slot = (int(a) * 0x9E3779B1 + int(b) * 0x85EBCA77) >> 12
    while True:
        slot = (slot + 1) & (len(slots) - 1)
        row = slots[u32(slot)] - 1
        if row < 0:
            slots[u32(slot)], pairs[u32(found), 0], pairs[u32(found), 1] = found + 1, a, b
            return found
        if (pairs[u32(row), 0] == a) & (pairs[u32(row), 1] == b):
            return row


@kernel(fast=True)
def scan_rows(
    values: np.ndarray,
    labels: np.ndarray,
    edges: np.ndarray,
    top: int,
    bottom: int,
    cracks: tuple[float, float],
    graph: RegionGraph,
    slots: np.ndarray,
    boxes: np.ndarray,
    scratch: _Scratch,
    found: int,
) -> int:
    """Sum down the columns, which vectorises, and add a column's sum to its region only where the label changes.

    `cracks` are the lengths beside and below a pixel. The graph has `found` borders so far. Returns their new number,
    or -1 if there is no room for them.
    """
    regions, pairs, borders = graph
    lines, columns, changed = scratch
    width = len(changed)
    for row in range(top - 1, bottom):
        line, next_line = lines[row & 1], lines[(row + 1) & 1]
        _load(values, edges, min(row + 1, values.shape[1] - 1), next_line)
        if row < top:
            continue
        here, below = labels[row + 1], labels[row + 2]
        _accumulate(line, labels[row], here, below, cracks, columns)
        for down in range(2):
            others, beyond = (below[1:], next_line) if down else (here[2:], line)
            everywhere, changes, crack = down and row == bottom - 1, 0, cracks[down]
            for col in range(width):
                changed[u32(changes)] = col
                changes += (here[col + 1] != others[col]) | everywhere
            for change in range(changes):
                col = changed[change]
                label, other = here[col + 1], others[col]
                if down:
                    _flush_run(columns, label, row, col, regions, boxes)
                if (label < 0) | (other < 0) | (label == other):
                    continue
                border = u32(border_index(label, other, pairs, slots, found))
                found += border == found
                if found == len(pairs):
                    return -1
                across, step = u32(col + 1 - down), 0.0
                for channel in range(len(line) - 1):
                    step += (line[channel + 1, col] - beyond[channel + 1, across]) ** 2
                borders[border, LENGTH] += crack
                borders[border, STRENGTH_SUM] += crack * 0.5 * (line[0, col] + beyond[0, across])
                borders[border, CONTRAST_SUM] += crack * np.sqrt(f32(step))
    return found


@kernel
def _load(values: np.ndarray, edges: np.ndarray, row: int, line: np.ndarray) -> None:
    for col in range(edges.shape[1]):
        line[0, col] = edges[u32(row), col]
    for channel in range(len(values)):
        for col in range(values.shape[2]):
            line[channel + 1, col] = values[channel, u32(row), col]


@kernel(fast=True)
def _accumulate(
    line: np.ndarray,
    above: np.ndarray,
    here: np.ndarray,
    below: np.ndarray,
    cracks: tuple[float, float],
    columns: np.ndarray,
) -> None:
    for col in range(line.shape[1]):
        columns[AREA, col] += 1
        beside = int(here[col] < 0) + int(here[col + 2] < 0)
        columns[FRAME_LENGTH, col] += cracks[0] * beside + cracks[1] * (
            int(above[col + 1] < 0) + int(below[col + 1] < 0)
        )
    for col in range(line.shape[1]):
        columns[EDGE_SUM, col] += line[0, col]
    for channel in range(len(line) - 1):
        for col in range(line.shape[1]):
            columns[COLOUR_SUM + channel, col] += line[channel + 1, col]
            columns[SQUARE_SUM, col] += line[channel + 1, col] ** 2


@kernel(fast=True, inline=True)
def _flush_run(columns: np.ndarray, label: int, row: int, col: int, regions: np.ndarray, boxes: np.ndarray) -> None:
    """Move the sums of a run of pixels that ends at (row, col) to their region."""
    area = columns[AREA, col]
    if label >= 0:
        sums = regions[u32(label)]
        sums[AREA] += area
        sums[MASS] += area
        sums[ROW_SUM] += area * (row - 0.5 * (area - 1))
        sums[COL_SUM] += area * col
        for column in range(FRAME_LENGTH, len(sums)):
            sums[column] += columns[column, col]
        if len(boxes):
            extend_box(boxes[u32(label)], row, col)
            extend_box(boxes[u32(label)], row + 1 - int(area), col)
    columns[AREA, col] = 0
    for column in range(FRAME_LENGTH, len(columns)):
        columns[column, col] = 0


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
