"""JPEG 2000 of any depth and any number of bands, through imagecodecs."""

import struct
from io import BytesIO
from typing import Any, BinaryIO

import imagecodecs
import numpy as np

from sspx.files.exif import without_orientation
from sspx.files.georeference import Georeference
from sspx.files.meaning import Meaning, alpha_by_count, peak_of
from sspx.files.readers import pillow
from sspx.files.readers.boxes import find_boxes
from sspx.files.readers.decoding import Frames, check_size

_CODESTREAM = b"\xffO\xffQ"
_GEOJP2 = bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03")  # a box that holds a GeoTIFF of one pixel
_EXIF, _XMP = b"JpgTiffExif->JP2", bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_CMYK = b"\0\0\0\x0c"
_ALPHA_TYPES: dict[int, Any] = {1: "straight", 2: "premultiplied"}


def open_frames(file: BinaryIO) -> Frames:
    """A JP2 file or a bare codestream."""
    data = file.read()
    bare = data.startswith(_CODESTREAM)
    boxes = b"" if bare else data
    if find_boxes(boxes, b"jp2h", b"pclr"):
        return pillow.open_frames(file)
    codestream = data if bare else b"".join(find_boxes(data, b"jp2c")[:1])
    right, bottom, left, top, bands, precision = struct.unpack_from(">8x4I16xHB", codestream)
    space = b"".join(find_boxes(boxes, b"jp2h", b"colr")[:1])
    profile = space[3:] if space[:1] in (b"\2", b"\3") else None
    # Each band's definition is (band, type, colour), after their count.
    types = {b: t for box in find_boxes(boxes, b"jp2h", b"cdef") for b, t, _ in struct.iter_unpack(">3H", box[2:])}
    place, is_cmyk = _georeference(boxes), space[3:7] == _CMYK
    # Many writers leave alpha undeclared. On a map, a band that is not declared as alpha is a measurement.
    alpha = _ALPHA_TYPES.get(types.get(bands - 1, 0)) if types or place or is_cmyk else alpha_by_count(bands)
    extras = {box[:16]: box[16:] for box in find_boxes(boxes, b"uuid")}
    meaning = Meaning(
        model="CMYK" if is_cmyk else "direct",
        peak=peak_of(precision + 1) if precision < 128 else None,  # the top bit means signed
        alpha=alpha,
        profile=profile,
        georeference=place,
        exif=without_orientation(extras.get(_EXIF, b"")),
        other_metadata=("XMP",) * (_XMP in extras),
    )

    def decode(_: int) -> np.ndarray:
        check_size(bottom - top, right - left)
        # Given the boxes, OpenJPEG would apply a profile or convert CMYK itself. It is left to convert sYCC.
        return imagecodecs.jpeg2k_decode(codestream if profile or is_cmyk else data, planar=False)

    return Frames(1, lambda _: meaning, decode)


def _georeference(data: bytes) -> Georeference | None:
    for box in find_boxes(data, b"uuid"):
        if box.startswith(_GEOJP2):
            import tifffile

            with tifffile.TiffFile(BytesIO(box.removeprefix(_GEOJP2))) as tiff:
                return Georeference.from_tiff(tiff.pages.first.tags)
    return None
