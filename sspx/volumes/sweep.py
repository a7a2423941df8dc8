"""FLIC's move and its sweep (`flic/move.py` and `flic/sweep.py`), for voxels.

A cluster has one more column, its mean slice. Kernels address the voxel ``(index + 1, row + 1, left + 1)``.
"""

from typing import NamedTuple

import numpy as np

from sspx.compiling import kernel, u32
from sspx.flic.coarse_to_fine import Moves
from sspx.flic.move import nearer_by
from sspx.flic.sweep import Regularisation, sweep_bands
from sspx.inputs.colour import MAX_PLANES
from sspx.inputs.pyramid import LAB_STEP, Level
from sspx.volumes.neighbourhood import EAST, FACES, WEST, neighbourhood, potts_weights, simple_points

SIZE, MEAN_SLICE, MEAN_ROW, MEAN_COL, MEAN_COLOUR = range(5)

f32 = np.float32


class _Tables(NamedTuple):
    position: np.ndarray  # (3,) the weight of a squared distance along each axis
    potts: np.ndarray  # `potts_weights` times the smoothness
    is_simple: np.ndarray  # `simple_points`


def sweep(
    level: Level, labels: np.ndarray, clusters: np.ndarray, regularisation: Regularisation, forward: bool, workers: int
) -> None:
    """Try one move for every border voxel, changing labels and clusters in place."""
    spatial_weight, smoothness = (f32(term / LAB_STEP**2) for term in regularisation[:2])
    spacing, step = np.array(level.spacing, f32), 1 if forward else -1
    tables = _Tables(spatial_weight * spacing**2, smoothness * potts_weights(spacing), simple_points())

    def slices(front: int, back: int, table: np.ndarray) -> np.ndarray:
        scratch, gains = np.empty((4, labels.shape[2]), np.int32), np.empty(labels.shape[2], f32)
        for index in range(front, back)[::step]:
            _sweep_slice(level.planes, labels, table, tables, index, step, scratch, gains)
        return table

    sweep_bands(slices, level, clusters, workers)


def measure_clusters(level: Level, labels: np.ndarray, count: int) -> np.ndarray:
    """The clusters of bordered labels."""
    clusters = np.zeros((count, MEAN_COLOUR + len(level.planes)), f32)
    for index in range(1, len(labels) - 1):
        add_voxels(level.planes, labels, np.flatnonzero(labels[index] >= 0) + index * labels[0].size, clusters)
    return clusters


@kernel(fast=True)
def add_voxels(planes: np.ndarray, labels: np.ndarray, voxels: np.ndarray, clusters: np.ndarray) -> None:
    """Add newly labelled voxels, by flat index, to their clusters."""
    for voxel in voxels:
        line, col = divmod(voxel, labels.shape[2])
        index, row = divmod(line, labels.shape[1])
        if labels[index, row, col] >= 0:
            _update_mean(planes, u32(index - 1), u32(row - 1), u32(col - 1), clusters[labels[index, row, col]], f32(1))


VOXEL_MOVES = Moves(sweep, add_voxels)


@kernel(fast=True)
def _sweep_slice(
    planes: np.ndarray,
    labels: np.ndarray,
    clusters: np.ndarray,
    tables: _Tables,
    index: int,
    step: int,
    scratch: np.ndarray,
    gains: np.ndarray,
) -> None:
    """Branch-free loops shortlist a row's voxels, and the last loop moves them."""
    candidates, owns, others, shortlist = scratch[0], scratch[1], scratch[2], scratch[3]
    position, potts, is_simple = tables
    height, width, at = labels.shape[1] - 2, labels.shape[2] - 2, u32(index)
    front, middle, back = labels[at], labels[at + 1], labels[at + 2]
    passed = WEST if step > 0 else EAST
    for i in range(height):
        row = u32(i if step > 0 else height - 1 - i)
        rows = _three_rows(front, row) + _three_rows(middle, row) + _three_rows(back, row)
        here = rows[4]
        _propose(rows, step, candidates)
        proposed = 0
        for col in range(width):
            shortlist[u32(proposed)] = col
            proposed += candidates[col] != here[col + 1]
        if proposed == 0:
            continue
        _neighbourhoods(rows, here[1:], owns)
        _neighbourhoods(rows, candidates, others)
        improving = 0
        for j in range(proposed):
            left = shortlist[u32(improving)] = u32(shortlist[j])
            old, new = clusters[u32(here[left + 1])], clusters[u32(candidates[left])]
            gain = gains[left] = _gain(planes, at, row, left, old, new, position)
            improving += gain + _potts(potts, others[left]) > _potts(potts, owns[left])

        for j in range(improving):
            left = u32(shortlist[u32(j if step > 0 else improving - 1 - j)])
            own, candidate, previous = here[left + 1], candidates[left], here[u32(left + 1 - step)]
            # Of all the neighbours, only the one that the sweep has just passed can have moved since.
            around = np.int32(owns[left] & ~passed | passed * (previous == own))
            joined = np.int32(others[left] & ~passed | passed * (previous == candidate))
            is_better = gains[left] + _potts(potts, joined) > _potts(potts, around)
            if is_simple[u32(around)] & (joined & FACES > 0) & is_better:
                here[left + 1] = candidate
                _update_mean(planes, at, row, left, clusters[u32(own)], f32(-1))
                _update_mean(planes, at, row, left, clusters[u32(candidate)], f32(1))


