"""Predicting a block of the residual from the decoded pixels along its top and left."""

import numpy as np

from sspx import kernel
from sspx.apps.compression.blocks import Layout
from sspx.apps.compression.cosines import LARGEST, SMALLEST

NOTHING, SMOOTH, FIRST_ANGLE = range(3)  # modes; from FIRST_ANGLE on, the rim is drawn out along a direction
N_MODES = FIRST_ANGLE + 16
HORIZONTAL, VERTICAL = FIRST_ANGLE + 4, FIRST_ANGLE + 12
CORNER = 2 * LARGEST + 1  # the rim runs from below the block's left side, up to its corner, and on to the right
RIM_LENGTH = 2 * CORNER + 1
_SLOPES = np.array([1, 21 / 32, 13 / 32, 6 / 32, 0, -6 / 32, -13 / 32, -21 / 32, -1], np.float32)


@kernel
def read_rim(plane: np.ndarray, layout: Layout, block: int, rim: np.ndarray) -> None:
    """Gather height + width + 1 pixels each way from the corner. One not yet decoded repeats the one before it."""
    top, left = layout.blocks[block, 0], layout.blocks[block, 1]
    reach = layout.blocks[block, 2] + layout.blocks[block, 3] + 1
    corner = plane[max(top - 1, 0), max(left - 1, 0)] if block else np.float32(0)
    above = beside = corner
    for k in range(reach):
        row, col = top + k, left + k
        if top and col < layout.shape[1] and layout.owner[(top - 1) // SMALLEST, col // SMALLEST] < block:
            above = plane[top - 1, col]
        if left and row < layout.shape[0] and layout.owner[row // SMALLEST, (left - 1) // SMALLEST] < block:
            beside = plane[row, left - 1]
        rim[CORNER + 1 + k], rim[CORNER - 1 - k] = above, beside
    rim[CORNER] = corner
    before = rim[CORNER - reach]
    for k in range(CORNER - reach + 1, CORNER + reach):
        before, rim[k] = rim[k], (before + rim[k] + rim[k] + rim[k + 1]) * np.float32(0.25)


@kernel(fast=True)
def predict_block(rim: np.ndarray, height: int, width: int, mode: int, out: np.ndarray) -> None:
    """Fill the top left of the 64 x 64 array `out`."""
    if mode == NOTHING:
        for y in range(height):
            for x in range(width):
                out[y, x] = 0
    elif mode == SMOOTH:
        _blend_sides(rim, height, width, out)
    elif mode < FIRST_ANGLE + 8:
        slope = _SLOPES[mode - FIRST_ANGLE]
        for y in range(height):
            for x in range(width):
                out[y, x] = _sample(rim, CORNER - _landing(x, y, slope))
    else:
        slope = _SLOPES[N_MODES - mode]
        for y in range(height):
            for x in range(width):
                out[y, x] = _sample(rim, CORNER + _landing(y, x, slope))


@kernel(fast=True)
def _landing(depth: int, along: int, slope: np.float32) -> np.float32:
    """How far from the corner a ray meets the main side; negative if it meets the other side first."""
    place = np.float32(along + 1) + np.float32(depth + 1) * slope
    return place if place >= 0 else -place / slope


@kernel(fast=True, inline=True)
def _sample(rim: np.ndarray, place: float) -> float:
    index = np.uint32(place)
    return rim[index] + np.float32(place - index) * (rim[index + np.uint32(1)] - rim[index])


@kernel(fast=True)
def _blend_sides(rim: np.ndarray, height: int, width: int, out: np.ndarray) -> None:
    """Each side's mean spreads by inverse distance. Its detail fades within a few pixels."""
    above = beside = np.float32(0)
    for x in range(width):
        above += rim[CORNER + 1 + x] / np.float32(width)
    for y in range(height):
        beside += rim[CORNER - 1 - y] / np.float32(height)
    reach_down, reach_across = np.float32(width / 4), np.float32(height / 4)
    for y in range(height):
        down = np.float32(y + 1)
        fade = reach_down / (reach_down + down - np.float32(1))
        detail = rim[CORNER - 1 - y] - beside
        for x in range(width):
            across = np.float32(np.int32(x + 1))
            from_above = above + fade * (rim[CORNER + 1 + x] - above)
            from_beside = beside + detail * reach_across / (reach_across + across - np.float32(1))
            out[y, x] = (across * from_above + down * from_beside) / (across + down)
