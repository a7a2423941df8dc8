"""Coding the quantised cosine coefficients, the *levels*, of one block.

Levels go from low frequencies to high, and each one that is not zero is followed by a flag that says whether it was the
last. The network sees the levels nearby in the block, and those of the same frequency in three other blocks: the one
above, the one to the left, and the one at this place in the plane before.
"""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.blocks import Layout, place_of
from sspx.apps.compression.casts import as_int
from sspx.apps.compression.cosines import LARGEST, SMALLEST, scan_position
from sspx.apps.compression.entropy import ONE, Stream, code_bit, costs_of, predict
from sspx.apps.compression.symbols import NUMBER_OUTPUTS, cheapest_level, code_number, loudness, signed_loudness

BLOCK_FEATURES = 30  # the features before this one describe the block, and the rest describe the level
LAST_OUTPUTS = 2 * NUMBER_OUTPUTS
_ANY_OUTPUT = LAST_OUTPUTS + 3
BLOCK_OUTPUTS = _ANY_OUTPUT + 1  # the outputs from here on are free for the block's other symbols
_QUIET_STRIDE = 4  # in a run of zeros among zeros, the network is only asked this often
PAD = 2  # rows and columns of zeros above and to the left of a block's levels
_TOTALS = PAD + LARGEST + 1  # the row and column of `levels` that hold the sum of each column and row
LEVELS_SHAPE = (_TOTALS + 1, _TOTALS + 1)


class Coded(NamedTuple):
    """What has been coded of a plane."""

    layout: Layout
    pixels: np.ndarray  # float32
    sizes: np.ndarray  # int8: each block's levels, clipped, laid out over the block's own pixels
    notes: np.ndarray  # (n_blocks, 4) int32: mode, share of luma, levels coded, the sum of their sizes


@kernel
def code_levels(
    stream: Stream,
    plane: Coded,
    guide: Coded,
    block: int,
    values: np.ndarray,
    count: int,
    price: float | None,
    levels: np.ndarray,
) -> int:
    """Write the first `count` of `values`, or read them, into `levels`. Returns the count.

    Given a `price`, in squared steps for a bit, and a stream that is only pricing, this instead rounds `values` in
    place and returns the cheapest count up to `count`. Numba compiles that branch away when the price is None.
    """
    state = stream.state
    features = state.features[BLOCK_FEATURES:]
    top, left, height, width = place_of(plane.layout, block)
    above, beside, behind = neighbours(plane, guide, block)
    is_twin = behind >= 0 and guide.layout.blocks[behind, 2] == height and guide.layout.blocks[behind, 3] == width
    n_found = run = reach_down = reach_across = agreement = best_count = as_int(0)
    saving = best_saving = 0.0
    row_scale, col_scale, is_quiet = LARGEST // height, LARGEST // width, False
    for y in range(height + PAD + 1):
        levels[y, _TOTALS] = 0
        for x in range(width + PAD + 1):
            levels[y, x] = 0
    for x in range(width + PAD):
        levels[_TOTALS, x] = 0
    features[0] = ONE
    for index in range(height * width):
        down, across = scan_position(height, width, index)
        y, x = down + PAD, across + PAD
        twin = as_int(guide.sizes[top + down, left + across]) if is_twin else 0
        was_quiet = is_quiet
        is_quiet = min(down, across) > 0 and not (levels[y - 1, x] | levels[y, x - 1] | levels[y - 1, x - 1] | twin)
        if not (was_quiet and is_quiet and run % _QUIET_STRIDE):
            features[1], features[2] = loudness(down), loudness(across)
            features[3], features[4] = loudness(index) // 2, loudness(down * row_scale + across * col_scale)
            features[5], features[6] = loudness(n_found), loudness(run)
            features[7], features[8] = signed_loudness(reach_down - down), signed_loudness(reach_across - across)
            _describe_surroundings(features, levels, y, x)
            features[23] = _energy(plane, above, down * row_scale, across * col_scale)
            features[24] = _energy(plane, beside, down * row_scale, across * col_scale)
            features[25] = _energy(guide, behind, down * row_scale, across * col_scale)
            features[26], features[27] = signed_loudness(twin * min(max(agreement, -3), 3)), loudness(2 * twin)
            predict(state)

        if index == 0:
            if price is not None:
                bit_costs = costs_of(state, as_int(_ANY_OUTPUT))
                saving = price * (bit_costs[0] - bit_costs[1])
            elif not code_bit(stream, as_int(_ANY_OUTPUT), as_int(count > 0)):
                return 0
        outputs = NUMBER_OUTPUTS * min(index, 1)
        value, bits = np.float64(values[down, across]), state.bits
        if price is not None:
            values[down, across] = cheapest_level(stream, outputs, value, price)
        levels[y, x] = level = code_number(stream, outputs, as_int(values[down, across]))
        run += 1
        if price is not None:
            saving += level * (2 * value - level) - price * (state.bits - bits)
        if level:
            n_found, run, agreement = n_found + 1, 0, agreement + np.sign(level * twin)
            levels[y, _TOTALS] += min(abs(level), 255)
            levels[_TOTALS, x] += min(abs(level), 255)
            reach_down, reach_across = max(reach_down, down), max(reach_across, across)
            output = LAST_OUTPUTS + min(abs(level), 3) - 1
            if price is not None:
                bit_costs = costs_of(state, output)
                if saving - price * bit_costs[1] > best_saving:
                    best_saving, best_count = saving - price * bit_costs[1], index + 1
                saving -= price * bit_costs[0]
            elif code_bit(stream, output, as_int(index + 1 == count)):
                return index + 1
        if price is not None and index + 1 >= count:
            break
    return height * width if price is None else best_count


