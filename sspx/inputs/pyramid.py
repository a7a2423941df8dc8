"""The engine's working copy of an image, at full size and at each halving.

Planes and labels have a border one pixel wide, so that kernels look at neighbours without testing for the frame.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sspx import parallel
from sspx.compiling import kernel

LAB_STEP = 1 / 64  # CIELAB units per integer step of the planes; 16-bit planes halve the memory and its traffic
OUTSIDE = -1  # the label of the border and of masked pixels
UNLABELLED = -2  # the label of a pixel that has no superpixel yet
MIN_MASK_SHARE = 0.6  # a level is used only if this share of the mask survives in it: thin shapes need fine levels


@dataclass(slots=True)
class Level:
    """An image at one size. That of a volume has an axis more in each array, and may have a single plane."""

    planes: np.ndarray  # (C, H + 2, W + 2) int16 with C >= 3; the border repeats the outermost pixels
    mask: np.ndarray | None  # (H, W) bool
    is_colour: bool = False  # the first three planes are L, a and b
    spacing: tuple[float, ...] = (1, 1)  # the sides of a pixel, relative to the shortest
    shape: tuple[Any, ...] = field(init=False)  # without the border
    area: int = field(init=False)  # the number of unmasked pixels

    def __post_init__(self) -> None:
        sides = self.planes.shape
        self.shape = (sides[1] - 2, sides[2] - 2) if len(sides) == 3 else (sides[1] - 2, sides[2] - 2, sides[3] - 2)
        self.area = math.prod(self.shape) if self.mask is None else int(np.count_nonzero(self.mask))

    def bands(self, table_rows: int = 1) -> list[tuple[int, int]]:
        """`parallel.bands` of its rows, or of a volume's slices."""
        return parallel.bands(self.shape, table_rows)


def interior(ndim: int) -> tuple[slice, ...]:
    """The subscript that leaves out the border."""
    return (slice(1, -1),) * ndim


def flat_strides(labels: np.ndarray) -> tuple[int, ...]:
    """The step in the flat index along each axis, the last axis first."""
    width = labels.shape[-1]
    return (1, width) if labels.ndim == 2 else (1, width, width * labels.shape[1])


def build(level: Level, min_area: float, workers: int = 1) -> list[Level]:
    """The level and its halvings, finest first, for as long as they keep `min_area` unmasked pixels."""
    levels, area, (height, width) = [level], float(level.area), level.shape
    while (area := area / 4) >= max(min_area, 1) and min(height, width) >= 4:
        height, width = (height + 1) // 2, (width + 1) // 2
        # A coarse pixel counts only if all of its pixels do, so that what is connected stays so when enlarged.
        mask = None if level.mask is None else shrink(level.mask, (height, width), np.logical_and)
        coarse = Level(np.empty((len(level.planes), height + 2, width + 2), np.int16), mask, level.is_colour)
        if mask is not None and coarse.area < MIN_MASK_SHARE * area:
            break
        parallel.run_bands(_halve, (level.planes, coarse.planes), (height, width), workers)
        copy_border(coarse.planes)
        levels.append(level := coarse)
    return levels


def halvings(fine: Level, coarse: Level) -> int:
    """How many times one level was halved to make the other. Odd sizes round up."""
    return (fine.shape[0] - 1).bit_length() - (coarse.shape[0] - 1).bit_length()


def shrink(plane: np.ndarray, shape: tuple[int, ...], combine: Callable[..., object]) -> np.ndarray:
    """Halve an array without a border down to a level's shape, combining the pixels of each block as a ufunc would."""
    while plane.shape != shape:
        for axis in range(plane.ndim):
            if plane.shape[axis] != shape[axis]:
                before = (slice(None),) * axis
                odd, plane = plane[*before, 1::2], plane[*before, ::2].copy()
                even = plane[*before, : odd.shape[axis]]
                combine(even, odd, out=even)
    return plane


