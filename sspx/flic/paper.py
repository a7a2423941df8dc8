"""FLIC as published: superpixel by superpixel, each scanned back and forth."""

from dataclasses import dataclass

import numpy as np

from sspx.compiling import kernel
from sspx.errors import ArgumentError
from sspx.flic.grid import first_cells
from sspx.flic.move import AREA, COL, COLOUR, ROW, Metric, gain, seeds_of, transfer
from sspx.inputs import gate
from sspx.inputs.pyramid import LAB_STEP
from sspx.regions.connectivity import claim_strays
from sspx.regions.pieces import largest_pieces
from sspx.regions.tally import empty_boxes, widen
from sspx.request import COMPACTNESS, Request

_PIXELS_PER_CALL = 1 << 22  # returning to Python now and then lets Ctrl-C through

_AROUND = np.array([(1, 0), (1, 2), (0, 1), (2, 1), (0, 0), (0, 2), (2, 0), (2, 2)])  # sides, then corners

f32, u32 = np.float32, np.uint32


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
    """Bordered labels and their count. A superpixel's last pixel stays, and its largest piece survives."""
    level = request.level
    labels, count = first_cells(request, level, np.ones(level.shape, f32))
    metric = Metric(f32((COMPACTNESS * request.compactness / LAB_STEP) ** 2 * count / level.area), f32(1))
    batch = max(1, _PIXELS_PER_CALL * count // level.area)
    for _ in range(settings.rounds):
        boxes = empty_boxes(count, level.shape)
        sums, squares = np.zeros((count, COLOUR + len(level.planes))), np.zeros(count)
        _survey(level.planes, labels, np.empty(labels.shape[1], u32), boxes, sums, squares)
        seeds = seeds_of(sums)
        entropy = squares / sums[:, AREA] - (seeds[:, COLOUR:] ** 2).sum(1)
        # "Colour entropy" is the variance; the most mixed superpixels go first.
        order = np.argsort(-entropy, kind="stable").astype(np.int32)
        for start in range(0, count, batch):
            _scan(level.planes, labels, seeds, boxes, order[start : start + batch], metric, settings.neighbours)
    labels = largest_pieces(labels, count)
    claim_strays(labels, count, islands=False)
    return labels, count


@kernel(fast=True)
def _survey(
    planes: np.ndarray, labels: np.ndarray, ends: np.ndarray, boxes: np.ndarray, sums: np.ndarray, squares: np.ndarray
) -> None:
    """Each superpixel's box, the sums of its seed and the sum of its squared colours, a run of pixels at a time."""
    for row in range(len(labels) - 2):
        here, runs, start = labels[row + 1], 0, u32(0)
        for left in range(len(here) - 2):
            ends[u32(runs)] = left + 1
            runs += here[left + 1] != here[left + 2]
        for end in ends[:runs]:
            if here[end] >= 0:
                label, length = u32(here[end]), end - start
                widen(boxes[label], row, start)
                widen(boxes[label], row, end - 1)
                sums[label, AREA] += length
                sums[label, ROW] += length * row
                sums[label, COL] += length * (start + end - 1) / 2
                for channel in range(len(planes)):
                    total, square, col = 0, 0, start
                    while col < end:
                        col = u32(col + 1)
                        value = planes[channel, row + 1, col]
                        total, square = total + value, square + value * value
                    sums[label, COLOUR + channel] += total
                    squares[label] += square
            start = end


@kernel(fast=True)
def _scan(
    planes: np.ndarray,
    labels: np.ndarray,
    seeds: np.ndarray,
    boxes: np.ndarray,
    order: np.ndarray,
    metric: Metric,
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
                    # Most border pixels have one rival, which takes no search.
                    rival, several = own, neighbours == 8
                    for side in sides:
                        is_rival = (side != own) & (side >= 0)
                        several |= is_rival & (rival != own) & (rival != side)
                        rival = side if is_rival else rival
                    if several:
                        rival = _nearest(planes, row, left, labels, seeds, own, neighbours, metric)
                    if (gain(planes, row, left, seeds, own, rival, metric) > 0) & (seeds[own, AREA] > 1):
                        here[left + 1] = rival
                        transfer(planes, row, left, seeds, own, rival)
                        widen(boxes[u32(rival)], row, left)


@kernel(fast=True)
def _nearest(
    planes: np.ndarray, row: int, left: int, labels: np.ndarray, seeds: np.ndarray, own: int, count: int, metric: Metric
) -> int:
    """Among a pixel's own label and those of its neighbours, the one with the nearest seed."""
    best, most = own, f32(0)
    for k in range(count):
        rival = labels[u32(row + _AROUND[k, 0]), u32(left + _AROUND[k, 1])]
        if (rival != own) & (rival != best) & (rival >= 0):
            nearer = gain(planes, row, left, seeds, own, rival, metric)
            best, most = (rival, nearer) if nearer > most else (best, most)
    return best
