"""Where the fronts start (section 3.3.1)."""

import numpy as np

from sspx.compiling import kernel

_MIN_MASS = 1e-6  # of an unmasked pixel, relative to the mean; it keeps the running sums accurate


def place_seeds(mass: np.ndarray, count: int) -> np.ndarray:
    """Exactly `count` different pixels, each standing for an equal share of an (H, W) mass. None has mass zero.

    Eq. 23 bends a lattice until its rows and columns hold equal masses. We cut boxes in two instead, which also
    copes with masks and with any count. A constant mass gives the lattice.

    Returns
    -------
    (count, 2) int64, as (row, col)
    """
    sums = np.zeros((mass.shape[0] + 1, mass.shape[1] + 1))
    pixels = np.zeros(sums.shape, np.int32)
    _summed_areas(mass, sums, pixels)
    seeds = np.empty((count, 2), np.int64)
    _bisect(mass, sums, pixels, np.empty((256, 5), np.int64), seeds)
    return seeds


@kernel
def _summed_areas(mass: np.ndarray, sums: np.ndarray, pixels: np.ndarray) -> None:
    min_mass = _MIN_MASS * _total(mass) / mass.size
    for row in range(mass.shape[0]):
        total, count = 0.0, 0
        for col in range(mass.shape[1]):
            if mass[row, col] > 0:
                total += max(mass[row, col], min_mass)
                count += 1
            sums[row + 1, col + 1] = sums[row, col + 1] + total
            pixels[row + 1, col + 1] = pixels[row, col + 1] + count


@kernel(fast=True)
def _total(mass: np.ndarray) -> float:
    total = 0.0
    for value in mass.flat:
        total += value
    return total


@kernel
def _box_sum(sums: np.ndarray, top: int, left: int, bottom: int, right: int) -> float:
    return sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]


@kernel
def _bisect(mass: np.ndarray, sums: np.ndarray, pixels: np.ndarray, stack: np.ndarray, seeds: np.ndarray) -> None:
    depth, placed = 0, 0
    top, left, bottom, right, count = 0, 0, mass.shape[0], mass.shape[1], len(seeds)
    while placed < len(seeds):
        if count == 0:
            depth -= 1
            box = stack[depth]
            top, left, bottom, right, count = box[0], box[1], box[2], box[3], box[4]
            continue
        while _box_sum(pixels, top, left, top + 1, right) == 0:
            top += 1
        while _box_sum(pixels, bottom - 1, left, bottom, right) == 0:
            bottom -= 1
        while _box_sum(pixels, top, left, bottom, left + 1) == 0:
            left += 1
        while _box_sum(pixels, top, right - 1, bottom, right) == 0:
            right -= 1
        height, width = bottom - top, right - left
        row, col = top + height // 2, left + width // 2
        if count == 1 and mass[row, col] > 0:
            seeds[placed, 0], seeds[placed, 1] = row, col
            placed, count = placed + 1, 0
            continue

        # Cut the longer side between two whole columns, or rows, of square cells.
        wide = width > height
        cells = max(2, int(np.sqrt(count * max(height, width) / min(height, width)) + 0.5))
        whole = _box_sum(sums, top, left, bottom, right)
        wanted = whole * max(1, (count * (cells // 2) + cells // 2) // cells) / max(count, 2)
        low, high = (left + 1, right - 1) if wide else (top + 1, bottom - 1)
        while low < high:  # the cut that comes nearest: the first one whose next half step passes the wanted mass
            cut = (low + high) // 2
            before = _box_sum(sums, top, left, bottom if wide else cut, cut if wide else right)
            after = _box_sum(sums, top, left, bottom if wide else cut + 1, cut + 1 if wide else right)
            low, high = (cut + 1, high) if before + after < 2 * wanted else (low, cut)
        end_row, end_col = (bottom, low) if wide else (low, right)
        capacity = _box_sum(pixels, top, left, end_row, end_col)
        first = int(count * _box_sum(sums, top, left, end_row, end_col) / max(whole, 1e-300) + 0.5)
        first = max(min(first, capacity, count), count - (_box_sum(pixels, top, left, bottom, right) - capacity), 0)
        box = stack[depth]
        box[0], box[1], box[2], box[3], box[4] = (
            top if wide else low,
            low if wide else left,
            bottom,
            right,
            count - first,
        )
        depth += first < count
        bottom, right, count = end_row, end_col, first