def blank_labels(level: Level) -> np.ndarray:
    """Bordered labels with every unmasked pixel unlabelled."""
    labels = np.empty(level.planes.shape[1:], np.int32)
    labels.fill(OUTSIDE)
    labels[interior(labels.ndim)][... if level.mask is None else level.mask] = UNLABELLED
    return labels


def enlarge(labels: np.ndarray, finer: Level, workers: int = 1) -> np.ndarray:
    """Labels on the next finer level. Unmasked pixels that the coarse mask had lost are left unlabelled."""
    enlarged = np.empty(finer.planes.shape[1:], np.int32)
    if labels.ndim == 2:
        parallel.run_bands(_double, (labels, enlarged), finer.shape, workers)
    else:
        enlarged[0] = enlarged[-1] = OUTSIDE
        _double_volume(labels, enlarged)
    if finer.mask is not None:
        inside = enlarged[interior(labels.ndim)]
        np.copyto(inside, UNLABELLED, where=finer.mask & (inside < 0))
    return enlarged


def _double_volume(coarse: np.ndarray, fine: np.ndarray) -> None:
    """Only the axes on which the two differ are doubled."""
    fine[:, [0, -1]] = fine[:, :, [0, -1]] = OUTSIDE
    factors = [1 if small == large else 2 for small, large in zip(coarse.shape, fine.shape, strict=True)]
    for first in itertools.product(*map(range, factors)):
        target = fine[tuple(slice(1 + start, -1, factor) for start, factor in zip(first, factors, strict=True))]
        target[...] = coarse[tuple(slice(1, 1 + side) for side in target.shape)]


def without_border(labels: np.ndarray, start_label: int) -> np.ndarray:
    """The finished (H, W) labels. They overwrite the bordered ones, which saves a copy of the largest array."""
    height, width = labels.shape[0] - 2, labels.shape[1] - 2
    flat = labels.reshape(-1)
    _remove_border(labels, flat, np.empty(width, np.int32), start_label)
    return flat[: height * width].reshape(height, width)


@kernel
def copy_border(planes: np.ndarray) -> None:
    """Repeat the outermost pixels of (C, H + 2, W + 2) planes in their border."""
    for channel in range(planes.shape[0]):
        plane = planes[channel]
        for row in range(1, plane.shape[0] - 1):
            plane[row, 0], plane[row, -1] = plane[row, 1], plane[row, -2]
        for col in range(plane.shape[1]):
            plane[0, col], plane[-1, col] = plane[1, col], plane[-2, col]


@kernel
def _halve(fine: np.ndarray, coarse: np.ndarray, top: int, bottom: int) -> None:
    for channel in range(fine.shape[0]):
        for row in range(top, bottom):
            upper, lower, target = fine[channel, 2 * row + 1], fine[channel, 2 * row + 2], coarse[channel, row + 1]
            for col in range(coarse.shape[2] - 2):
                total = (
                    int(upper[2 * col + 1])
                    + int(upper[2 * col + 2])
                    + int(lower[2 * col + 1])
                    + int(lower[2 * col + 2])
                )
                target[col + 1] = total >> 2


@kernel
def _double(coarse: np.ndarray, fine: np.ndarray, top: int, bottom: int) -> None:
    for row in range(top, bottom):
        source, target = coarse[row // 2 + 1], fine[row + 1]
        for col in range(coarse.shape[1] - 2):
            target[2 * col + 1] = target[2 * col + 2] = source[col + 1]
        target[0] = target[-1] = OUTSIDE
    for col in range(fine.shape[1] if top == 0 else 0):
        fine[0, col] = fine[-1, col] = OUTSIDE


@kernel
def _remove_border(labels: np.ndarray, flat: np.ndarray, scratch: np.ndarray, start_label: int) -> None:
    for row in range(labels.shape[0] - 2):
        # Through a scratch row, since the compiler will not vectorise a copy whose ends may overlap.
        source, target = labels[row + 1], flat[row * len(scratch) :]
        for col in range(len(scratch)):
            scratch[col] = source[col + 1] + start_label
        for col in range(len(scratch)):
            target[col] = scratch[col]
