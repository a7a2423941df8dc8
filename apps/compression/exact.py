"""The parts of a file that are exact: alpha on its steps, and samples packed by LZMA."""

import lzma
import zlib

import numpy as np

from sspx.apps.compression import entropy
from sspx.apps.compression.container import Header
from sspx.apps.compression.samples import code_samples

_LZMA = [{"id": lzma.FILTER_LZMA2, "preset": 6, "dict_size": 1 << 23}]
_WORTH_PACKING = 1.25  # LZMA is slow, so it is only tried where deflate comes within this of the size to beat
_PROBE_BYTES = 1 << 22  # as judged from this much of the picture


def write_alpha(header: Header, alpha: np.ndarray) -> tuple[bytes, np.ndarray]:
    """Round (H, W) alpha to the header's steps, which keep clear and opaque. Returns a stream and its alpha."""
    levels = ((np.arange(header.peak + 1) * header.alpha_steps + header.peak // 2) // header.peak).astype(np.uint16)[
        alpha
    ]
    stream = entropy.writing(entropy.room_for(alpha.size))
    code_samples(stream, levels[..., None].copy(), header.alpha_steps, 0)
    return entropy.finish(stream), _alpha_values(header)[levels]


def read_alpha(header: Header, payload: bytes) -> np.ndarray:
    """The inverse of `write_alpha`."""
    levels = np.zeros((*header.shape[:2], 1), np.uint16)
    code_samples(entropy.reading(payload), levels, header.alpha_steps, 0)
    return _alpha_values(header)[levels[..., 0]]


def _alpha_values(header: Header) -> np.ndarray:
    return ((np.arange(header.alpha_steps + 1) * header.peak + header.alpha_steps // 2) // header.alpha_steps).astype(
        np.uint16
    )


def pack_samples(image: np.ndarray, size_to_beat: int) -> bytes | None:
    """The samples, or their differences from the row above, through LZMA; None if that is not smaller."""
    differences = image.copy()
    differences[1:] -= image[:-1]
    forms = [form.astype(image.dtype.newbyteorder(">")).tobytes() for form in (image, differences)]
    start = max(len(forms[0]) - _PROBE_BYTES, 0) // 2
    estimates = [
        len(zlib.compress(form[start : start + _PROBE_BYTES])) * max(len(form) / _PROBE_BYTES, 1) for form in forms
    ]
    packings = [
        bytes([kind]) + lzma.compress(form, lzma.FORMAT_RAW, filters=_LZMA)
        for kind, form in enumerate(forms)
        if estimates[kind] < _WORTH_PACKING * min(size_to_beat, *estimates)
    ]
    return min((packed for packed in packings if len(packed) < size_to_beat), key=len, default=None)


def unpack_samples(header: Header, packed: bytes) -> np.ndarray:
    """The inverse of `pack_samples`."""
    dtype = np.dtype(header.dtype)
    try:
        raw = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=_LZMA).decompress(
            packed[1:], int(np.prod(header.shape)) * dtype.itemsize
        )
        samples = np.frombuffer(raw, dtype.newbyteorder(">")).reshape(header.shape)
    except (lzma.LZMAError, ValueError):
        raise ValueError("data has a valid checksum but malformed packed samples") from None
    return samples.cumsum(0, dtype) if packed[0] else samples.astype(dtype)
