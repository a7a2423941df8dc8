"""JPEG XL. imagecodecs gives the samples alone, so their meaning is read from the header (ISO/IEC 18181-1)."""

import functools
from dataclasses import replace
from io import BytesIO
from typing import BinaryIO

import imagecodecs
import numpy as np

from sspx.files import colour
from sspx.files.exif import without_orientation
from sspx.files.meaning import Cicp, Meaning, peak_of
from sspx.files.readers import pillow
from sspx.files.readers.boxes import find_boxes
from sspx.files.readers.decoding import Frames, RefusalError, check_size

_HEADER_BYTES = 4096
_ASPECT_RATIOS = (0, 1, 12 / 10, 4 / 3, 3 / 2, 16 / 9, 5 / 4, 2)
_ALPHA, _GREY, _CUSTOM, _D65, _P3, _DISPLAY_P3 = 0, 1, 2, 1, 11, 12
_MEASUREMENTS = Cicp(transfer=8)  # imagecodecs tags all deep arrays as linear sRGB, so such samples stay as stored


class _Bits:
    """The header's fields, least significant bit first."""

    def __init__(self, data: bytes) -> None:
        self.rest = int.from_bytes(data, "little")

    def take(self, count: int = 1) -> int:
        self.rest, value = self.rest >> count, self.rest & ((1 << count) - 1)
        return value

    def choose(self, *codes: tuple[int, int]) -> int:
        """Two bits choose among four codes, each an offset and a number of further bits."""
        offset, count = codes[self.take(2)]
        return offset + self.take(count)

    def enum(self) -> int:
        return self.choose((0, 0), (1, 0), (2, 4), (18, 6))

    def size(self) -> tuple[int, int]:
        small = self.take()

        def side() -> int:
            return 8 * (self.take(5) + 1) if small else self.choose((1, 9), (1, 13), (1, 18), (1, 30))

        height, ratio = side(), self.take(3)
        return height, int(height * _ASPECT_RATIOS[ratio]) if ratio else side()

    def peak(self) -> int | None:
        if not self.take():
            return peak_of(self.choose((8, 0), (10, 0), (12, 0), (1, 6)))
        self.choose((32, 0), (16, 0), (24, 0), (1, 6))  # floats: their bits, and those of the exponent
        self.take(4)
        return None

    def chromaticity(self) -> tuple[float, float]:
        x, y = (self.choose((0, 19), (1 << 19, 19), (1 << 20, 20), (1 << 21, 21)) for _ in range(2))
        return (x >> 1 ^ -(x & 1)) / 1e6, (y >> 1 ^ -(y & 1)) / 1e6


def open_frames(file: BinaryIO) -> Frames:
    """A still, which libjxl turns upright, or an animation. A recompressed JPEG is restored, and read as a JPEG."""
    data = file.read()
    boxes = b"" if data.startswith(b"\xff\x0a") else data
    if find_boxes(boxes, b"jbrd"):
        return pillow.open_frames(BytesIO(imagecodecs.jpegxl_decode_jpeg(data, numthreads=1)))
    parts = find_boxes(boxes, b"jxlc") + [part[4:] for part in find_boxes(boxes, b"jxlp")] if boxes else [data]
    bits = _Bits(b"".join(part[:_HEADER_BYTES] for part in parts)[2:_HEADER_BYTES])
    check_size(*bits.size())
    packed = find_boxes(boxes, b"brob")  # each is a box's type, and its content in Brotli
    blocks = find_boxes(boxes, b"Exif") + [imagecodecs.brotli_decode(box[4:]) for box in packed if box[:4] == b"Exif"]
    exif = without_orientation(b"".join(block[4 + int.from_bytes(block[:4]) :] for block in blocks))
    meaning, animated = (Meaning(cicp=Cicp(), exif=exif), False) if bits.take() else _read_metadata(bits, exif)
    if find_boxes(boxes, b"xml ") or any(box[:4] == b"xml " for box in packed):
        meaning = replace(meaning, other_metadata=("XMP",))

    @functools.cache
    def frames() -> np.ndarray:
        decoded = imagecodecs.jpegxl_decode(data)
        return decoded if animated and decoded.ndim > 2 + (decoded.shape[-1] <= 4) else decoded[None]

    return Frames(len(frames()) if animated else 1, lambda _: meaning, lambda index: frames()[index])


def _read_metadata(bits: _Bits, exif: bytes) -> tuple[Meaning, bool]:
    animated = bool(bits.take()) and _read_extra_fields(bits)
    peak = bits.peak()
    bits.take()  # whether 16-bit buffers suffice
    extra_bands = bits.choose((0, 0), (1, 0), (2, 4), (1, 12))
    premultiplied: bool | None = False
    if extra_bands > 1 or (extra_bands and not bits.take() and (premultiplied := _read_alpha(bits)) is None):
        raise RefusalError("it is a JPEG XL image with bands beyond colour and alpha; save it as TIFF")
    bits.take()  # whether it is coded in XYB
    space = Cicp() if bits.take() else _read_colour_space(bits)
    meaning = Meaning(
        peak=peak,
        alpha="premultiplied" if premultiplied else "straight" if extra_bands else None,
        profile=space if isinstance(space, bytes) else None,
        cicp=space if isinstance(space, Cicp) and space != _MEASUREMENTS else None,
        exif=exif,
    )
    return meaning, animated


def _read_extra_fields(bits: _Bits) -> bool:
    """Pass over the orientation, the intrinsic size, the preview and the animation. Say whether it is animated."""
    bits.take(3)
    if bits.take():
        bits.size()
    if bits.take():
        codes = ((16, 0), (32, 0), (1, 5), (33, 9)) if bits.take() else ((1, 6), (65, 8), (321, 10), (1345, 12))
        bits.choose(*codes)
        if not bits.take(3):
            bits.choose(*codes)
    if animated := bits.take():
        bits.choose((100, 0), (1000, 0), (1, 10), (1, 30))
        bits.choose((1, 0), (1001, 0), (1, 8), (1, 10))
        bits.choose((0, 0), (0, 3), (0, 16), (0, 32))
        bits.take()
    return bool(animated)


def _read_alpha(bits: _Bits) -> bool | None:
    """Whether an extra band is premultiplied alpha. None if it is not alpha."""
    if bits.enum() != _ALPHA:
        return None
    bits.peak()
    bits.choose((0, 0), (3, 0), (4, 0), (1, 3))  # its subsampling
    bits.take(8 * bits.choose((0, 0), (0, 4), (16, 5), (48, 10)))  # its name
    return bool(bits.take())


def _read_colour_space(bits: _Bits) -> Cicp | bytes:
    """Code points, or an ICC profile for a gamma or for chromaticities that are spelled out."""
    if bits.take():
        raise RefusalError(
            "it is a JPEG XL image with an ICC profile, which imagecodecs cannot extract; save it as PNG"
        )
    grey, white = bits.enum() == _GREY, bits.enum()
    white_point = bits.chromaticity() if white == _CUSTOM else None
    primaries = 1 if grey else bits.enum()
    corners = [bits.chromaticity() for _ in range(3)] if primaries == _CUSTOM else None
    primaries = _DISPLAY_P3 if (primaries, white) == (_P3, _D65) else primaries
    gamma, transfer = (1e7 / bits.take(24), Cicp().transfer) if bits.take() else (None, bits.enum())
    cicp = Cicp(primaries, transfer)
    return colour.build_profile(cicp, grey, white_point, corners, gamma) if white_point or corners or gamma else cicp
