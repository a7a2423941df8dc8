"""The residual layer: what the quadratics miss, as predicted and cosine-transformed blocks.

Luma has its own blocks, and the two chroma planes share theirs. A block is predicted from its rim, and in chroma from
luma too; its levels then correct the prediction.
"""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.blocks import Layout, code_layout, describe_outlines, padded_shape, place_of
from sspx.apps.compression.casts import as_int
from sspx.apps.compression.cosines import SMALLEST, invert, scan_position
from sspx.apps.compression.entropy import ONE, PRICING, Stream, predict, use_network
from sspx.apps.compression.levels import (
    BLOCK_FEATURES,
    LEVELS_SHAPE,
    PAD,
    Coded,
    code_levels,
    neighbours,
)
from sspx.apps.compression.modes import (
    SHARE_OUTPUTS,
    Scratch,
    choose_prediction,
    code_mode,
    make_prediction,
    make_scratch,
)
from sspx.apps.compression.prediction import FIRST_ANGLE, NOTHING
from sspx.apps.compression.symbols import code_number, loudness, signed_loudness


class Source(NamedTuple):
    """What an encoder knows."""

    planes: np.ndarray  # float32 (C, padded height, padded width)
    cuts: tuple[np.ndarray, ...]  # for luma, and for chroma if there is any
    price: float  # the squared steps that one bit is worth
    is_hasty: bool  # try only every fourth direction


class Residual(NamedTuple):
    """What a decoder sees."""

    planes: np.ndarray
    layout: Layout  # of luma
    counts: np.ndarray  # how many levels each luma block has


def code_residual(
    stream: Stream,
    shape: tuple[int, int, int],
    steps: np.ndarray,
    style: tuple[int, int],
    outlines: np.ndarray,
    source: Source | None,
) -> Residual:
    """Write or read a residual of `shape` (C, H, W).

    `steps` is float32, with the quantiser step at each 4 x 4 patch. `style` says whether there is more than one region,
    and gives the quantiser's index. `outlines` comes from `sum_cracks`.
    """
    no_cuts = np.empty((0, 0), np.uint8)
    layouts = [code_layout(stream, shape[1:], style, outlines, source.cuts[0] if source else no_cuts, None)]
    if shape[0] > 1:
        layouts += 2 * [
            code_layout(stream, shape[1:], style, outlines, source.cuts[1] if source else no_cuts, layouts[0])
        ]
    pixels = np.zeros((shape[0], *padded_shape(shape[1:])), np.float32)
    use_network(stream, "levels")
    scratch, levels = make_scratch(), np.zeros(LEVELS_SHAPE, np.int64)
    guide = luma = Coded(layouts[0], pixels[0], np.zeros((0, 0), np.int8), np.zeros((0, 4), np.int32))
    for channel, layout in enumerate(layouts):
        plane = Coded(
            layout, pixels[channel], np.zeros(pixels.shape[1:], np.int8), np.zeros((len(layout.blocks), 4), np.int32)
        )
        stream.state["features"][:4] = ONE * (channel == 1), ONE * (channel == 2), ONE * style[0], style[1] // 4 - 40
        wish = source and (source.planes[channel], source.price, source.is_hasty)
        for first in range(0, len(layout.blocks), _BATCH_BLOCKS):
            last = min(first + _BATCH_BLOCKS, len(layout.blocks))
            _code_blocks(stream, plane, guide, luma.pixels, outlines, steps, first, last, wish, scratch, levels)
        guide, luma = plane, luma if channel else plane
    return Residual(pixels[:, : shape[1], : shape[2]], luma.layout, luma.notes[:, 2])


_BATCH_BLOCKS = 2048  # between batches, Python can answer Ctrl-C


