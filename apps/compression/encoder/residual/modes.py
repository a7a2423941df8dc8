"""Mode decision: the intra prediction mode of a block, and its weight of chroma from luma (CfL)."""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.encoder.residual.partition import coefficient_cost
from sspx.apps.compression.encoder.writer import Writer, decision_rate, number_rate, write_decision
from sspx.apps.compression.format.casts import as_int
from sspx.apps.compression.format.entropy.network import Record
from sspx.apps.compression.format.residual.blocks import (
    CFL_OUTPUTS,
    IS_ANGULAR_OUTPUT,
    IS_PREDICTED_OUTPUT,
    MAX_CFL,
    PlaneModel,
    block_step,
)
from sspx.apps.compression.format.residual.intra import (
    FIRST_ANGULAR,
    HORIZONTAL,
    NO_PREDICTION,
    SMOOTH,
    VERTICAL,
    find_luma_error,
    predict_block,
)
from sspx.apps.compression.format.residual.partition import block_rectangle
from sspx.apps.compression.format.residual.transform import forward_dct

_PADDING_DECAY = np.float32(0.9)  # per pixel; nearer 1 spreads an edge over fewer frequencies, but adds more energy


class ModeSearch(NamedTuple):
    """What mode decision needs for one plane."""

    source: np.ndarray  # float32, padded: the plane to be coded
    rd_lambda: float  # in squared steps per bit
    is_fast: bool  # try only every fourth direction
    coefficients: np.ndarray  # 64 x 64, for the mode being tried


@kernel(fast=True)
def choose_mode(model: PlaneModel, block: int, search: ModeSearch) -> tuple[int, int]:
    """The best mode and CfL weight. Leaves their coefficients, in steps, in ``model.buffers.coefficients``."""
    network, partition, buffers, is_chroma = model.levels.network, model.own.partition, model.buffers, model.plane > 0
    top, left, height, width = block_rectangle(partition.blocks, block)
    step = block_step(model.steps, partition.blocks, block)
    n_rows, n_cols = partition.shape[0] - top, partition.shape[1] - left
    best_mode = best_cfl = as_int(0)
    best_angular = centre = HORIZONTAL
    least = least_angular = np.inf
    # After the two non-angular modes come every fourth direction, then those two and one away from the best so far.
    for attempt in range(4 if is_chroma else 6 if search.is_fast else 10):
        if attempt < 6:
            mode = (NO_PREDICTION, SMOOTH, HORIZONTAL, VERTICAL, FIRST_ANGULAR, FIRST_ANGULAR + 8)[attempt]
        else:
            centre = best_angular if attempt % 2 == 0 else centre
            mode = FIRST_ANGULAR + (centre - FIRST_ANGULAR + (2, -2, 1, -1)[attempt - 6]) % 16
        predict_block(model.pixels, model.luma, partition, block, mode, as_int(0), buffers)
        error = buffers.prediction
        for y in range(height):
            for x in range(width):
                error[y, x] = (search.source[top + y, np.uint64(left + x)] - error[y, x]) / step
        _pad_block(error, n_rows, n_cols, height, width)
        cfl = as_int(0)
        while True:
            bits = _mode_rate(network, mode) + (number_rate(network, as_int(CFL_OUTPUTS), cfl) if is_chroma else 0.0)
            forward_dct(error, height, width, search.coefficients, buffers.scratch)
            cost = search.rd_lambda * bits + _block_cost(search.coefficients, height, width)
            if mode >= FIRST_ANGULAR and cost < least_angular:
                best_angular, least_angular = mode, cost
            if cost < least:
                best_mode, best_cfl, least = mode, cfl, cost
                for y in range(height):
                    for x in range(width):
                        buffers.coefficients[y, x] = search.coefficients[y, x]
            if cfl or not is_chroma:
                break
            find_luma_error(model.luma, partition, block, mode, buffers)
            _pad_block(buffers.luma_error, n_rows, n_cols, height, width)
            cfl = _subtract_luma(error, buffers.luma_error, height, width, step)
            if not cfl:
                break
    return best_mode, best_cfl


@kernel(inline=True)
def write_mode(writer: Writer, mode: int) -> None:
    """Write a block's prediction mode."""
    for index in range(_n_decisions(mode)):
        output, bit = _decision(mode, index)
        write_decision(writer, output, bit)


@kernel
def _mode_rate(network: Record, mode: int) -> float:
    bits = 0.0
    for index in range(_n_decisions(mode)):
        output, bit = _decision(mode, index)
        bits += decision_rate(network, output, bit)
    return bits


@kernel(inline=True)
def _n_decisions(mode: int) -> int:
    return 6 if mode >= FIRST_ANGULAR else 1 + mode


@kernel
def _decision(mode: int, index: int) -> tuple[int, int]:
    """The output and the bit of one of a mode's decisions: is it predicted, is it angular, and four of direction."""
    if index < 2:
        return IS_PREDICTED_OUTPUT + index, as_int(mode > index)
    leaf = 16 + mode - FIRST_ANGULAR
    return IS_ANGULAR_OUTPUT + (leaf >> 6 - index), leaf >> 5 - index & 1


@kernel
def _pad_block(block: np.ndarray, n_rows: int, n_cols: int, height: int, width: int) -> None:
    """Beyond the picture any values will do, so continue with cheap ones."""
    for y in range(height if n_cols < width or n_rows < height else 0):
        for x in range(n_cols if y < n_rows else 0, width):
            block[y, x] = _PADDING_DECAY * (block[y, x - 1] if y < n_rows else block[y - 1, x])


@kernel(fast=True)
def _block_cost(values: np.ndarray, height: int, width: int) -> np.float32:
    total = np.float32(0)
    for y in range(height):
        for x in range(width):
            total += coefficient_cost(values[y, x])
    return total


@kernel(fast=True)
def _subtract_luma(error: np.ndarray, luma_error: np.ndarray, height: int, width: int, step: float) -> int:
    """Find the least-squares CfL weight, in eighths, and subtract that prediction from `error`, which is in steps."""
    product = energy = np.float32(1e-9)
    for y in range(height):
        for x in range(width):
            product += error[y, x] * luma_error[y, x]
            energy += luma_error[y, x] * luma_error[y, x]
    cfl = as_int(np.rint(min(max(float(8 * step * product / energy), float(-MAX_CFL)), float(MAX_CFL))))
    for y in range(height):
        for x in range(width):
            error[y, x] -= np.float32(cfl / (8 * step)) * luma_error[y, x]
    return cfl
