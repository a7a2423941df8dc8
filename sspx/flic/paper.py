"""FLIC as published: superpixel by superpixel, each scanned back and forth."""

from dataclasses import dataclass

import numpy as np

from sspx.compiling import kernel, u32
from sspx.errors import ArgumentError
from sspx.flic.grid import initial_cells
from sspx.flic.move import MEAN_COL, MEAN_COLOUR, MEAN_ROW, SIZE, DistanceWeights, clusters_from_sums, gain, transfer
from sspx.inputs import gate
from sspx.inputs.pyramid import LAB_STEP
from sspx.regions.components import largest_components
from sspx.regions.connectivity import fill_unlabelled
from sspx.regions.scanning import empty_boxes, extend_box
from sspx.request import COMPACTNESS, Request

_PIXELS_PER_SCAN = 1 << 22  # returning to Python now and then lets Ctrl-C through

_NEIGHBOURS = np.array([(1, 0), (1, 2), (0, 1), (2, 1), (0, 0), (0, 2), (2, 0), (2, 2)])  # sides, then corners

f32 = np.float32


@dataclass(frozen=True, kw_only=True)
class FlicPaper:
    """The settings of ``method="flic-paper"``. Pass an instance as `method` to change them.

    Parameters
    ----------
    neighbours : 4 or 8
        Whose labels a pixel may take.
    rounds
        How often every superpixel is scanned. The paper finds two enough.

    Examples
    --------
    >>> from sspx import segment
    >>> int(segment(np.eye(9), 3, method=FlicPaper(neighbours=8)).max())
    2
    """

    neighbours: int = 4
    rounds: int = 2

    def __post_init__(self) -> None:
        gate.as_count(self.rounds, "rounds", least=0)
        if self.neighbours not in (4, 8):
            raise ArgumentError("neighbours", f"must be 4 or 8, got {self.neighbours!r}")


def flic_paper(request: Request, settings: FlicPaper) -> tuple[np.ndarray, int]:
    """Bordered labels and their count. A superpixel's last pixel stays, and its largest component survives."""
    level = request.level
    labels, count = initial_cells(request, level, np.ones(level.shape, f32))
    weights = DistanceWeights(f32((COMPACTNESS * request.compactness / LAB_STEP) ** 2 * count / level.area), f32(1))
    batch = max(1, _PIXELS_PER_SCAN * count // level.area)
    for _ in range(settings.rounds):
        boxes = empty_boxes(count, level.shape)
        sums, squares = np.zeros((count, MEAN_COLOUR + len(level.planes))), np.zeros(count)
        _measure(level.planes, labels, np.empty(labels.shape[1], np.uint32), boxes, sums, squares)
        clusters = clusters_from_sums(sums)
        entropy = squares / sums[:, SIZE] - (clusters[:, MEAN_COLOUR:] ** 2).sum(1)
        # "Colour entropy" is the variance; the most mixed superpixels go first.
        order = np.argsort(-entropy, kind="stable").astype(np.int32)
        for start in range(0, count, batch):
            _active_search(
                level.planes, labels, clusters, boxes, order[start : start + batch], weights, settings.neighbours
            )
    labels = largest_components(labels, count)
    fill_unlabelled(labels, count, islands=False)
    return labels, count


@kernel(fast=True)
def _measure(
    planes: np.ndarray, labels: np.ndarray, ends: np.ndarray, boxes: np.ndarray, sums: np.ndarray, squares: np.ndarray
) -> None:
    """Each superpixel's box, the sums of its cluster and the sum of its squared colours, a run of pixels at a time."""
    for row in range(len(labels) - 2):
        here, runs, start = labels[row + 1], 0, u32(0)
        for left in range(len(here) - 2):
            ends[u32(runs)] = left + 1
            runs += here[left + 1] != here[left + 2]
        for run in range(runs):
            end = u32(ends[run])
            if here[end] >= 0:
                label, length = u32(here[end]), end - start
                extend_box(boxes[label], row, start)
                extend_box(boxes[label], row, end - 1)
                sums[label, SIZE] += length
                sums[label, MEAN_ROW] += length * row
                sums[label, MEAN_COL] += length * (start + end - 1) / 2
                for channel in range(len(planes)):
                    total, square, col = 0, 0, start
                    while col < end:
                        col = u32(col + 1)
                        value = int(planes[channel, row + 1, col])
                        total, square = total + value, square + value * value
                    sums[label, MEAN_COLOUR + channel] += total
                    squares[label] += square
            start = end


@kernel(fast=True)
def _active_search(
    planes: np.ndarray,
    labels: np.ndarray,
    clusters: np.ndarray,
    boxes: np.ndarray,
    order: np.ndarray,
    weights: DistanceWeights,
    neighbours: int,
) -> None:
    """Active search over each superpixel's box, forwards and then backwards."""
    for own in order:
        top, first, bottom, end = boxes[own, 0], boxes[own, 1], boxes[own, 2], boxes[own, 3]
        for backward in range(2):
            for i in range(bottom - top):
                row = u32(bottom - 1 - i if backward else top + i)
                above, here, below = labels[row], labels[row + 1], labels[row + 2]
                for j in range(end - first):
                    left = u32(end - 1 - j if backward else first + j)
                    if here[left + 1] != own:
                        continue
                    sides = here[left], here[left + 2], above[left + 1], below[left + 1]
                    inner = (sides[0] == own) & (sides[1] == own) & (sides[2] == own) & (sides[3] == own)
                    if inner & (neighbours == 4):
                        continue
                    # Most border pixels have one candidate, which takes no search.
                    candidate, several = own, neighbours == 8
                    for side in sides:
                        is_candidate = (side != own) & (side >= 0)
                        several |= is_candidate & (candidate != own) & (candidate != side)
                        candidate = side if is_candidate else candidate
                    if several:
                        candidate = _nearest(planes, row, left, labels, clusters, own, neighbours, weights)
                    if (gain(planes, row, left, clusters, own, candidate, weights) > 0) & (clusters[own, SIZE] > 1):
                        here[left + 1] = candidate
                        transfer(planes, row, left, clusters, own, candidate)
                        extend_box(boxes[u32(candidate)], row, left)


@kernel(fast=True)
def _nearest(
    planes: np.ndarray,
    row: int,
    left: int,
    labels: np.ndarray,
    clusters: np.ndarray,
    own: int,
    count: int,
    weights: DistanceWeights,
) -> int:
    """Among a pixel's own label and those of its neighbours, the one with the nearest cluster."""
    best, most = own, f32(0)
    for k in range(count):
        candidate = labels[u32(row + _NEIGHBOURS[k, 0]), u32(left + _NEIGHBOURS[k, 1])]
        if (candidate != own) & (candidate != best) & (candidate >= 0):
            nearer = gain(planes, row, left, clusters, own, candidate, weights)
            best, most = (candidate, nearer) if nearer > most else (best, most)
    return best
