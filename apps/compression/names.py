"""The user's own label of each connected region, kept as a piece of metadata."""

import zlib

import numpy as np

NAMES_KEY = ".labels"
_RAW_DEFLATE = -15


def pack_names(names: np.ndarray) -> bytes:
    """Differences as little-endian int64: all their first bytes, then all their second bytes, and so on; deflated."""
    differences: np.ndarray = np.diff(names.astype(np.int64), prepend=0)
    folded = (differences << 1 ^ differences >> 63).astype("<i8")  # 0, -1, 1, -2 become 0, 1, 2, 3
    return zlib.compress(folded.view(np.uint8).reshape(-1, 8).T.tobytes(), 9, _RAW_DEFLATE)


def unpack_names(packed: bytes, count: int) -> np.ndarray:
    """The inverse of `pack_names`."""
    try:
        planes = np.frombuffer(zlib.decompressobj(_RAW_DEFLATE).decompress(packed, 8 * count), np.uint8).reshape(
            8, count
        )
    except (zlib.error, ValueError):
        raise ValueError("data has a valid checksum but malformed label names") from None
    folded = planes.T.copy().view("<u8")[:, 0]
    return ((folded >> 1).astype(np.int64) ^ -(folded & 1).astype(np.int64)).cumsum()
