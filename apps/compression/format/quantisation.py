"""Quantiser steps. A quantisation parameter (QP) is the logarithm of a step, and adaptive quantisation adds to it."""

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.entropy.reader import Reader
from sspx.apps.compression.format.lossy_header import LossyHeader
from sspx.apps.compression.format.samples.reading import read_samples
from sspx.apps.compression.format.storage import as_index

QP_PER_OCTAVE, QP_OF_UNIT_STEP, MAX_QP = 12, 108, 319
STEPS = (2 ** ((np.arange(MAX_QP + 1) - QP_OF_UNIT_STEP) / QP_PER_OCTAVE)).astype(np.float32)  # for 8-bit samples
QP_PER_OFFSET, MAX_OFFSET = 6, 15  # each region and each block has a QP offset, in half octaves
_MAP_SIDE, _MAP_PEAK = 16, 4  # version 1 has a map instead, with one offset for each square of this side


@kernel
def qp_to_step(qp: int) -> np.float32:
    """The quantiser step for any QP."""
    return STEPS[as_index(min(max(qp, 0), MAX_QP))]


@kernel
def clip_offset(offset: int) -> int:
    """A QP offset within the format's range."""
    return min(max(offset, -MAX_OFFSET), MAX_OFFSET)


def read_offset_map(reader: Reader, header: LossyHeader) -> np.ndarray | None:
    """Version 1's map of QP offsets, if the file has one."""
    if header.version > 1 or not header.is_adaptive:
        return None
    height, width = (-(-side // _MAP_SIDE) for side in header.shape)
    return _MAP_PEAK - read_samples(reader, (height, width, 1), _MAP_PEAK, 0)[..., 0].astype(np.int8)


def sample_offset_map(offsets: np.ndarray, shape: tuple[int, ...], spacing: int) -> np.ndarray:
    """The map's value at the top left of each square in a grid of `shape`, with `spacing` pixels between them."""
    return sample_grid(offsets, _MAP_SIDE, shape, spacing)


def sample_grid(values: np.ndarray, side: int, shape: tuple[int, ...], spacing: int) -> np.ndarray:
    """The same for any `values`, one for each square of `side` pixels. Beyond their edge, the last repeats."""
    rows, cols = (
        np.minimum(np.arange(n) * spacing // side, end - 1) for n, end in zip(shape, values.shape, strict=True)
    )
    return values.take(rows, 0).take(cols, 1)
