"""Superpixels for images too large for memory: a survey, then tiles in phases, into Zarr or TIFF."""

import contextlib
import itertools
import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

import sspx
from sspx.errors import ArgumentError
from sspx.extras import require
from sspx.files import PathLike
from sspx.inputs.gate import as_count
from sspx.scheduling import run_all
from sspx.staging import Staging
from sspx.tiles.grid import lay_grid

_TIFF_SUFFIXES = (".tif", ".tiff")


def segment_tiled(
    image: Any,
    n_segments: int,
    output: PathLike,
    *,
    regions: PathLike | None = None,
    tile_size: int | None = None,
    mask: Any = None,
    no_data: float | None = None,
    start_label: int = 0,
    level: int = 0,
    channel_axis: int | None = None,
    overwrite: bool = False,
    jobs: int = 1,
    client: Any = None,
    progress: Callable[[float], object] | None = None,
    **options: Any,
) -> Any:
    """Segment an image of any size tile by tile, into a Zarr array or a tiled TIFF. Needs the ``dask`` extra.

    Parameters
    ----------
    image : path or array of shape (H, W) or (H, W, C)
        The path of a Zarr array, an OME-Zarr image or any file that `read_image` takes; or a Zarr, Dask, masked,
        memory-mapped or plain array. Further axes of length 1 are passed over.
    n_segments
        Superpixels in the whole image.
    output
        A new Zarr folder for the labels or, if it ends in ``.tif`` or ``.tiff``, a tiled GeoTIFF. It appears only when
        complete.
    regions
        A new CSV file for the columns of `region_table`.
    tile_size
        The longest side of a tile without its halo; 2048 by default. Memory per job grows with its square.
    mask, no_data
        Pixels where `mask` (a path or array, like `image`) is zero, or where a band equals `no_data` as in
        `data_mask`, get ``start_label - 1``. So do those that the image itself masks or declares to have no data.
        The mask may be a thumbnail, or another level of the pyramid.
    level
        Which level of a pyramid in a TIFF or an OME-Zarr image, from 0 for the largest. The labels have its size.
    channel_axis
        Where the channels are in an array that does not name its axes. By default they are last, and a shape that
        suggests otherwise is refused.
    overwrite
        Replace files at `output` and `regions`. A folder is replaced only if it is an earlier result.
    jobs, client
        Threads here, or a ``dask.distributed.Client`` whose workers see the same files. Neither changes the result.
    progress
        Called with the share of the work that is done.
    **options
        `method`, `edges` (by name), `compactness`, `value_range` and the other settings of `segment`.

    Returns
    -------
    int32 array of shape (H, W), on disk: a Zarr array, or a Dask array that reads the TIFF
        Exactly `n_segments` labels from `start_label`, each one 4-connected piece. The file gives the image's place
        on the map, and ``start_label - 1`` as the no-data value.

    Raises
    ------
    ArgumentError
        As `segment` does. An island of the mask that crosses tiles may need a superpixel in each.

    Examples
    --------
    >>> import tempfile, skimage.data
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     labels = segment_tiled(skimage.data.coffee(), 900, Path(folder, "a.zarr"), tile_size=200, method="flic")
    ...     len(np.unique(labels[:]))
    900
    """
    zarr = require("zarr", "dask")
    from sspx.tiles import outputs
    from sspx.tiles.mosaics import open_mosaic
    from sspx.tiles.patches import MaskedMosaic, lay_mask
    from sspx.tiles.phases import segment_in_phases
    from sspx.tiles.survey import survey
    from sspx.tiles.zarr_stores import tiff_meaning

    n_segments, start_label = as_count(n_segments, "n_segments"), as_count(start_label, "start_label", 0)
    if n_segments + start_label >= 2**31:
        raise ArgumentError("n_segments", f"and `start_label` must fit int32, got {n_segments} and {start_label}")
    for name in ("edges", "importance", "seeds"):
        if not isinstance(options.get(name), str | None):
            raise ArgumentError(name, "of your own cannot be used with tiles; leave it out")
    targets = [Path(path).resolve() for path in (output, regions) if path is not None]
    stagings = {target: Staging(target.parent, [target]) for target in targets}
    _check_outputs(output, regions, [image, mask], overwrite)
    stored = open_mosaic(image, "image", level=as_count(level, "level", 0), channel_axis=channel_axis)
    like = tiff_meaning(stored.place) if _is_tiff(output) else None
    shape = stored.samples.shape
    grid = lay_grid(shape, 0, tile_size)
    # Surveying, counting and writing a tile each take about a third as long as segmenting or measuring it.
    n_writes = len(outputs.tiff_windows(shape, like.orientation) if like else grid.tiles())
    steps, all_steps = itertools.count(1), (4 if regions is None else 7) * len(grid.tiles())
    all_steps += len(grid.phases()[-1]) + n_writes

    def run(function: Callable[[Any], Any], tasks: Iterable[Any], weight: int = 1) -> list[Any]:
        def tick() -> None:
            if progress and weight:
                progress(max(itertools.islice(steps, weight)) / all_steps)

        return run_all(function, tasks, jobs=jobs, client=client, tick=tick)

    with contextlib.ExitStack() as reserved:
        draft, *table = (reserved.enter_context(stagings[target]).draft(target) for target in targets)
        laid = None if mask is None else lay_mask(open_mosaic(mask, "mask"), shape, run)
        mosaic = MaskedMosaic(stored, laid, no_data)
        options["channel_axis"] = -1  # a narrow tile with many bands may look as if its channels were first
        surveyed = survey(mosaic, map(grid.core, grid.tiles()), n_segments, options, run)
        grid = lay_grid(shape, np.sqrt(surveyed.area / n_segments), tile_size)
        options["value_range"] = surveyed.value_range
        with tempfile.TemporaryDirectory(dir=draft.parent) as scratch:
            labelling = segment_in_phases(mosaic, grid, surveyed, n_segments, options, start_label, Path(scratch), run)
            if table:
                outputs.write_regions(table[0], labelling, mosaic, Path(scratch), run)
            if like:
                outputs.write_tiff(draft, labelling, like, run)
            else:
                facts = {"n_segments": n_segments, "start_label": start_label, "sspx": sspx.__version__}
                outputs.write_zarr(draft, labelling, stored.place | facts, run)
        for target, staging in stagings.items():
            staging.publish(target)
    path = Path(output).absolute()
    return outputs.open_tiff(path, like.orientation) if like else zarr.open_array(path, mode="r")


def _is_tiff(path: PathLike) -> bool:
    return Path(path).suffix.lower() in _TIFF_SUFFIXES


def _check_outputs(output: PathLike, regions: PathLike | None, inputs: list[Any], overwrite: bool) -> None:
    read = [Path(path).resolve() for path in inputs if isinstance(path, str | os.PathLike)]
    if regions is not None and Path(regions).resolve().is_relative_to(Path(output).resolve()):
        raise ArgumentError("regions", f"{regions} is the labels, or lies inside them; choose another name")
    for name, path in {"output": output, "regions": regions}.items():
        if path is None:
            continue
        target = Path(path).resolve()
        if any(source.is_relative_to(target) for source in read):
            raise ArgumentError(name, f"{path} is an input, or holds one; choose another name")
        is_replaceable = Path.is_file if name == "regions" or _is_tiff(path) else _holds_labels
        if target.exists() and not (overwrite and is_replaceable(target)):
            raise FileExistsError(f"{path} exists; remove it or choose another name")


def _holds_labels(path: Path) -> bool:
    """Whether a folder is an earlier result. Any other might hold anything, so it is never deleted."""
    return (path / "zarr.json").is_file() and "sspx" in require("zarr", "dask").open(path, mode="r").attrs
