"""PNG of every depth, with a palette, a colour description and EXIF."""

import contextlib
import struct
import zlib

import imagecodecs
import numpy as np

from sspx.files import colour
from sspx.files.meaning import Meaning
from sspx.files.readers.png import LIBPNG_MAX_SIDE

_LEVEL = 3  # of zlib: about a tenth larger than level 6, in a third of the time
_SIGNATURE_BYTES, _HEADER_BYTES = 8, 33
_GREY, _INDEXED = 0, 3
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
    chunks = _colour_chunks(meaning, grey=np.atleast_3d(samples).shape[2] < 3 and meaning.palette is None)
    if meaning.exif:
        chunks[b"eXIf"] = meaning.exif.removeprefix(b"Exif\0\0")
    encoder = imagecodecs.png_encode if max(samples.shape) <= LIBPNG_MAX_SIDE else imagecodecs.spng_encode
    if (palette := meaning.palette) is None and meaning.peak not in (1, 3, 15):
        data = bytes(encoder(samples, level=_LEVEL))
        return data[:_HEADER_BYTES] + _framed(chunks) + data[_HEADER_BYTES:]
    largest = meaning.peak if palette is None else len(palette) - 1
    depth = next(bits for bits in (1, 2, 4, 8) if (largest or 0) < 2**bits)
    if palette is not None:
        chunks[b"PLTE"] = palette[:, :3].tobytes()
        if palette.shape[1] == 4:
            chunks[b"tRNS"] = palette[:, 3].tobytes().rstrip(b"\xff") or b"\xff"
    # Below 16 bits, PNG filters a band byte by byte, so the packed rows are coded like 8-bit grey under another header.
    packed = imagecodecs.packints_encode(samples, depth, runlen=samples.shape[1])
    data = bytes(encoder(np.frombuffer(packed, np.uint8).reshape(len(samples), -1), level=_LEVEL))
    header = struct.pack(">IIBB3x", *samples.shape[::-1], depth, _GREY if palette is None else _INDEXED)
    return data[:_SIGNATURE_BYTES] + _framed({b"IHDR": header} | chunks) + data[_HEADER_BYTES:]


def _colour_chunks(meaning: Meaning, grey: bool) -> dict[bytes, bytes]:
    """Code points get a profile beside them where one can say the same, as few programs read cICP."""
    chunks = dict(meaning.png_colour)
    if meaning.cicp and not meaning.profile and _UNSPECIFIED not in meaning.cicp:
        chunks[b"cICP"] = bytes([*meaning.cicp, 0, 1])  # RGB, in the full range
    with contextlib.suppress(ValueError):
        if profile := colour.profile_of(meaning, grey=grey):
            chunks[b"iCCP"] = b"ICC profile\0\0" + zlib.compress(profile)
    return chunks


def _framed(chunks: dict[bytes, bytes]) -> bytes:
    return b"".join(
        len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4) for kind, data in chunks.items()
    )
