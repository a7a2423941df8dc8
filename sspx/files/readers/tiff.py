"""TIFF files of any depth and any number of bands, through tifffile."""

import contextlib
import functools
import logging
import math
import re
import struct
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
import tifffile
from PIL import ExifTags, Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from sspx.files.exif import tiff_exif
from sspx.files.georeference import TAG_CODES, Georeference
from sspx.files.meaning import Meaning, alpha_by_count, peak_of
from sspx.files.readers import pillow
from sspx.files.readers.band_names import band_names
from sspx.files.readers.decoding import Frames, RefusalError, check_size

# tifffile's names for rows, columns, channels and samples. Any other axis counts frames.
_PICTURE_AXES = "YXCS"
_MODELS: dict[int, Any] = {
    PHOTOMETRIC.MINISBLACK: "direct",
    PHOTOMETRIC.RGB: "direct",
    PHOTOMETRIC.PALETTE: "direct",
    PHOTOMETRIC.MINISWHITE: "white-is-zero",
    PHOTOMETRIC.SEPARATED: "CMYK",
}
_ALPHAS: dict[int, Any] = {EXTRASAMPLE.ASSOCALPHA: "premultiplied", EXTRASAMPLE.UNASSALPHA: "straight"}
_PROFILE_TAG, _GDAL_TAG, _NO_DATA_TAG = 34675, 42112, 42113
# The tags that change what the samples are or mean: the layout, the description, the palette and the place.
_NEEDED_TAGS = {*range(256, 267), 270, 273, 274, *range(277, 280), 284, 317, 320, *range(322, 326), 338, 339, 347}
_NEEDED_TAGS |= {_PROFILE_TAG, _NO_DATA_TAG, *TAG_CODES}
_OTHER_METADATA = {700: "XMP", 33723: "IPTC", 34377: "Photoshop's resources"}

# tifffile logs each fault that it reads past; with no handler, Python would print that beside the error.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def open_frames(file: BinaryIO) -> Frames:
    """Every page of every stack, in the file's order. The metadata is the first page's."""
    tiff = tifffile.TiffFile(file)
    stacks = main_series(tiff)
    check_whole(tiff)
    frames, page = _frames_of(file, tiff, stacks), stacks[0].keyframe
    other = [name for tag, name in _OTHER_METADATA.items() if tag in page.tags]
    other += ["the OME or ImageJ description"] * (page.is_ome or page.is_imagej)
    if len(tiff.pages) > sum(map(len, stacks)) or page.subifds:
        other.append("the mask band" if any(stack.keyframe.is_mask for stack in tiff.series) else "further pages")
    metadata: dict[str, Any] = {"exif": _exif(file, tiff, page), "gdal_metadata": _gdal_metadata(page)}
    metadata["other_metadata"] = tuple(other)
    return frames._replace(describe=lambda index: replace(frames.describe(index), **metadata))


def _gdal_metadata(page: Any) -> str:
    """Without the statistics, which a window or a lossy copy would make false, and which GDAL computes anew."""
    text = page.tags.valueof(_GDAL_TAG)
    text = re.sub(r'<Item name="STATISTICS_[^<]*</Item>\s*', "", text) if isinstance(text, str) else ""
    return text if "<Item" in text else ""


def _exif(file: BinaryIO, tiff: Any, page: Any) -> bytes:
    """The page's EXIF as a block, without what writers fill in whether or not they have anything to say."""
    source, tags = Image.Exif(), ExifTags.Base
    source.endian, source.bigtiff = tiff.byteorder, tiff.is_bigtiff
    with contextlib.suppress(Exception):  # odd metadata is no reason to refuse the pixels
        source.load_from_fp(file, page.offset)
        exif = tiff_exif(source)
        if page.is_shaped or page.is_ome or page.is_imagej:  # their descriptions are of this file's layout
            exif.pop(tags.ImageDescription, None)
        if exif.get(tags.XResolution, 1) in (1, 72):
            for tag in (tags.XResolution, tags.YResolution, tags.ResolutionUnit):
                exif.pop(tag, None)
        return exif.tobytes() if exif.keys() - {tags.Software} else b""
    return b""


