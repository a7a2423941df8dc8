"""Encoding samples as a self-contained stream."""

import zlib
from collections.abc import Callable

import numpy as np

from sspx.apps.compression.encoder.samples.writing import write_samples
from sspx.apps.compression.encoder.writer import finish, open_writer, write_bypass


def encode_samples(
    samples: np.ndarray,
    max_error: int,
    *,
    valid: np.ndarray | None = None,
    limit: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> tuple[bytes, np.ndarray] | None:
    """A stream of (H, W, C) unsigned samples and what it decodes to, or None if it takes more than `limit` bytes."""
    valid = np.ones(samples.shape[:2], bool) if valid is None else valid
    low = int(samples[valid].min()) if valid.any() else 0
    offsets = np.ascontiguousarray(np.where(valid[..., None], samples - samples.dtype.type(low), 0), np.uint32)
    peak = int(offsets.max())
    halves, max_error = (offsets.view(np.uint16), 0) if peak > 65535 else (offsets, min(max_error, peak))
    writer = open_writer(halves.size)
    for number in (low, peak, max_error):
        write_bypass(writer, 6, number.bit_length())
        write_bypass(writer, number.bit_length(), number)
    groups = [halves[..., first : first + 3] for first in range(0, halves.shape[2], 3)]
    halves = np.dstack([write_samples(writer, group, min(peak, 65535), max_error, progress) for group in groups])
    decoded = (halves.view(np.uint32) if peak > 65535 else halves.astype(np.uint32)) + np.uint32(low)
    decoded[~valid] = 0
    stream = finish(writer)
    return None if limit is not None and len(stream) > limit else (stream, decoded)


def estimate_samples_size(samples: np.ndarray, valid: np.ndarray | None = None) -> int:
    """Roughly the bytes of the lossless stream."""
    return len(zlib.compress((samples if valid is None else samples[valid]).tobytes(), 1)) // 2
