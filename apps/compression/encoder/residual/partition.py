"""Choosing and writing the block partition of the residual.

Every block that the splits can make is transformed, and its rate-distortion cost is estimated by a formula. Dynamic
programming from the smallest blocks up then finds the cheapest partition.
"""

import numpy as np

from sspx import kernel
from sspx.apps.compression.encoder.writer import Writer, write_decision
from sspx.apps.compression.format.casts import as_int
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
from sspx.apps.compression.format.residual.transform import MIN_SIDE, SIDES, dct_matrix

_KNEE = 0.15  # in squared steps: a coefficient costs its square below this, and a logarithm above
_BLOCK_COST = 0.65  # in squared steps: the side information of one more block
_DC_ERROR = 0.7  # the fraction of the difference between a block's DC and its neighbours' that prediction misses
_BATCH_PIXELS = 1 << 16  # this much is transformed at a time, to stay in the cache
_DCT_BY_SIDE = {side: dct_matrix(side) for side in SIDES}


def choose_splits(planes: np.ndarray, shape: tuple[int, int], smallest: int) -> np.ndarray:
    """The best split of every possible block, for padded planes, in steps, that share a partition of `shape`."""
    _, height, width = planes.shape
    heights, widths = (
        [side for side in SIDES if min(smallest, largest) <= side <= largest]
        for largest in superblock_shape((height, width))
    )
    costs = _block_costs(planes, heights, widths)
    n_rows, n_cols = height // MIN_SIDE, width // MIN_SIDE
    splits = np.full((2 * n_rows, 2 * n_cols), NO_SPLIT, np.uint8)
    for (h, w), cost in costs.items():
        cost[-(-shape[0] // h) :] = cost[:, -(-shape[1] // w) :] = 0
        top, left = 2 * n_rows - 2 * height // h, 2 * n_cols - 2 * width // w
        choice = splits[top : top + cost.shape[0], left : left + cost.shape[1]]
        for split, half in ((HORIZONTAL_SPLIT, costs.get((h // 2, w))), (VERTICAL_SPLIT, costs.get((h, w // 2)))):
            if half is not None:
                both = half[::2] + half[1::2] if split == HORIZONTAL_SPLIT else half[:, ::2] + half[:, 1::2]
                choice[both < cost - 1e-4] = split
                np.minimum(cost, both, out=cost)
    return splits


def _block_costs(planes: np.ndarray, heights: list[int], widths: list[int]) -> dict[tuple[int, int], np.ndarray]:
    _, height, width = planes.shape
    costs = {(h, w): np.full((height // h, width // w), _BLOCK_COST, np.float32) for h in heights for w in widths}
    means = {shape: np.empty_like(cost) for shape, cost in costs.items()}
    n_cols = min(width, 1024)
    n_rows = max(_BATCH_PIXELS // n_cols // heights[-1], 1) * heights[-1]
    for plane in planes:
        for top in range(0, height, n_rows):
            for left in range(0, width, n_cols):
                batch = np.ascontiguousarray(plane[top : top + n_rows, left : left + n_cols])
                sums = np.empty(batch.shape[1], np.float32)
                for w in widths:
                    across = batch.reshape(-1, w) @ _DCT_BY_SIDE[w].T
                    for h in heights:
                        values = _DCT_BY_SIDE[h] @ across.reshape(-1, h, batch.shape[1])
                        _add_costs(values, w, top // h, left // w, costs[h, w], means[h, w], sums)
        for shape, mean in means.items():
            difference = 2 * mean
            difference[1:] -= mean[:-1]
            difference[:, 1:] -= mean[:, :-1]
            difference[0] -= mean[0]
            difference[:, 0] -= mean[:, 0]
            costs[shape] += _KNEE * np.log2(1 + np.minimum((_DC_ERROR / 2 * difference) ** 2, mean**2) / _KNEE)
    return costs


@kernel(fast=True)
def coefficient_cost(value: np.float32) -> np.float32:
    """The estimated cost of a float32 coefficient in steps. A float's bit pattern approximates its logarithm."""
    logarithm = np.float32(np.float32(1) + value * value * np.float32(1 / _KNEE)).view(np.int32) - 0x3F800000
    return np.float32(np.int32(logarithm)) * np.float32(_KNEE / (1 << 23))


@kernel(fast=True)
def _add_costs(
    values: np.ndarray, block_width: int, top: int, left: int, costs: np.ndarray, means: np.ndarray, sums: np.ndarray
) -> None:
    """Add up the costs of each block's AC coefficients, and put its DC coefficient in `means`."""
    n_rows, block_height, width = values.shape
    for row in range(n_rows):
        for col in range(width // block_width):
            means[top + row, left + col] = values[row, 0, col * block_width]
            values[row, 0, col * block_width] = 0
        for x in range(width):
            sums[x] = 0
        for y in range(block_height):
            for x in range(width):
                sums[x] += coefficient_cost(values[row, y, x])
        for col in range(width // block_width):
            total = np.float32(0)
            for x in range(col * block_width, (col + 1) * block_width, 4):
                total += sums[x] + sums[x + 1] + sums[x + 2] + sums[x + 3]
            costs[top + row, left + col] += total


def write_partition(
    writer: Writer, setup: ResidualSetup, splits: np.ndarray, luma: BlockPartition | None
) -> BlockPartition:
    """Write the `splits` of `choose_splits` for luma, or given luma's partition, for chroma."""
    model = partition_model(writer.network, setup, luma)
    return model.partition._replace(blocks=model.partition.blocks[: _write_splits(writer, model, splits)])


@kernel
def _write_splits(writer: Writer, model: PartitionModel, splits: np.ndarray) -> int:
    depth, n_blocks = model.n_superblocks, as_int(0)
    while depth:
        top, left, height, width = block_rectangle(model.stack, depth - 1)
        allowed, split = predict_split(model, depth - 1), as_int(NO_SPLIT)
        if allowed:
            split = as_int(splits[_table_index(top, height, len(splits)), _table_index(left, width, splits.shape[1])])
            write_decision(writer, as_int(IS_SPLIT_OUTPUT), as_int(split != NO_SPLIT))
        if split and allowed == EITHER_SPLIT:
            write_decision(writer, as_int(IS_VERTICAL_OUTPUT), as_int(split == VERTICAL_SPLIT))
        depth, n_blocks = apply_split(model.stack, depth - 1, split, model.partition, n_blocks)
    return n_blocks


@kernel
def _table_index(start: int, side: int, length: int) -> int:
    """Where along one axis of `splits` a block is: all the blocks of side 4, then all of side 8, and so on."""
    return length - length * MIN_SIDE // side + start // side
