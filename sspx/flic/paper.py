"""FLIC as published: superpixel by superpixel, each scanned back and forth."""

from dataclasses import dataclass

import numpy as np

from sspx import gate
from sspx.compiling import kernel
from sspx.flic.grid import first_cells
from sspx.flic.move import AREA, Metric, gain, seeds_of_tally, transfer
from sspx.pyramid import STEP
from sspx.regions import tally as sums
from sspx.regions.connectivity import claim_strays
from sspx.regions.pieces import largest_pieces
from sspx.regions.tally import widen
from sspx.request import Request

_M = 8.0  # the weight of position at the default compactness
_PIXELS_PER_CALL = 1 << 22  # returning to Python now and then lets Ctrl-C through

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
            raise ValueError(f"neighbours must be 4 or 8, got {self.neighbours!r}")


def flic_paper(request: Request, settings: FlicPaper) -> tuple[np.ndarray, int]:
    """Bordered labels and their count. A superpixel's last pixel stays, and its largest piece survives."""
    level = request.level
    labels, count = first_cells(request, level, np.ones(level.shape, f32))
    metric = Metric(f32((_M * request.compactness / STEP) ** 2 * count / level.area), f32(1))
    batch = max(1, _PIXELS_PER_CALL * count // level.area)
    for _ in range(settings.rounds):
        boxes = sums.empty_boxes(count, level.shape)
        regions = sums.tally(level.planes[:, 1:-1, 1:-1], labels, count, None, boxes=boxes).regions
        seeds = seeds_of_tally(regions)
        entropy = sums.colour_variances(regions)
        order = np.argsort(-entropy, kind="stable").astype(np.int32)
        for start in range(0, count, batch):
            _scan(level.planes, labels, seeds, boxes, order[start : start + batch], metric, settings.neighbours)
    labels = largest_pieces(labels, count)
    claim_strays(labels, count, islands=False)
    return labels, count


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
                    best, most = _nearest(planes, row, left, seeds, own, sides, metric)
                    if neighbours == 8:
                        corners = above[left], above[left + 2], below[left], below[left + 2]
                        other, nearer = _nearest(planes, row, left, seeds, own, corners, metric)
                        best = other if nearer > most else best
                    if (best != own) & (seeds[own, AREA] > 1):
                        here[left + 1] = best
                        transfer(planes, row, left, seeds, own, best)
                        widen(boxes[u32(best)], row, left)


@kernel(fast=True, inline=True)
def _nearest(
    planes: np.ndarray, row: int, left: int, seeds: np.ndarray, own: int, rivals: tuple[int, ...], metric: Metric
) -> tuple[int, f32]:
    """The label with the nearest seed, and by how much it beats the pixel's own."""
    best, most, tried = own, f32(0), np.int32(2**31 - 1)
    while True:  # each other label once, highest first: this branches less than a test of each neighbour
        label = np.int32(-1)
        for rival in rivals:
            label = max(label, rival if (rival != own) & (rival < tried) else np.int32(-1))
        if label < 0:
            return best, most
        nearer, tried = gain(planes, row, left, seeds, own, label, metric), label
        best, most = (label, nearer) if nearer > most else (best, most)
