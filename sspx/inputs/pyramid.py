"""The engine's working copy of an image, at full size and at each halving.

Planes and labels have a border one pixel wide, so that kernels look at neighbours without testing for the frame.
"""

from typing import NamedTuple

import numpy as np

from sspx import parallel
from sspx.compiling import kernel

LAB_STEP = 1 / 64  # CIELAB units per integer step of the planes; 16-bit planes halve the memory and its traffic
OUTSIDE = -1  # the label of the border and of masked pixels
UNLABELLED = -2  # the label of a pixel that has no superpixel yet
_MIN_MASK_SHARE = 0.6  # a level is used only if this share of the mask survives in it: thin shapes need fine levels


class Level(NamedTuple):
    """An image at one size."""

    planes: np.ndarray  # (C, H + 2, W + 2) int16 with C >= 3; the border repeats the outermost pixels
    mask: np.ndarray | None  # (H, W) bool
    is_colour: bool = False  # the first three planes are L, a and b

    @property
    def shape(self) -> tuple[int, int]:
        return self.planes.shape[1] - 2, self.planes.shape[2] - 2

    @property
    def area(self) -> int:
        """The number of unmasked pixels."""
        return self.shape[0] * self.shape[1] if self.mask is None else int(np.count_nonzero(self.mask))


def build(level: Level, min_area: float, workers: int = 1) -> list[Level]:
    """The level and its halvings, finest first, for as long as they keep `min_area` unmasked pixels."""
    levels, area = [level], float(level.area)
    while (area := area / 4) >= max(min_area, 1) and min(level.shape) >= 4:
        height, width = (level.shape[0] + 1) // 2, (level.shape[1] + 1) // 2
        # A coarse pixel counts only if all of its pixels do, so that what is connected stays so when enlarged.
        mask = None if level.mask is None else shrink(level.mask, (height, width), np.logical_and)
        coarse = Level(np.empty((len(level.planes), height + 2, width + 2), np.int16), mask, level.is_colour)
        if coarse.area < _MIN_MASK_SHARE * area:
            break
        parallel.run(_halve, [(level.planes, coarse.planes, *band) for band in parallel.bands(coarse.shape)], workers)
        copy_border(coarse.planes)
        levels.append(level := coarse)
    return levels


def halvings(fine: Level, coarse: Level) -> int:
    """How many times one level was halved to make the other. Odd sizes round up."""
    return (fine.shape[0] - 1).bit_length() - (coarse.shape[0] - 1).bit_length()


def shrink(plane: np.ndarray, shape: tuple[int, int], combine: np.ufunc) -> np.ndarray:
    """Halve an (H, W) plane down to a level's shape, combining the pixels of each block."""
    while plane.shape != shape:
        rows = plane[::2].copy()
        combine(rows[: len(plane) // 2], plane[1::2], out=rows[: len(plane) // 2])
        plane = rows[:, ::2].copy()
        combine(plane[:, : rows.shape[1] // 2], rows[:, 1::2], out=plane[:, : rows.shape[1] // 2])
    return plane


def blank_labels(level: Level) -> np.ndarray:
    """Bordered labels with every unmasked pixel unlabelled."""
    labels = np.full(level.planes.shape[1:], OUTSIDE, np.int32)
    np.copyto(labels[1:-1, 1:-1], UNLABELLED, where=True if level.mask is None else level.mask)
    return labels


def enlarge(labels: np.ndarray, finer: Level, workers: int = 1) -> np.ndarray:
    """Labels at twice the size. Unmasked pixels that the coarse mask had lost are left unlabelled."""
    enlarged = np.empty(finer.planes.shape[1:], np.int32)
    enlarged[0] = enlarged[-1] = OUTSIDE
    parallel.run(_double, [(labels, enlarged, *band) for band in parallel.bands(finer.shape)], workers)
    if finer.mask is not None:
        inside = enlarged[1:-1, 1:-1]
        np.copyto(inside, UNLABELLED, where=finer.mask & (inside < 0))
    return enlarged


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


@kernel
def _remove_border(labels: np.ndarray, flat: np.ndarray, scratch: np.ndarray, start_label: int) -> None:
    for row in range(labels.shape[0] - 2):
        # Through a scratch row, since the compiler will not vectorise a copy whose ends may overlap.
        source, target = labels[row + 1], flat[row * len(scratch) :]
        for col in range(len(scratch)):
            scratch[col] = source[col + 1] + start_label
        for col in range(len(scratch)):
            target[col] = scratch[col]
