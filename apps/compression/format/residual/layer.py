"""Reading the residual layer: what the region layer misses, as intra-predicted and transformed blocks.

Luma has its own block partition, and the two chroma planes share theirs.
"""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.entropy.features import ONE, feature_index, named_features
from sspx.apps.compression.format.entropy.network import clear_features, load_network, predict
from sspx.apps.compression.format.entropy.reader import Reader, read_decision, read_number, until_cut
from sspx.apps.compression.format.quantisation import clip_offset
from sspx.apps.compression.format.residual.blocks import (
    BLOCK_FEATURES,
    BLOCK_SUMMARY,
    CFL_OUTPUTS,
    IS_ANGULAR_OUTPUT,
    IS_PREDICTED_OUTPUT,
    MATRIX_OUTPUTS,
    MAX_CFL,
    OFFSET_OUTPUTS,
    CodedBlocks,
    PlaneModel,
    describe_block,
    reconstruct_block,
    start_block,
    transform_output,
)
from sspx.apps.compression.format.residual.intra import BLOCK_BUFFERS, FIRST_ANGULAR, NO_PREDICTION, SMOOTH
from sspx.apps.compression.format.residual.levels import N_KNOTS, SCAN, LevelModel, interpolate_matrix, read_levels
from sspx.apps.compression.format.residual.partition import BlockPartition, read_block_partition
from sspx.apps.compression.format.residual.setup import ResidualSetup, describe_setup, padded_shape
from sspx.apps.compression.format.residual.transform import new_transformer
from sspx.apps.compression.format.storage import Record, as_int, new_record

_HEIGHT = feature_index(BLOCK_FEATURES, "height")
_BATCH_BLOCKS = 2048  # between batches, Python can answer Ctrl-C


class Residual(NamedTuple):
    """A decoded residual layer."""

    planes: np.ndarray  # float32, at the coded size
    luma: CodedBlocks


def read_residual(reader: Reader, setup: ResidualSetup) -> Residual:
    """Read the block partitions, and then each plane's blocks."""
    partitions = [read_block_partition(reader, setup, None)]
    if setup.header.n_planes > 1:
        partitions.append(read_block_partition(reader, setup, partitions[0]))
    residual, models = plane_models(reader.network, setup, partitions)
    with until_cut(reader):
        for model in models:
            for first, last in block_batches(model):
                _read_blocks(reader, model, first, last)
    return residual


def plane_models(
    network: Record, setup: ResidualSetup, partitions: list[BlockPartition]
) -> tuple[Residual, list[PlaneModel]]:
    """An empty residual, and the models that fill it in. Loads the layer's network."""
    header = setup.header
    load_network(network, "levels", header.priors)
    features = named_features(network, BLOCK_FEATURES)
    describe_setup(features, setup)
    pixels = np.zeros((header.n_planes, *padded_shape(header.shape)), np.float32)
    levels, scan, buffers = np.zeros(pixels.shape, np.int8), new_record(SCAN), new_record(BLOCK_BUFFERS)
    transformer = new_transformer()
    scan.has_trellis = header.version > 1
    models: list[PlaneModel] = []
    for plane in range(header.n_planes):
        partition = partitions[min(plane, 1)]
        own = CodedBlocks(partition, np.zeros(len(partition.blocks), BLOCK_SUMMARY))
        model = PlaneModel(
            plane,
            features,
            LevelModel(network, features.level, scan, levels[plane], levels[plane - 1]),
            own,
            models[-1].own if plane else own,
            setup.outline_sums,
            header.residual_qp or 0,
            setup.qp_offsets,
            header.version > 1 and header.is_adaptive,
            header.is_perceptual,
            pixels[plane],
            pixels[0],
            buffers,
            transformer,
        )
        models.append(model)
    return Residual(pixels[:, : header.shape[0], : header.shape[1]], models[0].own), models


@kernel
def predict_knot(model: PlaneModel, knot: int) -> int:
    """Run the network for a knot of a plane's quantisation matrix. Returns the outputs for its change from the last."""
    features = model.features
    clear_features(model.levels.network, as_int(_HEIGHT))
    features.is_chroma[0], features.is_chroma[1] = ONE * (model.plane == 1), ONE * (model.plane == 2)
    features.level.matrix, features.is_perceptual = 8 * knot, ONE * model.is_perceptual
    predict(model.levels.network)
    return MATRIX_OUTPUTS


def block_batches(model: PlaneModel) -> list[tuple[int, int]]:
    """The ranges of blocks that one call of a kernel codes."""
    n_blocks = len(model.own.summaries)
    return [(first, min(first + _BATCH_BLOCKS, n_blocks)) for first in range(0, n_blocks, _BATCH_BLOCKS)]


@kernel
def _read_blocks(reader: Reader, model: PlaneModel, first: int, last: int) -> None:
    if model.has_offsets and first == 0:
        total = 0
        for knot in range(N_KNOTS):
            total += read_number(reader, predict_knot(model, knot))
            model.levels.scan.knots[knot] = total
        interpolate_matrix(model.levels.scan)
    for block in range(first, last):
        if start_block(model, block):
            summary = model.own.summaries[block]
            summary.mode = mode = _read_mode(reader)
            if model.plane:
                summary.cfl = min(max(read_number(reader, as_int(CFL_OUTPUTS)), -MAX_CFL), MAX_CFL)
            elif model.levels.scan.has_trellis:
                is_sine = read_decision(reader, transform_output(mode, 0))
                summary.transform = is_sine + 2 * read_decision(reader, transform_output(mode, 1 + is_sine))
            if model.has_offsets:
                summary.offset_change = clip_offset(read_number(reader, as_int(OFFSET_OUTPUTS)))
            describe_block(model.features, summary)
            summary.n_coded = read_levels(reader, model.levels)
            reconstruct_block(model, block)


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
