"""One pass over the pixels, which gives the statistics of every region and every border."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sspx import parallel
from sspx.compiling import kernel, u32
from sspx.compiling.compaction import list_unequal
from sspx.compiling.hints import short_loop
from sspx.regions.statistics import (
    AREA,
    COL_SUM,
    COLOUR_SUM,
    CONTRAST_SUM,
    EDGE_SUM,
    FRAME_LENGTH,
    LENGTH,
    MASS,
    ROW_SUM,
    SQUARE_SUM,
    STRENGTH_SUM,
    RegionGraph,
    border_index,
    contract,
    empty_graph,
)

f32 = np.float32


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
    """Measure values under bordered (H + 2, W + 2) labels, skipping negative ones.

    The values are (C, H, W), or have the border too, as a level's planes do. Rows below the labels' are not read.
    `spacing` weights the sums along borders and the frame, and no others. `boxes`, from `empty_boxes`, are widened in
    place to hold each region; they are for one worker only.
    """
    edges = np.empty((0, 0), f32) if edges is None else edges
    boxes = np.empty((0, 4), np.int32) if boxes is None else boxes
    channels, height, width = len(values), len(labels) - 2, labels.shape[1] - 2
    below, beside = face_sizes(spacing)

    def scan(top: int, bottom: int, graph: RegionGraph, slots: np.ndarray) -> int:
        scratch = scan_scratch(channels, width)
        return scan_rows(values, labels, edges, top, bottom, (beside, below), graph, slots, boxes, scratch, 0)

    capacity = 3 * count  # enough for connected regions, whose graph is planar
    return scan_bands(scan, parallel.bands((height, width), capacity), count, channels, capacity, workers)


def scan_bands(
    scan: Callable[..., int], bands: list[tuple[int, int]], count: int, channels: int, capacity: int, workers: int
) -> RegionGraph:
    """Scan each band into a graph of its own, again with more room if it has too many borders, and add them up."""

    def measure(start: int, stop: int) -> RegionGraph:
        room, found = capacity + 1, -1
        while found < 0:
            empty, slots = empty_graph(count, COLOUR_SUM + channels, room)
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


def empty_boxes(count: int, shape: tuple[int, ...]) -> np.ndarray:
    """Boxes that hold no pixel, as top, left, bottom and right, and in a volume then front and back."""
    return np.tile(np.array([*shape[-2:], 0, 0, shape[0], 0][: 2 * len(shape)], np.int32), (count, 1))


@kernel(inline=True)
def extend_box(box: np.ndarray, row: int, col: int) -> None:
    """Make a box of top, left, bottom and right hold a pixel."""
    box[0], box[1], box[2], box[3] = min(box[0], row), min(box[1], col), max(box[2], row + 1), max(box[3], col + 1)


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
        _load(values, edges, min(row + 1, len(labels) - 3), next_line)
        if row < top:
            continue
        here, below = labels[row + 1], labels[row + 2]
        _accumulate(line, labels[row], here, below, cracks, columns)
        for down in range(2):
            others, beyond = (below[1:], next_line) if down else (here[2:], line)
            everywhere, crack = down and row == bottom - 1, cracks[down]
            for change in range(width if everywhere else list_unequal(here[1:], others, changed)):
                col = u32(change if everywhere else changed[change])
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
                    short_loop()
                    step += (line[channel + 1, col] - beyond[channel + 1, across]) ** 2
                borders[border, LENGTH] += crack
                borders[border, STRENGTH_SUM] += crack * 0.5 * (line[0, col] + beyond[0, across])
                borders[border, CONTRAST_SUM] += crack * np.sqrt(f32(step))
    return found


@kernel
def _load(values: np.ndarray, edges: np.ndarray, row: int, line: np.ndarray) -> None:
    for col in range(edges.shape[1]):
        line[0, col] = edges[u32(row), col]
    border = u32(values.shape[2] > line.shape[1])
    for channel in range(len(values)):
        for col in range(line.shape[1]):
            line[channel + 1, col] = values[channel, u32(row + border), col + border]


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
            short_loop()
            sums[column] += columns[column, col]
        if len(boxes):
            extend_box(boxes[u32(label)], row, col)
            extend_box(boxes[u32(label)], row + 1 - int(area), col)
    columns[AREA, col] = 0
    for column in range(FRAME_LENGTH, len(columns)):
        short_loop()
        columns[column, col] = 0
