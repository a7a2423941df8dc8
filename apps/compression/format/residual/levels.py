"""The quantised transform coefficients, or *levels*, of one block.

Levels are scanned from low frequencies to high, and each that is not zero is followed by an end-of-block flag. The
context is the levels nearby in the block, and those of the same frequency in its three *neighbours*: the block above,
the block to the left, and the co-located block of the previous plane.

Version 2 uses trellis-coded quantisation (Marcellin and Fischer, 1990). One quantiser has the even levels, and another
has the odd levels and 0. The stream holds an *index* into one of them, and the parities of the indices so far choose
which. An encoder that plans ahead gets nearly the accuracy of all the levels for the rate of half of them.
"""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.casts import as_int
from sspx.apps.compression.format.entropy.features import ONE, feature_layout, log_magnitude, signed_log_magnitude
from sspx.apps.compression.format.entropy.network import Record, predict, record_type
from sspx.apps.compression.format.entropy.reader import NUMBER_OUTPUTS, Reader, read_decision, read_number
from sspx.apps.compression.format.residual.transform import BANDS, MAX_SIDE, N_BANDS, scan_position

ABOVE, LEFT, COLOCATED = range(3)  # the neighbours
_END_OUTPUTS = 2 * NUMBER_OUTPUTS  # after the DC level's outputs and the AC levels'
CODED_BLOCK_OUTPUT = _END_OUTPUTS + 3
_ODD_OUTPUTS = 82  # for the odd quantiser: its AC outputs, and then its end-of-block outputs
N_LEVEL_OUTPUTS = _ODD_OUTPUTS + NUMBER_OUTPUTS + 3
# Ungerboeck's trellis of eight states. The next state, by state and parity; odd states use the odd quantiser.
NEXT_STATE = np.array([(0, 2), (5, 7), (1, 3), (4, 6), (2, 0), (7, 5), (3, 1), (6, 4)])
LEVEL_PAD = 2  # rows and columns of zeros above and to the left of a block's levels
_ZERO_RUN_STRIDE = 4  # in a run of zeros among zeros, the network only runs this often

LEVEL_FEATURES = feature_layout(
    is_level=1,
    u=1,
    v=1,
    scan_index=1,
    frequency=1,
    n_nonzero=1,
    zero_run=1,
    beyond_u=1,
    beyond_v=1,
    near_levels=5,
    diagonal_sum=1,
    antidiagonal_sum=1,
    row_sum=1,
    column_sum=1,
    near_signs=4,
    sign_product=1,
    neighbour_energy=3,
    expected_level=1,
    colocated_level=1,
    matrix=1,
    activity=1,
)
# The state of one block's scan. A rectangle is top, left, height and width.
SCAN = record_type(
    has_trellis=np.int64,
    matrix=(np.int64, N_BANDS),  # the plane's quantisation matrix: what each band adds to the QP
    height=np.int64,
    width=np.int64,
    neighbours=(np.int64, (3, 4)),  # rectangles; of height 0 where there is no block or it has no levels
    has_colocated=np.int64,  # whether the co-located block has levels and the same shape
    colocated=np.int64,  # its level at the current position
    sign_correlation=np.int64,  # between its levels and this block's
    n_nonzero=np.int64,
    zero_run=np.int64,
    activity=np.int64,  # a running mean of the magnitudes
    max_u=np.int64,  # the highest frequencies with a level that is not zero
    max_v=np.int64,
    is_sparse=np.int64,  # whether the current position has only zeros beside it
    row_sums=(np.int64, MAX_SIDE),
    column_sums=(np.int64, MAX_SIDE),
    levels=(np.int64, (LEVEL_PAD + MAX_SIDE + 1, LEVEL_PAD + MAX_SIDE + 1)),
)


class LevelModel(NamedTuple):
    """The context of a plane's levels."""

    network: Record
    features: Record
    scan: Record
    plane_levels: np.ndarray  # int8: each earlier block's levels, clipped, laid out over the block's own pixels
    previous_levels: np.ndarray  # the same for the previous plane


@kernel(inline=True)
def read_levels(reader: Reader, model: LevelModel) -> int:
    """Read a block's levels into ``model.scan``. Returns how many positions of the scan were coded."""
    start_scan(model)
    n_positions, state = model.scan.height * model.scan.width, 0
    for position in range(n_positions):
        u, v = predict_level(model, position)
        if position == 0 and not read_decision(reader, as_int(CODED_BLOCK_OUTPUT)):
            return 0
        is_odd = state & 1
        level = index = read_number(reader, index_outputs(position, is_odd))
        if model.scan.has_trellis:
            level, state = index_to_level(index, is_odd), NEXT_STATE[state, index & 1]
        store_level(model.scan, u, v, level)
        if index and read_decision(reader, end_output(index, is_odd)):
            return position + 1
    return n_positions


@kernel(inline=True)
def start_scan(model: LevelModel) -> None:
    """Forget all levels. The block's size and neighbours are already in ``model.scan``."""
    scan = model.scan
    scan.sign_correlation = scan.n_nonzero = scan.zero_run = scan.max_u = scan.max_v = scan.is_sparse = 0
    scan.activity = 0
    levels, row_sums, column_sums, width = scan.levels, scan.row_sums, scan.column_sums, scan.width
    for y in range(scan.height + LEVEL_PAD + 1):
        for x in range(width + LEVEL_PAD + 1):
            levels[y, x] = 0
    for k in range(max(scan.height, width)):
        row_sums[k] = column_sums[k] = 0
    model.features.is_level = ONE


