"""PNG of every depth, with a palette, a colour description and EXIF."""

import contextlib
import struct
import zlib

import imagecodecs
import numpy as np

from sspx.files import colour
from sspx.files.meaning import Meaning

_LEVEL = 4  # of libdeflate; with one fixed filter, as small as libpng's level 3 and nearly three times as quick
_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES, _INDEXED = {1: 0, 2: 4, 3: 2, 4: 6}, 3  # by the number of channels, and for a palette
_NO_FILTER, _UP_FILTER = 0, 2
_IDAT_BYTES = 1 << 20
_UNSPECIFIED = 2  # as a CICP code point, which PNG does not allow


def can_store(samples: np.ndarray, meaning: Meaning) -> bool:
    """Whether (H, W, C) samples can be written as they are."""
    if meaning.model != "direct" or meaning.alpha == "premultiplied":
        return False
    is_one_byte = samples.dtype == np.uint8 and samples.shape[2] == 1
    if (palette := meaning.palette) is not None:
        return is_one_byte and palette.dtype == np.uint8 and samples.max() < len(palette) <= 256
    return meaning.peak is None or (is_one_byte and meaning.peak in (1, 3, 15))


def encode(samples: np.ndarray, meaning: Meaning) -> bytes:
    """The file of (H, W) or (H, W, C) samples of uint8 or uint16."""
    (height, width, channels), palette = np.atleast_3d(samples).shape, meaning.palette
    chunks = _colour_chunks(meaning, grey=channels < 3 and palette is None)
    if meaning.exif:
        chunks[b"eXIf"] = meaning.exif.removeprefix(b"Exif\0\0")
    if palette is not None:
        chunks[b"PLTE"] = palette[:, :3].tobytes()
        if palette.shape[1] == 4:
            chunks[b"tRNS"] = palette[:, 3].tobytes().rstrip(b"\xff") or b"\xff"
    if palette is not None or meaning.peak in (1, 3, 15):
        largest = meaning.peak if palette is None else len(palette) - 1
        depth = next(bits for bits in (1, 2, 4, 8) if (largest or 0) < 2**bits)
        packed = np.frombuffer(imagecodecs.packints_encode(samples, depth, runlen=width), np.uint8)
        scanlines = _filtered(packed.reshape(height, -1), _NO_FILTER)  # differences of indices mean nothing
    else:
        depth, big_endian = 8 * samples.itemsize, np.ascontiguousarray(samples, samples.dtype.newbyteorder(">"))
        scanlines = _filtered(big_endian.reshape(height, -1).view(np.uint8), _UP_FILTER)
    header = struct.pack(">IIBB3x", width, height, depth, _COLOUR_TYPES[channels] if palette is None else _INDEXED)
    stream = bytes(imagecodecs.deflate_encode(scanlines, level=_LEVEL))  # type: ignore[arg-type]
    pixels = [(b"IDAT", stream[start : start + _IDAT_BYTES]) for start in range(0, len(stream), _IDAT_BYTES)]
    framed = (_framed(*chunk) for chunk in [(b"IHDR", header), *chunks.items(), *pixels, (b"IEND", b"")])
    return b"".join([_SIGNATURE, *framed])


def _filtered(rows: np.ndarray, kind: int) -> np.ndarray:
    """Each row of bytes after its filter's type. The "up" filter subtracts the row above."""
    scanlines = np.empty((len(rows), 1 + rows.shape[1]), np.uint8)
    scanlines[:, 0], scanlines[:, 1:] = kind, rows
    if kind == _UP_FILTER:
        scanlines[1:, 1:] -= rows[:-1]
    return scanlines


def _colour_chunks(meaning: Meaning, grey: bool) -> dict[bytes, bytes]:
    """Code points get a profile beside them where one can say the same, as few programs read cICP."""
    chunks = dict(meaning.png_colour)
    if meaning.cicp and not meaning.profile and _UNSPECIFIED not in meaning.cicp:
        chunks[b"cICP"] = bytes([*meaning.cicp, 0, 1])  # RGB, in the full range
    with contextlib.suppress(ValueError):
        if profile := colour.profile_of(meaning, grey=grey):
            chunks[b"iCCP"] = b"ICC profile\0\0" + zlib.compress(profile)
    return chunks


def _framed(kind: bytes, data: bytes) -> bytes:
    return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)
