"""An image too large for memory, as stored samples with their meaning. Each window is a `Raster` of its own."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile
import zarr

from sspx.errors import ArgumentError
from sspx.files.exif import turn_back, turn_upright
from sspx.files.formats import format_of
from sspx.files.meaning import Meaning, alpha_by_count
from sspx.files.readers.decoding import RefusalError, decoding
from sspx.files.readers.tiff import count_frames, main_series
from sspx.files.reading import open_frames, read_raster
from sspx.inputs.gate import as_image
from sspx.tiles import zarr_stores
from sspx.tiles.samples import Samples, array_samples, file_samples, guess_axes, tiff_samples

_CORNER = (slice(0, 1), slice(0, 1))


class Mosaic(NamedTuple):
    """Samples, what they mean, and the Zarr attributes that say where they lie."""

    samples: Samples
    meaning: Meaning
    place: dict[str, Any]


def open_mosaic(source: Any, name: str, *, level: int = 0, channel_axis: int | None = None) -> Mosaic:
    """Check a path or an array. Zarr, ``.npy`` and most TIFF files stay on disk; other files are decoded whole."""
    if not isinstance(source, str | os.PathLike):
        zarr_stores.check_level(level, 1)
        mosaic = _from_array(source, name, channel_axis)
    elif (path := Path(source).absolute()).is_dir():
        samples, declared, place = zarr_stores.open_store(path, name, level, channel_axis)
        mosaic = Mosaic(samples, _plain_meaning(samples, declared), place)
    elif format_of(path).name == "TIFF":
        mosaic = _from_tiff(path, level) or _decoded_whole(path, level)
    elif format_of(path).name == "NumPy":
        zarr_stores.check_level(level, 1)
        open_array = partial(np.load, path, mmap_mode="r")
        with decoding(path):
            shape = open_array().shape
        samples = file_samples(path, open_array, guess_axes(shape, name, channel_axis))
        mosaic = Mosaic(samples, _plain_meaning(samples), {})
    else:
        mosaic = _decoded_whole(path, level)
    if (dtype := mosaic.samples.read(_CORNER).dtype).kind not in "biuf":
        raise ArgumentError(name, f"must hold real numbers, got {dtype}")
    return mosaic


def _plain_meaning(samples: Samples, declared: Meaning | None = None) -> Meaning:
    return replace(declared or Meaning(), alpha=alpha_by_count(samples.read(_CORNER).shape[2]))


def _from_array(array: Any, name: str, channel_axis: int | None) -> Mosaic:
    if isinstance(array, zarr.Array):
        samples = array_samples(array, zarr_stores.axes_of(array, name, channel_axis))
        return Mosaic(samples, _plain_meaning(samples, zarr_stores.meaning_of(array)), zarr_stores.place_of(array))
    if not hasattr(array, "shape"):  # nested lists, or a PIL image
        array = np.asarray(array) if isinstance(array, list | tuple) else as_image(array, -1)
    samples = array_samples(array, guess_axes(tuple(array.shape), name, channel_axis))
    return Mosaic(samples, _plain_meaning(samples), {})


def _from_tiff(path: Path, level: int) -> Mosaic | None:
    """None if the file has to be decoded whole: it is stored turned, in CIELAB or the like, or in a few huge strips."""
    with open_frames(path) as frames:
        if frames.total > 1:
            raise RefusalError(f"it holds {frames.total} frames; save one alone")
        meaning = frames.describe(0)
    with tifffile.TiffFile(path) as tiff:
        series = main_series(tiff)[0]
        zarr_stores.check_level(level, len(series.levels))
        if meaning.model == "converted" or meaning.orientation != 1 or count_frames(series) > 1:
            if level:
                raise ArgumentError("level", f"must be 0, because {path} can only be decoded whole, got {level}")
            return None
        if (samples := tiff_samples(path, series, level)) is None:
            return None
        full_size = (series.keyframe.imagelength, series.keyframe.imagewidth)
    if meaning.georeference and level:
        meaning = replace(meaning, georeference=meaning.georeference.subsampled(*np.divide(full_size, samples.shape)))
    return Mosaic(samples, meaning, _place(meaning, samples.shape))


def _decoded_whole(path: Path, level: int) -> Mosaic:
    zarr_stores.check_level(level, 1)
    raster = read_raster(path)
    samples = array_samples(raster.samples, "YXC")
    return Mosaic(samples, raster.meaning, _place(raster.meaning, samples.shape))


def _place(meaning: Meaning, shape: tuple[int, int]) -> dict[str, Any]:
    """A georeference is of the rows as they were stored, and the labels are upright."""
    place = meaning.georeference.zarr_attributes() if meaning.georeference else {}
    if place and meaning.orientation != 1:
        place["geotiff"]["orientation"] = meaning.orientation
        if "spatial:transform" in place:
            height, width = turn_back(np.broadcast_to(0, shape), meaning.orientation).shape
            stored = np.array([[(col, row, 1) for col in (0, width)] for row in (0, height)])
            corners = turn_upright(stored, meaning.orientation) @ np.reshape(place["spatial:transform"], (2, 3)).T
            origin = corners[0, 0]
            columns = [(corners[0, 1] - origin) / shape[1], (corners[1, 0] - origin) / shape[0], origin]
            place["spatial:transform"] = np.column_stack(columns).ravel().tolist()
    return place
