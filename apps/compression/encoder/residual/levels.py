"""Rate-distortion optimised quantisation (RDOQ) of a block's coefficients, and writing its levels."""

import numpy as np

from sspx import kernel
from sspx.apps.compression.encoder.quantisation import choose_level
from sspx.apps.compression.encoder.writer import Writer, decision_rate, number_rate, write_decision, write_number
from sspx.apps.compression.format.casts import as_int
from sspx.apps.compression.format.residual.levels import (
    CODED_BLOCK_OUTPUT,
    LevelModel,
    end_output,
    predict_level,
    start_scan,
    store_level,
)
from sspx.apps.compression.format.residual.transform import scan_position

_DEAD_ZONE = 0.6  # in steps: a smaller coefficient cannot be a block's last
_LAST_LEVEL_BITS = (
    2.0  # a last level is only tried if it is worth this, and a bit for each doubling of the gap before it
)


@kernel(inline=True)
def quantise_block(model: LevelModel, coefficients: np.ndarray, rd_lambda: float) -> int:
    """Replace coefficients, in steps, by levels, greedily in scan order. Returns the best number of positions to code.

    `rd_lambda` is in squared steps per bit. The network does not adapt.
    """
    network, zero, one = model.network, as_int(0), as_int(1)
    best_length, best_saving, saving = 0, 0.0, 0.0  # of cost, against a block with no levels
    start_scan(model)
    for index in range(_longest_useful_scan(coefficients, model.scan.height, model.scan.width, rd_lambda)):
        u, v, outputs = predict_level(model, index)
        if index == 0:
            output = as_int(CODED_BLOCK_OUTPUT)
            saving = rd_lambda * (decision_rate(network, output, zero) - decision_rate(network, output, one))
        value = np.float64(coefficients[u, v])
        coefficients[u, v] = choose_level(network, outputs, value, rd_lambda)
        level = as_int(coefficients[u, v])
        store_level(model.scan, u, v, level)
        saving += level * (2 * value - level) - rd_lambda * number_rate(network, outputs, level)
        if level:
            saving_if_last = saving - rd_lambda * decision_rate(network, end_output(level), one)
            if saving_if_last > best_saving:
                best_saving, best_length = saving_if_last, index + 1
            saving -= rd_lambda * decision_rate(network, end_output(level), zero)
    return best_length


@kernel(inline=True)
def write_levels(writer: Writer, model: LevelModel, levels: np.ndarray, n_coded: int) -> None:
    """Write the first `n_coded` positions of the scan, of which the last is not zero."""
    start_scan(model)
    for index in range(max(n_coded, 1)):
        u, v, outputs = predict_level(model, index)
        if index == 0:
            write_decision(writer, as_int(CODED_BLOCK_OUTPUT), as_int(n_coded > 0))
        if n_coded:
            level = as_int(levels[u, v])
            write_number(writer, outputs, level)
            store_level(model.scan, u, v, level)
            if level:
                write_decision(writer, end_output(level), as_int(index + 1 == n_coded))


@kernel
def _longest_useful_scan(coefficients: np.ndarray, height: int, width: int, rd_lambda: float) -> int:
    """Drop small, isolated coefficients from the end of the scan by a rule, so that the network need not rate them."""
    length, saving = 0, 0.0
    for index in range(height * width - 1, -1, -1):
        magnitude = abs(coefficients[scan_position(height, width, index)])
        if magnitude > _DEAD_ZONE:
            if length and saving > rd_lambda * (_LAST_LEVEL_BITS + np.log2(length - 1 - index)):
                break
            length, saving = index + 1, 2 * magnitude - 1
    return length
