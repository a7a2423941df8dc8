"""The inputs of the restoration network: the picture at half size, and side information from its layers."""

import math
from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.casts import as_int
from sspx.apps.compression.format.lossy_header import LossyHeader
from sspx.apps.compression.format.quantisation import STEPS
from sspx.apps.compression.format.regions.cracks import crack_position
from sspx.apps.compression.format.regions.layer import RegionLayer
from sspx.apps.compression.format.residual.layer import Residual
from sspx.apps.compression.format.residual.transform import MIN_SIDE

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
    gain, y = np.float32(1 / scale), min(max(row, 0), len(outlines) - 1)
    first, end = max(left, 0), min(left + out.shape[1], outlines.shape[1])
    start, n, down = first - left, end - first, min(2 * y + 1, planes.shape[1] - 1)
    for k in range(2):
        line = planes[0, down if k else 2 * y, 2 * first :]
        even, odd = out[LUMA + 2 * k, start:], out[LUMA + 2 * k + 1, start:]
        even[n - 1] = odd[n - 1] = gain * line[-1]
        for x in range(min(n, len(line) // 2)):
            even[x], odd[x] = gain * line[2 * x], gain * line[2 * x + 1]
    for k in range(3):
        source, sums = planes[min(k + 1, len(planes) - 1)] if k < 2 else residual, out[CHROMA + k, start:]
        upper, lower = source[2 * y, 2 * first :], source[down, 2 * first :]
        half = gain * np.float32(0.5 if k == 2 or len(planes) > 1 else 0)
        sums[n - 1] = half * (upper[-1] + upper[-1] + lower[-1] + lower[-1])
        for x in range(min(n, len(upper) // 2)):
            sums[x] = half * (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1])
    counts, own, above = outlines[y, first:], block_map[y // 2], block_map[max(y - 1, 0) // 2]
    beside = own[max(first - 1, 0) // 2]
    for x in range(n):
        at, block = np.uint64(start + x), own[np.uint64(first + x) >> np.uint64(1)]
        out[OUTLINES, at] = np.float32(0.5) * counts[x]
        out[BLOCK_EDGES, at] = as_int(block != above[np.uint64(first + x) >> np.uint64(1)]) + as_int(block != beside)
        for k in range(3):
            out[BLOCK + k, at] = blocks[np.uint32(block), k]
        beside = block
    for k in range(N_INPUTS):
        line = out[k]
        for x in range(start):
            line[x] = line[start]
        for x in range(start + n, len(line)):
            line[x] = line[start + n - 1]