def _frames_of(file: BinaryIO, tiff: Any, stacks: list[Any]) -> Frames:
    first = stacks[0]
    if first.dtype.kind == "c":
        raise RefusalError("it holds complex numbers; save their magnitude")
    if not _is_decoded_by_tifffile(first.keyframe):
        return _converted_frames(file, first.keyframe)
    if _has_a_page_for_each_row(first):
        return Frames(1, lambda _: meaning_of(first.keyframe), lambda _: _decode(first, *first.shape[:2]))
    if first.kind in ("generic", "uniform") and first.keyframe.imagedepth == 1:
        # Such series group the pages that are coded alike, whatever their order and their palettes.
        numbers = sorted(page.index for stack in stacks for page in stack if isinstance(page.index, int))
        page_at = functools.lru_cache(maxsize=1)(lambda frame: tiff.pages[numbers[frame]].aspage())
        return Frames(len(numbers), lambda i: meaning_of(page_at(i)), lambda i: _decode_frames(page_at(i))[0])
    places = [(which, index) for which, stack in enumerate(stacks) for index in range(count_frames(stack))]
    load = functools.lru_cache(maxsize=1)(lambda which: _decode_frames(stacks[which]))
    return Frames(
        len(places),
        lambda frame: meaning_of(stacks[places[frame][0]].keyframe),
        lambda frame: np.require(load(places[frame][0])[places[frame][1]], requirements=["W", "E"]),
    )


def _has_a_page_for_each_row(stack: Any) -> bool:
    """tifffile saves an (H, W, bands) array as H pages unless told otherwise. No stack has slices so narrow."""
    return stack.axes == "QYX" and max(4 * stack.shape[2], 16) <= min(stack.shape[:2])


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


def count_frames(stack: Any) -> int:
    """The number of pictures in a series or a page."""
    return math.prod(size for size, axis in zip(stack.shape, stack.axes, strict=True) if axis not in _PICTURE_AXES)


def check_whole(tiff: Any) -> None:
    """Raise EOFError if the file was cut. tifffile would skip the missing pages and tags, and fill in the pixels."""
    file, layout, pages = tiff.filehandle, tiff.tiff, list(tiff.pages)
    for page in pages:
        if max(np.add(page.dataoffsets, page.databytecounts, dtype=float), default=0) > file.size:
            raise EOFError("the pixels end past the end of the file")
    for page in {0: pages[0], len(pages) - 1: pages[-1]}.values():
        if page.is_virtual:
            return
        file.seek(page.offset)
        (count,) = struct.unpack(layout.tagnoformat, file.read(layout.tagnosize))
        entries = file.read(count * layout.tagsize)
        (following,) = struct.unpack(layout.offsetformat, file.read(layout.offsetsize))
        listed = set(np.frombuffer(entries, f"{tiff.byteorder}u2")[:: layout.tagsize // 2].tolist())
        if lost := (listed & _NEEDED_TAGS) - set(page.aspage().tags.keys()):
            raise EOFError(f"its tag {min(lost)} lies past the end of the file")
    if following and following not in {page.offset for page in pages}:
        raise EOFError(f"page {len(pages) + 1} lies past the end of the file")
    # ImageJ, and tifffile if told to, describe a whole stack in its first page.
    stack, stated = tiff.series[0], (tiff.imagej_metadata or {}).get("images", 1)
    stated_bytes = stack.nbytes if stack.kind == "shaped" else stated * pages[0].nbytes
    is_one_block = len(pages) == 1 and pages[0].is_final and stated_bytes > pages[0].nbytes
    if is_one_block and pages[0].dataoffsets[0] + stated_bytes > file.size:
        raise EOFError("the pixels end past the end of the file")


def meaning_of(page: Any) -> Meaning:
    """What a page's tags declare."""
    bits, unsigned = page.bitspersample, page.dtype is not None and page.dtype.kind in "bu"
    model: Any = _MODELS.get(page.photometric, "direct") if _is_decoded_by_tifffile(page) else "converted"
    palette = _palette(page)
    colours = 4 if model == "CMYK" else 3 if page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) else 1
    if model == "CMYK" and (page.samplesperpixel < colours or page.tags.valueof("InkSet", 1) != 1):
        model = "direct"  # other inks are plain bands
    if page.extrasamples:
        alpha = _ALPHAS.get(page.extrasamples[-1])
    else:  # OpenCV leaves RGBA's fourth band undeclared
        alpha = alpha_by_count(page.samplesperpixel) if colours == 3 else None
    no_data, orientation = page.tags.valueof(_NO_DATA_TAG), page.tags.valueof("Orientation")
    return Meaning(
        model=model,
        palette=palette,
        indices_are_data=palette is not None,
        peak=peak_of(bits) if unsigned and isinstance(bits, int) else None,
        alpha=alpha,
        profile=page.iccprofile,
        lossy=page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG) and bits == 8,
        no_data=_as_number(no_data),
        orientation=int(orientation) if orientation in range(1, 9) else 1,
        georeference=Georeference.from_tiff(page.tags),
        band_names=band_names(page),
    )


