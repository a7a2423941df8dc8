"""Samples through LZMA, for pictures that repeat themselves."""

import lzma
import math

import numpy as np

from sspx.apps.compression.format.errors import FormatError
from sspx.apps.compression.format.version1.header import Header

LZMA_FILTER = {"id": lzma.FILTER_LZMA2, "dict_size": 1 << 23}


def read_lzma_samples(header: Header, extra: bytes) -> np.ndarray:
    """All channels of the picture. Unless the first byte is 0, they are differences from the row above."""
    dtype = np.dtype(header.dtype)
    size = math.prod(header.shape) * dtype.itemsize
    stream = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[LZMA_FILTER])
    try:
        raw = stream.decompress(extra[1:], size + 1)
    except lzma.LZMAError:
        raw = b""
    if len(raw) != size or not stream.eof:
        raise FormatError("data has a valid checksum but malformed LZMA samples")
    samples = np.frombuffer(raw, dtype.newbyteorder(">")).reshape(header.shape)
    return samples.cumsum(0, dtype) if extra[0] else samples.astype(dtype)
