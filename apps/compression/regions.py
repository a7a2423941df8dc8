"""Connected regions in raster order, and the cracks between them."""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.casts import as_int


class Seams(NamedTuple):
    """The cracks between each region and earlier ones, grouped by the later region."""

    starts: np.ndarray  # (n + 1,) where each region's cracks begin
    cracks: np.ndarray  # (m, 3) int32: the earlier region, and twice the row and column of the crack's middle


def connected_regions(labels: np.ndarray) -> np.ndarray:
    """Number the 4-connected pieces of a label image in raster order."""
    joins_left, joins_up = np.zeros((2, *labels.shape), bool)
    joins_left[:, 1:] = labels[:, 1:] == labels[:, :-1]
    joins_up[1:] = labels[1:] == labels[:-1]
    return number_regions(joins_left, joins_up)


def number_regions(joins_left: np.ndarray, joins_up: np.ndarray) -> np.ndarray:
    """The same, from whether each pixel is joined to the one on its left and the one above. Works run by run."""
    joins_left[:, 0] = joins_up[0] = False
    starts = np.flatnonzero(~joins_left)
    # Two runs need uniting only where they first touch.
    news = ~joins_left
    news[1:] |= news[:-1].copy()
    news[:, 1:] |= ~joins_up[:, :-1]
    touches = np.flatnonzero(news & joins_up)
    parent = np.arange(len(starts), dtype=np.int32)
    _unite_runs(starts, touches, joins_left.shape[1], parent)
    return np.repeat(parent, np.diff(starts, append=joins_left.size)).reshape(joins_left.shape)


@kernel
def _unite_runs(starts: np.ndarray, touches: np.ndarray, width: int, parent: np.ndarray) -> None:
    """Union-find in which the earlier run is always the parent; then `parent` is overwritten by region numbers."""
    upper = lower = as_int(0)
    for at in touches:
        while lower + 1 < len(starts) and starts[lower + 1] <= at:
            lower += 1
        while starts[upper + 1] <= at - width:
            upper += 1
        first, second = find_root(parent, upper), find_root(parent, lower)
        parent[max(first, second)] = min(first, second)
    count = 0
    for run in range(len(parent)):
        if parent[run] == run:
            parent[run] = count
            count += 1
        else:
            parent[run] = parent[parent[run]]


@kernel
def find_root(parent: np.ndarray, item: int) -> int:
    """The root of an item in a union-find forest, halving the path on the way."""
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = as_int(parent[item])
    return item


def find_seams(regions: np.ndarray, n_regions: int) -> Seams:
    """List the cracks of a partition: in each region's group, those that run down come first, in raster order."""
    flat, width = regions.ravel(), regions.shape[1]
    upright = flat[1:] != flat[:-1]
    upright[width - 1 :: width] = False
    places = np.flatnonzero(upright), np.flatnonzero(flat[width:] != flat[:-width])
    later = [np.maximum(flat[at], flat[at + offset]) for at, offset in zip(places, (1, width), strict=True)]
    starts = np.append(0, np.bincount(np.concatenate(later), minlength=n_regions).cumsum())
    cursor, cracks = starts.copy(), np.empty((starts[-1], 3), np.int32)
    for down, at in enumerate(places):
        _file_cracks(flat, width, at, down, cursor, cracks)
    return Seams(starts, cracks)


@kernel
def _file_cracks(
    flat: np.ndarray, width: int, places: np.ndarray, down: int, cursor: np.ndarray, cracks: np.ndarray
) -> None:
    for at in places:
        first, second = flat[at], flat[at + (width if down else 1)]
        slot = cursor[max(first, second)]
        cursor[max(first, second)] += 1
        cracks[slot, 0], cracks[slot, 1] = min(first, second), 2 * (at // width) + down
        cracks[slot, 2] = 2 * (at % width) + 1 - down
