"""Writing the residual layer. Each block is chosen, written and reconstructed before the next."""

import numpy as np

from sspx import kernel
from sspx.apps.compression.encoder.residual.levels import quantise_block, write_levels
from sspx.apps.compression.encoder.residual.modes import ModeSearch, choose_mode, write_mode
from sspx.apps.compression.encoder.residual.partition import write_partition
from sspx.apps.compression.encoder.writer import Writer, write_number
from sspx.apps.compression.format.casts import as_int
from sspx.apps.compression.format.quantisation import qp_to_step
from sspx.apps.compression.format.residual.blocks import (
    CFL_OUTPUTS,
    PlaneModel,
    describe_prediction,
    reconstruct_block,
    start_block,
)
from sspx.apps.compression.format.residual.layer import Residual, block_batches, plane_models
from sspx.apps.compression.format.residual.setup import ResidualSetup
from sspx.apps.compression.format.residual.transform import MAX_SIDE


def write_residual(
    writer: Writer,
    setup: ResidualSetup,
    source: np.ndarray,
    splits: tuple[np.ndarray, ...],
    rd_lambda: float,
    is_fast: bool,
) -> Residual:
    """Write the padded planes `source`, with the `splits` of luma and of any chroma. Returns them as decoded."""
    partitions = [write_partition(writer, setup, splits[0], None)]
    if setup.n_planes > 1:
        partitions.append(write_partition(writer, setup, splits[1], partitions[0]))
    residual, models = plane_models(writer.network, setup, partitions)
    lambda_in_steps, scratch = rd_lambda / qp_to_step(setup.qp) ** 2, np.zeros((MAX_SIDE, MAX_SIDE), np.float32)
    for model, first, last in block_batches(models):
        _write_blocks(writer, model, first, last, ModeSearch(source[model.plane], lambda_in_steps, is_fast, scratch))
    return residual


@kernel
def _write_blocks(writer: Writer, model: PlaneModel, first: int, last: int, search: ModeSearch) -> None:
    for block in range(first, last):
        if start_block(model, block):
            mode, cfl = choose_mode(model, block, search)
            write_mode(writer, mode)
            if model.plane:
                write_number(writer, as_int(CFL_OUTPUTS), cfl)
            describe_prediction(model.features, mode, cfl)
            n_coded = quantise_block(model.levels, model.buffers.coefficients, search.rd_lambda)
            write_levels(writer, model.levels, model.buffers.coefficients, n_coded)
            reconstruct_block(model, block, mode, cfl, n_coded)
