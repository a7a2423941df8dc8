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
from sspx.apps.compression.format.entropy.features import ONE, feature_layout, log_magnitude, signed_log_magnitude
from sspx.apps.compression.format.entropy.network import predict
from sspx.apps.compression.format.entropy.reader import NUMBER_OUTPUTS, Reader, read_decision, read_number
from sspx.apps.compression.format.residual.partition import block_rectangle
from sspx.apps.compression.format.residual.transform import BANDS, MAX_SIDE, N_BANDS, scan_position
from sspx.apps.compression.format.storage import Record, as_index, as_int, record_type

ABOVE, LEFT, COLOCATED = range(3)  # the neighbours
_END_OUTPUTS = 2 * NUMBER_OUTPUTS  # after the DC level's outputs and the AC levels'
CODED_BLOCK_OUTPUT = _END_OUTPUTS + 3
_ODD_OUTPUTS = 82  # for the odd quantiser: its AC outputs, and then its end-of-block outputs
N_LEVEL_OUTPUTS = _ODD_OUTPUTS + NUMBER_OUTPUTS + 3
# Ungerboeck's trellis of eight states. The next state, by state and parity; odd states use the odd quantiser.
NEXT_STATE = np.array([(0, 2), (5, 7), (1, 3), (4, 6), (2, 0), (7, 5), (3, 1), (6, 4)])
LEVEL_PAD = 2  # rows and columns of zeros above and to the left of a block's levels
KNOT_SPACING, MAX_MATRIX = 16, 63  # a quantisation matrix is linear between knots, one to each octave of frequency
N_KNOTS = N_BANDS // KNOT_SPACING + 1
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
    knots=(np.int64, N_KNOTS),
    matrix=(np.int64, N_BANDS),  # the plane's quantisation matrix: what each band adds to the QP
    height=np.int64,
    width=np.int64,
    u_scale=np.int64,  # from its frequencies to those of a block of 64 x 64
    v_scale=np.int64,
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


@kernel
def interpolate_matrix(scan: Record) -> None:
    """Set the quantisation matrix from its knots."""
    for band in range(N_BANDS):
        knot, fraction = band // KNOT_SPACING, band % KNOT_SPACING
        low = min(max(scan.knots[knot], -MAX_MATRIX), MAX_MATRIX)
        high = min(max(scan.knots[knot + 1], -MAX_MATRIX), MAX_MATRIX)
        scan.matrix[band] = (low * (KNOT_SPACING - fraction) + high * fraction + KNOT_SPACING // 2) // KNOT_SPACING


@kernel
def start_scan(model: LevelModel) -> None:
    """Forget all levels. The block's size and neighbours are already in ``model.scan``."""
    scan = model.scan
    levels, row_sums, column_sums = scan.levels, scan.row_sums, scan.column_sums
    n_rows, n_cols = scan.max_u + 1, scan.max_v + 1
    for u in range(n_rows):  # the last scan wrote nothing beyond these
        for v in range(n_cols):
            levels[u + LEVEL_PAD, v + LEVEL_PAD] = 0
    for k in range(MAX_SIDE):
        row_sums[k] = column_sums[k] = 0
    scan.sign_correlation = scan.n_nonzero = scan.zero_run = scan.max_u = scan.max_v = scan.is_sparse = 0
    scan.activity, scan.u_scale, scan.v_scale = 0, MAX_SIDE // scan.height, MAX_SIDE // scan.width
    model.features.is_level = ONE


@kernel
def predict_level(model: LevelModel, position: int) -> tuple[int, int]:
    """Run the network for a position of the scan, if that is due. Returns its frequency (u, v)."""
    scan = model.scan
    u, v = scan_position(scan.height, scan.width, position)
    scan.colocated = 0
    if scan.has_colocated:
        top, left = scan.neighbours[COLOCATED, 0], scan.neighbours[COLOCATED, 1]
        scan.colocated = model.previous_levels[as_index(top + u), as_index(left + v)]
    was_sparse, beside = scan.is_sparse, _level(scan, u - 1, v) | _level(scan, u, v - 1) | _level(scan, u - 1, v - 1)
    scan.is_sparse = (min(u, v) > 0) & (beside | scan.colocated == 0)
    if not (was_sparse and scan.is_sparse and scan.zero_run % _ZERO_RUN_STRIDE):
        _describe_position(model, position, u, v)
        _describe_near_levels(model.features, scan, u, v)
        predict(model.network)
    return u, v


@kernel(inline=True)
def _level(scan: Record, u: int, v: int) -> int:
    return scan.levels[as_index(u + LEVEL_PAD), as_index(v + LEVEL_PAD)]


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
    scaled_u, scaled_v = u * scan.u_scale, v * scan.v_scale
    features.u, features.v = log_magnitude(u), log_magnitude(v)
    features.scan_index, features.frequency = log_magnitude(position) // 2, log_magnitude(scaled_u + scaled_v)
    features.n_nonzero, features.zero_run = log_magnitude(scan.n_nonzero), log_magnitude(scan.zero_run)
    features.beyond_u, features.beyond_v = signed_log_magnitude(scan.max_u - u), signed_log_magnitude(scan.max_v - v)
    features.row_sum, features.column_sum = log_magnitude(scan.row_sums[u]), log_magnitude(scan.column_sums[v])
    for k in range(3):
        top, left, height, width = block_rectangle(scan.neighbours, k)
        total = as_int(0)
        if height:  # the magnitudes of its 2 x 2 levels at this frequency
            levels = model.previous_levels if k == COLOCATED else model.plane_levels
            row = top + min(scaled_u * height // MAX_SIDE, height - 2)
            col = left + min(scaled_v * width // MAX_SIDE, width - 2)
            for j in range(4):
                total += abs(as_int(levels[as_index(row + (j >> 1)), as_index(col + (j & 1))]))
        features.neighbour_energy[k] = log_magnitude(total)
    features.expected_level = signed_log_magnitude(scan.colocated * min(max(scan.sign_correlation, -3), 3))
    features.colocated_level = log_magnitude(2 * scan.colocated)
    features.matrix = scan.matrix[BANDS[as_index(scan.height + u), as_index(scan.width + v)]]
    features.activity = log_magnitude(scan.activity >> 3)


@kernel
def _describe_near_levels(features: Record, scan: Record, u: int, v: int) -> None:
    north, west, north_west = _level(scan, u - 1, v), _level(scan, u, v - 1), _level(scan, u - 1, v - 1)
    far_north, far_west = _level(scan, u - 2, v), _level(scan, u, v - 2)
    near, signs = (north, west, north_west, far_north, far_west), (north, west, far_north, far_west)
    for k in range(5):
        features.near_levels[k] = log_magnitude(2 * near[k])
    for k in range(4):
        features.near_signs[k] = ONE * np.sign(signs[k])
    features.sign_product = ONE * np.sign(north) * np.sign(west) * np.sign(north_west)
    diagonal = abs(_level(scan, u - 2, v - 1)) + abs(_level(scan, u - 1, v - 2)) + abs(_level(scan, u - 2, v - 2))
    north_east = abs(_level(scan, u - 1, v + 1)) + abs(_level(scan, u - 2, v + 1))
    south_west = abs(_level(scan, u + 1, v - 1)) + abs(_level(scan, u + 1, v - 2))
    features.diagonal_sum, features.antidiagonal_sum = log_magnitude(diagonal), log_magnitude(north_east + south_west)
