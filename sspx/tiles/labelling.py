"""The labels that each tile has kept, on disk, and the one numbering of the whole image that they make."""

import itertools
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile

from sspx.tiles.grid import Grid, Tile, Window, meet, size_of, within
from sspx.tiles.samples import read_tiff

_BLOCK_SIDE = 256  # neighbours read only a halo's width of a tile's labels


class TileLabels(NamedTuple):
    """Where the tiles leave their labels for each other: a folder with a tiled TIFF of each one's window."""

    grid: Grid
    folder: Path

    def labels(self, window: Window, first_labels: dict[Tile, int], fill: int = -1) -> np.ndarray:
        """What these tiles have kept inside a window, each numbered from its first label, and `fill` elsewhere."""
        labels = np.full(size_of(window), fill, np.int32)
        for tile, first in first_labels.items():
            shared = meet(window, self.grid.window(tile))
            kept = read_tiff(self._path(tile), 0, within(shared, self.grid.window(tile)))[..., 0]
            np.add(kept, first, out=labels[within(shared, window)], where=kept >= 0)
        return labels

    def labels_of(self, tile: Tile) -> np.ndarray:
        """A tile's own labels in its window, from 0, and -1 elsewhere. No other tile has any of their pixels."""
        return self.labels(self.grid.window(tile), {tile: 0})

    def keep(self, tile: Tile, labels: np.ndarray) -> None:
        """Store the labels of a tile's window, which are -1 on the pixels that it leaves to others."""
        draft = self.folder / f"{uuid.uuid4().hex}.tif"  # a task that is cut short must leave its earlier labels whole
        options: dict[str, Any] = {"compression": "zstd", "compressionargs": {"level": 1}, "metadata": None}
        tifffile.imwrite(draft, labels, tile=(_BLOCK_SIDE, _BLOCK_SIDE), maxworkers=1, **options)
        draft.replace(self._path(tile))

    def _path(self, tile: Tile) -> Path:
        return self.folder / f"{tile[0]}-{tile[1]}.tif"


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
