"""Reading and painting the region layer: outlines, the softness of each border, and quadratics."""

from typing import NamedTuple

import numpy as np

from sspx.apps.compression.format.entropy.reader import Reader, until_cut
from sspx.apps.compression.format.lossy_header import LossyHeader
from sspx.apps.compression.format.quantisation import sample_offset_map
from sspx.apps.compression.format.regions.coefficients import coefficient_model, read_coefficients
from sspx.apps.compression.format.regions.cracks import CrackList, list_cracks
from sspx.apps.compression.format.regions.outlines import read_outlines
from sspx.apps.compression.format.regions.polynomials import Geometry, measure_geometry, render
from sspx.apps.compression.format.regions.softness import add_stamps, border_model, measure_cracks, read_softness
from sspx.apps.compression.format.upsampling import upsample


class Partition(NamedTuple):
    """Regions, and what follows from their shapes."""

    regions: np.ndarray  # on the grid of cells
    geometry: Geometry
    cracks: CrackList


class RegionLayer(NamedTuple):
    """A decoded partition with its quadratics."""

    partition: Partition
    softness: np.ndarray  # uint8, of each border
    polynomials: np.ndarray  # (n, C, 6)
    qp_offsets: np.ndarray  # of each region


def measure_partition(regions: np.ndarray) -> Partition:
    """The partition of connected regions that are numbered in raster order."""
    n_regions = int(regions.max()) + 1
    return Partition(regions, measure_geometry(regions, n_regions), list_cracks(regions, n_regions))


def read_partition(reader: Reader, header: LossyHeader) -> Partition:
    """Read the outlines."""
    return measure_partition(read_outlines(reader, header))


def read_borders(reader: Reader, header: LossyHeader, partition: Partition) -> np.ndarray:
    """Read the softness of each border. In version 1 all are hard."""
    if header.version == 1 or not len(partition.cracks.lengths):
        return np.zeros(len(partition.cracks.lengths), np.uint8)
    model = border_model(reader.network, header, partition.cracks, partition.geometry.areas)
    read_softness(reader, model)
    return model.softness


def read_region_layer(reader: Reader, header: LossyHeader, offset_map: np.ndarray | None = None) -> RegionLayer:
    """Read the whole layer. `offset_map` is version 1's."""
    partition = read_partition(reader, header)
    return read_quadratics(reader, header, partition, read_borders(reader, header, partition), offset_map)


def read_quadratics(
    reader: Reader, header: LossyHeader, partition: Partition, softness: np.ndarray, offset_map: np.ndarray | None
) -> RegionLayer:
    """Read the last part of the layer."""
    model = coefficient_model(reader.network, header, partition.geometry, partition.cracks)
    if offset_map is not None:
        offsets = sample_offset_map(offset_map, header.grid_shape, header.cell)
        model.steps[:] *= 2 ** (np.bincount(partition.regions.ravel(), offsets.ravel()) / model.areas / 2)
    with until_cut(reader):
        read_coefficients(reader, model)
    return RegionLayer(partition, softness, model.polynomials, model.qp_offsets)


def paint_grid(partition: Partition, softness: np.ndarray, polynomials: np.ndarray) -> np.ndarray:
    """The quadratics with soft outlines, as float32 (C, H, W) on the grid of cells."""
    regions, (boxes, _), cracks = partition
    grid = render(polynomials, regions, boxes)
    if softness.any():
        add_stamps(cracks.cracks, softness[cracks.borders], *measure_cracks(polynomials, regions, boxes, cracks), grid)
    return grid


def paint_region_layer(header: LossyHeader, layer: RegionLayer) -> np.ndarray:
    """The layer's planes at the coded size."""
    grid = paint_grid(layer.partition, layer.softness, layer.polynomials)
    return upsample(grid, header.cell, header.shape, header.upsampling)
