"""Quantiser steps: the quantisation parameter (QP), and the adaptive quantisation (AQ) map that varies it."""

import numpy as np

from sspx.apps.compression.format.entropy.reader import Reader
from sspx.apps.compression.format.header import Header
from sspx.apps.compression.format.samples.reading import read_samples

QP_PER_OCTAVE, QP_OF_UNIT_STEP = 12, 108
# The map has one value for each square of this side. Each unit below the peak multiplies the step by sqrt(2).
AQ_SIDE, AQ_PEAK = 16, 4


def qp_to_step(qp: int) -> float:
    """The quantiser step for a QP from 0 to 255, on the scale of 8-bit samples."""
    return float(2 ** ((qp - QP_OF_UNIT_STEP) / QP_PER_OCTAVE))


def read_aq_map(reader: Reader, header: Header) -> np.ndarray | None:
    """The adaptive quantisation map, if the file has one."""
    if not header.has_aq_map:
        return None
    height, width = (-(-side // AQ_SIDE) for side in header.coded_shape)
    return read_samples(reader, (height, width, 1), AQ_PEAK, 0)[..., 0]


def sample_aq_map(aq_map: np.ndarray, shape: tuple[int, ...], spacing: int) -> np.ndarray:
    """The map's value at the top left of each square in a grid of `shape`, with `spacing` pixels between them."""
    rows, cols = (
        np.minimum(np.arange(n) * spacing // AQ_SIDE, limit - 1) for n, limit in zip(shape, aq_map.shape, strict=True)
    )
    return aq_map[rows][:, cols]


def step_scale(aq_values: np.ndarray) -> np.ndarray:
    """What values of the map multiply the step by."""
    return 2 ** ((AQ_PEAK - aq_values) / 2)
