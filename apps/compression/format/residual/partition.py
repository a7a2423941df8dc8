"""The block partition of a plane of the residual.

Superblocks tile the plane in raster order. Each is the root of a binary tree: a block stays whole, or is split into
upper and lower halves, or into left and right halves, down to sides of 4.
"""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.entropy.features import ONE, feature_layout, log_magnitude, named_features
from sspx.apps.compression.format.entropy.network import load_network, predict
from sspx.apps.compression.format.entropy.reader import Reader, read_decision
from sspx.apps.compression.format.residual.setup import (
    ResidualSetup,
    describe_setup,
    outline_features,
    padded_shape,
    superblock_shape,
)
from sspx.apps.compression.format.residual.transform import MIN_SIDE
from sspx.apps.compression.format.storage import Record, as_index, as_int

NO_SPLIT, HORIZONTAL_SPLIT, VERTICAL_SPLIT, EITHER_SPLIT = range(4)  # a horizontal split gives upper and lower halves
IS_SPLIT_OUTPUT, IS_VERTICAL_OUTPUT = range(2)
_MAX_DEPTH = 8  # of a tree

PARTITION_FEATURES = feature_layout(
    is_chroma=1,
    has_outlines=1,
    qp=1,
    height=1,
    width=1,
    is_half=4,  # upper, left, lower, right
    neighbour_sizes=(4, 2),
    luma_sizes=(4, 2),
    quarter_outlines=(4, 2),
    is_perceptual=1,
)


class BlockPartition(NamedTuple):
    """The blocks of a plane."""

    blocks: np.ndarray  # (n, 4) in coding order: top, left, height, width
    block_map: np.ndarray  # int32: the block that covers each 4 x 4 unit
    shape: tuple[int, int]  # of the picture; a block that lies wholly beyond it is neither split nor coded


class PartitionModel(NamedTuple):
    """A partition while it is coded."""

    network: Record
    features: Record
    outline_sums: np.ndarray
    partition: BlockPartition
    luma: BlockPartition  # the context of chroma's partition
    stack: np.ndarray  # the blocks still to be coded, the next on top: top, left, height, width, and which half it is
    n_superblocks: int  # the stack's first depth


@kernel
def block_rectangle(blocks: np.ndarray, block: int) -> tuple[int, int, int, int]:
    """A block's top, left, height and width."""
    at = as_index(block)
    return blocks[at, 0], blocks[at, 1], blocks[at, 2], blocks[at, 3]


def partition_model(network: Record, setup: ResidualSetup, luma: BlockPartition | None) -> PartitionModel:
    """The model for luma's partition, or given that, for chroma's. Loads the layer's network."""
    load_network(network, "cuts", setup.header.priors)
    features = named_features(network, PARTITION_FEATURES)
    describe_setup(features, setup)
    features.is_chroma = ONE * (luma is not None)
    block_map = np.zeros(setup.qp_offsets.shape, np.int32)
    partition = BlockPartition(np.zeros((block_map.size, 4), np.int64), block_map, setup.header.shape)
    (height, width), (size_y, size_x) = padded_shape(setup.header.shape), superblock_shape(setup.header.shape)
    corners = np.mgrid[:height:size_y, :width:size_x].reshape(2, -1).T[::-1]
    stack = np.full((len(corners) + _MAX_DEPTH + 1, 5), (0, 0, size_y, size_x, -1), np.int64)
    stack[: len(corners), :2] = corners
    return PartitionModel(network, features, setup.outline_sums, partition, luma or partition, stack, len(corners))


def read_block_partition(reader: Reader, setup: ResidualSetup, luma: BlockPartition | None) -> BlockPartition:
    """Read luma's partition, or given that, chroma's."""
    model = partition_model(reader.network, setup, luma)
    return model.partition._replace(blocks=model.partition.blocks[: _read_splits(reader, model)])


@kernel
def _read_splits(reader: Reader, model: PartitionModel) -> int:
    depth, n_blocks = model.n_superblocks, as_int(0)
    while depth:
        split = predict_split(model, depth - 1)
        if split and not read_decision(reader, as_int(IS_SPLIT_OUTPUT)):
            split = NO_SPLIT
        if split == EITHER_SPLIT:
            split = HORIZONTAL_SPLIT + read_decision(reader, as_int(IS_VERTICAL_OUTPUT))
        depth, n_blocks = apply_split(model.stack, depth - 1, split, model.partition, n_blocks)
    return n_blocks


@kernel(inline=True)
def predict_split(model: PartitionModel, node: int) -> int:
    """Run the network for the block on top of the stack. Returns the split that it is allowed."""
    features, partition = model.features, model.partition
    top, left, height, width = block_rectangle(model.stack, node)
    if height + width == 2 * MIN_SIDE or top >= partition.shape[0] or left >= partition.shape[1]:
        return NO_SPLIT
    features.height, features.width = log_magnitude(height - 1), log_magnitude(width - 1)
    for k in range(4):
        features.is_half[k] = ONE * (model.stack[node, 4] == k)
        is_lower, is_right = k & 1, k >> 1  # of the corners and quarters
        row, col = top + (height - 1) * is_lower, left + (width - 1) * is_right
        _compare_sizes(features.luma_sizes, k, model.luma, row if features.is_chroma else -1, col, height, width)
        row, col = (row, left - 1) if k < 2 else (top - 1, left + (width - 1) * (k & 1))
        _compare_sizes(features.neighbour_sizes, k, partition, row, col, height, width)
        row, col = top + height // 2 * is_lower, left + width // 2 * is_right
        outlines = outline_features(model.outline_sums, row, col, height // 2, width // 2)
        features.quarter_outlines[k, 0], features.quarter_outlines[k, 1] = outlines
    predict(model.network)
    return HORIZONTAL_SPLIT * (height > MIN_SIDE) + VERTICAL_SPLIT * (width > MIN_SIDE)


@kernel(inline=True)
def apply_split(stack: np.ndarray, node: int, split: int, partition: BlockPartition, n_blocks: int) -> tuple[int, int]:
    """Replace the top of the stack by its halves, or move it to the partition. Returns the new depth and `n_blocks`."""
    top, left, height, width = block_rectangle(stack, node)
    if split == NO_SPLIT:
        for k in range(4):
            partition.blocks[n_blocks, k] = stack[node, k]
        for row in range(top // MIN_SIDE, (top + height) // MIN_SIDE):
            for col in range(left // MIN_SIDE, (left + width) // MIN_SIDE):
                partition.block_map[row, col] = n_blocks
        return node, n_blocks + 1
    dy, dx = (height // 2, 0) if split == HORIZONTAL_SPLIT else (0, width // 2)
    first, second = (
        (top, left, height - dy, width - dx, split - 1),
        (top + dy, left + dx, height - dy, width - dx, split + 1),
    )
    for k in range(5):
        stack[node, k], stack[node + 1, k] = second[k], first[k]
    return node + 2, n_blocks


@kernel
def _compare_sizes(
    out: np.ndarray, k: int, partition: BlockPartition, row: int, col: int, height: int, width: int
) -> None:
    """Two features: how much taller and wider the block at a pixel is than this one."""
    out[k, 0] = out[k, 1] = 0
    if row >= 0 and col >= 0:
        other = as_int(partition.block_map[row // MIN_SIDE, col // MIN_SIDE])
        _, _, other_height, other_width = block_rectangle(partition.blocks, other)
        out[k, 0] = log_magnitude(other_height - 1) - log_magnitude(height - 1) + 4
        out[k, 1] = log_magnitude(other_width - 1) - log_magnitude(width - 1) + 4
