"""Where the fronts start in a volume: boxes are cut in two by mass, as in `fronts/seeds.py`, until each has one seed.

Summed-volume tables would take twelve bytes a voxel, so each box is projected onto its axes instead.
"""

import numpy as np

from sspx.compiling import kernel, u32

_VOXELS_PER_CALL = 1 << 26  # returning to Python now and then lets Ctrl-C through
_START, _END, _COUNT, _FIRST = 0, 3, 6, 7  # the columns of a box: two corners, how many seeds, the first seed


def place_seeds(mass: np.ndarray, spacing: tuple[float, ...], count: int) -> np.ndarray:
    """Exactly `count` different voxels, as (count, 3), each for an equal share of a mass. None has mass zero."""
    seeds, stack = np.empty((count, 3), np.int32), np.zeros((256, 8), np.int64)
    stack[0, _END:_COUNT], stack[0, _COUNT], depth = mass.shape, count, 1
    masses, voxels = np.empty((3, max(mass.shape))), np.empty((3, max(mass.shape)), np.int64)
    while depth:
        depth = _bisect(mass, np.array(spacing), stack, depth, masses, voxels, seeds)
    return seeds


@kernel(fast=True)
def _project(mass: np.ndarray, box: np.ndarray, masses: np.ndarray, voxels: np.ndarray) -> None:
    """The mass and the unmasked voxels at each position along each axis of a box, which is then trimmed to them."""
    for axis in range(3):
        for position in range(box[axis], box[_END + axis]):
            masses[axis, u32(position)] = voxels[axis, u32(position)] = 0
    for index in range(box[0], box[_END]):
        for row in range(box[1], box[_END + 1]):
            line, total, count = mass[u32(index), u32(row)], 0.0, 0
            for col in range(box[2], box[_END + 2]):
                value = line[u32(col)]
                masses[2, u32(col)] += value
                voxels[2, u32(col)] += value > 0
                total, count = total + value, count + (value > 0)
            masses[0, u32(index)] += total
            masses[1, u32(row)] += total
            voxels[0, u32(index)] += count
            voxels[1, u32(row)] += count
    for axis in range(3):
        while voxels[axis, u32(box[axis])] == 0:
            box[axis] += 1
        while voxels[axis, u32(box[_END + axis] - 1)] == 0:
            box[_END + axis] -= 1


@kernel
def _bisect(
    mass: np.ndarray,
    spacing: np.ndarray,
    stack: np.ndarray,
    depth: int,
    masses: np.ndarray,
    voxels: np.ndarray,
    seeds: np.ndarray,
) -> int:
    """Work on a stack of boxes for a while, and return how many are left."""
    visited = 0
    while depth > 0 and visited < _VOXELS_PER_CALL:
        box, other = stack[depth - 1], stack[depth]
        _project(mass, box, masses, voxels)
        count, seed = box[_COUNT], seeds[box[_FIRST]]
        longest, length, size, physical_size = 0, 0.0, 1, 1.0
        for axis in range(3):
            side = box[_END + axis] - box[axis]
            seed[axis] = box[axis] + side // 2
            size, physical_size = size * side, physical_size * side * spacing[axis]
            if side > 1 and side * spacing[axis] > length:
                longest, length = axis, side * spacing[axis]
        visited += size + 64
        if count == 1 and mass[seed[0], seed[1], seed[2]] > 0:
            depth -= 1
            continue

        # Cut the longest side between two whole layers of cubic cells.
        layers = max(2, min(count, int(length * (count / physical_size) ** (1 / 3) + 0.5)))
        start, end, whole, room = box[longest], box[_END + longest], 0.0, 0
        for position in range(start, end):
            whole, room = whole + masses[longest, position], room + voxels[longest, position]
        wanted = whole * max(1, (count * (layers // 2) + layers // 2) // layers) / max(count, 2)
        cut, before, capacity = start + 1, masses[longest, start], voxels[longest, start]
        while cut < end - 1 and before + masses[longest, cut] / 2 < wanted:
            cut, before, capacity = cut + 1, before + masses[longest, cut], capacity + voxels[longest, cut]
        first = max(min(int(count * before / whole + 0.5), capacity), count - (room - capacity))
        if first == 0:
            box[longest] = cut
            continue
        for column in range(len(box)):
            other[column] = box[column]
        other[longest], other[_COUNT], other[_FIRST] = cut, count - first, box[_FIRST] + first
        box[_END + longest], box[_COUNT] = cut, first
        depth += first < count
    return depth