@kernel
def _code_blocks(
    stream: Stream,
    plane: Coded,
    guide: Coded,
    luma: np.ndarray,
    outlines: np.ndarray,
    steps: np.ndarray,
    first: int,
    last: int,
    wish: tuple[np.ndarray, float, bool] | None,
    scratch: Scratch,
    levels: np.ndarray,
) -> None:
    """Numba compiles the branches on `wish` away for a reader."""
    state, is_chroma = stream.state, len(guide.notes) > 0
    for block in range(first, last):
        top, left, height, width = place_of(plane.layout, block)
        if top >= plane.layout.shape[0] or left >= plane.layout.shape[1]:
            continue
        step = steps[(top + height // 2) // SMALLEST, (left + width // 2) // SMALLEST]
        _describe_block(state.features, plane, guide, block)
        describe_outlines(state.features, BLOCK_FEATURES - 5, outlines, top, left, height, width)
        predict(state)
        mode = share = count = as_int(0)
        if wish is not None:
            mode, share, count = choose_prediction(stream, plane, luma, is_chroma, block, step, wish, scratch)
        mode = code_mode(stream, mode)
        if is_chroma:
            share = min(max(code_number(stream, as_int(SHARE_OUTPUTS), share), -8), 8)
        _describe_mode(state.features, BLOCK_FEATURES - 3, mode)
        state.features[6] = loudness(share)
        if wish is not None and count:
            writing, bits = state.mode, state.bits
            state.mode = PRICING
            count = code_levels(stream, plane, guide, block, scratch.values, count, wish[1], levels)
            state.mode, state.bits = writing, bits
        count = code_levels(stream, plane, guide, block, scratch.values, count, None, levels)
        plane.notes[block, 0], plane.notes[block, 1], plane.notes[block, 2] = mode, share, count
        if mode != NOTHING or share:
            make_prediction(plane, luma, block, mode, share, scratch)
            _add_block(scratch.prediction, top, left, height, width, plane.pixels)
        if count:
            _dequantise(plane, block, levels, step, scratch)
            _add_block(scratch.values, top, left, height, width, plane.pixels)


@kernel
def _describe_block(features: np.ndarray, plane: Coded, guide: Coded, block: int) -> None:
    for i in range(6, len(features)):
        features[i] = 0
    features[4], features[5] = loudness(plane.layout.blocks[block, 2] - 1), loudness(plane.layout.blocks[block, 3] - 1)
    for k, other in enumerate(neighbours(plane, guide, block)):
        if other >= 0:
            its = guide if k == 2 else plane
            area = its.layout.blocks[other, 2] * its.layout.blocks[other, 3]
            _describe_mode(features, 7 + 6 * k, as_int(its.notes[other, 0]))
            features[10 + 6 * k] = signed_loudness(2 * its.notes[other, 1])
            features[11 + 6 * k] = loudness(its.notes[other, 2] * 1024 // area) // 2
            features[12 + 6 * k] = loudness(its.notes[other, 3] * 1024 // area) // 2


@kernel
def _describe_mode(features: np.ndarray, at: int, mode: int) -> None:
    """Three features: whether there is a prediction, and its direction as a point on a diamond."""
    features[at] = ONE * min(mode, 2)
    for k in range(2):
        features[at + 1 + k] = 4 * (abs((mode - FIRST_ANGLE + 4 * k) % 16 - 8) - 4) if mode >= FIRST_ANGLE else 0


@kernel
def _dequantise(plane: Coded, block: int, levels: np.ndarray, step: float, scratch: Scratch) -> None:
    """Keep the levels as context, and put the pixels that they stand for in ``scratch.values``."""
    top, left, height, width = place_of(plane.layout, block)
    n_down = n_across = as_int(1)
    for index in range(as_int(plane.notes[block, 2])):
        down, across = scan_position(height, width, index)
        level = levels[down + PAD, across + PAD]
        if level:
            n_down, n_across = max(n_down, down + 1), max(n_across, across + 1)
            plane.sizes[top + down, left + across] = min(max(level, -127), 127)
            plane.notes[block, 3] += min(abs(level), 127)
    for down in range(n_down):
        for across in range(n_across):
            scratch.values[down, across] = levels[down + PAD, across + PAD] * step
    invert(scratch.values, height, width, n_down, n_across, scratch.spare)


@kernel
def _add_block(block: np.ndarray, top: int, left: int, height: int, width: int, pixels: np.ndarray) -> None:
    for y in range(height):
        for x in range(width):
            pixels[top + y, np.uint64(left + x)] += block[y, x]
