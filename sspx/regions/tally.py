"""Sums over each superpixel and along each border. They add when superpixels merge, so one pass serves for good."""

from typing import NamedTuple

import numpy as np

from sspx import parallel
from sspx.compiling import kernel

# Columns of the table of regions. SQUARES sums all channels' squares; COLOUR is the first of one column a channel.
AREA, MASS, ROW, COL, FRAME, EDGES, SQUARES, COLOUR = range(8)
# Columns of the table of borders: cracks, and along them the sums of the edge map and of the step in colour.
LENGTH, STRENGTH, CONTRAST = range(3)

f32, u32 = np.float32, np.uint32


class Tally(NamedTuple):
    """The region adjacency graph as arrays. A crack is the line between two 4-adjacent pixels."""

    regions: np.ndarray  # (n, COLOUR + C) float64
    pairs: np.ndarray  # (E, 2) int32, the lower label first
    borders: np.ndarray  # (E, 3) float64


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

    def measure(top: int, bottom: int) -> Tally:
        room, found = 3 * count, -1  # enough for connected regions, whose graph is planar
        while found < 0:
            empty, slots = _empty(count, COLOUR + len(values), room)
            found = _scan(values, labels, edges, top, bottom, *empty, slots, boxes)
            room *= 4
        return Tally(empty.regions, empty.pairs[:found], empty.borders[:found])

    first, *others = parts = list(parallel.run(measure, parallel.bands(values.shape[1:], 4 * count), workers))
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
    regions: np.ndarray,
    pairs: np.ndarray,
    borders: np.ndarray,
    slots: np.ndarray,
    boxes: np.ndarray,
) -> int:
    """Returns the number of borders, or -1 if there is no room for them."""
    found = 0
    for i in range(bottom - top):
        row = u32(top + i)
        above, here, below = labels[row], labels[row + 1], labels[row + 2]
        for col in range(len(here) - 2):
            label = here[col + 1]
            if label < 0:
                continue
            sums = regions[u32(label)]
            squares = 0.0
            for channel in range(len(values)):
                value = np.float64(values[channel, row, col])
                sums[COLOUR + channel] += value
                squares += value * value
            sums[AREA] += 1
            sums[MASS] += 1
            sums[ROW] += row
            sums[COL] += col
            sums[SQUARES] += squares
            sums[FRAME] += (here[col] < 0) + (here[col + 2] < 0) + (above[col + 1] < 0) + (below[col + 1] < 0)
            if len(edges):
                sums[EDGES] += edges[row, col]
            if len(boxes):
                widen(boxes[u32(label)], row, col)
            if (here[col + 2] == label) & (below[col + 1] == label):
                continue
            for down in range(2):
                row2, col2 = u32(row + down), u32(col + 1 - down)
                other = labels[row2 + 1, col2 + 1]
                if other == label or other < 0:
                    continue
                border = u32(_find(label, other, pairs, slots, found))
                found += border == found
                if found == len(pairs):
                    return -1
                step = 0.0
                for channel in range(len(values)):
                    step += (np.float64(values[channel, row, col]) - np.float64(values[channel, row2, col2])) ** 2
                borders[border, LENGTH] += 1
                borders[border, CONTRAST] += np.sqrt(step)
                if len(edges):
                    borders[border, STRENGTH] += 0.5 * (edges[row, col] + edges[row2, col2])
    return found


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
