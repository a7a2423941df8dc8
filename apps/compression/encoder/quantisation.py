"""Choosing quantisers and levels."""

import math

import numpy as np

from sspx import kernel
from sspx.apps.compression.encoder.writer import number_rate
from sspx.apps.compression.format.quantisation import QP_OF_UNIT_STEP, QP_PER_OCTAVE, clip_offset
from sspx.apps.compression.format.storage import Record


def step_to_qp(step: float) -> int:
    """The quantisation parameter whose step is nearest."""
    return min(max(round(QP_OF_UNIT_STEP + QP_PER_OCTAVE * math.log2(step)), 0), 255)


@kernel
def choose_offset_change(network: Record, outputs: int, predicted: int, ideal: float, stiffness: float) -> int:
    """The cheapest change to a predicted QP offset, if missing the ideal one by d costs `stiffness` d² bits."""
    nearest = clip_offset(clip_offset(round(ideal)) - predicted)
    best, least = 0, np.inf
    for change in range(min(nearest, 0), max(nearest, 0) + 1):
        cost = stiffness * (predicted + change - ideal) ** 2 + number_rate(network, outputs, change)
        if cost < least:
            best, least = change, cost
    return best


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
