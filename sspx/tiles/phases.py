"""Tiles that meet with no seam.

Tiles are segmented in four phases. Each tile sees a halo round its core, masks out what earlier phases have labelled,
and keeps the superpixels that touch its core, whole. So every border in the result is a border that the method chose,
and none follows a tile's edge. Each task writes only chunks of its own, which makes it safe to run twice.
"""

import itertools
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import zarr
from scipy import ndimage

import sspx
from sspx.tiles.grid import Grid, Tile, meet, size_of, within
from sspx.tiles.mosaics import Window
from sspx.tiles.survey import Demand, Scene, Survey, View

_SCRATCH_CHUNK = 512  # neighbours read only a halo's width of a tile's labels


class _Board(NamedTuple):
    """Where the tiles leave their labels for each other: a Zarr array with one window per tile."""

    grid: Grid
    scratch: Any

    def labels(self, window: Window, first_labels: dict[Tile, int]) -> np.ndarray:
        """What these tiles have kept inside a window, each numbered from its first label, and -1 elsewhere."""
        labels = np.full(size_of(window), -1, np.int32)
        for tile, first in first_labels.items():
            shared = meet(window, self.grid.window(tile))
            kept = self.scratch[(*tile, *within(shared, self.grid.window(tile)))]
            np.add(kept, first, out=labels[within(shared, window)], where=kept >= 0)
        return labels


class _Turn(NamedTuple):
    """One tile's task."""

    tile: Tile
    view: View
    earlier: dict[Tile, int]
    demand: Demand
    quota: float  # superpixels per unit of demand; in the last phase, simply superpixels


def segment_in_phases(
    scene: Scene,
    grid: Grid,
    overview: Survey,
    n_segments: int,
    options: dict[str, Any],
    result: Any,
    scratch: Path,
    run: Callable[..., Any],
) -> int:
    """Fill the Zarr array `result` with labels from its fill value + 1, and return their number.

    ``run(function, tasks, weight)`` returns the function's results in order; the weight is for the progress bar.
    """
    windows = (*grid.counts, grid.step[0] + 2 * grid.halo, grid.step[1] + 2 * grid.halo)
    chunks = (1, 1, *(min(side, _SCRATCH_CHUNK) for side in windows[2:]))
    board = _Board(grid, zarr.create_array(scratch, shape=windows, chunks=chunks, dtype="int32", fill_value=-1))
    counts: dict[Tile, int] = {}

    def turns(phase: list[Tile], quotas: Iterable[float]) -> Iterable[_Turn]:
        for tile, quota in zip(phase, quotas, strict=False):
            window, earlier = grid.window(tile), {t: 0 for t in grid.around(tile) if t in counts}
            yield _Turn(tile, scene.view(window), earlier, overview.demand.cut(window), quota)

    *early, last = grid.phases()
    rate = n_segments / overview.total_demand
    for phase in early:
        kept = run(partial(_segment_tile, board, options, False), turns(phase, itertools.repeat(rate)), 3)
        counts.update(zip(phase, kept, strict=True))
    # The last tiles fill closed holes and keep all that they make, so they can bring the total to the exact count.
    holes = run(partial(_measure_hole, board), turns(last, itertools.repeat(rate)))
    quotas = _apportion(n_segments - sum(counts.values()), np.array(holes), rate)
    kept = run(partial(_segment_tile, board, options, True), turns(last, quotas), 3)
    counts.update(zip(last, kept, strict=True))

    firsts = dict(zip(counts, itertools.accumulate(counts.values(), initial=0), strict=False))
    run(partial(_assemble, board, result), ((grid.core(t), {u: firsts[u] for u in grid.around(t)}) for t in counts))
    return sum(counts.values())


def _apportion(total: int, holes: np.ndarray, rate: float) -> np.ndarray:
    """Whole numbers between bounds that sum to `total`, as long as that is within twice or half the usual rate."""
    demands, least, most = holes.T
    low, high = rate / 2, rate * 2
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if np.clip(middle * demands, least, most).sum() < total else (low, middle)
    return np.diff(np.rint(np.cumsum(np.clip(high * demands, least, most))), prepend=0)


def _free_pixels(board: _Board, turn: _Turn) -> tuple[np.ndarray, np.ndarray, int]:
    """The window's pixels, which of them are unlabelled and connected to the core, and in how many islands."""
    pixels, free = turn.view.read()
    if turn.earlier:
        free &= board.labels(turn.view.window, turn.earlier) < 0
    if free.all():
        return pixels, free, 1
    islands, count = ndimage.label(free)
    reached = _touching(islands, count + 1, within(board.grid.core(turn.tile), turn.view.window))
    reached[0] = False
    return pixels, reached[islands], int(reached.sum())


def _measure_hole(board: _Board, turn: _Turn) -> tuple[float, int, int]:
    _, free, islands = _free_pixels(board, turn)
    return turn.demand.total(free), islands, int(free.sum())


def _segment_tile(board: _Board, options: dict[str, Any], last: bool, turn: _Turn) -> int:
    pixels, free, islands = _free_pixels(board, turn)
    if not islands:
        return 0
    count = int(np.clip(round(turn.quota * (1 if last else turn.demand.total(free))), islands, free.sum()))
    labels = sspx.segment(pixels, count, mask=free, **options)
    kept = _touching(labels, count + 1, within(board.grid.core(turn.tile), turn.view.window))
    kept[-1] = False  # the entry for masked pixels
    renumbered = np.where(kept, np.cumsum(kept, dtype=np.int32) - 1, -1)
    board.scratch[(*turn.tile, slice(labels.shape[0]), slice(labels.shape[1]))] = renumbered[labels]
    return int(kept.sum())


def _touching(labels: np.ndarray, count: int, core: Window) -> np.ndarray:
    touches = np.zeros(count, bool)
    touches[labels[core]] = True
    return touches


def _assemble(board: _Board, result: Any, task: tuple[Window, dict[Tile, int]]) -> None:
    core, first_labels = task
    result[core] = board.labels(core, first_labels) + (result.fill_value + 1)
