"""Superpixels for images too large for memory, with no seam.

Tiles are segmented in four phases. Each tile sees a halo round its core, masks out what earlier phases have labelled,
and keeps the superpixels that touch its core, whole. So every border in the result is a border that the method chose,
and none follows a tile's edge. Each task writes only chunks of its own, which makes it safe to run twice.
"""

import itertools
import shutil
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import sspx
from sspx.experiments.mosaics import Window, open_mosaic
from sspx.experiments.scheduling import run_all
from sspx.experiments.tile_grid import Grid, Tile, lay_grid, meet, size_of, within
from sspx.experiments.tile_survey import Demand, Scene, Survey, View, survey
from sspx.extras import require
from sspx.files.atomic import PathLike, atomic_path, discard_stale_drafts
from sspx.gate import as_count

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


def segment_tiled(
    image: Any,
    n_segments: int,
    output: PathLike,
    *,
    tile_size: int | None = None,
    mask: Any = None,
    no_data: float | None = None,
    start_label: int = 0,
    channel_axis: int = -1,
    overwrite: bool = False,
    jobs: int = 1,
    client: Any = None,
    progress: Callable[[float], object] | None = None,
    **options: Any,
) -> Any:
    """Segment an image of any size tile by tile into a Zarr array. Needs the ``dask`` extra.

    Parameters
    ----------
    image : path or array of shape (H, W) or (H, W, C)
        A TIFF, Zarr or ``.npy`` path, or a Zarr, Dask, memory-mapped or plain array. Values are taken as stored.
    n_segments
        Superpixels in the whole image.
    output
        A new folder for the labels. It appears only when complete.
    tile_size
        The longest side of a tile without its halo; 2048 by default. Memory per job grows with its square.
    mask, no_data
        Pixels where `mask` (a path or array, like `image`) is zero, or where a band equals `no_data` as in
        `data_mask`, get ``start_label - 1``.
    overwrite
        Replace an earlier result at `output`. Nothing else is ever replaced.
    jobs, client
        Threads here, or a ``dask.distributed.Client`` whose workers see the same files. Neither changes the result.
    progress
        Called with the share of the work that is done.
    **options
        `method`, `edges` (by name), `compactness`, `value_range` and the other settings of `segment`.

    Returns
    -------
    zarr.Array of int32, shape (H, W)
        Labels from `start_label` without gaps, each one 4-connected piece. There are exactly `n_segments`, unless the
        last tiles have too little room to make up the count, as under a mask; ``attrs["n_segments"]`` has the number.

    Examples
    --------
    >>> import tempfile, skimage.data
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     labels = segment_tiled(skimage.data.coffee(), 900, Path(folder, "a.zarr"), tile_size=200, method="flic")
    ...     len(np.unique(labels[:]))
    900
    """
    zarr = require("zarr", "dask")
    n_segments, start_label = as_count(n_segments, "n_segments"), as_count(start_label, "start_label", 0)
    if n_segments + start_label >= 2**31:
        raise ValueError(f"n_segments and start_label must fit int32, got {n_segments} and {start_label}")
    if maps := [
        name for name, value in options.items() if name != "value_range" and (np.ndim(value) or isinstance(value, Path))
    ]:
        raise ValueError(f"{maps[0]} cannot be a map when segmenting by tiles")
    if Path(output).exists() and not (overwrite and _holds_labels(Path(output))):
        raise FileExistsError(f"{output} exists; remove it or choose another name")
    scene = Scene(
        open_mosaic(image, "image", channel_axis), None if mask is None else open_mosaic(mask, "mask"), no_data
    )
    shape = scene.image.shape
    if scene.mask and scene.mask.shape != shape:
        raise ValueError(f"mask must have the image's shape {shape}, got {scene.mask.shape}")
    grid = lay_grid(shape, 0, tile_size)
    # Surveying, counting and assembling a tile each take about a third as long as segmenting it.
    steps, all_steps = itertools.count(1), 5 * len(grid.tiles()) + len(grid.phases()[-1])

    def run(function: Callable[[Any], Any], tasks: Iterable[Any], weight: int = 1) -> list[Any]:
        def tick() -> None:
            if progress:
                progress(max(itertools.islice(steps, weight)) / all_steps)

        return run_all(function, tasks, jobs=jobs, client=client, tick=tick)

    overview = survey(scene, map(grid.core, grid.tiles()), n_segments, options, run)
    grid = lay_grid(shape, np.sqrt(overview.area / n_segments), tile_size)
    options["value_range"] = overview.value_range
    discard_stale_drafts([Path(output)])
    with atomic_path(output) as draft:
        result = zarr.create_array(draft, shape=shape, chunks=grid.step, dtype="int32", fill_value=start_label - 1)
        with tempfile.TemporaryDirectory(dir=draft) as folder:
            windows = (*grid.counts, grid.step[0] + 2 * grid.halo, grid.step[1] + 2 * grid.halo)
            chunks = (1, 1, _SCRATCH_CHUNK, _SCRATCH_CHUNK)
            board = _Board(grid, zarr.create_array(folder, shape=windows, chunks=chunks, dtype="int32", fill_value=-1))
            counts = _segment_in_phases(board, scene, overview, n_segments, options, run)
            first = dict(
                zip(grid.tiles(), itertools.accumulate((counts[t] for t in grid.tiles()), initial=0), strict=False)
            )
            cores = ((grid.core(tile), {other: first[other] for other in grid.around(tile)}) for tile in grid.tiles())
            run(partial(_assemble, board, result, start_label), cores)
        result.attrs.update(n_segments=sum(counts.values()), start_label=start_label, sspx=sspx.__version__)
        if overwrite and _holds_labels(Path(output)):
            shutil.rmtree(Path(output).resolve())
    return zarr.open_array(Path(output).absolute(), mode="r")


