"""Choosing quantisers and levels."""

import math

import numpy as np

from sspx import kernel
from sspx.apps.compression.encoder.planes import downsample, replicate
from sspx.apps.compression.encoder.writer import number_rate
from sspx.apps.compression.format.entropy.network import Record
from sspx.apps.compression.format.header import Header
from sspx.apps.compression.format.quantisation import AQ_PEAK, AQ_SIDE, QP_OF_UNIT_STEP, QP_PER_OCTAVE

_SALIENCY_OCTAVES = 3  # errors at the most salient place count 2**this times as much as at the least


def step_to_qp(step: float) -> int:
    """The quantisation parameter whose step is nearest."""
    return min(max(round(QP_OF_UNIT_STEP + QP_PER_OCTAVE * math.log2(step)), 0), 255)


def aq_map_from_saliency(saliency: np.ndarray, header: Header) -> tuple[np.ndarray, np.ndarray]:
    """An adaptive quantisation map, and the weight of each coded pixel's squared error that matches it."""
    coarse = downsample(saliency[None], AQ_SIDE * header.downscale)[0]
    octaves = np.ceil(_SALIENCY_OCTAVES * coarse / max(coarse.max(), 1e-9) - 0.3)
    weights = replicate(2 ** (octaves - _SALIENCY_OCTAVES), AQ_SIDE, header.coded_shape)
    return (AQ_PEAK - _SALIENCY_OCTAVES + octaves).astype(np.uint16), weights


@kernel
def choose_level(network: Record, outputs: int, value: float, rd_lambda: float) -> int:
    """Rate-distortion optimised quantisation of a `value` in steps: the nearest level, or the next towards zero."""
    nearest = int(abs(value) + 0.5)
    sign = 1 if value > 0 else -1
    if nearest == 0:
        return 0
    best, least = 0, np.inf
    for magnitude in range(nearest - 1, nearest + 1):
        cost = (abs(value) - magnitude) ** 2 + rd_lambda * number_rate(network, outputs, sign * magnitude)
        if cost < least:
            best, least = magnitude, cost
    return sign * best
