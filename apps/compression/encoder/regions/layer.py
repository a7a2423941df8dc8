"""Writing the outlines of a partition, and the quadratics fitted to its regions."""

import numpy as np

from sspx import ArgumentError, kernel
from sspx.apps.compression.encoder.quantisation import choose_level, choose_offset_change
from sspx.apps.compression.encoder.writer import Writer, write_count, write_decision, write_number
from sspx.apps.compression.format.lossy_header import MAX_REGIONS, LossyHeader
from sspx.apps.compression.format.regions.coefficients import (
    CODING_ORDER,
    OFFSET_OUTPUTS,
    CoefficientModel,
    add_coefficient,
    change_offset,
    coefficient_model,
    is_offset_due,
    predict_coefficient,
)
from sspx.apps.compression.format.regions.fitting import correlate, project
from sspx.apps.compression.format.regions.layer import Partition, RegionLayer, measure_partition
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
from sspx.apps.compression.format.storage import as_int

_LEVEL_LAMBDA = 0.13  # in squared steps per bit; higher gives more zeros
_OFFSET_STIFFNESS = 1.0  # what a region loses, in bits, by a step that is half an octave out


def write_partition(writer: Writer, header: LossyHeader, labels: np.ndarray) -> Partition:
    """Write the outlines of `labels`, which has one pixel per cell."""
    regions = write_outlines(writer, header, labels)
    if (n_regions := regions.max() + 1) > MAX_REGIONS:
        raise ArgumentError(
            "labels", f"form {n_regions:,} connected regions, and an .sspx file holds {MAX_REGIONS:,} at most"
        )
    return measure_partition(regions)


def write_quadratics(
    writer: Writer,
    header: LossyHeader,
    partition: Partition,
    softness: np.ndarray,
    grid: np.ndarray,
    weights: np.ndarray,
) -> RegionLayer:
    """Write quadratics fitted to the planes `grid`. Regions with larger `weights` (H, W) get finer steps."""
    regions, geometry, cracks = partition
    model = coefficient_model(writer.network, header, geometry, cracks)
    ideal_offsets = np.zeros(len(model.areas))
    if header.is_adaptive:
        ideal_offsets = -np.log2(np.bincount(regions.ravel(), weights.ravel()) / model.areas + 1e-9)
    _write_coefficients(writer, model, project(model.bases, correlate(grid, regions, geometry.boxes)), ideal_offsets)
    return RegionLayer(partition, softness, model.polynomials, model.qp_offsets)


def write_outlines(writer: Writer, header: LossyHeader, labels: np.ndarray) -> np.ndarray:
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
                    write_decision(writer, as_int(option), as_int(option == exits))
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
def _write_coefficients(writer: Writer, model: CoefficientModel, values: np.ndarray, ideal_offsets: np.ndarray) -> None:
    """Quantise and write `values` (n, C, 6), the coefficients in the orthonormal bases."""
    for region in range(len(values)):
        for plane in range(values.shape[1]):
            for term in CODING_ORDER:
                outputs, prediction = predict_coefficient(model, region, plane, term)
                if is_offset_due(model, plane, term):
                    predicted, ideal, at = model.qp_offsets[region], ideal_offsets[region], as_int(OFFSET_OUTPUTS)
                    change = choose_offset_change(model.network, at, predicted, ideal, np.float64(_OFFSET_STIFFNESS))
                    write_number(writer, at, change)
                    change_offset(model, region, change)
                value = (values[region, plane, term] - prediction / model.bases[region, 0, 0]) / model.steps[region]
                level = choose_level(model.network, outputs, value, np.float64(_LEVEL_LAMBDA))
                write_number(writer, outputs, level)
                add_coefficient(model, region, plane, term, level)
