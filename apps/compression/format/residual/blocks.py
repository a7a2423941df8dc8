"""The blocks of one plane of the residual: the context of their prediction modes, and their reconstruction."""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.casts import as_int
from sspx.apps.compression.format.entropy.features import (
    ONE,
    feature_index,
    feature_layout,
    log_magnitude,
    signed_log_magnitude,
)
from sspx.apps.compression.format.entropy.network import Record, clear_features, predict, record_type
from sspx.apps.compression.format.residual.intra import (
    FIRST_ANGULAR,
    N_MODES,
    NO_PREDICTION,
    BlockBuffers,
    predict_block,
)
from sspx.apps.compression.format.residual.levels import (
    ABOVE,
    CODED_BLOCK_OUTPUT,
    COLOCATED,
    LEFT,
    LEVEL_FEATURES,
    LEVEL_PAD,
    LevelModel,
)
from sspx.apps.compression.format.residual.partition import BlockPartition, block_rectangle
from sspx.apps.compression.format.residual.setup import outline_features
from sspx.apps.compression.format.residual.transform import MIN_SIDE, inverse_dct

IS_PREDICTED_OUTPUT = CODED_BLOCK_OUTPUT + 1
IS_ANGULAR_OUTPUT = IS_PREDICTED_OUTPUT + 1  # node j of the binary tree of directions has this output plus j
CFL_OUTPUTS = IS_PREDICTED_OUTPUT + N_MODES
MAX_CFL = 8  # in eighths

_NEIGHBOUR_FEATURES = feature_layout(mode=3, cfl=1, coded_density=1, level_density=1)
BLOCK_FEATURES = feature_layout(
    is_chroma=2,
    has_outlines=1,
    qp=1,
    height=1,
    width=1,
    cfl=1,
    above=_NEIGHBOUR_FEATURES,
    left=_NEIGHBOUR_FEATURES,
    colocated=_NEIGHBOUR_FEATURES,
    outlines=2,
    mode=3,
    level=LEVEL_FEATURES,
)
_CFL = feature_index(BLOCK_FEATURES, "cfl")
# `n_coded` is the number of scan positions that were coded, and `magnitude` the sum of the clipped levels' magnitudes.
BLOCK_SUMMARY = record_type(mode=np.int64, cfl=np.int64, n_coded=np.int64, magnitude=np.int64)


class CodedBlocks(NamedTuple):
    """A plane's blocks, as context for later ones."""

    partition: BlockPartition
    summaries: np.ndarray  # of BLOCK_SUMMARY, one for each block


class PlaneModel(NamedTuple):
    """One plane while it is coded."""

    plane: int
    features: Record
    levels: LevelModel
    own: CodedBlocks
    previous: CodedBlocks  # of the previous plane; not used for luma
    outline_sums: np.ndarray
    steps: np.ndarray
    pixels: np.ndarray  # float32, padded
    luma: np.ndarray
    buffers: BlockBuffers


