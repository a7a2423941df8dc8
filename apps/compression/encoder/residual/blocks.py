"""Choosing all that is coded of one block: its mode, its transform, its QP offset and its levels."""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.encoder.distortion import BASIS_GAINS, LAMBDA_PER_SQUARED_UNIT, SQUARED_STEP
from sspx.apps.compression.encoder.quantisation import choose_offset_change
from sspx.apps.compression.encoder.residual.levels import TRELLIS, quantise_block
from sspx.apps.compression.encoder.residual.modes import MODE_BUFFERS, ModeSearch, choose_mode, mode_rate
from sspx.apps.compression.encoder.writer import number_rate
from sspx.apps.compression.format.quantisation import QP_PER_OFFSET
from sspx.apps.compression.format.residual.blocks import OFFSET_OUTPUTS, PlaneModel, coefficient_step, describe_block
from sspx.apps.compression.format.residual.partition import block_rectangle
from sspx.apps.compression.format.residual.transform import MIN_SIDE
from sspx.apps.compression.format.storage import Record, as_index, as_int, new_record

_SIGNIFICANT = 0.4  # the weighted square from which a coefficient is likely to be coded
_STIFFNESS = 0.12  # what such a coefficient loses, in bits, by a step that is half an octave out


class BlockSearch(NamedTuple):
    """What the search needs for one plane."""

    maps: np.ndarray  # the plane's weights, as for `choose_splits`
    gains: np.ndarray  # `BASIS_GAINS`, which as a constant would be slow to compile
    modes: ModeSearch
    trellis: Record


def block_search(source: np.ndarray, maps: np.ndarray, is_fast: bool) -> BlockSearch:
    """The search for the blocks of a padded plane."""
    return BlockSearch(maps, BASIS_GAINS, ModeSearch(source, is_fast, new_record(MODE_BUFFERS)), new_record(TRELLIS))


@kernel
def choose_block(model: PlaneModel, block: int, search: BlockSearch) -> float:
    """Fill in a started block's summary and ``search.trellis.indices``. Returns its distortion and rate, in bits."""
    summary, network, weights = model.own.summaries[block], model.levels.network, search.modes.buffers.weights
    _weigh_block(search.maps, search.gains, model.own.partition.blocks, block, weights)
    choose_mode(model, block, search.modes)
    bits = mode_rate(network, summary.mode, summary.cfl, summary.transform, model.plane)
    summary.offset_change = 0
    if model.has_offsets:
        summary.offset_change = _choose_offset_change(model, summary.qp_offset, weights)
        bits += number_rate(network, as_int(OFFSET_OUTPUTS), summary.offset_change)
    describe_block(model.features, summary)
    bits += _divide_by_steps(model, summary.qp_offset, weights)
    summary.n_coded, change = quantise_block(model.levels, model.buffers.coefficients, weights, search.trellis)
    if not summary.n_coded:
        summary.qp_offset -= summary.offset_change
        summary.transform = summary.offset_change = 0
    return bits + change


@kernel(fast=True)
def _weigh_block(maps: np.ndarray, gains: np.ndarray, blocks: np.ndarray, block: int, weights: np.ndarray) -> None:
    """The weight of each of a block's coefficients."""
    top, left, height, width = block_rectangle(blocks, block)
    for k in range(len(maps)):
        mean = np.float32(0)
        for row in range(top // MIN_SIDE, (top + height) // MIN_SIDE):
            for col in range(left // MIN_SIDE, (left + width) // MIN_SIDE):
                mean += maps[k, as_index(row), as_index(col)]
        mean *= np.float32(MIN_SIDE**2 / (height * width))
        for u in range(height):
            for v in range(width):
                gain = gains[k, as_index(height + u), as_index(width + v)]
                weights[u, v] = weights[u, v] + mean * gain if k else mean


@kernel(fast=True)
def _choose_offset_change(model: PlaneModel, predicted: int, weights: np.ndarray) -> int:
    """The ideal QP offset gives a step the same weighted square at all the coefficients that are worth coding."""
    scan, values, total, count = model.levels.scan, model.buffers.coefficients, 0.0, 1e-9
    for u in range(scan.height):
        for v in range(scan.width):
            if weights[u, v] * values[u, v] ** 2 > _SIGNIFICANT:
                total -= np.log2(weights[u, v] * coefficient_step(scan, model.qp, u, v) ** 2 / SQUARED_STEP)
                count += 1
    return choose_offset_change(
        model.levels.network, as_int(OFFSET_OUTPUTS), predicted, total / count, _STIFFNESS * count
    )


@kernel(fast=True)
def _divide_by_steps(model: PlaneModel, qp_offset: int, weights: np.ndarray) -> float:
    """Put the coefficients in steps, and their weights in bits for an error of one step. Returns the bits for all."""
    scan, values, qp = model.levels.scan, model.buffers.coefficients, model.qp + QP_PER_OFFSET * qp_offset
    total = np.float32(0)
    for u in range(scan.height):
        for v in range(scan.width):
            step = coefficient_step(scan, qp, u, v)
            values[u, v] /= step
            weights[u, v] *= step * step * np.float32(1 / LAMBDA_PER_SQUARED_UNIT)
            total += weights[u, v] * values[u, v] * values[u, v]
    return float(total)
