"""Reading the residual layer: what the region layer misses, as intra-predicted and transformed blocks.

Luma has its own block partition, and the two chroma planes share theirs.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.casts import as_int
from sspx.apps.compression.format.entropy.features import named_features
from sspx.apps.compression.format.entropy.network import Record, load_network
from sspx.apps.compression.format.entropy.reader import Reader, read_decision, read_number
from sspx.apps.compression.format.residual.blocks import (
    BLOCK_FEATURES,
    BLOCK_SUMMARY,
    CFL_OUTPUTS,
    IS_ANGULAR_OUTPUT,
    IS_PREDICTED_OUTPUT,
    MAX_CFL,
    CodedBlocks,
    PlaneModel,
    describe_prediction,
    reconstruct_block,
    start_block,
)
from sspx.apps.compression.format.residual.intra import FIRST_ANGULAR, NO_PREDICTION, SMOOTH, block_buffers
from sspx.apps.compression.format.residual.levels import SCAN, LevelModel, read_levels
from sspx.apps.compression.format.residual.partition import BlockPartition, read_partition
from sspx.apps.compression.format.residual.setup import ResidualSetup, describe_setup, padded_shape

_BATCH_BLOCKS = 2048  # between batches, Python can answer Ctrl-C


class Residual(NamedTuple):
    """A decoded residual layer."""

    planes: np.ndarray  # float32, at the coded size
    luma: CodedBlocks


def read_residual(reader: Reader, setup: ResidualSetup) -> Residual:
    """Read the block partitions, and then each plane's blocks."""
    partitions = [read_partition(reader, setup, None)]
    if setup.n_planes > 1:
        partitions.append(read_partition(reader, setup, partitions[0]))
    residual, models = plane_models(reader.network, setup, partitions)
    for model, first, last in block_batches(models):
        _read_blocks(reader, model, first, last)
    return residual


def plane_models(
    network: Record, setup: ResidualSetup, partitions: list[BlockPartition]
) -> tuple[Residual, list[PlaneModel]]:
    """An empty residual, and the models that fill it in. Loads the layer's network."""
    load_network(network, "levels")
    features = named_features(network, BLOCK_FEATURES)
    describe_setup(features, setup)
    pixels = np.zeros((setup.n_planes, *padded_shape(setup.shape)), np.float32)
    levels, scan, buffers = np.zeros(pixels.shape, np.int8), np.zeros(1, SCAN)[0], block_buffers()
    models: list[PlaneModel] = []
    for plane in range(setup.n_planes):
        partition = partitions[min(plane, 1)]
        own = CodedBlocks(partition, np.zeros(len(partition.blocks), BLOCK_SUMMARY))
        model = PlaneModel(
            plane,
            features,
            LevelModel(network, features.level, scan, levels[plane], levels[plane - 1]),
            own,
            models[-1].own if plane else own,
            setup.outline_sums,
            setup.steps,
            pixels[plane],
            pixels[0],
            buffers,
        )
        models.append(model)
    return Residual(pixels[:, : setup.shape[0], : setup.shape[1]], models[0].own), models


def block_batches(models: list[PlaneModel]) -> Iterator[tuple[PlaneModel, int, int]]:
    """In coding order, each plane with the ranges of blocks that one call of a kernel codes."""
    for model in models:
        n_blocks = len(model.own.summaries)
        for first in range(0, n_blocks, _BATCH_BLOCKS):
            yield model, first, min(first + _BATCH_BLOCKS, n_blocks)


@kernel
def _read_blocks(reader: Reader, model: PlaneModel, first: int, last: int) -> None:
    for block in range(first, last):
        if start_block(model, block):
            mode, cfl = _read_mode(reader), as_int(0)
            if model.plane:
                cfl = min(max(read_number(reader, as_int(CFL_OUTPUTS)), -MAX_CFL), MAX_CFL)
            describe_prediction(model.features, mode, cfl)
            reconstruct_block(model, block, mode, cfl, read_levels(reader, model.levels))


@kernel(inline=True)
def _read_mode(reader: Reader) -> int:
    """Whether there is a prediction, whether it is angular, and the direction's four bits."""
    if not read_decision(reader, as_int(IS_PREDICTED_OUTPUT)):
        return NO_PREDICTION
    if not read_decision(reader, as_int(IS_ANGULAR_OUTPUT)):
        return SMOOTH
    node = 1
    for _ in range(4):
        node = 2 * node + read_decision(reader, IS_ANGULAR_OUTPUT + node)
    return FIRST_ANGULAR + node - 16
