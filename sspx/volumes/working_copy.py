"""The engine's working copy of a volume: its axes in a standard order, converted as images are, and its pyramid."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from sspx import parallel
from sspx.inputs import pyramid
from sspx.inputs.colour import Conversion, full_size_level
from sspx.inputs.pyramid import Level

_BLOCK_VOXELS = 1 << 18  # copied or converted at a time: small enough to stay in the cache
_MAX_ANISOTROPY = 30  # slices farther apart than this many pixels are as good as independent
_HALVED_SIDE = 1.5  # an axis is halved if a voxel's side along it is at most this, relative to the shortest

INTERIOR = pyramid.interior(3)


def axis_order(shape: tuple[int, ...]) -> list[int]:
    """The middle, shortest and longest axis. Long rows suit the kernels, and many small slices suit threads."""
    shortest, middle, longest = sorted(range(3), key=lambda axis: shape[axis])
    return [middle, shortest, longest]


def contiguous(volume: np.ndarray, convert: Callable[[np.ndarray], np.ndarray] = np.asarray) -> np.ndarray:
    """A copy in C order and native byte order. Going by blocks is several times quicker if the axes are transposed."""
    copy = np.empty(volume.shape, volume.dtype.newbyteorder("="))
    side = round(math.cbrt(_BLOCK_VOXELS))
    while math.prod(min(side, size) for size in volume.shape[:3]) < min(_BLOCK_VOXELS, math.prod(volume.shape[:3])):
        side *= 2  # a thin volume
    for corner in itertools.product(*(range(0, size, side) for size in volume.shape[:3])):
        block = tuple(slice(start, start + side) for start in corner)
        copy[block] = convert(volume[block])
    return copy


def as_rows(volume: np.ndarray, mask: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    """A contiguous (D, H, W, C) volume and its mask as one tall image."""
    return volume.reshape(-1, *volume.shape[2:]), None if mask is None else mask.reshape(-1, mask.shape[2])


def full_size_volume(
    volume: np.ndarray, mask: np.ndarray | None, spacing: np.ndarray, conversion: Conversion, workers: int
) -> Level:
    """Convert a contiguous volume. Grey takes one plane, and the border is zero."""
    n_planes = 3 * conversion.is_colour + len(conversion.mixing)
    planes = np.zeros((n_planes, *(side + 2 for side in volume.shape[:3])), np.int16)
    inside, step = planes[:, *INTERIOR], max(1, _BLOCK_VOXELS // math.prod(volume.shape[1:3]))

    def convert(slab: slice) -> None:
        image = full_size_level(*as_rows(volume[slab], None if mask is None else mask[slab]), conversion)
        inside[:, slab] = image.planes[:n_planes, 1:-1, 1:-1].reshape(inside[:, slab].shape)

    slabs = [slice(front, front + step) for front in range(0, len(volume), step)]
    parallel.run(convert, [(slab,) for slab in slabs if mask is None or mask[slab].any()], workers)
    return Level(planes, mask, conversion.is_colour, _relative(spacing, volume.shape[:3]))


def build_pyramid(level: Level, min_area: float) -> list[Level]:
    """The level and its halvings, for as long as they keep `min_area` unmasked voxels.

    Thick slices are halved only once the other axes have caught up, so that voxels become more like cubes.
    """
    levels, area = [level], float(level.area)
    while True:
        factors = np.where((np.array(level.spacing) <= _HALVED_SIDE) & (np.array(level.shape) >= 4), 2, 1)
        area /= factors.prod()
        if factors.max() == 1 or area < max(min_area, 1):
            return levels
        shape = tuple((-(-np.array(level.shape) // factors)).tolist())
        mask = None if level.mask is None else pyramid.shrink(level.mask, shape, np.logical_and)
        if mask is not None and np.count_nonzero(mask) < pyramid.MIN_MASK_SHARE * area:
            return levels
        planes = np.zeros((len(level.planes), *(side + 2 for side in shape)), np.int16)
        for fine, coarse in zip(level.planes, planes, strict=True):
            coarse[INTERIOR] = pyramid.shrink(fine[INTERIOR], shape, _average)
        levels.append(level := Level(planes, mask, level.is_colour, _relative(factors * level.spacing, shape)))


def _average(first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    np.right_shift(np.add(first, second, out=out), 1, out=out)


def _relative(spacing: np.ndarray, shape: tuple[int, ...]) -> tuple[float, ...]:
    """The sides of a voxel over the shortest. Those of axes with a single voxel mean nothing."""
    shortest = spacing[np.array(shape) > 1].min(initial=spacing.max())
    return tuple((spacing / shortest).clip(1, _MAX_ANISOTROPY).tolist())
