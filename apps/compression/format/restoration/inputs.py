"""The inputs of the restoration network: the picture at half size, and side information from its layers."""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.casts import as_int
from sspx.apps.compression.format.header import Header
from sspx.apps.compression.format.quantisation import qp_to_step
from sspx.apps.compression.format.regions.cracks import crack_position
from sspx.apps.compression.format.regions.layer import RegionLayer
from sspx.apps.compression.format.residual.layer import Residual
from sspx.apps.compression.format.residual.transform import MIN_SIDE

# The first channel of each input. Each channel has one value for each 2 x 2 square of pixels.
LUMA, CHROMA, RESIDUAL, OUTLINES, BLOCK_EDGES, BLOCK_AREA, N_CODED, N_INPUTS = 0, 4, 6, 7, 8, 9, 10, 11


class SideInformation(NamedTuple):
    """What the network is told beside the picture."""

    scale: float  # the picture is divided by this
    residual: np.ndarray  # (H, W) luma of the residual layer
    outlines: np.ndarray  # uint8, at half size: the cracks in each 2 x 2 square
    block_map: np.ndarray  # luma's block at each 4 x 4 unit
    block_area: np.ndarray  # float32, for each block: its value of that input
    n_coded: np.ndarray  # the same


def side_information(header: Header, layer: RegionLayer, residual: Residual | None) -> SideInformation:
    """Collect the side information from the decoded layers."""
    height, width = header.coded_shape
    outlines = np.zeros((-(-height // 2), -(-width // 2)), np.uint8)
    _count_cracks(layer.borders.cracks, header.cell, outlines)
    if residual is None:
        block_map = np.zeros((-(-height // MIN_SIDE), -(-width // MIN_SIDE)), np.int32)
        scale, zero = 3 * qp_to_step(header.region_qp) ** 0.5, np.zeros(1, np.float32)
        return SideInformation(scale, np.zeros((height, width), np.float32), outlines, block_map, zero, zero)
    (blocks, block_map, _), summaries = residual.luma
    _, _, heights, widths = blocks.T
    return SideInformation(
        4 * qp_to_step(header.residual_qp) ** 0.5,
        residual.planes[0].copy(),
        outlines,
        block_map,
        block_area=(3 - np.log2(heights * widths) / 4).astype(np.float32),
        n_coded=(np.log2(1 + summaries["n_coded"]) / 4).astype(np.float32),
    )


@kernel
def _count_cracks(cracks: np.ndarray, cell: int, outlines: np.ndarray) -> None:
    """A crack counts for the pixels just below it or just to its right."""
    for i in range(len(cracks)):
        row, col, is_horizontal = crack_position(cracks, i, cell)
        for k in range(cell):
            y, x = (row + k * (1 - is_horizontal)) // 2, (col + k * is_horizontal) // 2
            if y < outlines.shape[0] and x < outlines.shape[1]:
                outlines[y, x] += 1


def fill_inputs(
    planes: np.ndarray, side: SideInformation, top: int, left: int, out: np.ndarray, start: int, width: int
) -> None:
    """Fill `width` columns of `out` (rows, N_INPUTS, columns), from `start` on, for pixel (2 * top, 2 * left) on.

    Beyond the picture, the inputs at its edge repeat.
    """
    rows = np.arange(top, top + len(out)).clip(0, len(side.outlines) - 1)
    cols = np.arange(left, left + width).clip(0, side.outlines.shape[1] - 1).astype(np.uint32)
    _fill_inputs(planes, side, rows, cols, np.minimum(2 * cols + 1, planes.shape[2] - 1), start, out)


@kernel(fast=True)
def _fill_inputs(
    planes: np.ndarray,
    side: SideInformation,
    rows: np.ndarray,
    cols: np.ndarray,
    right: np.ndarray,
    start: int,
    out: np.ndarray,
) -> None:
    scale, residual, outlines, block_map, block_area, n_coded = side
    gain = np.float32(1 / scale)
    half = np.float32(0.5 / scale)
    for i in range(len(rows)):
        y = rows[i]
        up, down = np.uint64(2 * y), np.uint64(min(2 * y + 1, planes.shape[1] - 1))
        for k in range(len(cols)):
            x, j = as_int(cols[k]), np.uint64(start + k)
            a, b = np.uint64(2 * x), right[k]
            out[i, LUMA, j], out[i, LUMA + 1, j] = gain * planes[0, up, a], gain * planes[0, up, b]
            out[i, LUMA + 2, j], out[i, LUMA + 3, j] = gain * planes[0, down, a], gain * planes[0, down, b]
            for c in range(1, 3):
                total = np.float32(0)
                if c < len(planes):
                    total = planes[c, up, a] + planes[c, up, b] + planes[c, down, a] + planes[c, down, b]
                out[i, CHROMA + c - 1, j] = half * total
            out[i, RESIDUAL, j] = half * (residual[up, a] + residual[up, b] + residual[down, a] + residual[down, b])
            out[i, OUTLINES, j] = np.float32(0.5) * outlines[y, x]
            block = np.uint32(block_map[y // 2, x // 2])
            above, beside = block_map[max(y - 1, 0) // 2, x // 2], block_map[y // 2, max(x - 1, 0) // 2]
            out[i, BLOCK_EDGES, j] = as_int(block != above) + as_int(block != beside)
            out[i, BLOCK_AREA, j], out[i, N_CODED, j] = block_area[block], n_coded[block]
