"""Stored samples that are read one window at a time: from an array with any axes, or from a TIFF's tiles or strips."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile

from sspx.errors import ArgumentError
from sspx.files.readers.decoding import decoding
from sspx.files.readers.tiff import main_series
from sspx.inputs.gate import MAX_PIXELS, seems_channels_first
from sspx.tiles.grid import Window, meet, size_of, within


class Samples(NamedTuple):
    """`read` gives a window as (h, w, C). If they are `on_disk`, it is small when pickled and works on any worker."""

    read: Callable[[Window], np.ndarray]
    shape: tuple[int, int]
    on_disk: bool

    def deferred(self, window: Window) -> Callable[[], np.ndarray]:
        """A window to send to a worker: by name if it is on disk, and otherwise as pixels."""
        return partial(self.read, window) if self.on_disk else partial(np.asanyarray, self.read(window))


def array_samples(array: Any, axes: str) -> Samples:
    """The samples of anything that can be sliced. `axes` has Y, X, C or, for an axis of length 1, a dot for each."""
    shape = (array.shape[axes.index("Y")], array.shape[axes.index("X")])
    return Samples(partial(_slice, array, axes), shape, type(array).__module__.startswith("zarr"))


def file_samples(path: Path, open_array: Callable[[], Any], axes: str) -> Samples:
    """The same for an array that is opened for each window, so that mapped pages do not pile up in memory."""
    return Samples(partial(_open_and_slice, path, open_array, axes), array_samples(open_array(), axes).shape, True)


def guess_axes(shape: tuple[int, ...], name: str, channel_axis: int | None) -> str:
    """The axes of an array that names none. Those of length 1 are passed over, and channels are last by default."""
    kept = list(range(len(shape)))
    if len(shape) > 2 and channel_axis is not None:
        if channel_axis not in range(-len(shape), len(shape)):
            raise ArgumentError("channel_axis", f"must be an axis of the shape {shape}, got {channel_axis!r}")
        kept.remove(channel_axis % len(shape))
    wanted = 2 if len(kept) < len(shape) else 3
    for axis in [axis for axis in kept if shape[axis] == 1][: max(len(kept) - wanted, 0)]:
        kept.remove(axis)
    if not 2 <= len(kept) <= wanted or 0 in shape:
        raise ArgumentError(name, f"must be (H, W) or (H, W, C), apart from axes of length 1, got shape {shape}")
    if len(kept) == 3 and seems_channels_first(tuple(shape[axis] for axis in kept)):
        if shape[kept[0]] > 1:
            advice = f"set `channel_axis` to {kept[0]}, or to {kept[2]} if they are last"
            advice = advice if name == "image" else "move them last"
            raise ArgumentError(name, f"of shape {shape} seems to have its channels first; {advice}")
        del kept[0]
    return "".join({kept[0]: "Y", kept[1]: "X"}.get(axis, "C" if size > 1 else ".") for axis, size in enumerate(shape))


def tiff_samples(path: Path, series: Any, level: int) -> Samples | None:
    """One level of a picture whose pages are its channels. None if each window would decode much of the picture."""
    stack = series.levels[level]
    page = stack.keyframe
    shape = (page.imagelength, page.imagewidth)
    if stack.dataoffset is not None:  # uncompressed, perhaps in one huge strip
        layout = (stack.size // page.size, *page.shaped)
        dtype = page.parent.byteorder + stack.dtype.char
        return file_samples(path, partial(np.memmap, path, dtype, "r", stack.dataoffset, layout), "CC.YXC")
    if 4 * math.prod(_segment_shape(page)) > math.prod(shape) and math.prod(shape) <= MAX_PIXELS and not level:
        return None
    return Samples(partial(read_tiff, path, level), shape, True)


def _slice(array: Any, axes: str, window: Window) -> np.ndarray:
    spans = {"Y": window[0], "X": window[1]}
    part = array[tuple(spans.get(axis, slice(None)) for axis in axes)]
    part = np.asanyarray(part.compute() if hasattr(part, "compute") else part)  # so that Dask keeps its mask
    part = np.moveaxis(part, (axes.index("Y"), axes.index("X")), (0, 1)).reshape(*size_of(window), -1)
    return part.astype(part.dtype.newbyteorder("="), order="C", subok=np.ma.isMaskedArray(part))


def _open_and_slice(path: Path, open_array: Callable[[], Any], axes: str, window: Window) -> np.ndarray:
    with decoding(path):
        return _slice(open_array(), axes, window)


def _segment_shape(page: Any) -> tuple[int, int]:
    """TIFF's segments are its tiles or its strips, each compressed alone."""
    return (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, page.imagewidth)


def read_tiff(path: Path, level: int, window: Window) -> np.ndarray:
    """A window as (h, w, C). tifffile's Zarr interface is not used: it works only with some versions of Zarr."""
    with decoding(path), tifffile.TiffFile(path) as tiff:
        pages = main_series(tiff)[0].levels[level].pages
        planes = [plane for page in pages for plane in _read_planes(page, window)]
    samples = planes[0] if len(planes) == 1 else np.dstack(planes)
    return samples.view(np.uint8) if samples.dtype == bool else samples


def _read_planes(page: Any, window: Window) -> np.ndarray:
    """A window of one page as (planes, h, w, samples), decoded from the segments that meet it."""
    first, file = page.keyframe, page.parent.filehandle
    n_planes, _, height, width, n_samples = first.shaped
    rows, cols = _segment_shape(first)
    down, across = math.ceil(height / rows), math.ceil(width / cols)
    indices = [
        (plane * down + row) * across + col
        for plane, row, col in itertools.product(
            range(n_planes),
            range(window[0].start // rows, math.ceil(window[0].stop / rows)),
            range(window[1].start // cols, math.ceil(window[1].stop / cols)),
        )
    ]
    planes = np.full((n_planes, *size_of(window), n_samples), first.nodata, first.dtype)
    file.open()  # an OME-TIFF may keep its channels in other files
    for index in indices:
        if not (page.dataoffsets[index] and page.databytecounts[index]):
            continue  # a sparse file leaves out segments with no data
        file.seek(page.dataoffsets[index])
        data = file.read(page.databytecounts[index])
        segment, (plane, _, top, left, _), _ = first.decode(
            data, index, jpegtables=page.jpegtables, jpegheader=first.jpegheader
        )
        covered = (slice(top, top + rows), slice(left, left + cols))
        shared = meet(covered, window)
        planes[plane][within(shared, window)] = segment[0][within(shared, covered)]
    return planes
