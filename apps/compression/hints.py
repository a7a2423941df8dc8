"""The inputs of the restoring network: the picture at half size, and where its outlines and blocks are."""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.container import Header, step_of
from sspx.apps.compression.cosines import SMALLEST
from sspx.apps.compression.layers import Cartoon
from sspx.apps.compression.residual import Residual

N_INPUTS = 11


class Hints(NamedTuple):
    """What the network is told beside the picture."""

    scale: float  # the picture is divided by this
    residual: np.ndarray  # (H, W) luma of the residual layer
    outlines: np.ndarray  # uint8, at half size: the cracks in each 2 x 2 square
    owner: np.ndarray  # the block at each 4 x 4 patch
    traits: np.ndarray  # float32 (n_blocks, 2): the logarithms of a block's area and of its number of levels


def gather_hints(header: Header, cartoon: Cartoon, residual: Residual | None) -> Hints:
    """Collect the hints from the decoded layers."""
    height, width = header.coded_shape
    outlines = np.zeros((-(-height // 2), -(-width // 2)), np.uint8)
    _mark_cracks(cartoon.seams.cracks, header.cell, outlines)
    if residual is None:
        owner = np.zeros((-(-height // SMALLEST), -(-width // SMALLEST)), np.int32)
        scale = 3 * step_of(header.region_index) ** 0.5
        return Hints(scale, np.zeros((height, width), np.float32), outlines, owner, np.zeros((1, 2), np.float32))
    blocks, owner, _ = residual.layout
    traits = np.stack([3 - np.log2(blocks[:, 2] * blocks[:, 3]) / 4, np.log2(1 + residual.counts) / 4], 1)
    scale = 4 * step_of(header.residual_index) ** 0.5
    return Hints(scale, residual.planes[0].copy(), outlines, owner, traits.astype(np.float32))


@kernel
def _mark_cracks(cracks: np.ndarray, cell: int, outlines: np.ndarray) -> None:
    """A crack counts for the pixels just below it or just to its right."""
    for i in range(len(cracks)):
        row, col, is_across = (cracks[i, 1] + 1) // 2 * cell, (cracks[i, 2] + 1) // 2 * cell, cracks[i, 1] & 1
        for k in range(cell):
            y, x = (row + k * (1 - is_across)) // 2, (col + k * is_across) // 2
            if y < outlines.shape[0] and x < outlines.shape[1]:
                outlines[y, x] += 1


def make_inputs(planes: np.ndarray, hints: Hints, top: int, left: int, out: np.ndarray, start: int, width: int) -> None:
    """Fill `width` columns of `out` (rows, N_INPUTS, columns), from `start` on, for pixel (2 * top, 2 * left) on.

    Beyond the picture, the inputs at its edge repeat.
    """
    rows = np.arange(top, top + len(out)).clip(0, len(hints.outlines) - 1)
    cols = np.arange(left, left + width).clip(0, hints.outlines.shape[1] - 1).astype(np.uint32)
    right = np.minimum(2 * cols + 1, planes.shape[2] - 1)
    _make_inputs(
        planes,
        hints.residual,
        hints.outlines,
        hints.owner,
        hints.traits,
        hints.scale,
        rows,
        cols,
        right,
        start,
        out,
    )


@kernel(fast=True)
def _make_inputs(
    planes: np.ndarray,
    residual: np.ndarray,
    outlines: np.ndarray,
    owner: np.ndarray,
    traits: np.ndarray,
    scale: float,
    rows: np.ndarray,
    cols: np.ndarray,
    right: np.ndarray,
    start: int,
    out: np.ndarray,
) -> None:
    gain = np.float32(1 / scale)
    half = np.float32(0.5 / scale)
    for i in range(len(rows)):
        y = rows[i]
        up, down = np.uint64(2 * y), np.uint64(min(2 * y + 1, planes.shape[1] - 1))
        for k in range(len(cols)):
            x, j = cols[k], np.uint64(start + k)
            a, b = np.uint64(2 * x), right[k]
            out[i, 0, j], out[i, 1, j] = gain * planes[0, up, a], gain * planes[0, up, b]
            out[i, 2, j], out[i, 3, j] = gain * planes[0, down, a], gain * planes[0, down, b]
            for channel in range(1, 3):
                total = np.float32(0)
                if channel < len(planes):
                    total = (
                        planes[channel, up, a]
                        + planes[channel, up, b]
                        + planes[channel, down, a]
                        + planes[channel, down, b]
                    )
                out[i, 3 + channel, j] = half * total
            out[i, 6, j] = half * (residual[up, a] + residual[up, b] + residual[down, a] + residual[down, b])
            out[i, 7, j] = np.float32(0.5) * outlines[y, x]
            block = np.uint32(owner[y // 2, x // 2])
            out[i, 8, j] = (block != owner[max(y - 1, 0) // 2, x // 2]) + (block != owner[y // 2, max(x - 1, 0) // 2])
            out[i, 9, j], out[i, 10, j] = traits[block, 0], traits[block, 1]
