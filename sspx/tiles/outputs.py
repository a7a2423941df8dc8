"""From what the tiles have kept to a Zarr array, a tiled TIFF or a table, with a few windows in memory at a time."""

import itertools
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
import zarr

from sspx.files import Meaning, Raster
from sspx.files.exif import turn_back, turn_upright
from sspx.files.writers.tiff import TILE_SIDE, encode_tiles, write_tiles
from sspx.tables import region_table, rows_of, write_rows
from sspx.tiles.grid import Grid, Tile, Window
from sspx.tiles.labelling import Labelling, TileLabels
from sspx.tiles.patches import MaskedMosaic, Patch
from sspx.tiles.samples import read_tiff

_RUN_SHAPE = (TILE_SIDE, 16 * TILE_SIDE)  # one task encodes this much of a row of the TIFF's tiles
_RUNS_AT_ONCE = 64  # their compressed bytes wait in memory, to be written in order

Run = Callable[..., list[Any]]


def write_zarr(path: Path, labelling: Labelling, attributes: dict[str, Any], run: Run) -> None:
    """Write an array with a chunk for each tile."""
    grid, no_data = labelling.store.grid, labelling.no_data
    result = zarr.create_array(
        path,
        shape=grid.shape,
        chunks=grid.step,
        dtype="int32",
        fill_value=no_data,
        dimension_names=("y", "x"),
        attributes=attributes | {"_FillValue": no_data},
    )
    run(partial(_write_chunk, result), ((core, labelling.deferred(core)) for core in map(grid.core, grid.tiles())))


def _write_chunk(result: Any, task: tuple[Window, Callable[[], np.ndarray]]) -> None:
    core, read = task
    result[core] = read()


def tiff_windows(shape: tuple[int, int], orientation: int) -> list[Window]:
    """The upright windows of the runs of a TIFF's tiles, in the order in which it stores them."""
    upright = np.meshgrid(*map(np.arange, shape), indexing="ij", copy=False)
    rows, cols = (turn_back(index, orientation) for index in upright)
    stored = Grid(rows.shape, _RUN_SHAPE, 0)
    return [(_span(rows[core]), _span(cols[core])) for core in map(stored.core, stored.tiles())]


def _span(index: np.ndarray) -> slice:
    first, last = sorted([int(index[0, 0]), int(index[-1, -1])])
    return slice(first, last + 1)


def write_tiff(path: Path, labelling: Labelling, meaning: Meaning, run: Run) -> None:
    """The workers compress the tiles, and the caller alone writes the file."""
    shape = labelling.store.grid.shape

    def encoded() -> Iterator[bytes]:
        windows = iter(tiff_windows(shape, meaning.orientation))
        while batch := list(itertools.islice(windows, _RUNS_AT_ONCE)):
            yield from itertools.chain(*run(partial(_encode, meaning.orientation), map(labelling.deferred, batch)))

    write_tiles(path, encoded(), shape, np.dtype(np.int32), replace(meaning, no_data=labelling.no_data))


def _encode(orientation: int, read: Callable[[], np.ndarray]) -> list[bytes]:
    return encode_tiles(turn_back(read(), orientation))


def open_tiff(path: Path, orientation: int) -> Any:
    """The upright labels of a tiled TIFF, as a Dask array."""
    import dask.array

    with tifffile.TiffFile(path) as tiff:
        shape = tiff.pages.first.shape
    layout = dask.array.core.normalize_chunks(4 * TILE_SIDE, shape)
    stored = dask.array.map_blocks(partial(_read_block, path), chunks=layout, meta=np.empty((0, 0), np.int32))
    return turn_upright(stored, orientation)


def _read_block(path: Path, block_info: Any = None) -> np.ndarray:
    rows, cols = (slice(*span) for span in block_info[None]["array-location"])
    return read_tiff(path, 0, (rows, cols))[..., 0]


def write_regions(path: Path, labelling: Labelling, mosaic: MaskedMosaic, scratch: Path, run: Run) -> None:
    """Write `region_table` as CSV. A superpixel lies whole in its tile's window, so even its median is exact."""
    store = labelling.store
    tasks = ((tile, mosaic.patch(store.grid.window(tile)), first) for tile, first in labelling.first_labels.items())
    parts = run(partial(_write_part, store, scratch), tasks, 3)
    write_rows(path, [parts[0][1]])
    with path.open("ab") as file:
        for part, _ in parts:
            with part.open("rb") as rows:
                shutil.copyfileobj(rows, file)


def _write_part(store: TileLabels, scratch: Path, task: tuple[Tile, Patch, int]) -> tuple[Path, list[str]]:
    """Write one tile's rows to a file of their own. Returns that, and the names of the columns."""
    tile, patch, first_label = task
    table = region_table(Raster(np.asarray(patch.samples()), patch.meaning), store.labels_of(tile))
    table["label"] += first_label
    table["row"] += patch.window[0].start
    table["col"] += patch.window[1].start
    write_rows(part := scratch / f"{first_label}.csv", rows_of(table))
    return part, list(table)