@kernel
def predict_level(model: LevelModel, position: int) -> tuple[int, int]:
    """Run the network for a position of the scan, if that is due. Returns its frequency (u, v)."""
    scan, levels = model.scan, model.scan.levels
    u, v = scan_position(scan.height, scan.width, position)
    y, x = u + LEVEL_PAD, v + LEVEL_PAD
    scan.colocated = 0
    if scan.has_colocated:
        scan.colocated = model.previous_levels[scan.neighbours[COLOCATED, 0] + u, scan.neighbours[COLOCATED, 1] + v]
    was_sparse = scan.is_sparse
    scan.is_sparse = min(u, v) > 0 and not (levels[y - 1, x] | levels[y, x - 1] | levels[y - 1, x - 1] | scan.colocated)
    if not (was_sparse and scan.is_sparse and scan.zero_run % _ZERO_RUN_STRIDE):
        _describe_position(model, position, u, v)
        _describe_near_levels(model.features, levels, y, x)
        predict(model.network)
    return u, v


@kernel
def store_level(scan: Record, u: int, v: int, level: int) -> None:
    """Keep a level as context."""
    scan.zero_run += 1
    scan.activity += 16 * min(abs(level), 255) - (scan.activity + 7 >> 3)
    if level:
        scan.levels[u + LEVEL_PAD, v + LEVEL_PAD] = level
        scan.n_nonzero, scan.zero_run = scan.n_nonzero + 1, 0
        scan.sign_correlation += np.sign(level * scan.colocated)
        scan.row_sums[u] += min(abs(level), 255)
        scan.column_sums[v] += min(abs(level), 255)
        scan.max_u, scan.max_v = max(scan.max_u, u), max(scan.max_v, v)


@kernel(inline=True)
def index_to_level(index: int, is_odd: int) -> int:
    """The level that an index stands for in the even or the odd quantiser."""
    return 2 * index - is_odd * np.sign(index)


@kernel(inline=True)
def index_outputs(position: int, is_odd: int) -> int:
    """The first output for an index."""
    return _ODD_OUTPUTS if is_odd else NUMBER_OUTPUTS * min(position, 1)


@kernel(inline=True)
def end_output(index: int, is_odd: int) -> int:
    """The output for the end-of-block flag after an index that is not zero."""
    return (_ODD_OUTPUTS + NUMBER_OUTPUTS if is_odd else _END_OUTPUTS) + min(abs(index), 3) - 1


@kernel
def _describe_position(model: LevelModel, position: int, u: int, v: int) -> None:
    features, scan = model.features, model.scan
    scaled_u, scaled_v = u * MAX_SIDE // scan.height, v * MAX_SIDE // scan.width  # as in a block of 64 x 64
    features.u, features.v = log_magnitude(u), log_magnitude(v)
    features.scan_index, features.frequency = log_magnitude(position) // 2, log_magnitude(scaled_u + scaled_v)
    features.n_nonzero, features.zero_run = log_magnitude(scan.n_nonzero), log_magnitude(scan.zero_run)
    features.beyond_u, features.beyond_v = signed_log_magnitude(scan.max_u - u), signed_log_magnitude(scan.max_v - v)
    features.row_sum, features.column_sum = log_magnitude(scan.row_sums[u]), log_magnitude(scan.column_sums[v])
    for k in range(3):
        top, left, height, width = (
            scan.neighbours[k, 0],
            scan.neighbours[k, 1],
            scan.neighbours[k, 2],
            scan.neighbours[k, 3],
        )
        total = as_int(0)
        if height:  # the magnitudes of its 2 x 2 levels at this frequency
            levels = model.previous_levels if k == COLOCATED else model.plane_levels
            row = top + min(scaled_u * height // MAX_SIDE, height - 2)
            col = left + min(scaled_v * width // MAX_SIDE, width - 2)
            for j in range(4):
                total += abs(levels[row + (j >> 1), col + (j & 1)])
        features.neighbour_energy[k] = log_magnitude(total)
    features.expected_level = signed_log_magnitude(scan.colocated * min(max(scan.sign_correlation, -3), 3))
    features.colocated_level = log_magnitude(2 * scan.colocated)
    features.matrix = scan.matrix[BANDS[scan.height + u, scan.width + v]]
    features.activity = log_magnitude(scan.activity >> 3)


@kernel
def _describe_near_levels(features: Record, levels: np.ndarray, y: int, x: int) -> None:
    north, west, north_west = levels[y - 1, x], levels[y, x - 1], levels[y - 1, x - 1]
    far_north, far_west = levels[y - 2, x], levels[y, x - 2]
    near, signs = (north, west, north_west, far_north, far_west), (north, west, far_north, far_west)
    for k in range(5):
        features.near_levels[k] = log_magnitude(2 * near[k])
    for k in range(4):
        features.near_signs[k] = ONE * np.sign(signs[k])
    features.sign_product = ONE * np.sign(north) * np.sign(west) * np.sign(north_west)
    features.diagonal_sum = log_magnitude(
        abs(levels[y - 2, x - 1]) + abs(levels[y - 1, x - 2]) + abs(levels[y - 2, x - 2])
    )
    north_east, south_west = abs(levels[y - 1, x + 1]), abs(levels[y + 1, x - 1])
    features.antidiagonal_sum = log_magnitude(
        north_east + abs(levels[y - 2, x + 1]) + south_west + abs(levels[y + 1, x - 2])
    )
