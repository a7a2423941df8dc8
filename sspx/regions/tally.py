"""Sums over each superpixel and along each border. They add when superpixels merge, so one pass serves for good."""

from typing import NamedTuple

import numpy as np

from sspx import parallel
from sspx.compiling import kernel

# Columns of the table of regions. MASS is the area, unless importance weights it. FRAME counts cracks to skipped
# pixels or the outside, EDGES sums the edge map and SQUARES all channels' squares; one column a channel follows.
AREA, MASS, ROW, COL, FRAME, EDGES, SQUARES, COLOUR = range(8)
# Columns of the table of borders: cracks, and along them the sums of the edge map and of the step in colour.
LENGTH, STRENGTH, CONTRAST = range(3)

f32, u32 = np.float32, np.uint32


class Tally(NamedTuple):
    """The region adjacency graph as arrays. A crack is the line between two 4-adjacent pixels."""

    regions: np.ndarray  # (n, COLOUR + C) float64
    pairs: np.ndarray  # (E, 2) int32, the lower label first
    borders: np.ndarray  # (E, 3) float64


class _Scratch(NamedTuple):
    lines: np.ndarray  # (2, 1 + C, W): this row and the next, of the edge map and of each channel
    columns: np.ndarray  # (COLOUR + C, W): sums over the run of pixels that ends in this row
    listed: np.ndarray  # (W,) where the label changes


def tally(
    values: np.ndarray,
    labels: np.ndarray,
    count: int,
    edges: np.ndarray | None,
    *,
    boxes: np.ndarray | None = None,
    workers: int = 1,
) -> Tally:
    """Measure (C, H, W) values under bordered (H + 2, W + 2) labels, skipping negative ones.

    `boxes`, if given, is (n, 4) and is widened in place to each region's top, left, bottom and right; it is for
    one worker only.
    """
    edges = np.empty((0, 0), f32) if edges is None else edges
    boxes = np.empty((0, 4), np.int32) if boxes is None else boxes
    channels, _, width = values.shape

    def measure(top: int, bottom: int) -> Tally:
        room, found = 3 * count + 1, -1  # enough for connected regions, whose graph is planar
        while found < 0:
            empty, slots = _empty(count, COLOUR + channels, room)
            lines, columns = np.zeros((2, 1 + channels, width)), np.zeros((COLOUR + channels, width))
            scratch = _Scratch(lines, columns, np.empty(width, u32))
            found = _scan(values, labels, edges, top, bottom, empty, slots, boxes, scratch)
            room *= 4
        return Tally(empty.regions, empty.pairs[:found], empty.borders[:found])

    first, *others = parts = parallel.run(measure, parallel.bands(values.shape[1:], 3 * count), workers)
    if not others:
        return first
    pairs, borders = np.concatenate([p.pairs for p in parts]), np.concatenate([p.borders for p in parts])
    stacked = Tally(sum((part.regions for part in others), first.regions), pairs, borders)
    return contract(stacked, np.arange(count, dtype=np.int32), count)


def contract(graph: Tally, renamed: np.ndarray, count: int) -> Tally:
    """The tally after each region `i` has become part of region ``renamed[i]``."""
    empty, slots = _empty(count, graph.regions.shape[1], len(graph.pairs))
    found = _contract(*graph, renamed, *empty, slots)
    return Tally(empty.regions, empty.pairs[:found], empty.borders[:found])


def mean_colours(regions: np.ndarray) -> np.ndarray:
    """(n, C) from rows of a tally."""
    return regions[:, COLOUR:] / np.maximum(regions[:, AREA, None], 1)


def colour_variances(regions: np.ndarray) -> np.ndarray:
    """(n,) from rows of a tally, summed over the channels."""
    return np.maximum(regions[:, SQUARES] / np.maximum(regions[:, AREA], 1) - (mean_colours(regions) ** 2).sum(1), 0)


def shrunk(graph: Tally, factor: int) -> Tally:
    """The tally as it would be on an image this many times smaller each way."""
    regions = graph.regions / factor**2
    regions[:, [ROW, COL]] /= factor
    regions[:, FRAME] *= factor
    return Tally(regions, graph.pairs, graph.borders / factor)


def empty_boxes(count: int, shape: tuple[int, ...]) -> np.ndarray:
    """(count, 4) boxes that hold no pixel of an image."""
    return np.tile(np.array([*shape, 0, 0], np.int32), (count, 1))


@kernel(inline=True)
def widen(box: np.ndarray, row: int, col: int) -> None:
    """Make a box of top, left, bottom and right hold a pixel."""
    box[0], box[1], box[2], box[3] = min(box[0], row), min(box[1], col), max(box[2], row + 1), max(box[3], col + 1)


def _empty(count: int, columns: int, room: int) -> tuple[Tally, np.ndarray]:
    """A tally with room for so many borders, and a hash table that is at most half full with them."""
    empty = Tally(np.zeros((count, columns)), np.empty((room, 2), np.int32), np.zeros((room, 3)))
    return empty, np.zeros(2 << room.bit_length(), np.int32)


