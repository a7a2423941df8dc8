"""Mode decision: a block's intra prediction mode, its weight of chroma from luma (CfL), and its transform."""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.encoder.distortion import LAMBDA_PER_SQUARED_UNIT
from sspx.apps.compression.encoder.residual.partition import coefficient_cost
from sspx.apps.compression.encoder.writer import Writer, decision_rate, number_rate, write_decision, write_number
from sspx.apps.compression.format.residual.blocks import (
    CFL_OUTPUTS,
    IS_ANGULAR_OUTPUT,
    IS_PREDICTED_OUTPUT,
    MAX_CFL,
    PlaneModel,
    transform_output,
)
from sspx.apps.compression.format.residual.intra import (
    FIRST_ANGULAR,
    HORIZONTAL,
    NO_PREDICTION,
    SMOOTH,
    VERTICAL,
    add_scaled,
    gather_references,
    prediction_error,
)
from sspx.apps.compression.format.residual.partition import block_rectangle
from sspx.apps.compression.format.residual.transform import BLOCK, forward_transform
from sspx.apps.compression.format.storage import Record, as_int, record_type

_PADDING_DECAY = np.float32(0.9)  # per pixel; nearer 1 spreads an edge over fewer frequencies, but adds more energy


MODE_BUFFERS = record_type(
    weights=BLOCK,  # of the current block's coefficients, on the scale of `Weighting.scaled_maps`
    coefficients=BLOCK,  # for the mode being tried
)


class ModeSearch(NamedTuple):
    """What mode decision needs for one plane."""

    source: np.ndarray  # float32, padded: the plane to be coded
    is_fast: bool  # try only every fourth direction
    buffers: Record  # of MODE_BUFFERS


@kernel(fast=True)
def choose_mode(model: PlaneModel, block: int, search: ModeSearch) -> None:
    """Put the best choices in the block's summary, and their coefficients in ``model.buffers.coefficients``."""
    summary, partition, buffers = model.own.summaries[block], model.own.partition, model.buffers
    is_chroma = model.plane > 0
    rectangle, error, luma_error = block_rectangle(partition.blocks, block), buffers.prediction, buffers.luma_error
    gather_references(model.pixels, partition, block, buffers.references)
    if is_chroma:
        gather_references(model.luma, partition, block, buffers.luma_references)
    best_angular = centre = as_int(HORIZONTAL)
    least = least_angular = np.inf
    # After the two non-angular modes come every fourth direction, then those two and one away from the best so far.
    for attempt in range(4 if is_chroma else 6 if search.is_fast else 10):
        if attempt < 6:
            mode = (NO_PREDICTION, SMOOTH, HORIZONTAL, VERTICAL, FIRST_ANGULAR, FIRST_ANGULAR + 8)[attempt]
        else:
            centre = best_angular if attempt % 2 == 0 else centre
            mode = FIRST_ANGULAR + (centre - FIRST_ANGULAR + (2, -2, 1, -1)[attempt - 6]) % 16
        _find_error(search.source, buffers.references, rectangle, partition.shape, mode, error)
        cost = _try_choice(model, summary, search.buffers, mode, as_int(0), as_int(0), least)
        if mode >= FIRST_ANGULAR and cost < least_angular:
            best_angular, least_angular = mode, cost
        least = min(least, cost)
        if is_chroma:
            _find_error(model.luma, buffers.luma_references, rectangle, partition.shape, mode, luma_error)
            cfl = _subtract_luma(luma_error, rectangle[2], rectangle[3], error)
            if cfl:
                least = min(least, _try_choice(model, summary, search.buffers, mode, cfl, as_int(0), least))
    # The sine transform gets a try with the best mode, and with the two that gain most from it.
    best = summary.mode
    for k in range(0 if is_chroma else 1 if search.is_fast else 3):
        mode = (best, as_int(SMOOTH), best_angular)[k]
        if k == 0 or mode != best:
            _find_error(search.source, buffers.references, rectangle, partition.shape, mode, error)
            for transform in range(1, 4):
                least = min(least, _try_choice(model, summary, search.buffers, mode, as_int(0), transform, least))


