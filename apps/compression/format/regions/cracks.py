"""Regions and the *cracks* between them: the sides that two cells of different regions share."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sspx import kernel
from sspx.apps.compression.format.casts import as_int


class CrackList(NamedTuple):
    """The cracks between each region and earlier ones, grouped by the later region."""

    starts: np.ndarray  # (n + 1,) where each region's cracks begin
    cracks: np.ndarray  # (m, 3) int32: the earlier region, and twice the row and column of the crack's middle
    borders: np.ndarray  # (m,) the *border* of each crack: its pair of regions, numbered by their first cracks
    sides: np.ndarray  # (borders, 2): the earlier and the later region
    lengths: np.ndarray  # (borders,) in cracks


def number_regions(joins_left: np.ndarray, joins_up: np.ndarray) -> np.ndarray:
    """Connected components in raster order, from whether each cell is joined to the one on its left and the one above.

    The graph's nodes are horizontal runs, of which there are far fewer than cells.
    """
    joins_left[:, 0] = joins_up[0] = False
    starts = np.flatnonzero(~joins_left)
    # Two runs need an edge only where they first touch.
    is_first = ~joins_left
    is_first[1:] |= is_first[:-1].copy()
    is_first[:, 1:] |= ~joins_up[:, :-1]
    touches = np.flatnonzero(is_first & joins_up)
    lower, upper = (np.searchsorted(starts, at, "right") - 1 for at in (touches, touches - joins_left.shape[1]))
    graph = sparse.csr_array((np.ones(len(touches)), (lower, upper)), (len(starts), len(starts)))
    n_regions, component = connected_components(graph, directed=False)
    first_run = np.full(n_regions, len(starts))  # SciPy promises no order of components
    np.minimum.at(first_run, component, np.arange(len(starts)))
    region = first_run.argsort().argsort().astype(np.int32)[component]
    return np.repeat(region, np.diff(starts, append=joins_left.size)).reshape(joins_left.shape)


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
