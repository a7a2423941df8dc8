"""Looking inside a lossy stream: its regions and quadratics, and the bytes of its layers."""

import numpy as np

from sspx import serial_blas
from sspx.apps.compression.format.colour import LEVEL_SHIFT, to_samples, ycc_basis
from sspx.apps.compression.format.entropy.reader import open_reader
from sspx.apps.compression.format.lossy_header import LossyHeader
from sspx.apps.compression.format.quantisation import read_offset_map
from sspx.apps.compression.format.regions.fitting import correlate, project
from sspx.apps.compression.format.regions.layer import read_borders, read_partition, read_quadratics, read_region_layer
from sspx.apps.compression.format.regions.polynomials import (
    COL_POWER,
    ORIGIN_COL,
    ORIGIN_ROW,
    ROW_POWER,
    orthonormal_bases,
    render,
)


@serial_blas()
def read_lossy_model(header: LossyHeader, coded: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The regions (H, W), their origins (n, 2), and their coefficients (n, C, 6) for samples from 0 to 255."""
    reader = open_reader(coded)
    layer = read_region_layer(reader, header, read_offset_map(reader, header))
    (regions, (boxes, moments), _), polynomials = layer.partition, layer.polynomials
    if header.is_perceptual:  # a quadratic in XYB is only nearly one in RGB
        bases, samples = orthonormal_bases(moments), to_samples(render(polynomials, regions, boxes), True)
        coefficients = project(bases, correlate(samples, regions, boxes)) @ bases
    else:
        coefficients = ycc_basis(header.n_planes).T @ polynomials
        coefficients[..., 0] += LEVEL_SHIFT
    rows, cols = (np.arange(side) // header.cell for side in header.shape)
    origins = (boxes[:, [ORIGIN_ROW, ORIGIN_COL]] + 0.5) * header.cell - 0.5
    return regions[rows][:, cols], origins, coefficients / float(header.cell) ** (ROW_POWER + COL_POWER)


def layer_sizes(header: LossyHeader, coded: bytes, rest: str | None = None) -> dict[str, int]:
    """The bytes of each layer. Outlines include their softness, and `rest` names what follows instead of a residual."""
    reader = open_reader(coded)
    offset_map, after_map = read_offset_map(reader, header), reader.coder.bits
    partition = read_partition(reader, header)
    softness, after_outlines = read_borders(reader, header, partition), reader.coder.bits
    read_quadratics(reader, header, partition, softness, offset_map)
    ends = np.append((np.array([0, after_map, after_outlines, reader.coder.bits]) / 8).round(), np.inf)
    if header.residual_qp is None and not rest:
        ends[3] = np.inf
    sizes = np.diff(ends.clip(0, len(coded))).astype(int).tolist()
    return dict(zip(("emphasis", "outlines", "quadratics", rest or "residual"), sizes, strict=True))
