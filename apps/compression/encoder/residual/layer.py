"""Writing the residual layer. Each block is chosen, written and reconstructed before the next."""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.encoder.distortion import Weighting
from sspx.apps.compression.encoder.residual.blocks import BlockSearch, block_search, choose_block
from sspx.apps.compression.encoder.residual.levels import write_levels
from sspx.apps.compression.encoder.residual.modes import write_mode
from sspx.apps.compression.encoder.residual.partition import SplitTable, choose_splits, write_block_partition
from sspx.apps.compression.encoder.residual.refinement import UNCODED, refine_splits
from sspx.apps.compression.encoder.writer import Writer, write_number
from sspx.apps.compression.format.entropy.network import new_network
from sspx.apps.compression.format.residual.blocks import (
    OFFSET_OUTPUTS,
    PlaneModel,
    describe_block,
    reconstruct_block,
    start_block,
)
from sspx.apps.compression.format.residual.layer import Residual, block_batches, plane_models, predict_knot
from sspx.apps.compression.format.residual.levels import N_KNOTS, interpolate_matrix
from sspx.apps.compression.format.residual.partition import partition_model
from sspx.apps.compression.format.residual.setup import ResidualSetup
from sspx.apps.compression.format.storage import as_int

_BATCH_SUPERBLOCKS = 64  # between batches, Python can answer Ctrl-C


class ResidualPlan(NamedTuple):
    """The block partitions, of luma and of any chroma."""

    tables: tuple[SplitTable, ...]
    margin: float = 0  # with which they have been refined


def plan_residual(source: np.ndarray, shape: tuple[int, int], weighting: Weighting, rd_lambda: float) -> ResidualPlan:
    """Choose the partitions for the padded planes `source`, by estimates."""
    maps, luma_and_chroma = weighting.scaled_maps(rd_lambda), ((np.s_[:1], 4), (np.s_[1:], 8))  # with the least sides
    parts = luma_and_chroma[: len(source)]
    return ResidualPlan(tuple(choose_splits(source[part], maps[part], shape, least) for part, least in parts))


def refine_plan(
    plan: ResidualPlan, setup: ResidualSetup, source: np.ndarray, weighting: Weighting, rd_lambda: float, margin: float
) -> ResidualPlan:
    """Improve luma's partition by coding its alternatives."""
    tree = partition_model(new_network(), setup, None)
    tree.partition.block_map[:] = UNCODED
    _, (model, *_) = plane_models(new_network(), setup, [tree.partition] * 2)
    model.levels.scan.knots = weighting.knots[0]
    interpolate_matrix(model.levels.scan)
    search, n_blocks = block_search(source[0], weighting.scaled_maps(rd_lambda)[0], is_fast=False), 0
    for depth in range(tree.n_superblocks, 0, -_BATCH_SUPERBLOCKS):
        stop = max(depth - _BATCH_SUPERBLOCKS, 0)
        n_blocks = refine_splits(tree, model, search, plan.tables[0], float(margin), depth, stop, n_blocks)
    return plan._replace(margin=margin)


def write_residual(
    writer: Writer,
    setup: ResidualSetup,
    source: np.ndarray,
    plan: ResidualPlan,
    weighting: Weighting,
    rd_lambda: float,
    is_fast: bool,
) -> Residual:
    """Write the padded planes `source`. Returns them as decoded."""
    partitions = [write_block_partition(writer, setup, plan.tables[0].splits, None)]
    if len(source) > 1:
        partitions.append(write_block_partition(writer, setup, plan.tables[1].splits, partitions[0]))
    residual, models = plane_models(writer.network, setup, partitions)
    for model, plane, maps, knots in zip(
        models, source, weighting.scaled_maps(rd_lambda), weighting.knots, strict=True
    ):
        model.levels.scan.knots = knots
        search = block_search(plane, maps, is_fast)
        for first, last in block_batches(model):
            _write_blocks(writer, model, first, last, search)
    return residual


@kernel
def _write_blocks(writer: Writer, model: PlaneModel, first: int, last: int, search: BlockSearch) -> None:
    if model.has_offsets and first == 0:
        knots = model.levels.scan.knots
        for knot in range(N_KNOTS):
            write_number(writer, predict_knot(model, knot), knots[knot] - (knots[knot - 1] if knot else 0))
        interpolate_matrix(model.levels.scan)
    for block in range(first, last):
        if start_block(model, block):
            summary = model.own.summaries[block]
            choose_block(model, block, search)
            start_block(model, block)  # the search changed the context
            write_mode(writer, summary, model.plane > 0)
            if model.has_offsets:
                write_number(writer, as_int(OFFSET_OUTPUTS), summary.offset_change)
            describe_block(model.features, summary)
            write_levels(writer, model.levels, search.trellis.indices, summary.n_coded)
            reconstruct_block(model, block)