@kernel(fast=True)
def _find_error(
    plane: np.ndarray,
    references: np.ndarray,
    rectangle: tuple[int, int, int, int],
    shape: tuple[int, int],
    mode: int,
    error: np.ndarray,
) -> None:
    """A block of a plane minus a mode's prediction. Beyond the picture any values will do, so they are cheap ones."""
    top, left, height, width = rectangle
    prediction_error(plane, references, top, left, height, width, mode, error)
    n_rows, n_cols = shape[0] - top, shape[1] - left
    for y in range(height if n_cols < width or n_rows < height else 0):
        for x in range(n_cols if y < n_rows else 0, width):
            error[y, x] = _PADDING_DECAY * (error[y, x - 1] if y < n_rows else error[y - 1, x])


@kernel(fast=True)
def _try_choice(
    model: PlaneModel, summary: Record, own: Record, mode: int, cfl: int, transform: int, least: float
) -> float:
    """The estimated cost of coding the error that was last found. If it is below `least`, the choice is kept."""
    network, scan, buffers = model.levels.network, model.levels.scan, model.buffers
    height, width, values, weights, best = scan.height, scan.width, own.coefficients, own.weights, buffers.coefficients
    forward_transform(model.transformer, buffers.prediction, height, width, transform, values)
    bits, total = mode_rate(network, mode, cfl, transform, model.plane), np.float32(0)
    for y in range(height):
        for x in range(width):
            total += coefficient_cost(values[y, x] * values[y, x] * weights[y, x])
    cost = total + LAMBDA_PER_SQUARED_UNIT * bits
    if cost < least:
        summary.mode, summary.cfl, summary.transform = mode, cfl, transform
        for y in range(height):
            for x in range(width):
                best[y, x] = values[y, x]
    return cost


@kernel(inline=True)
def write_mode(writer: Writer, summary: Record, is_chroma: bool) -> None:
    """Write a block's prediction mode, and then its CfL weight or its transform."""
    for index in range(_n_decisions(summary.mode)):
        output, bit = _decision(summary.mode, index)
        write_decision(writer, output, bit)
    if is_chroma:
        write_number(writer, as_int(CFL_OUTPUTS), summary.cfl)
    else:
        write_decision(writer, transform_output(summary.mode, 0), summary.transform & 1)
        write_decision(writer, transform_output(summary.mode, 1 + (summary.transform & 1)), summary.transform >> 1)


@kernel
def mode_rate(network: Record, mode: int, cfl: int, transform: int, plane: int) -> float:
    """The bits that `write_mode` would take."""
    bits = 0.0
    for index in range(_n_decisions(mode)):
        output, bit = _decision(mode, index)
        bits += decision_rate(network, output, bit)
    if plane:
        return bits + number_rate(network, as_int(CFL_OUTPUTS), cfl)
    bits += decision_rate(network, transform_output(mode, 0), transform & 1)
    return bits + decision_rate(network, transform_output(mode, 1 + (transform & 1)), transform >> 1)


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


@kernel(fast=True)
def _subtract_luma(luma_error: np.ndarray, height: int, width: int, error: np.ndarray) -> int:
    """Find the least-squares CfL weight, in eighths, and subtract that prediction from `error`."""
    product = energy = np.float32(1e-9)
    for y in range(height):
        for x in range(width):
            product += error[y, x] * luma_error[y, x]
            energy += luma_error[y, x] * luma_error[y, x]
    cfl = as_int(np.rint(min(max(float(8 * product / energy), float(-MAX_CFL)), float(MAX_CFL))))
    if cfl:
        add_scaled(luma_error, np.float32(-cfl / 8), height, width, error)
    return cfl