@kernel(inline=True)
def start_block(model: PlaneModel, block: int) -> bool:
    """Run the network for a block's mode, and set up its scan. False if it is beyond the picture, and so not coded."""
    features, scan, partition = model.features, model.levels.scan, model.own.partition
    top, left, height, width = block_rectangle(partition.blocks, block)
    if top >= partition.shape[0] or left >= partition.shape[1]:
        return False
    clear_features(model.levels.network, as_int(_CFL))
    features.is_chroma[0], features.is_chroma[1] = ONE * (model.plane == 1), ONE * (model.plane == 2)
    features.height, features.width = log_magnitude(height - 1), log_magnitude(width - 1)
    features.outlines[0], features.outlines[1] = outline_features(model.outline_sums, top, left, height, width)
    row, col = (top + height // 2) // MIN_SIDE, (left + width // 2) // MIN_SIDE  # the unit at the block's centre
    rectangles, none = scan.neighbours, as_int(-1)
    _describe_neighbour(features.above, rectangles[ABOVE], model.own, top // MIN_SIDE - 1, col)
    _describe_neighbour(features.left, rectangles[LEFT], model.own, row, left // MIN_SIDE - 1)
    _describe_neighbour(features.colocated, rectangles[COLOCATED], model.previous, row if model.plane else none, col)
    scan.height, scan.width = height, width
    scan.has_colocated = rectangles[COLOCATED, 2] == height and rectangles[COLOCATED, 3] == width
    predict(model.levels.network)
    return True


@kernel(inline=True)
def describe_prediction(features: Record, mode: int, cfl: int) -> None:
    """Add the block's own prediction to the context of its levels."""
    _describe_mode(features.mode, mode)
    features.cfl = log_magnitude(cfl)


@kernel
def block_step(steps: np.ndarray, blocks: np.ndarray, block: int) -> np.float32:
    """A block's quantiser step: that of the unit at its centre."""
    top, left, height, width = block_rectangle(blocks, block)
    return steps[(top + height // 2) // MIN_SIDE, (left + width // 2) // MIN_SIDE]


@kernel(inline=True)
def reconstruct_block(model: PlaneModel, block: int, mode: int, cfl: int, n_coded: int) -> None:
    """Add a block's prediction and its dequantised, inverse-transformed levels to the plane. Keep it as context."""
    partition, summary, buffers = model.own.partition, model.own.summaries[block], model.buffers
    top, left, height, width = block_rectangle(partition.blocks, block)
    summary.mode, summary.cfl, summary.n_coded = mode, cfl, n_coded
    if mode != NO_PREDICTION or cfl:
        predict_block(model.pixels, model.luma, partition, block, mode, cfl, buffers)
        _add_block(buffers.prediction, top, left, height, width, model.pixels)
    if n_coded:
        scan, step, magnitude = model.levels.scan, block_step(model.steps, partition.blocks, block), 0
        n_rows, n_cols, levels = scan.max_u + 1, scan.max_v + 1, scan.levels
        for u in range(n_rows):
            for v in range(n_cols):
                level = levels[u + LEVEL_PAD, v + LEVEL_PAD]
                buffers.coefficients[u, v] = level * step
                model.levels.plane_levels[top + u, np.uint64(left + v)] = min(max(level, -127), 127)
                magnitude += min(abs(level), 127)
        summary.magnitude = magnitude
        inverse_dct(buffers.coefficients, height, width, n_rows, n_cols, buffers.scratch)
        _add_block(buffers.coefficients, top, left, height, width, model.pixels)


@kernel
def _describe_neighbour(features: Record, rectangle: np.ndarray, coded: CodedBlocks, row: int, col: int) -> None:
    """The features of the block at a unit, if there is one, and its rectangle for the scan."""
    rectangle[2] = 0
    if row >= 0 and col >= 0:
        block = as_int(coded.partition.block_map[row, col])
        summary, (top, left, height, width) = coded.summaries[block], block_rectangle(coded.partition.blocks, block)
        _describe_mode(features.mode, summary.mode)
        features.cfl = signed_log_magnitude(2 * summary.cfl)
        features.coded_density = log_magnitude(summary.n_coded * 1024 // (height * width)) // 2
        features.level_density = log_magnitude(summary.magnitude * 1024 // (height * width)) // 2
        if summary.n_coded:
            rectangle[0], rectangle[1], rectangle[2], rectangle[3] = top, left, height, width


@kernel
def _describe_mode(features: np.ndarray, mode: int) -> None:
    """Three features: the kind of prediction, and its direction as a point on a diamond."""
    features[0] = ONE * min(mode, FIRST_ANGULAR)
    for k in range(2):
        features[1 + k] = 4 * (abs((mode - FIRST_ANGULAR + 4 * k) % 16 - 8) - 4) if mode >= FIRST_ANGULAR else 0


@kernel
def _add_block(block: np.ndarray, top: int, left: int, height: int, width: int, pixels: np.ndarray) -> None:
    for y in range(height):
        for x in range(width):
            pixels[top + y, np.uint64(left + x)] += block[y, x]
