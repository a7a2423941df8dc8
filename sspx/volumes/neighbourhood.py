"""A voxel's 18 neighbours, across its faces and its edges, as the bits of one number."""

import itertools
from functools import cache

import numpy as np

from sspx.compiling import kernel

# Bit k stands for the neighbour at OFFSETS[k], as (slice, row, col).
OFFSETS = np.array([step for step in itertools.product((-1, 0, 1), repeat=3) if 0 < np.count_nonzero(step) < 3])
WEST, EAST = 1 << 8, 1 << 9
FACES = int((1 << np.flatnonzero(np.count_nonzero(OFFSETS, 1) == 1)).sum())

i32 = np.int32


@kernel(inline=True)
def neighbourhood(rows: tuple[np.ndarray, ...], left: int, label: int) -> np.int32:
    """Which neighbours of ``rows[4][left + 1]`` have a label. `rows` are its own and the eight round it, in order."""
    return i32(
        _one(rows[0], left, label)
        | _three(rows[1], left, label) << 1
        | _one(rows[2], left, label) << 4
        | _three(rows[3], left, label) << 5
        | (WEST if rows[4][left] == label else 0)
        | (EAST if rows[4][left + 2] == label else 0)
        | _three(rows[5], left, label) << 10
        | _one(rows[6], left, label) << 13
        | _three(rows[7], left, label) << 14
        | _one(rows[8], left, label) << 17
    )


@kernel
def _one(row: np.ndarray, left: int, label: int) -> int:
    return int(row[left + 1] == label)


@kernel
def _three(row: np.ndarray, left: int, label: int) -> int:
    return int(row[left] == label) | int(row[left + 1] == label) << 1 | int(row[left + 2] == label) << 2


@cache
def simple_points() -> np.ndarray:
    """For each `neighbourhood` of a voxel's own label, whether it can leave without cutting or emptying its supervoxel.

    It can if its neighbours across faces are all joined through neighbours across edges.
    """
    around = np.arange(1 << len(OFFSETS), dtype=i32)
    touching = (np.abs(OFFSETS[:, None] - OFFSETS).sum(-1) <= 1) @ (1 << np.arange(len(OFFSETS)))
    low, high = (np.bitwise_or.reduce(_bits(9) * half, 1).astype(i32) for half in np.split(touching, 2))
    faces = around & FACES
    reached = faces & -faces  # one of them
    for _ in range(10):  # the longest path crosses five edges
        reached = (low[reached & 511] | high[reached >> 9]) & around
    return (faces > 0) & (reached & FACES == faces)


def potts_weights(spacing: np.ndarray) -> np.ndarray:
    """(2, 512) float32: the weight of the low and of the high nine bits of a `neighbourhood`. All 18 weigh 1.

    A neighbour counts less the farther it is, so that thick slices hardly pull on each other.
    """
    weights = 1 / ((OFFSETS * spacing) ** 2).sum(1)
    return (weights.reshape(2, 9) @ _bits(9).T / weights.sum()).astype(np.float32)


def _bits(count: int) -> np.ndarray:
    return np.arange(1 << count)[:, None] >> np.arange(count) & 1
