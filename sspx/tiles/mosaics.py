"""Images too large for memory, read one window at a time."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sspx.extras import require
from sspx.files.formats import format_of
from sspx.files.readers.decoding import RefusalError, decoding, is_far_shorter
from sspx.files.reading import read_image, read_mask
from sspx.inputs.gate import as_image

Window = tuple[slice, slice]


class Mosaic(NamedTuple):
    """An image or a mask: a file that any worker can open, or an array that can be sliced."""

    source: Any
    shape: tuple[int, int]
    channel_axis: int

    def cut(self, window: Window) -> "Piece":
        """A window, ready to be sent to a worker: by name from a file or a Zarr array, otherwise as pixels."""
        piece = Piece(self, window)
        if isinstance(self.source, Path) or type(self.source).__module__.startswith("zarr"):
            return piece
        pixels = piece.read()
        return Piece(Mosaic(pixels, pixels.shape[:2], -1), (slice(None), slice(None)))


class Piece(NamedTuple):
    """A window of a mosaic."""

    mosaic: Mosaic
    window: Window

    def read(self) -> np.ndarray:
        """Its pixels, of shape (h, w, C). Files are closed again, so that mapped pages do not pile up in memory."""
        with _opened(self.mosaic.source) as (array, _):
            index = list(self.window)
            if len(array.shape) == 3:
                index.insert(self.mosaic.channel_axis % 3, slice(None))
            return as_image(np.array(array[tuple(index)]), self.mosaic.channel_axis)


def open_mosaic(source: Any, name: str, channel_axis: int = -1) -> Mosaic:
    """Check a path or an array. TIFF, Zarr and ``.npy`` stay on disk; other formats can only be decoded whole."""
    if isinstance(source, str | os.PathLike):
        source = Path(source).absolute()
        if not source.is_dir() and format_of(source).name not in ("TIFF", "NumPy"):
            source = read_mask(source) if name == "mask" else read_image(source)
    elif not hasattr(source, "shape"):
        source = as_image(source, channel_axis)
        channel_axis = -1
    with _opened(source) as (array, own_axis):
        shape = list(array.shape)
    channel_axis = channel_axis if own_axis is None else own_axis
    if len(shape) not in (2, 3) or 0 in shape or channel_axis not in range(-3, 3):
        raise ValueError(f"{name} must be (H, W) or (H, W, C) and not empty, got {shape}, channel_axis={channel_axis}")
    if len(shape) == 3 and channel_axis == -1 and own_axis is None and is_far_shorter(shape[0], tuple(shape[1:])):
        raise ValueError(f"{name} of shape {shape} seems to have the channels first; set channel_axis to 0, or else 2")
    if len(shape) == 3:
        del shape[channel_axis]
    return Mosaic(source, (shape[0], shape[1]), channel_axis)


@contextlib.contextmanager
def _opened(source: Any) -> Iterator[tuple[Any, int | None]]:
    """Something to slice, and the axis of its channels if the file says."""
    if not isinstance(source, Path):
        yield source, None
        return
    zarr = require("zarr", "dask")
    with decoding(source):
        if source.is_dir():
            if not any((source / name).exists() for name in ("zarr.json", ".zarray", ".zgroup")):
                raise RefusalError("it is a folder, but not a Zarr array")
            array = zarr.open(source, mode="r")
            if isinstance(array, zarr.Group):
                raise RefusalError(f"it is a Zarr group; name one of its arrays: {', '.join(sorted(array.keys()))}")
            yield array, None
        elif format_of(source).name == "NumPy":
            yield np.load(source, mmap_mode="r"), None
        else:
            import tifffile

            from sspx.files.readers.tiff import count_frames, main_series, meaning_of

            with tifffile.TiffFile(source) as tiff:
                stack, *others = main_series(tiff)
                page = stack.keyframe
                if others or count_frames(stack) > 1 or meaning_of(page).model != "direct" or page.colormap is not None:
                    raise RefusalError("tiles need a TIFF of one grey, RGB or multi-band picture")
                if page.tags.valueof("Orientation", 1) != 1:
                    raise RefusalError("it is stored turned or mirrored; save it upright")
                axis = 0 if stack.axes[0] in "CS" else -1
                if stack.dataoffset is not None:  # uncompressed, perhaps in one huge strip
                    yield np.memmap(source, tiff.byteorder + stack.dtype.char, "r", stack.dataoffset, stack.shape), axis
                else:
                    yield zarr.open(stack.aszarr(level=0), mode="r"), axis