@kernel
def _describe_surroundings(features: np.ndarray, levels: np.ndarray, y: int, x: int) -> None:
    north, west, north_west = levels[y - 1, x], levels[y, x - 1], levels[y - 1, x - 1]
    far_north, far_west = levels[y - 2, x], levels[y, x - 2]
    features[9], features[10], features[11] = loudness(2 * north), loudness(2 * west), loudness(2 * north_west)
    features[12], features[13] = loudness(2 * far_north), loudness(2 * far_west)
    features[14] = loudness(abs(levels[y - 2, x - 1]) + abs(levels[y - 1, x - 2]) + abs(levels[y - 2, x - 2]))
    north_east, south_west = abs(levels[y - 1, x + 1]), abs(levels[y + 1, x - 1])
    features[15] = loudness(north_east + abs(levels[y - 2, x + 1]) + south_west + abs(levels[y + 1, x - 2]))
    features[16], features[17] = loudness(levels[y, _TOTALS]), loudness(levels[_TOTALS, x])
    features[18], features[19] = ONE * np.sign(north), ONE * np.sign(west)
    features[20], features[21] = ONE * np.sign(far_north), ONE * np.sign(far_west)
    features[22] = ONE * np.sign(north) * np.sign(west) * np.sign(north_west)


@kernel
def neighbours(plane: Coded, guide: Coded, block: int) -> tuple[int, int, int]:
    """The blocks above, to the left and in the plane before, each at this one's middle; -1 where there is none."""
    blocks, owner, _ = plane.layout
    row, col = blocks[block, 0] // SMALLEST, blocks[block, 1] // SMALLEST
    middle_row, middle_col = row + blocks[block, 2] // (2 * SMALLEST), col + blocks[block, 3] // (2 * SMALLEST)
    above = owner[row - 1, middle_col] if row else -1
    beside = owner[middle_row, col - 1] if col else -1
    return above, beside, guide.layout.owner[middle_row, middle_col] if len(guide.notes) else -1


@kernel
def _energy(plane: Coded, other: int, down: int, across: int) -> int:
    """How large another block's 2 x 2 levels at a frequency are, given as for a block of 64 x 64."""
    total = 0
    if other >= 0 and plane.notes[other, 2]:
        blocks, sizes = plane.layout.blocks, plane.sizes
        row = blocks[other, 0] + min(down * blocks[other, 2] // LARGEST, blocks[other, 2] - 2)
        col = blocks[other, 1] + min(across * blocks[other, 3] // LARGEST, blocks[other, 3] - 2)
        total = (
            abs(sizes[row, col]) + abs(sizes[row, col + 1]) + abs(sizes[row + 1, col]) + abs(sizes[row + 1, col + 1])
        )
    return loudness(as_int(total))
