"""The move applied to a whole image in raster order, forwards or backwards."""

from typing import NamedTuple

import numpy as np

from sspx import parallel
from sspx.compiling import kernel
from sspx.flic.move import Metric, gain, seeds_of, sums_of, transfer
from sspx.inputs.pyramid import LAB_STEP, Level
from sspx.regions.connectivity import count, may_leave, ring

_CHROMA = 4.0  # a and b count double, since shading changes L within an object far more than it changes them

f32, u32 = np.float32, np.uint32


class Forces(NamedTuple):
    """What holds a border against the pull of colour, in squared CIELAB units."""

    stiffness: float  # per squared pixel of distance from the seed
    tension: float  # per neighbour, of eight, that has another label; it smooths outlines, and is not in the paper


def sweep(level: Level, labels: np.ndarray, seeds: np.ndarray, forces: Forces, forward: bool, workers: int) -> None:
    """Offer every border pixel one move, changing labels and seeds in place.

    Bands run at once, each with its own copy of the seeds. The last row of each waits until the others are done,
    so no band ever reads a row that another is writing.
    """
    metric = Metric(f32(forces.stiffness / LAB_STEP**2), f32(_CHROMA if level.is_colour else 1))
    tension = f32(forces.tension / LAB_STEP**2)

    def rows(top: int, bottom: int, table: np.ndarray) -> np.ndarray:
        scratch = np.empty((3, labels.shape[1]), np.int32)
        _sweep(level.planes, labels, table, metric, tension, top, bottom, 1 if forward else -1, scratch)
        return table

    bands = parallel.bands(level.shape, len(seeds))
    if len(bands) == 1:
        rows(*bands[0], seeds)
        return
    before = sums_of(seeds)
    changes = parallel.run(lambda top, bottom: sums_of(rows(top, bottom - 1, seeds.copy())) - before, bands, workers)
    seeds[:] = seeds_of(sum(changes, before))
    for _, bottom in bands:
        rows(bottom - 1, bottom, seeds)


@kernel(inline=True)
def _offer(behind: np.ndarray, here: np.ndarray, ahead: np.ndarray, left: int, step: int) -> tuple[int, int]:
    """The label that a pixel could move to, or its own, and how many more neighbours carry that than its own.

    Where there are several, the one that the sweep has just passed is offered; the sweep back offers another.
    """
    own = rival = here[left + 1]
    west, east = here[left], here[left + 2]
    for other in (ahead[left + 1], east if step > 0 else west, west if step > 0 else east, behind[left + 1]):
        rival = other if (other != own) & (other >= 0) else rival
    around = ring(behind, here, ahead, left, own)
    votes = count(ring(behind, here, ahead, left, rival)) - count(around)
    return rival if may_leave(around) & (own >= 0) else own, votes


@kernel(fast=True)
def _sweep(
    planes: np.ndarray,
    labels: np.ndarray,
    seeds: np.ndarray,
    metric: Metric,
    tension: np.float32,
    top: int,
    bottom: int,
    step: int,
    scratch: np.ndarray,
) -> None:
    """Mispredicted branches would take most of the time, so three loops without any narrow each row down first."""
    rivals, votes, listed = scratch[0], scratch[1], scratch[2]
    width = labels.shape[1] - 2
    for i in range(bottom - top):
        row = u32(top + i if step > 0 else bottom - 1 - i)
        behind, here, ahead = labels[row + 1 - step], labels[row + 1], labels[row + 1 + step]
        for col in range(width):
            rivals[col], votes[col] = _offer(behind, here, ahead, col, step)
        offered = 0
        for col in range(width):
            listed[u32(offered)] = col
            offered += rivals[col] != here[col + 1]
        willing = 0
        for j in range(offered):
            left = listed[u32(willing)] = u32(listed[j])
            nearer = gain(planes, row, left, seeds, here[left + 1], rivals[left], metric)
            willing += nearer + tension * f32(votes[left]) > 0

        for j in range(willing):
            left = u32(listed[u32(j if step > 0 else willing - 1 - j)])
            while True:  # earlier moves may have changed the offer; and one move may start a run along the row
                own = here[left + 1]
                rival, vote = _offer(behind, here, ahead, left, step)
                if rival == own or gain(planes, row, left, seeds, own, rival, metric) + tension * f32(vote) <= 0:
                    break
                here[left + 1] = rival
                transfer(planes, row, left, seeds, own, rival)
                if here[u32(left + 1 + step)] != own:
                    break
                left = u32(left + step)