@kernel
def _three_rows(plane: np.ndarray, row: int) -> tuple[np.ndarray, ...]:
    return plane[row], plane[row + 1], plane[row + 2]


@kernel
def _propose(rows: tuple[np.ndarray, ...], step: int, candidates: np.ndarray) -> None:
    """The label that each voxel could move to, or its own. Of several, one that the sweep has passed comes first."""
    here = rows[4]
    for col in range(len(here) - 2):
        own = first = last = here[col + 1]
        faces = rows[1][col + 1], rows[3][col + 1], here[col], here[col + 2], rows[5][col + 1], rows[7][col + 1]
        for k in range(6):
            last = faces[k] if (faces[k] != own) & (faces[k] >= 0) else last
            first = faces[5 - k] if (faces[5 - k] != own) & (faces[5 - k] >= 0) else first
        candidates[col] = own if own < 0 else first if step > 0 else last


@kernel
def _neighbourhoods(rows: tuple[np.ndarray, ...], wanted: np.ndarray, found: np.ndarray) -> None:
    for col in range(len(found) - 2):
        found[col] = neighbourhood(rows, col, wanted[col])


@kernel(fast=True)
def _potts(weights: np.ndarray, around: int) -> np.float32:
    return weights[0, u32(around & 511)] + weights[1, u32(around >> 9)]


@kernel(fast=True, inline=True)
def _gain(
    planes: np.ndarray, index: int, row: int, left: int, old: np.ndarray, new: np.ndarray, position: np.ndarray
) -> np.float32:
    total = (
        position[0] * nearer_by(f32(index), old[MEAN_SLICE], new[MEAN_SLICE])
        + position[1] * nearer_by(f32(row), old[MEAN_ROW], new[MEAN_ROW])
        + position[2] * nearer_by(f32(left), old[MEAN_COL], new[MEAN_COL])
        + nearer_by(f32(planes[0, index + 1, row + 1, left + 1]), old[MEAN_COLOUR], new[MEAN_COLOUR])
    )
    if len(planes) > 1:  # most volumes end here
        for channel in range(1, min(len(planes), MAX_PLANES)):
            value = f32(planes[channel, index + 1, row + 1, left + 1])
            total += nearer_by(value, old[MEAN_COLOUR + channel], new[MEAN_COLOUR + channel])
    return total


@kernel(fast=True, inline=True)
def _update_mean(planes: np.ndarray, index: int, row: int, left: int, cluster: np.ndarray, change: np.float32) -> None:
    cluster[SIZE] = max(cluster[SIZE] + change, f32(1))
    share = change / cluster[SIZE]
    cluster[MEAN_SLICE] += share * (f32(index) - cluster[MEAN_SLICE])
    cluster[MEAN_ROW] += share * (f32(row) - cluster[MEAN_ROW])
    cluster[MEAN_COL] += share * (f32(left) - cluster[MEAN_COL])
    cluster[MEAN_COLOUR] += share * (f32(planes[0, index + 1, row + 1, left + 1]) - cluster[MEAN_COLOUR])
    if len(planes) > 1:
        for channel in range(1, min(len(planes), MAX_PLANES)):
            value = f32(planes[channel, index + 1, row + 1, left + 1])
            cluster[MEAN_COLOUR + channel] += share * (value - cluster[MEAN_COLOUR + channel])