def _segment_in_phases(
    board: _Board, scene: Scene, overview: Survey, n_segments: int, options: dict[str, Any], run: Callable[..., Any]
) -> dict[Tile, int]:
    """Segment every tile, and return how many superpixels each has kept."""
    counts: dict[Tile, int] = {}

    def turns(phase: list[Tile], quotas: Iterable[float]) -> Iterable[_Turn]:
        for tile, quota in zip(phase, quotas, strict=False):
            window, earlier = board.grid.window(tile), {t: 0 for t in board.grid.around(tile) if t in counts}
            yield _Turn(tile, scene.view(window), earlier, overview.demand.cut(window), quota)

    *early, last = board.grid.phases()
    rate = n_segments / overview.total_demand
    for phase in early:
        kept = run(partial(_segment_tile, board, options, False), turns(phase, itertools.repeat(rate)), 3)
        counts.update(zip(phase, kept, strict=True))
    # The last tiles fill closed holes and keep all that they make, so they can bring the total to the exact count.
    holes = run(partial(_measure_hole, board), turns(last, itertools.repeat(rate)))
    quotas = _apportion(n_segments - sum(counts.values()), np.array(holes), rate)
    kept = run(partial(_segment_tile, board, options, True), turns(last, quotas), 3)
    return counts | dict(zip(last, kept, strict=True))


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
    from scipy.ndimage import label

    pixels, free = turn.view.read()
    if turn.earlier:
        free &= board.labels(turn.view.window, turn.earlier) < 0
    if free.all():
        return pixels, free, 1
    islands, count = label(free)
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


def _assemble(board: _Board, result: Any, start_label: int, task: tuple[Window, dict[Tile, int]]) -> None:
    core, first_labels = task
    result[core] = board.labels(core, first_labels) + start_label


def _holds_labels(path: Path) -> bool:
    """Whether a folder is an earlier result. Any other might hold anything, so it is never deleted."""
    return (path / "zarr.json").is_file() and "sspx" in require("zarr", "dask").open(path, mode="r").attrs
