"""What the residual layer takes from the header and the layers before it."""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.entropy.features import ONE, log_magnitude, qp_feature
from sspx.apps.compression.format.lossy_header import LossyHeader
from sspx.apps.compression.format.quantisation import sample_grid, sample_offset_map
from sspx.apps.compression.format.regions.cracks import crack_position
from sspx.apps.compression.format.regions.layer import RegionLayer
from sspx.apps.compression.format.residual.transform import MAX_SIDE, MIN_SIDE
from sspx.apps.compression.format.storage import Record


class ResidualSetup(NamedTuple):
    """Maps have one entry for each 4 x 4 *unit* of the padded picture."""

    header: LossyHeader
    has_outlines: bool
    qp_offsets: np.ndarray  # int8: that of the region at each unit, or version 1's map
    outline_sums: np.ndarray  # summed-area tables of the length of vertical and of horizontal outline in each unit


def superblock_shape(shape: tuple[int, int]) -> tuple[int, int]:
    """Superblocks are 64 x 64, or smaller to fit a thin picture."""
    height, width = (min(max(1 << (side - 1).bit_length(), MIN_SIDE), MAX_SIDE) for side in shape)
    return height, width


def padded_shape(shape: tuple[int, int]) -> tuple[int, int]:
    """The shape that whole superblocks cover."""
    height, width = (-(-side // size) * size for side, size in zip(shape, superblock_shape(shape), strict=True))
    return height, width


def residual_setup(header: LossyHeader, layer: RegionLayer, offset_map: np.ndarray | None = None) -> ResidualSetup:
    """The setup for a residual over a region layer. `offset_map` is version 1's."""
    units = tuple(side // MIN_SIDE for side in padded_shape(header.shape))
    if offset_map is None:
        qp_offsets = layer.qp_offsets[sample_grid(layer.partition.regions, header.cell, units, MIN_SIDE)]
    else:
        qp_offsets = sample_offset_map(offset_map, units, MIN_SIDE)
    outline_sums = np.zeros((2, units[0] + 1, units[1] + 1), np.int32)
    _sum_outlines(layer.partition.cracks.cracks, header.cell, outline_sums)
    return ResidualSetup(header, len(layer.polynomials) > 1, qp_offsets.astype(np.int8), outline_sums)


def describe_setup(features: Record, setup: ResidualSetup) -> None:
    """The features that both of the residual's networks take from the setup."""
    features.has_outlines, features.qp = ONE * setup.has_outlines, qp_feature(setup.header.residual_qp or 0)
    features.is_perceptual = ONE * setup.header.is_perceptual


@kernel
def outline_features(sums: np.ndarray, top: int, left: int, height: int, width: int) -> tuple[int, int]:
    """How much vertical and horizontal outline there is in the units that a rectangle touches."""
    top, bottom = top // MIN_SIDE, (top + height - 1) // MIN_SIDE + 1
    left, right = left // MIN_SIDE, (left + width - 1) // MIN_SIDE + 1
    vertical = sums[0, bottom, right] - sums[0, bottom, left] - sums[0, top, right] + sums[0, top, left]
    horizontal = sums[1, bottom, right] - sums[1, bottom, left] - sums[1, top, right] + sums[1, top, left]
    return log_magnitude(vertical) // 2, log_magnitude(horizontal) // 2


@kernel
def _sum_outlines(cracks: np.ndarray, cell: int, sums: np.ndarray) -> None:
    for i in range(len(cracks)):
        row, col, is_horizontal = crack_position(cracks, i, cell)
        sums[is_horizontal, row // MIN_SIDE + 1, col // MIN_SIDE + 1] += cell
    for direction in range(2):
        for row in range(1, sums.shape[1]):
            total = 0
            for col in range(1, sums.shape[2]):
                total += sums[direction, row, col]
                sums[direction, row, col] = sums[direction, row - 1, col] + total
