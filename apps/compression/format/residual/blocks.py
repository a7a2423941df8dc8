"""The blocks of one plane of the residual: the context of their modes and QP offsets, and their reconstruction."""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.entropy.features import (
    ONE,
    feature_index,
    feature_layout,
    log_magnitude,
    signed_log_magnitude,
)
from sspx.apps.compression.format.entropy.network import clear_features, predict
from sspx.apps.compression.format.entropy.reader import NUMBER_OUTPUTS
from sspx.apps.compression.format.quantisation import QP_PER_OFFSET, clip_offset, qp_to_step
from sspx.apps.compression.format.residual.intra import (
    FIRST_ANGULAR,
    N_MODES,
    NO_PREDICTION,
    predict_block,
)
from sspx.apps.compression.format.residual.levels import (
    ABOVE,
    CODED_BLOCK_OUTPUT,
    COLOCATED,
    LEFT,
    LEVEL_FEATURES,
    LEVEL_PAD,
    N_LEVEL_OUTPUTS,
    LevelModel,
)
from sspx.apps.compression.format.residual.partition import BlockPartition, block_rectangle
from sspx.apps.compression.format.residual.setup import outline_features
from sspx.apps.compression.format.residual.transform import BANDS, MIN_SIDE, inverse_transform
from sspx.apps.compression.format.storage import Record, as_index, as_int, record_type

IS_PREDICTED_OUTPUT = CODED_BLOCK_OUTPUT + 1
IS_ANGULAR_OUTPUT = IS_PREDICTED_OUTPUT + 1  # node j of the binary tree of directions has this output plus j
CFL_OUTPUTS = IS_PREDICTED_OUTPUT + N_MODES
OFFSET_OUTPUTS = N_LEVEL_OUTPUTS
_TRANSFORM_OUTPUTS = OFFSET_OUTPUTS + NUMBER_OUTPUTS  # three for each of four kinds of mode
MATRIX_OUTPUTS = _TRANSFORM_OUTPUTS + 12
MAX_CFL = 8  # in eighths
_MAX_COEFFICIENT = np.float32(65536)  # far above any picture's, so that all sums stay finite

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
    is_sine=2,
    qp_offset=1,  # as predicted, until it is read
    offset_change=1,
    other_offsets=4,  # less the prediction: above, left and the region's; and the co-located block's change
    is_perceptual=1,
)
_CFL = feature_index(BLOCK_FEATURES, "cfl")
BLOCK_SUMMARY = record_type(
    mode=np.int64,
    cfl=np.int64,
    transform=np.int64,
    qp_offset=np.int64,
    offset_change=np.int64,  # from its prediction
    n_coded=np.int64,  # the scan positions that were coded
    magnitude=np.int64,  # the sum of the clipped levels' magnitudes
)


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
    qp: int
    qp_offsets: np.ndarray  # as in `ResidualSetup`
    has_offsets: bool  # whether each block has a QP offset of its own
    is_perceptual: bool
    pixels: np.ndarray  # float32, padded
    luma: np.ndarray
    buffers: Record  # of BLOCK_BUFFERS
    transformer: Record


@kernel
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
    features.is_perceptual = ONE * model.is_perceptual
    model.own.summaries[block].qp_offset = _predict_offset(model, top // MIN_SIDE, left // MIN_SIDE, row, col)
    predict(model.levels.network)
    return True


@kernel(inline=True)
def transform_output(mode: int, decided: int) -> int:
    """The output for the transform's bit 0 if `decided` is 0, or else for its bit 1, given bit 0 as `decided` - 1."""
    return _TRANSFORM_OUTPUTS + 3 * (min(mode, FIRST_ANGULAR) + (mode >= FIRST_ANGULAR + 8)) + decided


@kernel(inline=True)
def describe_block(features: Record, summary: Record) -> None:
    """Apply the change to a block's QP offset, and add all its choices to the context of its levels."""
    _describe_mode(features.mode, summary.mode)
    features.cfl = log_magnitude(summary.cfl)
    features.is_sine[0], features.is_sine[1] = ONE * (summary.transform & 1), ONE * (summary.transform >> 1)
    summary.qp_offset = clip_offset(summary.qp_offset + summary.offset_change)
    features.qp_offset, features.offset_change = 4 * summary.qp_offset, 4 * summary.offset_change


@kernel(inline=True)
def coefficient_step(scan: Record, qp: int, u: int, v: int) -> np.float32:
    """The quantiser step of one frequency of the block that is being scanned."""
    return qp_to_step(qp + scan.matrix[BANDS[as_index(scan.height + u), as_index(scan.width + v)]])


@kernel(inline=True)
def reconstruct_block(model: PlaneModel, block: int) -> None:
    """Add a block's prediction and its dequantised, inverse-transformed levels to the plane. Keep it as context."""
    partition, summary, buffers = model.own.partition, model.own.summaries[block], model.buffers
    top, left, height, width = block_rectangle(partition.blocks, block)
    mode, cfl, summary.magnitude = summary.mode, summary.cfl, 0
    if mode != NO_PREDICTION or cfl:
        predict_block(model.pixels, model.luma, partition, block, mode, cfl, buffers)
        _add_block(buffers.prediction, top, left, height, width, model.pixels)
    if summary.n_coded:
        scan, qp, magnitude = model.levels.scan, model.qp + QP_PER_OFFSET * summary.qp_offset, 0
        n_rows, n_cols, levels = scan.max_u + 1, scan.max_v + 1, scan.levels
        for u in range(n_rows):
            for v in range(n_cols):
                level = levels[u + LEVEL_PAD, v + LEVEL_PAD]
                value = np.float32(level) * coefficient_step(scan, qp, u, v) if level else np.float32(0)
                buffers.coefficients[u, v] = min(max(value, -_MAX_COEFFICIENT), _MAX_COEFFICIENT)
                model.levels.plane_levels[as_index(top + u), as_index(left + v)] = min(max(level, -127), 127)
                magnitude += min(abs(level), 127)
        summary.magnitude = magnitude
        inverse_transform(model.transformer, buffers.coefficients, height, width, summary.transform, n_rows, n_cols)
        _add_block(buffers.coefficients, top, left, height, width, model.pixels)


@kernel(inline=True)
def _predict_offset(model: PlaneModel, top: int, left: int, row: int, col: int) -> int:
    """The QP offset expected of a block, from the units at its corner and its centre. Sets the features for it."""
    features, own, regional = model.features, model.own, as_int(model.qp_offsets[row, col])
    if not model.has_offsets:
        return regional
    above = own.summaries[own.partition.block_map[top - 1, col]].qp_offset if top else regional
    beside = own.summaries[own.partition.block_map[row, left - 1]].qp_offset if left else above
    above = above if top else beside
    predicted = above + beside + (regional > above) >> 1
    colocated = model.previous.summaries[model.previous.partition.block_map[row, col]].offset_change
    features.qp_offset = 4 * predicted
    others = features.other_offsets
    others[0], others[1], others[2] = 4 * (above - predicted), 4 * (beside - predicted), 4 * (regional - predicted)
    others[3] = 4 * colocated if model.plane else 0
    return predicted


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
            pixels[as_index(top + y), as_index(left + x)] += block[y, x]
