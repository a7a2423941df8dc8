"""FLIC's starting cells."""

import numpy as np

from sspx.compiling import kernel
from sspx.fronts.growing import grow, initial_centres
from sspx.fronts.marching import Velocity
from sspx.inputs.pyramid import OUTSIDE, Level
from sspx.request import Request


def initial_cells(request: Request, level: Level, mass: np.ndarray, colour: float = 0) -> tuple[np.ndarray, int]:
    """Bordered labels that share out a positive (H, W) mass, and their count.

    They are rectangles in bands, or where a mask, seeds or importance rule those out, cells that grow from seeds
    with this weight of `colour` in their velocity.
    """
    count, (height, width) = request.n_segments, level.shape
    if level.mask is not None or request.seeds is not None or request.importance is not None:
        centres = initial_centres(request, level, mass, count)
        velocity = Velocity(colour=colour)
        return grow(level, np.ones_like(mass), centres, velocity, request.workers), len(centres)
    bands = min(max(round((count * height / width) ** 0.5), -(-count // width)), height, count)
    labels = np.full(level.planes.shape[1:], OUTSIDE, np.int32)
    _fill_grid(mass, mass.sum(1, dtype=float), count, bands, np.empty(width), labels)
    return labels, count


@kernel
def _cut(masses: np.ndarray, start: int, wanted: float, reserved: int) -> tuple[int, float]:
    """Take entries from `start` to the wanted mass: at least one, and never the last `reserved`. Also what is due."""
    end = start
    while end < len(masses) - reserved and (end == start or reserved == 0 or masses[end] < 2 * wanted):
        wanted -= masses[end]
        end += 1
    return end, wanted


@kernel
def _fill_grid(
    mass: np.ndarray, rows: np.ndarray, count: int, bands: int, cols: np.ndarray, labels: np.ndarray
) -> None:
    """Each band has its own number of cells, so any count is met exactly."""
    total = 0.0
    for row in range(len(rows)):
        total += rows[row]
    top, rows_due = np.int64(0), 0.0
    for band in range(bands):
        first, end = count * band // bands, count * (band + 1) // bands
        bottom, rows_due = _cut(rows, top, rows_due + total * (end - first) / count, bands - 1 - band)
        band_mass = 0.0
        for col in range(len(cols)):
            cols[col] = 0
        for row in range(top, bottom):
            band_mass += rows[row]
            for col in range(len(cols)):
                cols[col] += mass[np.uint32(row), col]
        left, due = np.int64(0), 0.0
        for label in range(first, end):
            right, due = _cut(cols, left, due + band_mass / (end - first), end - 1 - label)
            for col in range(left, right):
                labels[top + 1, col + 1] = label
            left = right
        for row in range(top + 1, bottom):
            for col in range(len(cols)):
                labels[np.uint32(row + 1), col + 1] = labels[np.uint32(top + 1), col + 1]
        top = bottom
