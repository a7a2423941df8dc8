"""Alpha: quantised to equal steps from clear to opaque, and coded without further loss in a stream of its own."""

import numpy as np

from sspx.apps.compression.format.entropy.reader import open_reader
from sspx.apps.compression.format.header import Header
from sspx.apps.compression.format.samples.reading import read_samples


def read_alpha(header: Header, stream: bytes) -> np.ndarray:
    """Alpha as uint16 (H, W)."""
    levels = read_samples(open_reader(stream), (header.shape[0], header.shape[1], 1), header.alpha_steps, 0)
    return dequantise_alpha(header, levels[..., 0])


def dequantise_alpha(header: Header, levels: np.ndarray) -> np.ndarray:
    """The alpha values that levels from 0 to ``header.alpha_steps`` stand for."""
    values = (np.arange(header.alpha_steps + 1) * header.peak + header.alpha_steps // 2) // header.alpha_steps
    return values.astype(np.uint16)[levels]
