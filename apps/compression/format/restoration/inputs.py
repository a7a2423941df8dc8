"""The inputs of the restoration network: the picture at half size, and side information from its layers."""

import math
from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.lossy_header import LossyHeader
from sspx.apps.compression.format.quantisation import STEPS
from sspx.apps.compression.format.regions.cracks import crack_position
from sspx.apps.compression.format.regions.layer import RegionLayer
from sspx.apps.compression.format.residual.layer import Residual
from sspx.apps.compression.format.residual.transform import MIN_SIDE
from sspx.apps.compression.format.storage import as_index, as_int

# The first channel of each input. Each channel has one value for each 2 x 2 square of pixels.
LUMA, CHROMA, RESIDUAL, OUTLINES, BLOCK_EDGES, BLOCK, N_INPUTS = 0, 4, 6, 7, 8, 9, 12


class SideInformation(NamedTuple):
    """What the network is told beside the picture."""

    scale: float  # the picture is divided by this
    residual: np.ndarray  # (H, W) luma of the residual layer
    outlines: np.ndarray  # uint8, at half size: the cracks in each 2 x 2 square
    block_map: np.ndarray  # luma's block at each 4 x 4 unit
    blocks: np.ndarray  # float32 (n, 3), for each block: its size, its coded positions and its QP offset


def side_information(header: LossyHeader, layer: RegionLayer, residual: Residual | None) -> SideInformation:
    """Collect the side information from the decoded layers."""
    height, width = header.shape
    outlines = np.zeros((-(-height // 2), -(-width // 2)), np.uint8)
    _count_cracks(layer.partition.cracks.cracks, header.cell, outlines)
    if residual is None:
        block_map = np.zeros((-(-height // MIN_SIDE), -(-width // MIN_SIDE)), np.int32)
        scale, nothing = 3 * math.sqrt(STEPS[header.region_qp]), np.zeros((height, width), np.float32)
        return SideInformation(scale, nothing, outlines, block_map, np.zeros((1, 3), np.float32))
    (blocks, block_map, _), summaries = residual.luma
    octaves = np.frexp(blocks[:, 2] * blocks[:, 3])[1] - 1
    fraction, exponent = np.frexp(1 + summaries["n_coded"])
    # Version 2's logarithm is linear between powers of two, and so exact.
    n_coded = np.log2(1 + summaries["n_coded"]) if header.version == 1 else exponent + 2 * fraction - 2
    inputs = np.stack([12 - octaves, n_coded, summaries["qp_offset"]], 1).astype(np.float32) / np.float32(4)
    scale = (4 if header.version == 1 else 5) * math.sqrt(STEPS[header.residual_qp])
    return SideInformation(scale, np.ascontiguousarray(residual.planes[0]), outlines, block_map, inputs)


@kernel
def _count_cracks(cracks: np.ndarray, cell: int, outlines: np.ndarray) -> None:
    """A crack counts for the pixels just below it or just to its right."""
    for i in range(len(cracks)):
        row, col, is_horizontal = crack_position(cracks, i, cell)
        for k in range(cell):
            y, x = (row + k * (1 - is_horizontal)) // 2, (col + k * is_horizontal) // 2
            if y < outlines.shape[0] and x < outlines.shape[1]:
                outlines[y, x] += 1


def gather_inputs(planes: np.ndarray, side: SideInformation, top: int, left: int, shape: tuple[int, int]) -> np.ndarray:
    """Float32 (rows, N_INPUTS, columns), from pixel (2 * top, 2 * left) on."""
    inputs = np.empty((shape[0], N_INPUTS, shape[1]), np.float32)
    for row, out in enumerate(inputs):
        gather_row(planes, side, top + row, left, out)
    return inputs


@kernel
def gather_row(planes: np.ndarray, side: SideInformation, row: int, left: int, out: np.ndarray) -> None:
    """Fill one row of inputs, (N_INPUTS, columns), from square (row, left) on. Beyond the picture, its edge repeats."""
    scale, residual, outlines, block_map, blocks = side
    gain, (n_planes, height, width) = np.float32(1 / scale), planes.shape
    luma, first, second = planes[0], planes[min(1, n_planes - 1)], planes[n_planes - 1]
    half, y = gain * np.float32(0.5), min(max(row, 0), len(outlines) - 1)
    chroma_half = half if n_planes > 1 else np.float32(0)
    top, bottom, unit_row, unit_above = 2 * y, min(2 * y + 1, height - 1), y >> 1, max(y - 1, 0) >> 1
    for k in range(out.shape[1]):
        x = min(max(left + k, 0), outlines.shape[1] - 1)
        square = as_index(top), as_index(bottom), as_index(2 * x), as_index(min(2 * x + 1, width - 1))
        a, b, c, d = _corners(luma, square)
        out[LUMA, k], out[LUMA + 1, k], out[LUMA + 2, k], out[LUMA + 3, k] = gain * a, gain * b, gain * c, gain * d
        out[CHROMA, k], out[CHROMA + 1, k] = chroma_half * _sum(first, square), chroma_half * _sum(second, square)
        out[RESIDUAL, k] = half * _sum(residual, square)
        out[OUTLINES, k] = np.float32(0.5) * outlines[as_index(y), as_index(x)]
        block = block_map[as_index(unit_row), as_index(x >> 1)]
        above = block_map[as_index(unit_above), as_index(x >> 1)]
        beside = block_map[as_index(unit_row), as_index(max(x - 1, 0) >> 1)]
        out[BLOCK_EDGES, k] = as_int(block != above) + as_int(block != beside)
        for j in range(3):
            out[BLOCK + j, k] = blocks[as_index(block), j]


@kernel(inline=True)
def _corners(plane: np.ndarray, square: tuple[int, ...]) -> tuple[float, float, float, float]:
    top, bottom, left, right = square
    return plane[top, left], plane[top, right], plane[bottom, left], plane[bottom, right]


@kernel(inline=True)
def _sum(plane: np.ndarray, square: tuple[int, ...]) -> float:
    a, b, c, d = _corners(plane, square)
    return a + b + c + d
