"""Trellis-coded quantisation of a block's coefficients, and writing their indices.

The Viterbi algorithm finds the indices with the least distortion + lambda * rate. Running the network for every path
would be slow, so all paths share one context: at each position, the level of the path that leads there.
"""

import numpy as np

from sspx import kernel
from sspx.apps.compression.encoder.writer import Writer, decision_rate, number_rate, write_decision, write_number
from sspx.apps.compression.format.residual.levels import (
    CODED_BLOCK_OUTPUT,
    NEXT_STATE,
    LevelModel,
    end_output,
    index_outputs,
    index_to_level,
    predict_level,
    start_scan,
    store_level,
)
from sspx.apps.compression.format.residual.transform import MAX_SIDE, scan_position
from sspx.apps.compression.format.storage import Record, as_index, as_int, record_type

_N_STATES = len(NEXT_STATE)
_EVEN, _ODD, _LAST = range(3)  # a quantiser's best index of each parity, and its best to end the block with
_NEVER = 1e30
_NEGLIGIBLE = (0.2, 0.05)  # in steps, for each quantiser: a smaller coefficient can only be zero
_DEAD_ZONE = 2.5  # in bits: a coefficient that is worth less cannot be a block's last
_LAST_LEVEL_BITS = 2.0  # a last level is only tried if it is worth this, and a bit for each doubling of the gap before


# Working memory for the search. Costs are in bits, against leaving every coefficient at zero.
TRELLIS = record_type(
    path_costs=(np.float64, (2, _N_STATES)),  # at this position and the next
    branch_costs=(np.float64, (2, 3)),  # for each quantiser
    branch_indices=(np.int64, (MAX_SIDE**2, 2, 3)),  # the same at each position
    origins=(np.uint8, (MAX_SIDE**2, _N_STATES)),  # 2 * the state before, plus the parity
    indices=(np.int64, MAX_SIDE**2),  # the result
)


@kernel
def quantise_block(model: LevelModel, values: np.ndarray, weights: np.ndarray, trellis: Record) -> tuple[int, float]:
    """Fill ``trellis.indices``. Returns how many positions to code, and the cost of that.

    `values` are the coefficients in steps, and `weights` the bits that an error of one step is worth at each. The
    network does not adapt.
    """
    network, branch_costs, origins = model.network, trellis.branch_costs, trellis.origins
    n_coded, last_state, least, flag = 0, 0, 0.0, as_int(CODED_BLOCK_OUTPUT)
    start_scan(model)
    for position in range(max(_longest_useful_scan(values, weights, model.scan.height, model.scan.width), 1)):
        u, v = predict_level(model, position)
        now, following = trellis.path_costs[position & 1], trellis.path_costs[~position & 1]
        indices = trellis.branch_indices[position]
        for state in range(_N_STATES):
            following[state] = _NEVER
            now[state] = now[state] if position else _NEVER
        if position == 0:
            least, now[0] = decision_rate(network, flag, as_int(0)), decision_rate(network, flag, as_int(1))
        for is_odd in range(2):
            _rate_branches(
                network, position, is_odd, values[u, v], weights[u, v], branch_costs[is_odd], indices[is_odd]
            )
        leading, leading_cost = as_int(0), _NEVER
        for state in range(_N_STATES):
            is_odd = state & 1
            if now[state] + branch_costs[is_odd, _LAST] < least:
                n_coded, last_state, least = position + 1, state, now[state] + branch_costs[is_odd, _LAST]
            for parity in range(2):
                cost, reached = now[state] + branch_costs[is_odd, parity], as_index(NEXT_STATE[state, parity])
                if cost < following[reached]:
                    following[reached], origins[position, reached] = cost, 2 * state + parity
                if cost < leading_cost:
                    leading, leading_cost = index_to_level(indices[is_odd, parity], is_odd), cost
        store_level(model.scan, u, v, leading)
    state, branch = last_state, _LAST
    for position in range(n_coded - 1, -1, -1):
        trellis.indices[position] = trellis.branch_indices[position, state & 1, branch]
        origin = as_int(origins[position - 1, state])
        state, branch = origin >> 1, origin & 1
    return n_coded, least


@kernel
def restore_levels(model: LevelModel, indices: np.ndarray, n_coded: int) -> None:
    """Leave the scan as `write_levels` would, but write nothing."""
    start_scan(model)
    state = 0
    for position in range(n_coded):
        u, v = scan_position(model.scan.height, model.scan.width, position)
        store_level(model.scan, u, v, index_to_level(indices[position], state & 1))
        state = NEXT_STATE[state, indices[position] & 1]


@kernel
def _rate_branches(
    network: Record, position: int, is_odd: int, value: float, weight: float, costs: np.ndarray, indices: np.ndarray
) -> None:
    """Try zero and the levels on either side of `value` in one quantiser."""
    outputs, magnitude, sign = index_outputs(position, is_odd), abs(value), 1 if value > 0 else -1
    costs[_ODD] = costs[_LAST] = _NEVER
    costs[_EVEN], indices[_EVEN] = number_rate(network, outputs, as_int(0)), 0
    lower = int((magnitude + is_odd) / 2)
    for index in range(max(lower, 1), lower + 2):
        level = 2 * index - is_odd
        if index > 1 or magnitude > _NEGLIGIBLE[is_odd]:
            cost = weight * level * (level - 2 * magnitude) + number_rate(network, outputs, sign * index)
            going_on = cost + decision_rate(network, end_output(index, is_odd), as_int(0))
            ending = cost + decision_rate(network, end_output(index, is_odd), as_int(1))
            if going_on < costs[index & 1]:
                costs[index & 1], indices[index & 1] = going_on, sign * index
            if ending < costs[_LAST]:
                costs[_LAST], indices[_LAST] = ending, sign * index


@kernel(inline=True)
def write_levels(writer: Writer, model: LevelModel, indices: np.ndarray, n_coded: int) -> None:
    """Write the first `n_coded` positions of the scan, of which the last is not zero."""
    start_scan(model)
    state = 0
    for position in range(max(n_coded, 1)):
        u, v = predict_level(model, position)
        if position == 0:
            write_decision(writer, as_int(CODED_BLOCK_OUTPUT), as_int(n_coded > 0))
        if n_coded:
            index, is_odd = indices[position], state & 1
            write_number(writer, index_outputs(position, is_odd), index)
            store_level(model.scan, u, v, index_to_level(index, is_odd))
            state = NEXT_STATE[state, index & 1]
            if index:
                write_decision(writer, end_output(index, is_odd), as_int(position + 1 == n_coded))


@kernel
def _longest_useful_scan(values: np.ndarray, weights: np.ndarray, height: int, width: int) -> int:
    """Drop small, isolated coefficients from the end of the scan by a rule, so that the network need not rate them."""
    length, saving = 0, 0.0
    for position in range(height * width - 1, -1, -1):
        u, v = scan_position(height, width, position)
        worth = weights[u, v] * values[u, v] ** 2
        if worth > _DEAD_ZONE:
            if length and saving > _LAST_LEVEL_BITS + np.log2(max(length - 1 - position, 1)):
                break
            length, saving = position + 1, worth
    return length
