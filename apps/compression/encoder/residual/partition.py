"""Choosing and writing the block partition of the residual.

Every block that the splits can make is transformed, and its rate-distortion cost is estimated by a formula. Dynamic
programming from the smallest blocks up then finds the cheapest partition.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from sspx import kernel, serial_blas
from sspx.apps.compression.encoder.distortion import BASIS_GAINS, N_SCALES
from sspx.apps.compression.encoder.writer import Writer, write_decision
from sspx.apps.compression.format.residual.partition import (
    EITHER_SPLIT,
    HORIZONTAL_SPLIT,
    IS_SPLIT_OUTPUT,
    IS_VERTICAL_OUTPUT,
    NO_SPLIT,
    VERTICAL_SPLIT,
    BlockPartition,
    PartitionModel,
    apply_split,
    block_rectangle,
    partition_model,
    predict_split,
)
from sspx.apps.compression.format.residual.setup import ResidualSetup, superblock_shape
from sspx.apps.compression.format.residual.transform import MAX_SIDE, MIN_SIDE, SIDES, dct_matrix
from sspx.apps.compression.format.storage import as_index, as_int

# Costs are on the scale of `Weighting.scaled_maps`.
_KNEE = 0.15  # a coefficient costs its square below this, and a logarithm above
_BLOCK_COST = 0.75  # the side information of one more block
_DC_ERROR = 0.7  # the fraction of the difference between a block's DC and its neighbours' that prediction misses
_BATCH_PIXELS = 1 << 16  # this much is transformed at a time, to stay in the cache
_DCT_BY_SIDE = {side: dct_matrix(side) for side in SIDES}


class SplitTable(NamedTuple):
    """An entry for every block that splits can make; see `node_index`."""

    splits: np.ndarray  # uint8: the best
    costs: np.ndarray  # float32 (3, ...): the estimate for each split


def choose_splits(planes: np.ndarray, weights: np.ndarray, shape: tuple[int, int], smallest: int) -> SplitTable:
    """The best split of every possible block, for padded planes that share a partition of `shape`.

    `weights` are from `Weighting.scaled_maps`.
    """
    _, height, width = planes.shape
    heights, widths = (
        [side for side in SIDES if min(smallest, largest) <= side <= largest]
        for largest in superblock_shape((height, width))
    )
    costs = _block_costs(planes, weights, heights, widths)
    n_rows, n_cols = height // MIN_SIDE, width // MIN_SIDE
    splits = np.full((2 * n_rows, 2 * n_cols), NO_SPLIT, np.uint8)
    table = SplitTable(splits, np.full((3, *splits.shape), np.inf, np.float32))
    for (h, w), cost in costs.items():
        cost[-(-shape[0] // h) :] = cost[:, -(-shape[1] // w) :] = 0
        top, left = 2 * n_rows - 2 * height // h, 2 * n_cols - 2 * width // w
        nodes = np.s_[top : top + cost.shape[0], left : left + cost.shape[1]]
        choice, table.costs[NO_SPLIT][nodes] = splits[nodes], cost
        for split, half in ((HORIZONTAL_SPLIT, costs.get((h // 2, w))), (VERTICAL_SPLIT, costs.get((h, w // 2)))):
            if half is not None:
                both = half[::2] + half[1::2] if split == HORIZONTAL_SPLIT else half[:, ::2] + half[:, 1::2]
                choice[both < cost - 1e-4], table.costs[split][nodes] = split, both
                np.minimum(cost, both, out=cost)
    return table


@serial_blas()
def _block_costs(
    planes: np.ndarray, weights: np.ndarray, heights: list[int], widths: list[int]
) -> dict[tuple[int, int], np.ndarray]:
    _, height, width = planes.shape
    costs = {(h, w): np.full((height // h, width // w), _BLOCK_COST, np.float32) for h in heights for w in widths}
    means = {shape: np.empty_like(cost) for shape, cost in costs.items()}
    n_cols = min(width, 1024)
    n_rows = max(_BATCH_PIXELS // n_cols // heights[-1], 1) * heights[-1]
    scratch = np.empty((weights.shape[1] + 2, widths[-1]), np.float32)
    for plane, maps in zip(planes, weights, strict=True):
        block_weights = _block_weights(maps, heights[-1], widths[-1])
        for top in range(0, height, n_rows):
            for left in range(0, width, n_cols):
                batch = np.ascontiguousarray(plane[top : top + n_rows, left : left + n_cols])
                for w in widths:
                    across = batch.reshape(-1, w) @ _DCT_BY_SIDE[w].T
                    for h in heights:
                        values = _DCT_BY_SIDE[h] @ across.reshape(-1, h, batch.shape[1])
                        gains, at = _tiled_gains(h, w), (top // h, left // w)
                        _add_costs(values, w, *at, block_weights[h, w], gains, costs[h, w], means[h, w], scratch)
        for (h, w), mean in means.items():
            difference = 2 * mean
            difference[1:] -= mean[:-1]
            difference[:, 1:] -= mean[:, :-1]
            difference[0] -= mean[0]
            difference[:, 0] -= mean[:, 0]
            weight = np.einsum("k,kij->ij", BASIS_GAINS[: len(maps), h, w], block_weights[h, w])
            costs[h, w] += _KNEE * np.log2(1 + weight * np.minimum((_DC_ERROR / 2 * difference) ** 2, mean**2) / _KNEE)
    return costs


def _block_weights(maps: np.ndarray, height: int, width: int) -> dict[tuple[int, int], np.ndarray]:
    """The mean of each map of units over the blocks of every shape up to `height` x `width`."""
    weights = {}
    for h in SIDES[: SIDES.index(height) + 1]:
        maps = weights[h, MIN_SIDE] = maps if h == MIN_SIDE else (maps[:, ::2] + maps[:, 1::2]) / 2
        for w in SIDES[1 : SIDES.index(width) + 1]:
            weights[h, w] = (weights[h, w // 2][..., ::2] + weights[h, w // 2][..., 1::2]) / 2
    return weights


@cache
def _tiled_gains(height: int, width: int) -> np.ndarray:
    """The filters' gains for a row of blocks as wide as a superblock."""
    return np.ascontiguousarray(np.tile(BASIS_GAINS[:, height : 2 * height, width : 2 * width], MAX_SIDE // width))


@kernel(fast=True)
def coefficient_cost(energy: np.float32) -> np.float32:
    """The estimated cost of a coefficient from its float32 square. A float's bit pattern approximates its logarithm."""
    logarithm = np.float32(np.float32(1) + energy * np.float32(1 / _KNEE)).view(np.int32) - 0x3F800000
    return np.float32(np.int32(logarithm)) * np.float32(_KNEE / (1 << 23))


@kernel(fast=True)
def _add_costs(
    values: np.ndarray,
    block_width: int,
    top: int,
    left: int,
    weights: np.ndarray,
    gains: np.ndarray,
    costs: np.ndarray,
    means: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Add up the costs of each block's AC coefficients, and put its DC coefficient in `means`."""
    n_rows, block_height, width = values.shape
    n, sums, line_weights = scratch.shape[1], scratch[-1], scratch[-2]
    for row in range(n_rows):
        for start in range(0, width, n):
            for first in range(0, n, block_width):
                col = left + (start + first) // block_width
                means[top + row, col], values[row, 0, start + first] = values[row, 0, start + first], 0
                for k in range(len(weights)):
                    for x in range(first, first + block_width):
                        scratch[k, as_index(x)] = weights[k, top + row, col]
            for x in range(n):
                sums[x], line_weights[x] = 0, scratch[0, x]
            for y in range(block_height):
                for x in range(n if len(weights) > 1 else 0):
                    weight = scratch[0, x]
                    for k in range(1, N_SCALES + 1):
                        weight += scratch[k, x] * gains[k, y, x]
                    line_weights[x] = weight
                line = values[row, y, start:]
                for x in range(n):
                    sums[x] += coefficient_cost(line[x] * line[x] * line_weights[x])
            for x in range(0, n, 4):
                costs[top + row, left + (start + x) // block_width] += sums[x] + sums[x + 1] + sums[x + 2] + sums[x + 3]


def write_block_partition(
    writer: Writer, setup: ResidualSetup, splits: np.ndarray, luma: BlockPartition | None
) -> BlockPartition:
    """Write the `splits` of `choose_splits` for luma, or given luma's partition, for chroma."""
    model = partition_model(writer.network, setup, luma)
    return model.partition._replace(blocks=model.partition.blocks[: _write_splits(writer, model, splits)])


@kernel
def _write_splits(writer: Writer, model: PartitionModel, splits: np.ndarray) -> int:
    depth, n_blocks = model.n_superblocks, as_int(0)
    while depth:
        allowed, split = predict_split(model, depth - 1), as_int(NO_SPLIT)
        if allowed:
            split = as_int(splits[node_index(splits, model.stack, depth - 1)])
            write_decision(writer, as_int(IS_SPLIT_OUTPUT), as_int(split != NO_SPLIT))
        if split and allowed == EITHER_SPLIT:
            write_decision(writer, as_int(IS_VERTICAL_OUTPUT), as_int(split == VERTICAL_SPLIT))
        depth, n_blocks = apply_split(model.stack, depth - 1, split, model.partition, n_blocks)
    return n_blocks


@kernel
def node_index(splits: np.ndarray, stack: np.ndarray, node: int) -> tuple[int, int]:
    """Where a block is in a `SplitTable`. Along each axis come all the blocks of side 4, then all of side 8, ..."""
    (top, left, height, width), (n_rows, n_cols) = block_rectangle(stack, node), splits.shape
    return n_rows - n_rows * MIN_SIDE // height + top // height, n_cols - n_cols * MIN_SIDE // width + left // width
