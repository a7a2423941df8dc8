"""A small U-Net that estimates the share of people who would draw a boundary through each pixel.

training/edges.py trains it. It runs on overlapping tiles, so its memory does not grow with the image.
"""

from functools import cache
from itertools import pairwise, product
from pathlib import Path

import numpy as np

from sspx import parallel
from sspx.compiling import kernel
from sspx.edges.convolution import convolve, new_maps, pack
from sspx.inputs.pyramid import LAB_STEP, Level
from sspx.weights import load_weights, sigmoid

WEIGHTS = Path(__file__).with_name("weights.npz")
_DEPTH = 4  # halvings
_GRID = 1 << _DEPTH
_TILE = 640  # pixels a side: larger tiles waste less on their margins, and take more memory
_MARGIN = 64  # the receptive field is wider, but its outer part has little effect

f32 = np.float32
Shape = tuple[int, int]


def learned_edges(level: Level, workers: int = 1) -> np.ndarray:
    """(H, W) float32 in [0, 1], from the level's L, a and b."""
    found = np.empty(level.shape, f32)

    def detect(rows: tuple[int, int], cols: tuple[int, int]) -> None:
        top, left = max(rows[0] - _MARGIN, 0), max(cols[0] - _MARGIN, 0)
        bottom, right = min(rows[1] + _MARGIN, level.shape[0]), min(cols[1] + _MARGIN, level.shape[1])
        logits = _network(level.planes, top, left, bottom, right)
        logits = logits[rows[0] - top : rows[1] - top, cols[0] - left : cols[1] - left]
        found[slice(*rows), slice(*cols)] = sigmoid(logits)

    parallel.run(detect, list(product(*map(_spans, level.shape))), workers)
    return found


def _spans(length: int) -> list[tuple[int, int]]:
    """Nearly equal spans that start on the coarsest grid, so that overlapping tiles agree."""
    count = -(-length // _TILE)
    return list(pairwise([length * i // count // _GRID * _GRID for i in range(count)] + [length]))


def _network(planes: np.ndarray, top: int, left: int, bottom: int, right: int) -> np.ndarray:
    """The logits of a tile, which is padded to the coarsest grid."""
    shape = height, width = -((top - bottom) // _GRID) * _GRID, -((left - right) // _GRID) * _GRID
    maps = new_maps(3, shape)
    _load(planes, (top, left, bottom, right), shape, maps)
    maps = _layer("finish", _context(_layer("first", maps, shape), shape, 0), shape)
    return _layer("last", maps, shape, floor=-np.inf)[0, : (height + 2) * (width + 2)].reshape(height + 2, -1)[1:, 1:]


def _context(maps: np.ndarray, shape: Shape, depth: int) -> np.ndarray:
    """The U-Net's encoder and decoder from this depth down, with an additive skip connection."""
    if depth < _DEPTH:
        half = shape[0] // 2, shape[1] // 2
        pooled = new_maps(len(maps), half)
        _max_pool(maps, half, pooled)
        coarse = _layer(f"mix.{depth}", _layer(f"widen.{depth}", pooled, half), half)
        _add_enlarged(_layer(f"narrow.{depth}", _context(coarse, half, depth + 1), half), half, maps)
    return maps


def _layer(name: str, maps: np.ndarray, shape: Shape, floor: float = 0.0) -> np.ndarray:
    return convolve(maps, shape, _packed_weights(name), floor)


@cache
def _packed_weights(name: str) -> np.ndarray:
    return pack(*(load_weights(WEIGHTS)[f"{name}.{part}"] for part in ("weight", "bias")))


@kernel
def _load(planes: np.ndarray, box: tuple[int, int, int, int], shape: Shape, maps: np.ndarray) -> None:
    """L - 50, a and b, over 25. The box's last row and column are repeated."""
    top, left, bottom, right = box
    for channel in range(3):
        shift = f32(0 if channel else 2)
        for row in range(shape[0]):
            source = planes[channel, min(top + row + 1, bottom), left + 1 :]
            target = maps[channel, (row + 1) * (shape[1] + 2) + 1 :]
            for col in range(right - left):
                target[col] = f32(source[col]) * f32(LAB_STEP / 25) - shift
            for col in range(right - left, shape[1]):
                target[col] = target[right - left - 1]


@kernel(fast=True)
def _max_pool(fine: np.ndarray, shape: Shape, coarse: np.ndarray) -> None:
    """`shape` is that of the coarse maps, here and in `_add_enlarged`."""
    stride = 2 * shape[1] + 2
    for channel in range(len(fine)):
        for row in range(shape[0]):
            upper, lower = fine[channel, (2 * row + 1) * stride :], fine[channel, (2 * row + 2) * stride :]
            target = coarse[channel, (row + 1) * (shape[1] + 2) :]
            for col in range(shape[1]):
                target[col + 1] = max(upper[2 * col + 1], upper[2 * col + 2], lower[2 * col + 1], lower[2 * col + 2])


@kernel
def _add_enlarged(coarse: np.ndarray, shape: Shape, fine: np.ndarray) -> None:
    for channel in range(len(fine)):
        for row in range(2 * shape[0]):
            source = coarse[channel, (row // 2 + 1) * (shape[1] + 2) :]
            target = fine[channel, (row + 1) * (2 * shape[1] + 2) :]
            for col in range(shape[1]):
                target[2 * col + 1] += source[col + 1]
                target[2 * col + 2] += source[col + 1]
