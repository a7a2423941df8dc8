"""The layers of a lossy picture, in the order of the stream: emphasis, outlines, colours, residual.

Each function writes its layer if it is given something to write and reads it otherwise. Either way it returns what a
decoder sees.
"""

from typing import NamedTuple

import numpy as np

from sspx.apps.compression.blocks import padded_shape, sum_cracks
from sspx.apps.compression.colours import code_colours
from sspx.apps.compression.container import MAX_REGIONS, Header, step_of
from sspx.apps.compression.cosines import SMALLEST
from sspx.apps.compression.entropy import Stream
from sspx.apps.compression.outlines import code_outlines
from sspx.apps.compression.planes import enlarge
from sspx.apps.compression.quadratics import Shapes, correlate, find_bases, measure_shapes, project, render
from sspx.apps.compression.regions import Seams, find_seams
from sspx.apps.compression.residual import Residual, Source, code_residual
from sspx.apps.compression.samples import code_samples

EMPHASIS_SIDE, MAX_EMPHASIS = 16, 4  # each level that a square of this side lacks multiplies the step by sqrt(2)


class Cartoon(NamedTuple):
    """The picture that the quadratics paint."""

    regions: np.ndarray  # on the grid of cells
    shapes: Shapes
    seams: Seams
    polynomials: np.ndarray
    outline_bits: float


def emphasis_shape(header: Header) -> tuple[int, int]:
    """The size of the map of emphasis."""
    return -(-header.coded_shape[0] // EMPHASIS_SIDE), -(-header.coded_shape[1] // EMPHASIS_SIDE)


def code_emphasis(stream: Stream, header: Header, emphasis: np.ndarray | None = None) -> np.ndarray | None:
    """Code the map that says where the quantisers are finer, if the file has one."""
    if not header.has_emphasis:
        return None
    samples = np.zeros((*emphasis_shape(header), 1), np.uint16)
    if emphasis is not None:
        samples[..., 0] = emphasis
    code_samples(stream, samples, MAX_EMPHASIS, 0)
    return samples[..., 0]


def sample_emphasis(emphasis: np.ndarray, shape: tuple[int, ...], spacing: int) -> np.ndarray:
    """The emphasis at the top left of each square in a grid of `shape`, with `spacing` pixels between them."""
    rows, cols = (
        np.minimum(np.arange(n) * spacing // EMPHASIS_SIDE, limit - 1)
        for n, limit in zip(shape, emphasis.shape, strict=True)
    )
    return emphasis[rows][:, cols]


def code_cartoon(
    stream: Stream,
    header: Header,
    emphasis: np.ndarray | None,
    labels: np.ndarray | None = None,
    grid: np.ndarray | None = None,
) -> Cartoon:
    """Code the partition `labels`, and quadratics fitted to the planes `grid`. Both have one pixel for each cell."""
    style = 4 * header.cell, 2 * header.softness, header.region_index // 4 - 40
    start = stream.state["bits"]
    regions = code_outlines(stream, header.grid_shape, style, labels)
    outline_bits = stream.state["bits"] - start
    n_regions = int(regions.max()) + 1
    if n_regions > MAX_REGIONS:
        raise ValueError(
            f"labels form {n_regions:,} connected regions, and an .sspx file holds {MAX_REGIONS:,} at most"
        )
    shapes = measure_shapes(regions, n_regions)
    bases = find_bases(shapes.moments)
    steps = np.full(len(bases), step_of(header.region_index) / header.cell)
    if emphasis is not None:
        total = np.bincount(regions.ravel(), sample_emphasis(emphasis, header.grid_shape, header.cell).ravel())
        steps *= 2 ** ((MAX_EMPHASIS - total / shapes.moments[:, 0, 0]) / 2)
    values = None if grid is None else project(bases, correlate(grid, regions, shapes.box))
    seams = find_seams(regions, len(bases))
    polynomials = code_colours(stream, seams, shapes, bases, steps, style, header.n_colours, values)
    return Cartoon(regions, shapes, seams, polynomials, outline_bits)


def paint(header: Header, cartoon: Cartoon) -> np.ndarray:
    """The cartoon's planes at the coded size."""
    grid = render(cartoon.polynomials, cartoon.regions, cartoon.shapes.box)
    return enlarge(grid, header.cell, header.coded_shape, header.softness / 8)


def patch_steps(header: Header, emphasis: np.ndarray | None) -> np.ndarray:
    """The residual's quantiser step at each 4 x 4 patch."""
    height, width = padded_shape(header.coded_shape)
    steps = np.full((height // SMALLEST, width // SMALLEST), step_of(header.residual_index), np.float32)
    if emphasis is not None:
        steps *= 2 ** ((MAX_EMPHASIS - sample_emphasis(emphasis, steps.shape, SMALLEST)) / 2)
    return steps


def code_detail(
    stream: Stream, header: Header, emphasis: np.ndarray | None, cartoon: Cartoon, source: Source | None = None
) -> Residual:
    """Code the residual over `cartoon`."""
    style = len(cartoon.polynomials) > 1, header.residual_index
    outlines = sum_cracks(cartoon.seams, header.cell, padded_shape(header.coded_shape))
    return code_residual(
        stream, (header.n_colours, *header.coded_shape), patch_steps(header, emphasis), style, outlines, source
    )
