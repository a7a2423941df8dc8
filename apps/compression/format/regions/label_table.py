"""The user's own label of each connected region."""

import zlib

import numpy as np

from sspx.apps.compression.format.errors import FormatError

LABEL_TABLE_KEY = ".labels"  # version 1 keeps the table as this item of metadata
RAW_DEFLATE = -15


def read_label_table(packed: bytes, n_regions: int) -> np.ndarray:
    """The table holds zigzag-coded differences as deflated byte planes: the lowest bytes, then the next, and so on."""
    stream = zlib.decompressobj(RAW_DEFLATE)
    try:
        raw = stream.decompress(packed, 8 * n_regions + 1)
    except zlib.error:
        raw = b""
    if len(raw) != 8 * n_regions or not stream.eof or stream.unused_data:
        raise FormatError("data has a valid checksum but a malformed table of labels")
    zigzag = np.frombuffer(raw, np.uint8).reshape(8, n_regions).T.copy().view("<u8")[:, 0]
    return ((zigzag >> 1).astype(np.int64) ^ -(zigzag & 1).astype(np.int64)).cumsum()
