"""FLIC's starting cells: rectangles of equal mass, in bands that each have their own number of cells."""

from itertools import pairwise

import numpy as np

from sspx.compiling import kernel, u32
from sspx.fronts.growing import grow, initial_centres
from sspx.fronts.marching import Velocity
from sspx.inputs.pyramid import OUTSIDE, UNLABELLED, Level
from sspx.regions.components import largest_components
from sspx.regions.connectivity import fill_unlabelled
from sspx.request import Request

_MIN_GROWN_AREA = 96  # smaller cells start at half or full size, where marching takes longer than all the sweeps


def initial_cells(request: Request, level: Level, mass: np.ndarray, colour: float = 0) -> tuple[np.ndarray, int]:
    """Bordered labels with equal shares of a positive (H, W) mass, and their count.

    With the user's seeds or importance, cells are not rectangles but grow from seeds, with this weight of `colour` in
    their velocity. Large cells under a mask do so too if colour counts: the mask may have cut the pyramid short, and
    sweeps on a fine level cannot move a border far.
    """
    count = request.n_segments
    large_under_mask = colour > 0 and level.mask is not None and request.level.area >= _MIN_GROWN_AREA * count
    if request.seeds is None and request.importance is None and not large_under_mask:
        labels = _grid(mass, count) if level.mask is None else _masked_grid(mass * level.mask, level.mask, count)
        if labels is not None:
            return labels, count
    centres = initial_centres(request, level, mass, count)
    return grow(level, np.ones_like(mass), centres, Velocity(colour=colour), request.workers), len(centres)


def _grid(mass: np.ndarray, count: int) -> np.ndarray:
    """All bands have the same number of cells, give or take one."""
    height, width = mass.shape
    n_bands = min(max(round((count * height / width) ** 0.5), -(-count // width)), height, count)
    first_labels, tops = np.empty(n_bands + 1, np.int64), np.zeros(n_bands + 1, np.int64)
    _cut_rows(mass, count, np.zeros(height), first_labels, tops)
    return _rectangles(mass, tops, first_labels)


def _masked_grid(mass: np.ndarray, mask: np.ndarray, count: int) -> np.ndarray | None:
    """Each band is one cell high, and gets cells by its mass. None if the bands cannot hold them all."""
    rows = np.flatnonzero(mask.any(1))
    masses, widths = mass.sum(1, dtype=float)[rows], np.count_nonzero(mask, 1)[rows]
    cell_areas = masses.sum() / count * widths / masses
    depths = 1 / np.maximum(np.maximum(np.sqrt(cell_areas), cell_areas / widths), 1)  # of each row, in cells
    bands = np.floor((depths.cumsum() - depths / 2) * max(round(depths.sum()), 1) / depths.sum())
    starts = np.flatnonzero(np.diff(bands, prepend=-1))
    tops = np.append(rows[starts], len(mask))
    capacities = np.array([np.count_nonzero(mask[top:bottom].any(0)) for top, bottom in pairwise(tops)])
    if capacities.sum() < count:
        return None
    cells = np.minimum(_apportion(count, np.add.reduceat(masses, starts)), capacities)  # a cell needs a column
    if cells.sum() < count:
        cells += _apportion(count - cells.sum(), capacities - cells)
    labels = _rectangles(mass, tops, np.append(0, cells.cumsum()))
    np.copyto(labels[1:-1, 1:-1], OUTSIDE, where=~mask)
    labels = largest_components(labels, count)  # the mask cuts some rectangles in two
    fill_unlabelled(labels, count, islands=False)
    return labels


def _apportion(total: int, weights: np.ndarray) -> np.ndarray:
    """Whole numbers that add up to `total`, each its share by weight rounded up or down."""
    sums = weights.cumsum()
    return np.diff(np.floor(sums * total / sums[-1] + 0.5).astype(np.int64), prepend=0)


def _rectangles(mass: np.ndarray, tops: np.ndarray, first_labels: np.ndarray) -> np.ndarray:
    """Bordered labels from each band's first row and first label. A last entry in both marks the end."""
    labels = np.empty((mass.shape[0] + 2, mass.shape[1] + 2), np.int32)
    labels.fill(OUTSIDE)
    _fill_bands(mass, tops, first_labels, np.empty(mass.shape[1]), np.empty(mass.shape[1], np.int64), labels)
    return labels


@kernel
def _cut(masses: np.ndarray, start: int, wanted: float, reserved: int) -> tuple[int, float]:
    """Take entries from `start` up to the wanted mass: at least one, and never the last `reserved`.

    Returns where they end, and the mass that is still missing.
    """
    end = start
    while end < len(masses) - reserved and (end == start or reserved == 0 or masses[end] < 2 * wanted):
        wanted -= masses[end]
        end += 1
    return end, wanted


@kernel
def _cut_rows(mass: np.ndarray, count: int, masses: np.ndarray, first_labels: np.ndarray, tops: np.ndarray) -> None:
    total, missing, n_bands = 0.0, 0.0, len(tops) - 1
    for row in range(len(mass)):
        row_mass = 0.0
        for col in range(mass.shape[1]):
            row_mass += mass[row, col]
        masses[row], total = row_mass, total + row_mass
    for band in range(n_bands + 1):
        first_labels[band] = count * band // n_bands
    for band in range(n_bands):
        wanted = total * (first_labels[band + 1] - first_labels[band]) / count
        tops[band + 1], missing = _cut(masses, tops[band], missing + wanted, n_bands - 1 - band)


@kernel
def _fill_bands(
    mass: np.ndarray,
    tops: np.ndarray,
    first_labels: np.ndarray,
    masses: np.ndarray,
    cols: np.ndarray,
    labels: np.ndarray,
) -> None:
    """`masses` and `cols` are scratch space for a band's columns that have any mass."""
    for band in range(len(tops) - 1):
        top, bottom, first, end = tops[band], tops[band + 1], first_labels[band], first_labels[band + 1]
        line = labels[top + 1]
        for col in range(len(cols)):
            masses[col], line[col + 1] = 0, UNLABELLED
        for row in range(top, bottom):
            for col in range(len(cols)):
                masses[col] += mass[u32(row), col]
        band_mass, n_cols = 0.0, 0
        for col in range(len(cols)):
            band_mass += masses[col]
            masses[u32(n_cols)], cols[u32(n_cols)] = masses[col], col
            n_cols += masses[col] > 0
        left, missing = np.int64(0), 0.0
        for label in range(first, end):
            right, missing = _cut(masses[:n_cols], left, missing + band_mass / (end - first), end - 1 - label)
            for col in range(cols[left], cols[right - 1] + 1):
                line[u32(col + 1)] = label
            left = right
        for row in range(top + 1, bottom):
            for col in range(len(cols)):
                labels[u32(row + 1), col + 1] = line[col + 1]
