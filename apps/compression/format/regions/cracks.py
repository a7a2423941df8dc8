"""Regions and the *cracks* between them: the sides that two cells of different regions share."""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.storage import as_index, as_int


class CrackList(NamedTuple):
    """The cracks between each region and earlier ones, grouped by the later region."""

    starts: np.ndarray  # (n + 1,) where each region's cracks begin
    cracks: np.ndarray  # (m, 3) int32: the earlier region, and twice the row and column of the crack's middle
    borders: np.ndarray  # (m,) the *border* of each crack: its pair of regions, numbered by their first cracks
    sides: np.ndarray  # (borders, 2): the earlier and the later region
    lengths: np.ndarray  # (borders,) in cracks


def number_regions(joins_left: np.ndarray, joins_up: np.ndarray) -> np.ndarray:
    """Connected components in raster order, from whether each cell is joined to those on its left and above it."""
    regions = np.empty(joins_left.shape, np.int32)
    _number_regions(joins_left.ravel(), joins_up.ravel(), joins_left.shape[1], regions.ravel())
    return regions


@kernel
def _number_regions(joins_left: np.ndarray, joins_up: np.ndarray, width: int, parents: np.ndarray) -> None:
    """Union-find, in which a cell's parent is never a later cell. A second pass turns the parents into numbers."""
    root = as_int(0)
    for start in range(0, len(parents), width):
        for at in range(start, start + width):
            goes_on = at > start and joins_left[as_index(at)]
            root = root if goes_on else at
            parents[as_index(at)] = root
            if (
                start
                and joins_up[as_index(at)]
                and not (goes_on and joins_up[as_index(at - 1)] and joins_left[as_index(at - width)])
            ):
                above = at - width
                while parents[above] != above:
                    parents[above] = parents[parents[above]]
                    above = as_int(parents[above])
                parents[max(root, above)] = min(root, above)
                root = min(root, above)
    count = 0
    for at in range(len(parents)):
        is_root = parents[as_index(at)] == at
        parents[as_index(at)] = count if is_root else parents[as_index(parents[as_index(at)])]
        count += is_root


def list_cracks(regions: np.ndarray, n_regions: int) -> CrackList:
    """List the cracks of a partition: in each region's group, the vertical ones come first, in raster order."""
    flat, width = regions.ravel(), regions.shape[1]
    vertical = flat[1:] != flat[:-1]
    vertical[width - 1 :: width] = False
    positions = np.flatnonzero(vertical), np.flatnonzero(flat[width:] != flat[:-width])
    later = [np.maximum(flat[at], flat[at + offset]) for at, offset in zip(positions, (1, width), strict=True)]
    starts = np.append(0, np.bincount(np.concatenate(later), minlength=n_regions).cumsum())
    cursor, cracks = starts.copy(), np.empty((starts[-1], 3), np.int32)
    for down, at in enumerate(positions):
        _group_cracks(flat, width, at, down, cursor, cracks)
    borders, sides = np.empty(len(cracks), np.int32), np.empty((len(cracks), 2), np.int32)
    n_borders = _number_borders(starts, cracks, np.full(n_regions, -1, np.int32), borders, sides)
    return CrackList(starts, cracks, borders, sides[:n_borders], np.bincount(borders))


@kernel
def _group_cracks(
    flat: np.ndarray, width: int, positions: np.ndarray, down: int, cursor: np.ndarray, cracks: np.ndarray
) -> None:
    for at in positions:
        first, second = flat[at], flat[at + (width if down else 1)]
        slot = cursor[max(first, second)]
        cursor[max(first, second)] += 1
        cracks[slot, 0], cracks[slot, 1] = min(first, second), 2 * (at // width) + down
        cracks[slot, 2] = 2 * (at % width) + 1 - down


@kernel
def _number_borders(
    starts: np.ndarray, cracks: np.ndarray, latest: np.ndarray, borders: np.ndarray, sides: np.ndarray
) -> int:
    """`latest` holds the last border in which each region was the earlier one."""
    n_borders = 0
    for region in range(len(starts) - 1):
        first = n_borders
        for i in range(starts[region], starts[region + 1]):
            earlier = cracks[i, 0]
            if latest[earlier] < first:
                latest[earlier], sides[n_borders, 0], sides[n_borders, 1] = n_borders, earlier, region
                n_borders += 1
            borders[i] = latest[earlier]
    return n_borders


@kernel
def crack_position(cracks: np.ndarray, index: int, cell: int) -> tuple[int, int, int]:
    """The top left pixel of the cell below or to the right of a crack, and 1 if the crack is horizontal."""
    twice_row, twice_col = as_int(cracks[index, 1]), as_int(cracks[index, 2])
    return (twice_row + 1) // 2 * cell, (twice_col + 1) // 2 * cell, twice_row & 1
