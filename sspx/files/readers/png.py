"""PNG. Pillow cuts 16-bit colour to 8 bits and misses some transparency, so libpng decodes all that it can."""

import logging
import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL import Image

from sspx.files.meaning import Cicp, Meaning, peak_of
from sspx.files.readers import pillow
from sspx.files.readers.decoding import Frames, RefusalError, check_size

_LIBPNG_MAX_SIDE = 1_000_000
_DEPTH_BYTE = 24
_COLOUR_CHUNK_BYTES = {b"gAMA": 4, b"cHRM": 32, b"sRGB": 1}
_OTHER_METADATA = {
    b"XMP": "XMP",
    b"text": "text chunks",
    b"pHYs": "the resolution",
    b"tIME": "the time of the last change",
    b"bKGD": "the background colour",
    b"sBIT": "the count of significant bits",
    b"caBX": "content credentials",
    b"mDCV": "HDR levels",
    b"cLLI": "HDR levels",
}

# libpng remarks on every interlaced file; with no handler, Python would print that.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


def open_frames(file: BinaryIO) -> Frames:
    """A still or an animation. As in Pillow, gAMA and cHRM are not applied."""
    data = file.read()
    picture, chunks, depth = Image.open(file), dict(_chunks_of_meaning(data)), data[_DEPTH_BYTE]
    if b"eXIf" in chunks:  # it may follow the pixels, where Pillow has not looked yet
        picture.info["exif"] = b"Exif\0\0" + chunks[b"eXIf"]
    frames, animated = pillow.frames_of(picture), getattr(picture, "n_frames", 1) > 1
    fits_libpng = max(picture.size) <= _LIBPNG_MAX_SIDE
    by_pillow = picture.mode == "P" or not fits_libpng or (animated and depth < 16)
    peak = None if picture.mode == "P" else peak_of(depth)
    png_colour = {kind: chunks[kind] for kind, size in _COLOUR_CHUNK_BYTES.items() if len(chunks.get(kind, "")) == size}
    other = tuple({name: None for kind, name in _OTHER_METADATA.items() if kind in chunks})

    def describe(index: int) -> Meaning:
        meaning = frames.describe(index) if peak is None else replace(frames.describe(index), peak=peak)
        meaning = replace(meaning, png_colour=png_colour, other_metadata=other)
        if b"cICP" not in chunks:
            return meaning
        primaries, transfer, _, full_range = chunks[b"cICP"]
        if not full_range:
            raise RefusalError("its cICP chunk declares narrow-range video levels; save it with the full range")
        return replace(meaning, cicp=Cicp(primaries, transfer), profile=None)

    def decode(index: int) -> np.ndarray:
        check_size(picture.height, picture.width)
        if by_pillow:
            samples = frames.decode(index)
        else:
            samples = imagecodecs.apng_decode(data, index=index) if animated else imagecodecs.png_decode(data)
        if peak is None:
            return samples
        return np.minimum(samples, 1) if peak == 1 else samples // np.uint8(255 // peak)  # both libraries stretch

    def describe_expanded(index: int) -> Meaning:
        return replace(describe(index), palette=None, alpha="straight" if "transparency" in picture.info else None)

    def decode_expanded(_: int) -> np.ndarray:
        check_size(picture.height, picture.width)
        return imagecodecs.png_decode(data)

    expands = picture.mode == "P" and fits_libpng and not animated
    expanded = Frames(1, describe_expanded, decode_expanded) if expands else None
    return frames._replace(describe=describe, decode=decode, expanded=expanded)


def _chunks_of_meaning(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """All but the pixels. The three kinds of text chunk are named by what they hold."""
    position, kind = 8, b""
    while position + 8 <= len(data) and kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", data, position)
        if kind in (b"tEXt", b"zTXt", b"iTXt"):
            if not data.startswith(b"Raw profile type exif", position + 8):
                yield b"XMP" if data.startswith(b"XML:com.adobe.xmp", position + 8) else b"text", b""
        elif kind not in (b"IDAT", b"fdAT"):
            yield kind, data[position + 8 : position + 8 + length]
        position += length + 12
