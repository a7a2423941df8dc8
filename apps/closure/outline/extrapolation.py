"""The colours of a region, continued smoothly beyond it by the push-pull method (Gortler et al., SIGGRAPH 1996)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from sspx import kernel

MOST_CELLS = 250_000  # in the finest level of the pyramid: the continuation is smooth, so it needs no more
TRUSTED_SHARE = 0.25  # of a cell's pixels: with so many known, a cell takes nothing from the coarser level


def extrapolate(image: np.ndarray, known: np.ndarray, points: tuple[np.ndarray, ...]) -> tuple[np.ndarray, np.ndarray]:
    """What the nearest known pixels look like from each of n points.

    Parameters
    ----------
    image : (H, W, C) uint8 or uint16
    known : (H, W) bool
        Some must be True.
    points : the rows and the columns

    Returns
    -------
    Their mean colour, (n, C) float32, and their variance summed over the channels, (n,).

    Examples
    --------
    >>> colour, variance = extrapolate(np.uint8([[[7], [7], [0], [99]]]), np.array([[1, 1, 0, 0]], bool), ([0], [3]))
    >>> colour.round().tolist(), variance.round().tolist()
    ([[7.0]], [0.0])
    """
    step = max(math.ceil(math.sqrt(known.size / MOST_CELLS)), 2)
    # A cell holds the sums of the channels, of their squares, and of the weights.
    levels = [np.zeros((-(-image.shape[0] // step), -(-image.shape[1] // step), image.shape[2] + 2), np.float32)]
    _gather(np.ascontiguousarray(image), np.ascontiguousarray(known), step, levels[0])
    while max(levels[-1].shape[:2]) > 1:
        rows, cols, planes = levels[-1].shape
        levels.append(np.zeros((-(-rows // 2), -(-cols // 2), planes), np.float32))
        _push(*levels[-2:])
    levels[-1] /= levels[-1][..., -1:]
    for finer, coarser in zip(levels[-2::-1], levels[::-1], strict=False):
        _pull(coarser, finer)
    found = interpolate(levels[0], points, (step, step))
    colour = found[:, :-2]
    return colour, np.maximum(found[:, -2] - np.einsum("nc,nc->n", colour, colour), 0)


def interpolate(cells: np.ndarray, points: tuple[np.ndarray, ...], cell_size: ArrayLike) -> np.ndarray:
    """Read an (h, w, C) float32 grid bilinearly at some pixels, given a cell's height and width in pixels."""
    rows, cols = (
        (np.asarray(each) + 0.5) / side - 0.5 for each, side in zip(points, np.asarray(cell_size), strict=True)
    )
    found = np.zeros((len(rows), cells.shape[2]), np.float32)
    _read(np.ascontiguousarray(cells), rows, cols, found)
    return found


@kernel(fast=True)
def _gather(image: np.ndarray, known: np.ndarray, step: int, cells: np.ndarray) -> None:
    rows, cols, channels = image.shape
    weight = np.float32(1 / (TRUSTED_SHARE * step * step))
    for row in range(rows):
        for first in range(0, cols, step):
            cell = cells[row // step, first // step]
            for col in range(first, min(first + step, cols)):
                if known[row, col]:
                    for k in range(channels):
                        value = np.float32(image[row, col, k])
                        cell[k] += weight * value
                        cell[channels] += weight * value * value
                    cell[channels + 1] += weight


@kernel(fast=True)
def _push(finer: np.ndarray, coarser: np.ndarray) -> None:
    """Cap each cell's weight at 1, and add it to the coarser level."""
    rows, cols, planes = finer.shape
    for row in range(rows):
        for col in range(cols):
            scale = np.float32(1) / max(finer[row, col, planes - 1], np.float32(1))
            for k in range(planes):
                finer[row, col, k] *= scale
                coarser[row // 2, col // 2, k] += finer[row, col, k]


@kernel(fast=True)
def _pull(coarser: np.ndarray, finer: np.ndarray) -> None:
    """Make up each cell's weight to 1 from the coarser level, whose weights are all 1."""
    rows, cols, planes = finer.shape
    for row in range(rows):
        for col in range(cols):
            missing = 1 - finer[row, col, planes - 1]
            if missing > 0:
                _add_bilinear(coarser, row / 2 - 0.25, col / 2 - 0.25, missing, finer[row, col])


@kernel(fast=True)
def _read(cells: np.ndarray, rows: np.ndarray, cols: np.ndarray, found: np.ndarray) -> None:
    for n in range(len(rows)):
        _add_bilinear(cells, rows[n], cols[n], 1.0, found[n])


@kernel(fast=True)
def _add_bilinear(cells: np.ndarray, row: float, col: float, weight: float, total: np.ndarray) -> None:
    row, col = min(max(row, 0.0), cells.shape[0] - 1.0), min(max(col, 0.0), cells.shape[1] - 1.0)
    top, left = int(row), int(col)
    bottom, right = min(top + 1, cells.shape[0] - 1), min(left + 1, cells.shape[1] - 1)
    down, across = row - top, col - left
    for k in range(len(total)):
        upper = cells[top, left, k] + across * (cells[top, right, k] - cells[top, left, k])
        lower = cells[bottom, left, k] + across * (cells[bottom, right, k] - cells[bottom, left, k])
        total[k] += weight * (upper + down * (lower - upper))
