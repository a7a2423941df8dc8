"""The labels that each tile has kept, on disk, and the one numbering of the whole image that they make."""

import itertools
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import zarr

from sspx.tiles.grid import Grid, Tile, Window, meet, size_of, within

_SCRATCH_CHUNK = 512  # neighbours read only a halo's width of a tile's labels


class TileLabels(NamedTuple):
    """Where the tiles leave their labels for each other: a Zarr array with one window per tile."""

    grid: Grid
    scratch: Any

    @classmethod
    def create(cls, grid: Grid, folder: Path) -> "TileLabels":
        """A store in which no tile has kept anything."""
        shape = (*grid.counts, grid.step[0] + 2 * grid.halo, grid.step[1] + 2 * grid.halo)
        chunks = (1, 1, *(min(side, _SCRATCH_CHUNK) for side in shape[2:]))
        return cls(grid, zarr.create_array(folder, shape=shape, chunks=chunks, dtype="int32", fill_value=-1))

    def labels(self, window: Window, first_labels: dict[Tile, int], fill: int = -1) -> np.ndarray:
        """What these tiles have kept inside a window, each numbered from its first label, and `fill` elsewhere."""
        labels = np.full(size_of(window), fill, np.int32)
        for tile, first in first_labels.items():
            shared = meet(window, self.grid.window(tile))
            kept = self.scratch[(*tile, *within(shared, self.grid.window(tile)))]
            np.add(kept, first, out=labels[within(shared, window)], where=kept >= 0)
        return labels

    def labels_of(self, tile: Tile) -> np.ndarray:
        """A tile's own labels in its window, from 0, and -1 elsewhere. No other tile has any of their pixels."""
        return self.labels(self.grid.window(tile), {tile: 0})

    def keep(self, tile: Tile, labels: np.ndarray) -> None:
        """Store the labels of a tile's window, which are -1 on the pixels that it leaves to others."""
        self.scratch[(*tile, slice(labels.shape[0]), slice(labels.shape[1]))] = labels


class Labelling(NamedTuple):
    """The finished labels. `first_labels` has the tiles that kept any, in order of ascending label."""

    store: TileLabels
    first_labels: dict[Tile, int]
    no_data: int

    @classmethod
    def of(cls, store: TileLabels, counts: dict[Tile, int], start_label: int) -> "Labelling":
        """Number the tiles' superpixels one tile after another."""
        firsts = zip(counts, itertools.accumulate(counts.values(), initial=start_label), strict=False)
        return cls(store, {tile: first for tile, first in firsts if counts[tile]}, start_label - 1)

    def deferred(self, window: Window) -> Callable[[], np.ndarray]:
        """A function that reads any window. It is small enough to send to a worker."""
        near = {tile: self.first_labels[tile] for tile in self.store.grid.meeting(window) if tile in self.first_labels}
        return partial(self.store.labels, window, near, self.no_data)
