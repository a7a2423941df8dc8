"""How a block is predicted: coding the choice, carrying it out, and making it."""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.blocks import place_of
from sspx.apps.compression.casts import as_int
from sspx.apps.compression.cosines import LARGEST, scan_position, transform
from sspx.apps.compression.cutting import coefficient_cost
from sspx.apps.compression.entropy import PRICING, Stream, code_bit
from sspx.apps.compression.levels import BLOCK_OUTPUTS, Coded
from sspx.apps.compression.prediction import (
    FIRST_ANGLE,
    HORIZONTAL,
    N_MODES,
    NOTHING,
    RIM_LENGTH,
    SMOOTH,
    VERTICAL,
    predict_block,
    read_rim,
)
from sspx.apps.compression.symbols import code_number

SHARE_OUTPUTS = BLOCK_OUTPUTS + N_MODES
_FADE = np.float32(0.9)  # per pixel; slower spreads an edge over fewer frequencies, but adds more energy
_TAIL_BITS = (
    2.0  # a last level is not even tried unless it is worth this, and a bit for each doubling of the gap before it
)


class Scratch(NamedTuple):
    """Room for one block."""

    rim: np.ndarray
    prediction: np.ndarray
    luma_detail: np.ndarray
    values: np.ndarray
    trial: np.ndarray
    spare: np.ndarray


def make_scratch() -> Scratch:
    """Allocate a `Scratch`."""
    return Scratch(np.zeros(RIM_LENGTH, np.float32), *np.zeros((5, LARGEST, LARGEST), np.float32))


@kernel
def code_mode(stream: Stream, mode: int) -> int:
    """Code whether there is a prediction, whether it has a direction, and the direction's four bits."""
    if not code_bit(stream, as_int(BLOCK_OUTPUTS), as_int(mode != NOTHING)):
        return NOTHING
    if not code_bit(stream, as_int(BLOCK_OUTPUTS + 1), as_int(mode != SMOOTH)):
        return SMOOTH
    node = 1
    for place in range(3, -1, -1):
        node = 2 * node + code_bit(stream, BLOCK_OUTPUTS + 1 + node, mode - FIRST_ANGLE >> place & 1)
    return FIRST_ANGLE + node - 16


@kernel
def make_prediction(plane: Coded, luma: np.ndarray, block: int, mode: int, share: int, scratch: Scratch) -> None:
    """Fill ``scratch.prediction``: the mode's picture, plus `share` eighths of what the same mode misses in luma."""
    _, _, height, width = place_of(plane.layout, block)
    read_rim(plane.pixels, plane.layout, block, scratch.rim)
    predict_block(scratch.rim, height, width, mode, scratch.prediction)
    if share:
        _find_luma_detail(plane, luma, block, mode, scratch)
        for y in range(height):
            for x in range(width):
                scratch.prediction[y, x] += np.float32(share / 8) * scratch.luma_detail[y, x]


@kernel
def _find_luma_detail(plane: Coded, luma: np.ndarray, block: int, mode: int, scratch: Scratch) -> None:
    detail = scratch.luma_detail
    top, left, height, width = place_of(plane.layout, block)
    read_rim(luma, plane.layout, block, scratch.rim)
    predict_block(scratch.rim, height, width, mode, detail)
    for y in range(height):
        for x in range(width):
            detail[y, x] = luma[top + y, np.uint64(left + x)] - detail[y, x]


