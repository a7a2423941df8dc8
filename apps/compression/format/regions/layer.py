"""Reading and painting the region layer."""

from typing import NamedTuple

import numpy as np

from sspx.apps.compression.format.entropy.reader import Reader
from sspx.apps.compression.format.errors import FormatError
from sspx.apps.compression.format.header import MAX_REGIONS, Header
from sspx.apps.compression.format.regions.coefficients import coefficient_model, read_coefficients
from sspx.apps.compression.format.regions.cracks import CrackList, list_cracks
from sspx.apps.compression.format.regions.outlines import read_outlines
from sspx.apps.compression.format.regions.polynomials import measure_geometry, render
from sspx.apps.compression.format.upsampling import upsample


class RegionLayer(NamedTuple):
    """A decoded partition with its quadratics."""

    regions: np.ndarray  # on the grid of cells
    boxes: np.ndarray  # as in `Geometry`
    borders: CrackList
    polynomials: np.ndarray  # (n, C, 6)


def read_region_layer(reader: Reader, header: Header, aq_map: np.ndarray | None) -> RegionLayer:
    """Read the outlines, and then the quadratics."""
    return read_quadratics(reader, header, aq_map, read_outlines(reader, header))


def read_quadratics(reader: Reader, header: Header, aq_map: np.ndarray | None, regions: np.ndarray) -> RegionLayer:
    """Read the part of the layer that follows the outlines."""
    n_regions = int(regions.max()) + 1
    if n_regions > MAX_REGIONS:
        raise FormatError(f"data has {n_regions:,} regions, and an .sspx file holds {MAX_REGIONS:,} at most")
    geometry, borders = measure_geometry(regions, n_regions), list_cracks(regions, n_regions)
    model = coefficient_model(reader.network, header, aq_map, regions, geometry, borders)
    read_coefficients(reader, model)
    return RegionLayer(regions, geometry.boxes, borders, model.polynomials)


def paint_region_layer(header: Header, layer: RegionLayer) -> np.ndarray:
    """The layer's planes at the coded size."""
    grid = render(layer.polynomials, layer.regions, layer.boxes)
    return upsample(grid, header.cell, header.coded_shape, header.softness / 8)