def _as_number(text: Any) -> float | None:
    try:
        return float(str(text).replace(",", "."))
    except ValueError:  # no tag, or one that holds no number
        return None


def _palette(page: Any) -> np.ndarray | None:
    """TIFF stores 16-bit colours. Most writers mean 8 bits, and store them times 257, times 256 or as they are."""
    # Given a palette after the pixels, GDAL leaves a map's photometric tag at grey, and reads the palette all the same.
    is_grey_map = page.is_geotiff and (page.photometric, page.samplesperpixel) == (PHOTOMETRIC.MINISBLACK, 1)
    is_indexed = page.photometric == PHOTOMETRIC.PALETTE or (is_grey_map and page.dtype in (np.uint8, np.uint16))
    if not is_indexed or page.colormap is None:
        return None
    colours = np.ascontiguousarray(np.reshape(page.colormap, (3, -1)).T, np.uint16)
    if colours.max() < 256:
        return colours.astype(np.uint8)
    return colours if (colours % 257).any() and (colours % 256).any() else (colours >> 8).astype(np.uint8)


def _is_decoded_by_tifffile(page: Any) -> bool:
    return page.photometric in _MODELS or (page.photometric, page.compression) == (PHOTOMETRIC.YCBCR, COMPRESSION.JPEG)


def _converted_frames(file: BinaryIO, page: Any) -> Frames:
    """Pillow turns CIELAB and YCbCr into RGB."""
    if page.bitspersample != 8:
        name = getattr(page.photometric, "name", page.photometric)
        raise RefusalError(f"it is a {page.bitspersample}-bit TIFF in {name} colour; save it as RGB")
    frames = pillow.open_frames(file)
    place = Georeference.from_tiff(page.tags)
    return frames._replace(describe=lambda i: replace(frames.describe(i), model="converted", georeference=place))


def _decode(stack: Any, height: int, width: int, *, mapped: bool = False) -> np.ndarray:
    check_size(height, width)
    samples = stack.asarray(out="memmap" if mapped else None, maxworkers=1)
    return samples.view(np.uint8) if samples.dtype == bool else samples


def _decode_frames(stack: Any) -> np.ndarray:
    """A series or a page as (frames, H, W, C)."""
    height, width = stack.keyframe.imagelength, stack.keyframe.imagewidth
    order = sorted(range(stack.ndim), key=lambda axis: _PICTURE_AXES.find(stack.axes[axis]))
    samples = _decode(stack, height, width, mapped=count_frames(stack) > 1)
    return samples.transpose(order).reshape(count_frames(stack), height, width, -1)
