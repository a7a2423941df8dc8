"""TIFF files of any depth and any number of bands, through tifffile."""

import contextlib
import functools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from sspx.files.colour import straighten_alpha
from sspx.files.decoding import Frames, RefusalError, Stored, check_size, is_far_shorter

# tifffile's names for rows, columns, channels and samples. Any other axis counts frames.
_PICTURE_AXES = "YXCS"


@contextlib.contextmanager
def open_tiff(path: Path) -> Iterator[Frames | None]:
    """Open a TIFF, or give None if it holds a palette, inks or CIELAB, which Pillow turns into colours."""
    with tifffile.TiffFile(path) as tiff:
        stacks = main_series(tiff)
        if not holds_intensities(stacks[0].keyframe):
            yield None
            return
        if stacks[0].axes == "QYX" and is_far_shorter(stacks[0].shape[2], stacks[0].shape[:2]):
            check_size(*stacks[0].shape[:2])  # tifffile saves an (H, W, bands) array as H pages unless told otherwise
            yield Frames(1, lambda _: Stored(stacks[0].asarray()))
            return
        places = [(which, index) for which, stack in enumerate(stacks) for index in range(count_frames(stack))]

        @functools.lru_cache(maxsize=1)
        def load(which: int) -> np.ndarray:
            stack, page = stacks[which], stacks[which].keyframe
            check_size(page.imagelength, page.imagewidth)
            if max(np.add(page.dataoffsets, page.databytecounts)) > tiff.filehandle.size:
                raise EOFError("the pixels end past the end of the file")
            order = sorted(range(stack.ndim), key=lambda axis: _PICTURE_AXES.find(stack.axes[axis]))
            pixels = stack.asarray(out="memmap" if count_frames(stack) > 1 else None)
            return pixels.transpose(order).reshape(count_frames(stack), page.imagelength, page.imagewidth, -1)

        def decode(frame: int) -> Stored:
            which, index = places[frame]
            return _interpret(load(which)[index], stacks[which].keyframe)

        yield Frames(len(places), decode)


def main_series(tiff: tifffile.TiffFile) -> list[Any]:
    """The file's stacks of pictures, without its thumbnails, masks and slide labels."""
    if not tiff.series:
        raise EOFError("the TIFF lists no page")
    first = tiff.pages.first
    if tiff.is_dng or first.photometric == PHOTOMETRIC.CFA or (first.is_reduced and first.subifds):
        raise RefusalError("it is a camera's raw file; convert it to PNG, TIFF or JPEG")
    if tiff.is_svs or tiff.series[0].is_pyramidal:
        return tiff.series[:1]
    return [s for s in tiff.series if not (s.keyframe.is_reduced or s.keyframe.is_mask)] or tiff.series[:1]


def holds_intensities(page: Any) -> bool:
    """Whether tifffile gives the page as grey, RGB or bands."""
    plain = page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB)
    return plain or (page.photometric, page.compression) == (PHOTOMETRIC.YCBCR, COMPRESSION.JPEG)


def count_frames(stack: Any) -> int:
    """The number of pictures in a series."""
    return math.prod(size for size, axis in zip(stack.shape, stack.axes, strict=True) if axis not in _PICTURE_AXES)


def _interpret(pixels: np.ndarray, page: Any) -> Stored:
    if page.bitspersample < 8:
        pixels = pixels.astype(np.uint8) * np.uint8(255 // (2**page.bitspersample - 1))
    if page.photometric == PHOTOMETRIC.MINISWHITE and pixels.dtype.kind == "u":
        pixels = np.dstack([2 ** max(page.bitspersample, 8) - 1 - pixels[..., 0], pixels[..., 1:]])
    if page.extrasamples == (EXTRASAMPLE.ASSOCALPHA,):
        pixels = straighten_alpha(pixels)
    pixels = pixels[..., 0] if pixels.shape[2] == 1 else pixels
    return Stored(pixels, page.tags.valueof("Orientation", 1), page.iccprofile)
