"""Tiles that meet with no seam.

Tiles are segmented in four phases. Each tile sees a halo round its core, masks out what earlier phases have labelled,
and keeps the superpixels that touch its core, whole. So every border in the result is a border that the method chose,
and none follows a tile's edge. Each task writes only a file of its own, which makes it safe to run twice.
"""

import itertools
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

import sspx
from sspx.errors import ArgumentError
from sspx.tiles.grid import Grid, Tile, Window, within
from sspx.tiles.labelling import Labelling, TileLabels
from sspx.tiles.patches import MaskedMosaic, Patch
from sspx.tiles.survey import SuperpixelDensity, Survey


class _TileTask(NamedTuple):
    """One tile's task."""

    tile: Tile
    patch: Patch
    earlier: dict[Tile, int]
    density: SuperpixelDensity
    quota: float  # superpixels per unit of density; from the last phase on, simply superpixels


def segment_in_phases(
    mosaic: MaskedMosaic,
    grid: Grid,
    survey: Survey,
    n_segments: int,
    options: dict[str, Any],
    start_label: int,
    scratch: Path,
    run: Callable[..., Any],
) -> Labelling:
    """Make `n_segments` superpixels, and keep them in the folder `scratch`.

    ``run(function, tasks, weight)`` returns the function's results in order; the weight is for the progress bar.
    """
    store = TileLabels(grid, scratch)
    counts: dict[Tile, int] = {}

    def tasks(phase: list[Tile], quotas: Iterable[float]) -> Iterable[_TileTask]:
        for tile, quota in zip(phase, quotas, strict=False):
            window = grid.window(tile)
            earlier = {other: 0 for other in grid.meeting(window) if counts.get(other)}
            yield _TileTask(tile, mosaic.patch(window), earlier, survey.density.cut(window), quota)

    *early, last = grid.phases()
    rate = n_segments / survey.total_density
    for phase in early:
        kept = run(partial(_segment_tile, store, options, False), tasks(phase, itertools.repeat(rate)), 3)
        counts.update(zip(phase, kept, strict=True))
    # The last tiles fill closed holes and keep all that they make, so they can bring the total to the exact count.
    holes = run(partial(_measure_hole, store), tasks(last, itertools.repeat(rate)))
    quotas = _apportion(n_segments - sum(counts.values()), np.array(holes), rate / 2, rate * 2)
    kept = run(partial(_segment_tile, store, options, True), tasks(last, quotas), 3)
    counts.update(zip(last, kept, strict=True))
    # Under a mask those holes may be too small for that. Then tiles cut their own pixels again, into other numbers.
    if sum(counts.values()) != n_segments:
        filled = {tile: count for tile, count in counts.items() if count}
        changed = _recount(n_segments, filled, run(partial(_measure_kept, store), filled, 0))
        run(partial(_segment_again, store, options), tasks(list(changed), changed.values()), 0)
        counts |= changed
    return Labelling.of(store, counts, start_label)


def _recount(n_segments: int, counts: dict[Tile, int], bounds: list[tuple[int, int]]) -> dict[Tile, int]:
    """New counts for some tiles, in proportion to their present ones, that bring the total to `n_segments`."""
    shares = np.column_stack([list(counts.values()), bounds])
    if (islands := shares[:, 1].sum()) > n_segments:
        problem = f"is {n_segments:,}, but the mask has {islands:,} islands, counting each tile's part of one"
        raise ArgumentError("n_segments", f"{problem}; raise it, or remove the mask's specks")
    wanted = _apportion(n_segments, shares, 0, shares[:, 2].max())
    return {tile: int(count) for tile, count in zip(counts, wanted, strict=True) if count != counts[tile]}


def _apportion(total: int, shares: np.ndarray, low: float, high: float) -> np.ndarray:
    """For rows of (weight, least, most), whole numbers that sum to `total` if a rate from `low` to `high` allows it."""
    weights, least, most = shares.T
    for _ in range(80):
        middle = (low + high) / 2
        low, high = (middle, high) if np.clip(middle * weights, least, most).sum() < total else (low, middle)
    fractions, whole = np.modf(np.clip(high * weights, least, most))
    return whole + np.diff(np.floor(np.cumsum(fractions) + 0.5), prepend=0)


def _free_pixels(store: TileLabels, task: _TileTask) -> tuple[np.ndarray, np.ndarray, int]:
    """The window's pixels, which of them are unlabelled and connected to the core, and in how many islands."""
    pixels, free = task.patch.read()
    if task.earlier:
        free &= store.labels(task.patch.window, task.earlier) < 0
    if free.all():
        return pixels, free, 1
    islands, count = ndimage.label(free)
    reached = _touching(islands, count + 1, within(store.grid.core(task.tile), task.patch.window))
    reached[0] = False
    return pixels, reached[islands], int(reached.sum())


def _measure_hole(store: TileLabels, task: _TileTask) -> tuple[float, int, int]:
    _, free, islands = _free_pixels(store, task)
    return task.density.total(free), islands, int(free.sum())


def _segment_tile(store: TileLabels, options: dict[str, Any], last: bool, task: _TileTask) -> int:
    pixels, free, islands = _free_pixels(store, task)
    if not islands:
        return 0
    count = int(np.clip(round(task.quota * (1 if last else task.density.total(free))), islands, free.sum()))
    labels = sspx.segment(pixels, count, mask=free, **options)
    kept = _touching(labels, count + 1, within(store.grid.core(task.tile), task.patch.window))
    kept[-1] = False  # the entry for masked pixels
    renumbered = np.where(kept, np.cumsum(kept, dtype=np.int32) - 1, -1)
    store.keep(task.tile, renumbered[labels])
    return int(kept.sum())


def _measure_kept(store: TileLabels, tile: Tile) -> tuple[int, int]:
    """The fewest and the most superpixels that a tile's own pixels can make."""
    own = store.labels_of(tile) >= 0
    return ndimage.label(own)[1], int(own.sum())


def _segment_again(store: TileLabels, options: dict[str, Any], task: _TileTask) -> None:
    labels = sspx.segment(task.patch.read()[0], int(task.quota), mask=store.labels_of(task.tile) >= 0, **options)
    store.keep(task.tile, labels)


def _touching(labels: np.ndarray, count: int, core: Window) -> np.ndarray:
    touches = np.zeros(count, bool)
    touches[labels[core]] = True
    return touches
