"""Region statistics of a volume: each slice is scanned as an image is, and then the faces between two slices."""

import numpy as np

from sspx import parallel
from sspx.compiling import kernel, u32
from sspx.regions import scanning, statistics
from sspx.regions.statistics import CONTRAST_SUM, FRAME_LENGTH, LENGTH, SLICE_SUM, STRENGTH_SUM, RegionGraph

_BORDERS_PER_REGION = 8  # a cell of a foam has about fifteen neighbours


def volume_graph(
    values: np.ndarray,
    labels: np.ndarray,
    count: int,
    edges: np.ndarray | None,
    *,
    spacing: np.ndarray | tuple[float, ...] = (1, 1, 1),
    boxes: np.ndarray | None = None,
    workers: int = 1,
) -> RegionGraph:
    """`region_graph` for (C, D, H, W) values under (D, H, W) labels, which have no border.

    The arrays may have any type and strides, since only a slice at a time is copied. Lengths are areas of faces.
    """
    channels, depth, height, width = values.shape
    between, below, beside = scanning.face_sizes(spacing)
    boxes = np.empty((0, 6), np.int32) if boxes is None else boxes

    def scan(front: int, back: int, graph: RegionGraph, slots: np.ndarray) -> int:
        scratch, found = scanning.scan_scratch(channels, width), 0
        planes: np.ndarray = np.zeros((2, channels, height, width), scanning.working_type(values.dtype))
        strengths = np.zeros((2, 0, 0) if edges is None else (2, height, width), np.float32)
        bordered = np.full((2, height + 2, width + 2), -1, np.int32)
        for index in range(max(front - 1, 0), back + (back == depth)):  # an empty slice closes the volume
            new, old = index % 2, 1 - index % 2
            bordered[new, 1:-1, 1:-1] = labels[index] if index < depth else -1
            if index < depth:
                planes[new], strengths[new] = values[:, index], 0 if edges is None else edges[index]
            if index >= front:
                found = _scan_faces(planes, bordered, strengths, old, index, between, graph, slots, boxes, found)
            if front <= index < depth and found >= 0:
                one_slice = planes[new], bordered[new], strengths[new]
                found = scanning.scan_rows(*one_slice, 0, height, (beside, below), graph, slots, boxes, scratch, found)
            if found < 0:
                break
        return found

    capacity = _BORDERS_PER_REGION * count
    return scanning.scan_bands(
        scan, parallel.bands((depth, height * width), capacity), count, channels, capacity, workers
    )


@kernel(fast=True)
def _scan_faces(
    planes: np.ndarray,
    labels: np.ndarray,
    edges: np.ndarray,
    old: int,
    index: int,
    face: float,
    graph: RegionGraph,
    slots: np.ndarray,
    boxes: np.ndarray,
    found: int,
) -> int:
    """Add the faces between slice `index` and the one before, which is at `old` in each pair of slices.

    Returns the number of borders, or -1 if there is no room for them.
    """
    regions, pairs, borders = graph
    new, index_sum = 1 - old, index * (index - 1) / 2  # a run's sum of slices is this at its end less this at its start
    for row in range(planes.shape[2]):
        before, after = labels[old, row + 1], labels[new, row + 1]
        for col in range(planes.shape[3]):
            ended, begun = before[col + 1], after[col + 1]
            if ended == begun:
                continue
            for label, other, sign in ((ended, begun, 1), (begun, ended, -1)):
                if label >= 0:
                    regions[u32(label), SLICE_SUM] += sign * index_sum
                    regions[u32(label), FRAME_LENGTH] += face * (other < 0)
                    if len(boxes):
                        box = boxes[u32(label)]
                        box[4], box[5] = min(box[4], index), max(box[5], index)
            if (ended < 0) | (begun < 0):
                continue
            border = u32(statistics.border_index(ended, begun, pairs, slots, found))
            found += border == found
            if found == len(pairs):
                return -1
            step = 0.0
            for channel in range(planes.shape[1]):
                step += (np.float64(planes[0, channel, row, col]) - planes[1, channel, row, col]) ** 2
            borders[border, LENGTH] += face
            borders[border, CONTRAST_SUM] += face * np.sqrt(step)
            if edges.size:
                borders[border, STRENGTH_SUM] += face * 0.5 * (edges[0, row, col] + edges[1, row, col])
    return found