@kernel(inline=True)
def _find(a: int, b: int, pairs: np.ndarray, slots: np.ndarray, found: int) -> int:
    """The row of a pair. A new pair takes row `found`. A slot holds a row plus one, or zero while it is free."""
    a, b = min(a, b), max(a, b)
    slot = (a * 0x9E3779B1 + b * 0x85EBCA77) >> 12
    while True:
        slot = (slot + 1) & (len(slots) - 1)
        row = slots[u32(slot)] - 1
        if row < 0:
            slots[u32(slot)], pairs[u32(found), 0], pairs[u32(found), 1] = found + 1, a, b
            return found
        if (pairs[u32(row), 0] == a) & (pairs[u32(row), 1] == b):
            return row


@kernel(fast=True)
def _scan(
    values: np.ndarray,
    labels: np.ndarray,
    edges: np.ndarray,
    top: int,
    bottom: int,
    graph: Tally,
    slots: np.ndarray,
    boxes: np.ndarray,
    scratch: _Scratch,
) -> int:
    """Sum down the columns, which vectorises, and hand a column's sum to its region only where the label changes.

    Returns the number of borders, or -1 if there is no room for them.
    """
    regions, pairs, borders = graph
    lines, columns, listed = scratch
    width, found = len(listed), 0
    for row in range(top - 1, bottom):
        line, next_line = lines[row & 1], lines[(row + 1) & 1]
        _load(values, edges, min(row + 1, values.shape[1] - 1), next_line)
        if row < top:
            continue
        here, below = labels[row + 1], labels[row + 2]
        _accumulate(line, labels[row], here, below, columns)
        for down in range(2):
            others, beyond = (below[1:], next_line) if down else (here[2:], line)
            everywhere, changes = down and row == bottom - 1, 0
            for col in range(width):
                listed[u32(changes)] = col
                changes += (here[col + 1] != others[col]) | everywhere
            for change in range(changes):
                col = listed[change]
                label, other = here[col + 1], others[col]
                if down:
                    _hand_over(columns, label, row, col, regions, boxes)
                if (label < 0) | (other < 0) | (label == other):
                    continue
                border = u32(_find(label, other, pairs, slots, found))
                found += border == found
                if found == len(pairs):
                    return -1
                across, step = u32(col + 1 - down), 0.0
                for channel in range(len(line) - 1):
                    step += (line[channel + 1, col] - beyond[channel + 1, across]) ** 2
                borders[border, LENGTH] += 1
                borders[border, STRENGTH] += 0.5 * (line[0, col] + beyond[0, across])
                borders[border, CONTRAST] += np.sqrt(f32(step))
    return found


@kernel
def _load(values: np.ndarray, edges: np.ndarray, row: int, line: np.ndarray) -> None:
    for col in range(edges.shape[1]):
        line[0, col] = edges[u32(row), col]
    for channel in range(len(values)):
        for col in range(values.shape[2]):
            line[channel + 1, col] = values[channel, u32(row), col]


@kernel(fast=True)
def _accumulate(line: np.ndarray, above: np.ndarray, here: np.ndarray, below: np.ndarray, columns: np.ndarray) -> None:
    for col in range(line.shape[1]):
        columns[AREA, col] += 1
        columns[FRAME, col] += (here[col] < 0) + (here[col + 2] < 0) + (above[col + 1] < 0) + (below[col + 1] < 0)
    for col in range(line.shape[1]):
        columns[EDGES, col] += line[0, col]
    for channel in range(len(line) - 1):
        for col in range(line.shape[1]):
            columns[COLOUR + channel, col] += line[channel + 1, col]
            columns[SQUARES, col] += line[channel + 1, col] ** 2


@kernel(fast=True, inline=True)
def _hand_over(columns: np.ndarray, label: int, row: int, col: int, regions: np.ndarray, boxes: np.ndarray) -> None:
    """Move the sums of a run of pixels that ends at (row, col) to their region."""
    area = columns[AREA, col]
    if label >= 0:
        sums = regions[u32(label)]
        sums[AREA] += area
        sums[MASS] += area
        sums[ROW] += area * (row - 0.5 * (area - 1))
        sums[COL] += area * col
        for column in range(FRAME, len(sums)):
            sums[column] += columns[column, col]
        if len(boxes):
            widen(boxes[u32(label)], row, col)
            widen(boxes[u32(label)], row + 1 - int(area), col)
    columns[AREA, col] = 0
    for column in range(FRAME, len(columns)):
        columns[column, col] = 0


@kernel
def _contract(
    old_regions: np.ndarray,
    old_pairs: np.ndarray,
    old_borders: np.ndarray,
    renamed: np.ndarray,
    regions: np.ndarray,
    pairs: np.ndarray,
    borders: np.ndarray,
    slots: np.ndarray,
) -> int:
    for old in range(len(old_regions)):
        for column in range(regions.shape[1]):
            regions[u32(renamed[old]), column] += old_regions[old, column]
    found = 0
    for old in range(len(old_pairs)):
        a, b = renamed[u32(old_pairs[old, 0])], renamed[u32(old_pairs[old, 1])]
        if a != b:
            border = u32(_find(a, b, pairs, slots, found))
            found += border == found
            for column in range(3):
                borders[border, column] += old_borders[old, column]
    return found
