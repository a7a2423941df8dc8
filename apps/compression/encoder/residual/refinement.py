"""Refining a block partition by coding the alternatives.

The estimates of `partition.py` know neither intra prediction nor the true rates. So, from the top of each tree down,
wherever another split comes close to the estimated best, both are coded in earnest, each with its estimated best
subtrees. The cheaper stays.
"""

import numpy as np

from sspx import kernel
from sspx.apps.compression.encoder.residual.blocks import BlockSearch, choose_block
from sspx.apps.compression.encoder.residual.levels import restore_levels
from sspx.apps.compression.encoder.residual.partition import SplitTable, node_index
from sspx.apps.compression.encoder.writer import decision_rate
from sspx.apps.compression.format.residual.blocks import PlaneModel, reconstruct_block, start_block
from sspx.apps.compression.format.residual.partition import (
    EITHER_SPLIT,
    IS_SPLIT_OUTPUT,
    IS_VERTICAL_OUTPUT,
    NO_SPLIT,
    VERTICAL_SPLIT,
    PartitionModel,
    apply_split,
    block_rectangle,
    predict_split,
)
from sspx.apps.compression.format.residual.transform import MIN_SIDE
from sspx.apps.compression.format.storage import as_int

UNCODED = 2**31 - 1  # in the block map


@kernel
def refine_splits(
    tree: PartitionModel,
    model: PlaneModel,
    search: BlockSearch,
    table: SplitTable,
    margin: float,
    depth: int,
    stop: int,
    n_blocks: int,
) -> int:
    """Change ``table.splits`` for the superblocks from `depth` on the stack down to `stop`. Returns `n_blocks`.

    A split is close if its estimate exceeds the best by less than `margin` times the square root of that.
    """
    while depth > stop:
        node = depth - 1
        row, col = node_index(table.splits, tree.stack, node)
        first = best = as_int(table.splits[row, col])
        estimate, least = table.costs[first, row, col], np.nan
        for split in range(3 if estimate else 0):
            if split != first and table.costs[split, row, col] < estimate + margin * np.sqrt(estimate):
                if np.isnan(least):
                    least = _code_subtree(tree, model, search, table, node, first, n_blocks)
                cost = _code_subtree(tree, model, search, table, node, split, n_blocks)
                if cost < least:
                    best, least = split, cost
        table.splits[row, col] = best
        if best == NO_SPLIT:
            _code_subtree(tree, model, search, table, node, best, n_blocks)
        else:
            _forget(model, tree.stack, node)
        depth, n_blocks = apply_split(tree.stack, node, best, tree.partition, n_blocks)
    return n_blocks


@kernel
def _code_subtree(
    tree: PartitionModel,
    model: PlaneModel,
    search: BlockSearch,
    table: SplitTable,
    root: int,
    split: int,
    n_blocks: int,
) -> float:
    """The cost in bits of a node with a given first split. The node is left on the stack."""
    _forget(model, tree.stack, root)
    for k in range(5):
        tree.stack[root + 1, k] = tree.stack[root, k]
    depth, bits = root + 2, 0.0
    while depth > root + 1:
        allowed = predict_split(tree, depth - 1)
        if split < 0:
            split = as_int(table.splits[node_index(table.splits, tree.stack, depth - 1)]) if allowed else NO_SPLIT
        if allowed:
            bits += decision_rate(tree.network, as_int(IS_SPLIT_OUTPUT), as_int(split != NO_SPLIT))
        if split and allowed == EITHER_SPLIT:
            bits += decision_rate(tree.network, as_int(IS_VERTICAL_OUTPUT), as_int(split == VERTICAL_SPLIT))
        depth, n_blocks = apply_split(tree.stack, depth - 1, split, tree.partition, n_blocks)
        if split == NO_SPLIT and start_block(model, n_blocks - 1):
            bits += choose_block(model, n_blocks - 1, search)
            restore_levels(model.levels, search.trellis.indices, model.own.summaries[n_blocks - 1].n_coded)
            reconstruct_block(model, n_blocks - 1)
        split = -1
    return bits


@kernel
def _forget(model: PlaneModel, stack: np.ndarray, node: int) -> None:
    """Undo the coding of a node's blocks."""
    top, left, height, width = block_rectangle(stack, node)
    for row in range(top, top + height):
        pixels, levels = model.pixels[row, left:], model.levels.plane_levels[row, left:]
        for x in range(width):
            pixels[x], levels[x] = 0, 0
    for row in range(top // MIN_SIDE, (top + height) // MIN_SIDE):
        for col in range(left // MIN_SIDE, (left + width) // MIN_SIDE):
            model.own.partition.block_map[row, col] = UNCODED
