"""Writing the region layer: the outlines of a partition, and the quadratics fitted to its regions."""

import numpy as np

from sspx import ArgumentError, kernel
from sspx.apps.compression.encoder.quantisation import choose_level
from sspx.apps.compression.encoder.regions.fitting import correlate, project
from sspx.apps.compression.encoder.writer import Writer, write_count, write_decision, write_number
from sspx.apps.compression.format.casts import as_int
from sspx.apps.compression.format.header import MAX_REGIONS, Header
from sspx.apps.compression.format.regions.coefficients import (
    CODING_ORDER,
    CoefficientModel,
    add_coefficient,
    coefficient_model,
    predict_coefficient,
)
from sspx.apps.compression.format.regions.cracks import list_cracks
from sspx.apps.compression.format.regions.layer import RegionLayer
from sspx.apps.compression.format.regions.outlines import (
    EAST,
    EXIT_SETS,
    GAP_OUTPUTS,
    MARGIN,
    MORE_OUTPUT,
    NORTH,
    SOUTH,
    WEST,
    OutlineModel,
    branch_corner,
    exit_heading,
    follow_exits,
    outline_model,
    predict_exits,
    predict_start,
    start_component,
    traced_regions,
)
from sspx.apps.compression.format.regions.polynomials import measure_geometry

_LEVEL_LAMBDA = 0.13  # in squared steps per bit; higher gives more zeros


def write_region_layer(
    writer: Writer, header: Header, aq_map: np.ndarray | None, labels: np.ndarray, grid: np.ndarray
) -> RegionLayer:
    """Write the partition `labels` and quadratics fitted to the planes `grid`, which both have one pixel per cell."""
    regions = write_outlines(writer, header, labels)
    n_regions = int(regions.max()) + 1
    if n_regions > MAX_REGIONS:
        raise ArgumentError(
            "labels", f"form {n_regions:,} connected regions, and an .sspx file holds {MAX_REGIONS:,} at most"
        )
    geometry, borders = measure_geometry(regions, n_regions), list_cracks(regions, n_regions)
    model = coefficient_model(writer.network, header, aq_map, regions, geometry, borders)
    _write_coefficients(writer, model, project(model.bases, correlate(grid, regions, geometry.boxes)))
    return RegionLayer(regions, geometry.boxes, borders, model.polynomials)


def write_outlines(writer: Writer, header: Header, labels: np.ndarray) -> np.ndarray:
    """Write the cracks of a label image. Returns the regions that a decoder finds."""
    padded = np.pad(labels, 1, mode="edge")
    vertical = (padded[:, 1:] != padded[:, :-1]).view(np.uint8)
    horizontal = (padded[1:] != padded[:-1]).view(np.uint8)
    cracks = vertical[:-1] << NORTH | horizontal[:, 1:] << EAST | vertical[1:] << SOUTH | horizontal[:, :-1] << WEST
    model = outline_model(writer.network, header)
    _write_components(writer, model, np.pad(cracks, MARGIN).ravel())
    return traced_regions(model)


@kernel
def _write_components(writer: Writer, model: OutlineModel, cracks: np.ndarray) -> None:
    """`cracks` is laid out like ``model.corners``, with every crack drawn."""
    position = gap = n_components = as_int(0)
    while True:
        following = _next_start(model, cracks, position)
        predict_start(model, position, gap, n_components)
        write_decision(writer, as_int(MORE_OUTPUT), as_int(following >= 0))
        if following < 0:
            return
        position, gap, n_components = following, following - position - 1, n_components + 1
        write_count(writer, as_int(GAP_OUTPUTS), gap)
        start, depth = start_component(model, position)
        while depth:
            branch, exits = depth - 1, as_int(0)
            for k in range(3):
                exits |= (
                    cracks[branch_corner(model.branches, branch)] >> exit_heading(model.branches, branch, k) & 1
                ) << k
            unknown, drawn = predict_exits(model, start, branch)
            for option in EXIT_SETS:
                if option & ~unknown == drawn and option != drawn | unknown:
                    write_decision(writer, option, as_int(option == exits))
                if option == exits:
                    break
            depth = follow_exits(model, branch, unknown, exits)


@kernel(inline=True)
def _next_start(model: OutlineModel, cracks: np.ndarray, position: int) -> int:
    """The first corner after `position` with a crack that is not yet drawn, or -1."""
    first_row = position // model.width
    for row in range(first_row, model.height):
        for col in range(position % model.width + 1 if row == first_row else 0, model.width):
            corner = (row + MARGIN) * model.stride + col + MARGIN
            if cracks[corner] & ~model.corners[corner] & (1 << EAST | 1 << SOUTH):
                return row * model.width + col
    return -1


@kernel
def _write_coefficients(writer: Writer, model: CoefficientModel, values: np.ndarray) -> None:
    """Quantise and write `values` (n, C, 6), the coefficients in the orthonormal bases."""
    for region in range(len(values)):
        for plane in range(values.shape[1]):
            for term in CODING_ORDER:
                outputs, prediction = predict_coefficient(model, region, plane, term)
                value = (values[region, plane, term] - prediction / model.bases[region, 0, 0]) / model.steps[region]
                level = choose_level(model.network, outputs, value, np.float64(_LEVEL_LAMBDA))
                write_number(writer, outputs, level)
                add_coefficient(model, region, plane, term, level)
