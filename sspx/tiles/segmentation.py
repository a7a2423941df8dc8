"""Superpixels for images too large for memory: a survey, then tiles in phases, into Zarr."""

import itertools
import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

import sspx
from sspx.extras import require
from sspx.files.atomic import PathLike, atomic_path, discard_stale_drafts
from sspx.inputs.gate import as_count
from sspx.scheduling import run_all
from sspx.tiles.grid import lay_grid
from sspx.tiles.mosaics import open_mosaic
from sspx.tiles.survey import Scene, survey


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
    from sspx.tiles.phases import segment_in_phases

    n_segments, start_label = as_count(n_segments, "n_segments"), as_count(start_label, "start_label", 0)
    if n_segments + start_label >= 2**31:
        raise ValueError(f"n_segments and start_label must fit int32, got {n_segments} and {start_label}")
    for name in ("edges", "importance", "seeds"):
        if not isinstance(options.get(name), str | None):
            raise ValueError(f"tiles take no {name} of your own; leave it out")
    if Path(output).exists() and not (overwrite and _holds_labels(Path(output))):
        raise FileExistsError(f"{output} exists; remove it or choose another name")
    mosaic = open_mosaic(image, "image", channel_axis)
    scene, shape = Scene(mosaic, None if mask is None else open_mosaic(mask, "mask"), no_data), mosaic.shape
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
        with tempfile.TemporaryDirectory(dir=draft) as scratch:
            count = segment_in_phases(scene, grid, overview, n_segments, options, result, Path(scratch), run)
        result.attrs.update(n_segments=count, start_label=start_label, sspx=sspx.__version__)
        if overwrite and _holds_labels(Path(output)):
            shutil.rmtree(Path(output).resolve())
    return zarr.open_array(Path(output).absolute(), mode="r")


def _holds_labels(path: Path) -> bool:
    """Whether a folder is an earlier result. Any other might hold anything, so it is never deleted."""
    return (path / "zarr.json").is_file() and "sspx" in require("zarr", "dask").open(path, mode="r").attrs
