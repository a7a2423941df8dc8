"""Intra prediction: a block of the residual from the decoded *reference samples* along its top and left."""

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.residual.partition import BlockPartition, block_rectangle
from sspx.apps.compression.format.residual.transform import BLOCK, MAX_SIDE, MIN_SIDE
from sspx.apps.compression.format.storage import Record, as_index, record_type

NO_PREDICTION, SMOOTH, FIRST_ANGULAR = range(3)  # the modes; from FIRST_ANGULAR on they are angular
N_MODES = FIRST_ANGULAR + 16
HORIZONTAL, VERTICAL = FIRST_ANGULAR + 4, FIRST_ANGULAR + 12
# The references run from below the block's left side, up to its top left corner, and on to the right.
_TOP_LEFT = 2 * MAX_SIDE + 1
N_REFERENCES = 2 * _TOP_LEFT + 1
_SLOPES = np.array([1, 21 / 32, 13 / 32, 6 / 32, 0, -6 / 32, -13 / 32, -21 / 32, -1], np.float32)


# Working memory for one block.
BLOCK_BUFFERS = record_type(
    prediction=BLOCK,
    luma_error=BLOCK,
    coefficients=BLOCK,
    references=(np.float32, N_REFERENCES),
    luma_references=(np.float32, N_REFERENCES),
)


@kernel(inline=True)
def predict_block(
    pixels: np.ndarray, luma: np.ndarray, partition: BlockPartition, block: int, mode: int, cfl: int, buffers: Record
) -> None:
    """Fill ``buffers.prediction``. Chroma from luma (CfL) adds `cfl` eighths of the same mode's error in luma."""
    top, left, height, width = block_rectangle(partition.blocks, block)
    prediction, luma_error = buffers.prediction, buffers.luma_error
    gather_references(pixels, partition, block, buffers.references)
    intra_predict(buffers.references, height, width, mode, prediction)
    if cfl:
        gather_references(luma, partition, block, buffers.luma_references)
        prediction_error(luma, buffers.luma_references, top, left, height, width, mode, luma_error)
        add_scaled(luma_error, np.float32(cfl / 8), height, width, prediction)


@kernel
def prediction_error(
    plane: np.ndarray, references: np.ndarray, top: int, left: int, height: int, width: int, mode: int, out: np.ndarray
) -> None:
    """A block of a plane minus its prediction."""
    intra_predict(references, height, width, mode, out)
    for y in range(height):
        for x in range(width):
            out[y, x] = plane[as_index(top + y), as_index(left + x)] - out[y, x]


@kernel
def add_scaled(block: np.ndarray, factor: np.float32, height: int, width: int, out: np.ndarray) -> None:
    """Add a multiple of one block to another."""
    for y in range(height):
        for x in range(width):
            out[y, x] += factor * block[y, x]


@kernel
def gather_references(plane: np.ndarray, partition: BlockPartition, block: int, references: np.ndarray) -> None:
    """Gather and smooth height + width + 1 samples each way from the corner. An unavailable one repeats the last."""
    top, left, height, width = block_rectangle(partition.blocks, block)
    reach = height + width + 1
    (n_rows, n_cols), block_map = partition.shape, partition.block_map
    row_above, col_beside = as_index(max(top - 1, 0)), as_index(max(left - 1, 0))
    above = beside = corner = plane[row_above, col_beside] if block else np.float32(0)
    for k in range(reach):
        row, col = top + k, left + k
        if top and col < n_cols and block_map[as_index((top - 1) // MIN_SIDE), as_index(col // MIN_SIDE)] < block:
            above = plane[row_above, as_index(col)]
        if left and row < n_rows and block_map[as_index(row // MIN_SIDE), as_index((left - 1) // MIN_SIDE)] < block:
            beside = plane[as_index(row), col_beside]
        references[as_index(_TOP_LEFT + 1 + k)], references[as_index(_TOP_LEFT - 1 - k)] = above, beside
    references[_TOP_LEFT] = corner
    before = references[_TOP_LEFT - reach]
    for k in range(_TOP_LEFT - reach + 1, _TOP_LEFT + reach):
        here = references[as_index(k)]
        references[as_index(k)] = (before + here + here + references[as_index(k + 1)]) * np.float32(0.25)
        before = here


@kernel
def intra_predict(references: np.ndarray, height: int, width: int, mode: int, out: np.ndarray) -> None:
    """Fill the top left of the `BLOCK` `out`."""
    if mode == NO_PREDICTION:
        for y in range(height):
            for x in range(width):
                out[y, x] = 0
    elif mode == SMOOTH:
        _predict_smooth(references, height, width, out)
    elif mode in (HORIZONTAL, VERTICAL):  # the commonest directions need no interpolation
        for y in range(height):
            beside = references[_TOP_LEFT - 1 - y]
            for x in range(width):
                out[y, x] = references[_TOP_LEFT + 1 + x] if mode == VERTICAL else beside
    elif mode < FIRST_ANGULAR + 8:
        slope = _SLOPES[mode - FIRST_ANGULAR]
        for y in range(height):
            for x in range(width):
                out[y, x] = _interpolate(references, np.float32(_TOP_LEFT) - _reference_position(x, y, slope))
    else:
        slope = _SLOPES[N_MODES - mode]
        for y in range(height):
            for x in range(width):
                out[y, x] = _interpolate(references, np.float32(_TOP_LEFT) + _reference_position(y, x, slope))


@kernel
def _reference_position(depth: int, along: int, slope: np.float32) -> np.float32:
    """Project a pixel on to the references: its distance from the corner along the main side, negative on the other."""
    position = np.float32(np.int32(along + 1)) + np.float32(np.int32(depth + 1)) * slope
    return position if position >= 0 else -position / slope


@kernel(inline=True)
def _interpolate(references: np.ndarray, position: np.float32) -> np.float32:
    index = np.uint32(np.int32(position))
    fraction = position - np.float32(np.int32(position))
    return references[index] + fraction * (references[index + np.uint32(1)] - references[index])


@kernel
def _predict_smooth(references: np.ndarray, height: int, width: int, out: np.ndarray) -> None:
    """Blend the two sides by inverse distance. Each side's variation about its mean decays within a few pixels."""
    above = beside = np.float32(0)
    for x in range(width):
        above += references[_TOP_LEFT + 1 + x] / np.float32(width)
    for y in range(height):
        beside += references[_TOP_LEFT - 1 - y] / np.float32(height)
    reach_down, reach_across = np.float32(width / 4), np.float32(height / 4)
    for y in range(height):
        down = np.float32(y + 1)
        decay = reach_down / (reach_down + down - np.float32(1))
        variation = references[_TOP_LEFT - 1 - y] - beside
        for x in range(width):
            across = np.float32(np.int32(x + 1))
            from_above = above + decay * (references[_TOP_LEFT + 1 + x] - above)
            from_beside = beside + variation * reach_across / (reach_across + across - np.float32(1))
            out[y, x] = (across * from_above + down * from_beside) / (across + down)
