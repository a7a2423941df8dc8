"""Version 1's alpha: equal steps from clear to opaque, coded without further loss in a stream of its own."""

import numpy as np

from sspx.apps.compression.format.entropy.reader import open_reader
from sspx.apps.compression.format.samples.reading import read_samples
from sspx.apps.compression.format.version1.header import Header


def read_alpha(header: Header, stream: bytes) -> np.ndarray:
    """Alpha as uint16 (H, W)."""
    levels = read_samples(open_reader(stream), (header.shape[0], header.shape[1], 1), header.alpha_steps, 0)
    values = (np.arange(header.alpha_steps + 1) * header.peak + header.alpha_steps // 2) // header.alpha_steps
    return values.astype(np.uint16)[levels[..., 0]]
