"""Decoding a self-contained stream of samples."""

import contextlib

import numpy as np

from sspx.apps.compression.format.entropy.reader import open_reader, read_bypass
from sspx.apps.compression.format.errors import FormatError
from sspx.apps.compression.format.samples.reading import read_samples


def decode_samples(
    stream: bytes, shape: tuple[int, int, int], *, valid: np.ndarray | None = None, is_cut: bool = False
) -> np.ndarray:
    """The uint32 samples of `shape` (H, W, C), 0 where not `valid`. Of a cut stream, only the rows that arrived."""
    samples = np.zeros((0, *shape[1:]), np.uint32)
    with contextlib.suppress(*[FormatError] * is_cut):
        reader = open_reader(stream)
        low, peak, max_error = (read_bypass(reader, read_bypass(reader, 6) % 33) for _ in range(3))
        n_halves = shape[2] * (1 + (peak > 65535))
        groups = [(*shape[:2], min(n_halves - first, 3)) for first in range(0, n_halves, 3)]
        halves = np.dstack([read_samples(reader, group, min(peak, 65535), max_error) for group in groups])
        samples = (halves.view(np.uint32) if peak > 65535 else halves.astype(np.uint32)) + np.uint32(low)
        if valid is not None:
            samples[~valid] = 0
    return samples