@kernel(fast=True)
def choose_prediction(
    stream: Stream,
    plane: Coded,
    luma: np.ndarray,
    is_chroma: bool,
    block: int,
    step: float,
    wish: tuple[np.ndarray, float, bool],
    scratch: Scratch,
) -> tuple[int, int, int]:
    """The best mode and share, and how many levels are worth trying. Leaves the coefficients in ``scratch.values``."""
    source, price, is_hasty = wish
    state = stream.state
    top, left, height, width = place_of(plane.layout, block)
    writing, bits = state.mode, state.bits
    state.mode = PRICING
    best_mode = best_share = as_int(0)
    best_angle = centre = HORIZONTAL
    least = least_angled = np.inf
    # After the two plain modes come every fourth direction, then those two and one away from the best so far.
    for attempt in range(4 if is_chroma else 6 if is_hasty else 10):
        if attempt < 6:
            mode = (NOTHING, SMOOTH, HORIZONTAL, VERTICAL, FIRST_ANGLE, FIRST_ANGLE + 8)[attempt]
        else:
            centre = best_angle if attempt % 2 == 0 else centre
            mode = FIRST_ANGLE + (centre - FIRST_ANGLE + (2, -2, 1, -1)[attempt - 6]) % 16
        make_prediction(plane, luma, block, mode, as_int(0), scratch)
        miss, detail = scratch.prediction, scratch.luma_detail
        for y in range(height):
            for x in range(width):
                miss[y, x] = (source[top + y, np.uint64(left + x)] - miss[y, x]) / step
        _fade_out(miss, plane.layout.shape[0] - top, plane.layout.shape[1] - left, height, width)
        share = as_int(0)
        while True:
            state.bits = 0.0
            code_mode(stream, mode)
            if is_chroma:
                code_number(stream, as_int(SHARE_OUTPUTS), share)
            transform(miss, height, width, scratch.trial, scratch.spare)
            cost = price * state.bits + _block_cost(scratch.trial, height, width)
            if mode >= FIRST_ANGLE and cost < least_angled:
                best_angle, least_angled = mode, cost
            if cost < least:
                best_mode, best_share, least = mode, share, cost
                for y in range(height):
                    for x in range(width):
                        scratch.values[y, x] = scratch.trial[y, x]
            if share or not is_chroma:
                break
            _find_luma_detail(plane, luma, block, mode, scratch)
            _fade_out(detail, plane.layout.shape[0] - top, plane.layout.shape[1] - left, height, width)
            share = _take_share(miss, detail, height, width, step)
            if not share:
                break
    state.mode, state.bits = writing, bits
    return best_mode, best_share, _count_candidates(scratch.values, height, width, price)


@kernel
def _fade_out(block: np.ndarray, n_rows: int, n_cols: int, height: int, width: int) -> None:
    """Beyond the picture any values will do, so continue with cheap ones."""
    for y in range(height if n_cols < width or n_rows < height else 0):
        for x in range(n_cols if y < n_rows else 0, width):
            block[y, x] = _FADE * (block[y, x - 1] if y < n_rows else block[y - 1, x])


@kernel(fast=True)
def _block_cost(values: np.ndarray, height: int, width: int) -> np.float32:
    total = np.float32(0)
    for y in range(height):
        for x in range(width):
            total += coefficient_cost(values[y, x])
    return total


@kernel(fast=True)
def _take_share(miss: np.ndarray, detail: np.ndarray, height: int, width: int, step: float) -> int:
    """Fit `miss` (in steps) with eighths of luma's `detail`, and subtract them."""
    product = energy = np.float32(1e-9)
    for y in range(height):
        for x in range(width):
            product += miss[y, x] * detail[y, x]
            energy += detail[y, x] * detail[y, x]
    share = as_int(np.rint(min(max(float(8 * step * product / energy), -8.0), 8.0)))
    for y in range(height):
        for x in range(width):
            miss[y, x] -= np.float32(share / (8 * step)) * detail[y, x]
    return share


@kernel
def _count_candidates(values: np.ndarray, height: int, width: int, price: float) -> int:
    """Drop small, lonely coefficients from the end of the scan by a rule, so that the network need not price them."""
    count, worth = 0, 0.0
    for index in range(height * width - 1, -1, -1):
        size = abs(values[scan_position(height, width, index)])
        if size > 0.6:
            if count and worth > price * (_TAIL_BITS + np.log2(count - 1 - index)):
                break
            count, worth = index + 1, 2 * size - 1
    return count
