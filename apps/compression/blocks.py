"""The blocks into which a plane of the residual is cut, and how the cuts are coded.

The plane is tiled by 64 x 64 roots. A block is kept whole, or cut into upper and lower halves, or into left and right
halves, down to sides of 4. What a layout leaves behind is a map with one entry for each 4 x 4 *patch*.
"""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.casts import as_int
from sspx.apps.compression.cosines import LARGEST, SMALLEST
from sspx.apps.compression.entropy import ONE, Stream, code_bit, predict, use_network
from sspx.apps.compression.regions import Seams
from sspx.apps.compression.symbols import loudness

WHOLE, ACROSS, DOWN = range(3)  # the cut runs across the block, or down it


class Layout(NamedTuple):
    """The blocks of a plane."""

    blocks: np.ndarray  # (n, 4) in coding order: top, left, height, width
    owner: np.ndarray  # int32: the block that covers each patch
    shape: tuple[int, int]  # of the picture; a block that lies wholly beyond it is neither cut nor coded


def root_shape(shape: tuple[int, int]) -> tuple[int, int]:
    """Roots shrink to fit a thin picture."""
    height, width = (min(max(1 << (side - 1).bit_length(), SMALLEST), LARGEST) for side in shape)
    return height, width


def padded_shape(shape: tuple[int, int]) -> tuple[int, int]:
    """The shape that whole roots cover."""
    height, width = (-(-side // root) * root for side, root in zip(shape, root_shape(shape), strict=True))
    return height, width


@kernel
def place_of(layout: Layout, block: int) -> tuple[int, int, int, int]:
    """A block's top, left, height and width."""
    return layout.blocks[block, 0], layout.blocks[block, 1], layout.blocks[block, 2], layout.blocks[block, 3]


def sum_cracks(seams: Seams, cell: int, shape: tuple[int, int]) -> np.ndarray:
    """Summed-area tables, over the patches of a padded `shape`, of the cracks that run down and that run across."""
    counts = np.zeros((2, shape[0] // SMALLEST + 1, shape[1] // SMALLEST + 1), np.int32)
    _sum_cracks(seams.cracks, cell, counts)
    return counts


@kernel
def _sum_cracks(cracks: np.ndarray, cell: int, counts: np.ndarray) -> None:
    for i in range(len(cracks)):
        row, col = (cracks[i, 1] + 1) // 2 * cell, (cracks[i, 2] + 1) // 2 * cell
        counts[cracks[i, 1] & 1, row // SMALLEST + 1, col // SMALLEST + 1] += cell
    for kind in range(2):
        for row in range(1, counts.shape[1]):
            total = 0
            for col in range(1, counts.shape[2]):
                total += counts[kind, row, col]
                counts[kind, row, col] = counts[kind, row - 1, col] + total


@kernel
def describe_outlines(
    features: np.ndarray, at: int, outlines: np.ndarray, top: int, left: int, height: int, width: int
) -> None:
    """Two features: how much outline runs down and across the patches that a rectangle touches."""
    first_row, last_row = top // SMALLEST, (top + height - 1) // SMALLEST + 1
    first_col, last_col = left // SMALLEST, (left + width - 1) // SMALLEST + 1
    for kind in range(2):
        below = outlines[kind, last_row, last_col] - outlines[kind, last_row, first_col]
        features[at + kind] = (
            loudness(below - outlines[kind, first_row, last_col] + outlines[kind, first_row, first_col]) // 2
        )


def code_layout(
    stream: Stream,
    shape: tuple[int, int],
    style: tuple[int, int],
    outlines: np.ndarray,
    cuts: np.ndarray,
    luma: Layout | None,
) -> Layout:
    """Write the `cuts` that `choose_cuts` gave, or read them if that is empty. Chroma takes hints from `luma`."""
    height, width = padded_shape(shape)
    use_network(stream, "cuts")
    stream.state["features"][:3] = ONE * (luma is not None), ONE * style[0], style[1] // 4 - 40
    owner = np.zeros((height // SMALLEST, width // SMALLEST), np.int32)
    layout = Layout(np.zeros((owner.size, 4), np.int64), owner, shape)
    count = _code_cuts(stream, *root_shape(shape), outlines, cuts, layout, luma or layout, np.empty((16, 5), np.int64))
    return layout._replace(blocks=layout.blocks[:count])


@kernel
def _code_cuts(
    stream: Stream,
    root_height: int,
    root_width: int,
    outlines: np.ndarray,
    cuts: np.ndarray,
    layout: Layout,
    luma: Layout,
    stack: np.ndarray,
) -> int:
    features = stream.state.features
    n_blocks = 0
    for root_top in range(0, SMALLEST * layout.owner.shape[0], root_height):
        for root_left in range(0, SMALLEST * layout.owner.shape[1], root_width):
            _put(stack, 0, root_top, root_left, root_height, root_width, 0)
            depth = 1
            while depth:
                depth -= 1
                top, left, height, width = stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3]
                features[3], features[4] = loudness(height - 1), loudness(width - 1)
                for k in range(4):
                    features[5 + k] = ONE * (stack[depth, 4] == k + 1)
                for k in range(4):
                    row, col = top + (height - 1) * (k & 1), left + (width - 1) * (k >> 1)
                    if k < 2:
                        _compare(features, 9 + 2 * k, layout, row, left - 1, height, width)
                    else:
                        _compare(features, 9 + 2 * k, layout, top - 1, left + (width - 1) * (k & 1), height, width)
                    _compare(features, 17 + 2 * k, luma, row if features[0] else -1, col, height, width)
                for k in range(4):
                    row, col = top + height // 2 * (k & 1), left + width // 2 * (k >> 1)
                    describe_outlines(features, 25 + 2 * k, outlines, row, col, height // 2, width // 2)
                predict(stream.state)
                wanted = 0
                if len(cuts):
                    row, col = top // SMALLEST, left // SMALLEST
                    wanted = cuts[_node(row, height, layout.owner.shape[0]), _node(col, width, layout.owner.shape[1])]
                cut = WHOLE
                may_cut = height + width > 2 * SMALLEST and top < layout.shape[0] and left < layout.shape[1]
                if may_cut and code_bit(stream, as_int(0), as_int(wanted != WHOLE)):
                    cut = ACROSS if width == SMALLEST else DOWN
                    if min(height, width) > SMALLEST:
                        cut = ACROSS + code_bit(stream, as_int(1), as_int(wanted == DOWN))
                if cut == WHOLE:
                    for k in range(4):
                        layout.blocks[n_blocks, k] = stack[depth, k]
                    for row in range(top // SMALLEST, (top + height) // SMALLEST):
                        for col in range(left // SMALLEST, (left + width) // SMALLEST):
                            layout.owner[row, col] = n_blocks
                    n_blocks += 1
                else:
                    down, across = (height // 2, 0) if cut == ACROSS else (0, width // 2)
                    _put(stack, depth, top + down, left + across, height - down, width - across, 2 + cut)
                    _put(stack, depth + 1, top, left, height - down, width - across, cut)
                    depth += 2
    return n_blocks


@kernel
def _node(patch: int, side: int, n_patches: int) -> int:
    """Where along one axis of `cuts` a block is: all the blocks of side 4, then all of side 8, and so on."""
    span = side // SMALLEST
    return 2 * n_patches - 2 * n_patches // span + patch // span


@kernel(inline=True)
def _put(stack: np.ndarray, at: int, top: int, left: int, height: int, width: int, origin: int) -> None:
    stack[at, 0], stack[at, 1], stack[at, 2], stack[at, 3], stack[at, 4] = top, left, height, width, origin


@kernel
def _compare(features: np.ndarray, at: int, layout: Layout, row: int, col: int, height: int, width: int) -> None:
    """Two features: how much taller and wider the block at a pixel is than this one."""
    features[at] = features[at + 1] = 0
    if row >= 0 and col >= 0:
        other = layout.owner[row // SMALLEST, col // SMALLEST]
        features[at] = loudness(layout.blocks[other, 2] - 1) - loudness(height - 1) + 4
        features[at + 1] = loudness(layout.blocks[other, 3] - 1) - loudness(width - 1) + 4
