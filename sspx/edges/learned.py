"""A small U-Net that estimates the share of people who would draw a boundary through each pixel.

training/edges.py trains it. It runs on overlapping tiles, so its memory does not grow with the image.
"""

from itertools import pairwise, product
from pathlib import Path

import numpy as np

from sspx import parallel
from sspx.compiling import kernel
from sspx.inputs.pyramid import LAB_STEP, Level
from sspx.weights import load_weights, sigmoid

WEIGHTS = Path(__file__).with_name("weights.npz")
_DEPTH = 4  # halvings
_GRID = 1 << _DEPTH
_TILE = 640  # pixels a side: larger tiles waste less on their margins, and take more memory
_MARGIN = 64  # the receptive field is wider, but its outer part has little effect
_RUN = 960  # pixels convolved at a time, so that the sums stay in the first-level cache

f32 = np.float32


def learned_edges(level: Level, workers: int = 1) -> np.ndarray:
    """(H, W) float32 in [0, 1], from the level's L, a and b."""
    found = np.empty(level.shape, f32)

    def detect(rows: tuple[int, int], cols: tuple[int, int]) -> None:
        top, left = max(rows[0] - _MARGIN, 0), max(cols[0] - _MARGIN, 0)
        tile = level.planes[:3, 1:-1, 1:-1][:, top : rows[1] + _MARGIN, left : cols[1] + _MARGIN]
        logits = _network(tile)[rows[0] - top : rows[1] - top, cols[0] - left : cols[1] - left]
        found[slice(*rows), slice(*cols)] = sigmoid(logits)

    parallel.run(detect, list(product(*map(_spans, level.shape))), workers)
    return found


def _spans(length: int) -> list[tuple[int, int]]:
    """Nearly equal spans that start on the coarsest grid, so that overlapping tiles agree."""
    count = -(-length // _TILE)
    return list(pairwise([length * i // count // _GRID * _GRID for i in range(count)] + [length]))


def _network(lab: np.ndarray) -> np.ndarray:
    """The logits. Every map has a border of zeros one pixel wide."""
    whole = np.pad(lab, [(0, 0), *((0, -side % _GRID) for side in lab.shape[1:])], mode="edge")
    maps = np.zeros((3, whole.shape[1] + 2, whole.shape[2] + 2), f32)
    np.multiply(whole, f32(LAB_STEP / 25), out=maps[:, 1:-1, 1:-1])
    maps[0, 1:-1, 1:-1] -= 2
    return _layer("last", _layer("finish", _context(_layer("first", maps), 0)), floor=-np.inf)[0, 1:, 1:]


def _context(maps: np.ndarray, depth: int) -> np.ndarray:
    """The U-Net's encoder and decoder from this depth down, with an additive skip connection."""
    if depth < _DEPTH:
        pooled = np.zeros((len(maps), maps.shape[1] // 2 + 1, maps.shape[2] // 2 + 1), f32)
        _max_pool(maps, pooled)
        coarse = _layer(f"mix.{depth}", _layer(f"widen.{depth}", pooled))
        _add_enlarged(_layer(f"narrow.{depth}", _context(coarse, depth + 1)), maps)
    return maps


def _layer(name: str, maps: np.ndarray, floor: float = 0) -> np.ndarray:
    """A 3×3 convolution, cut off below at `floor`."""
    weight, bias = (load_weights(WEIGHTS)[f"{name}.{part}"] for part in ("weight", "bias"))
    if len(bias) == 1:  # the kernel makes four maps at a time
        weight, bias = weight.repeat(4, 0), bias.repeat(4)
    result = np.empty((len(bias), *maps.shape[1:]), f32)
    flat = maps.reshape(len(maps), -1), result.reshape(len(result), -1)
    _convolve(*flat, weight.reshape(len(bias), -1, 9), bias, maps.shape[2], f32(floor), np.empty(4 * _RUN, f32))
    result[:, 0] = result[:, -1] = result[:, :, 0] = result[:, :, -1] = 0
    return result


@kernel(fast=True)
def _convolve(
    maps: np.ndarray,
    result: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    stride: int,
    floor: np.float32,
    sums: np.ndarray,
) -> None:
    """A flattened map is one long row, in which each tap is a fixed offset; the caller clears the borders."""
    length = maps.shape[1] - 2 * stride - 2
    for start in range(0, length, _RUN):
        run = min(_RUN, length - start)
        for out in range(0, len(result), 4):
            for k in range(4):
                for i in range(run):
                    sums[k * _RUN + i] = bias[out + k]
            for source in range(len(maps)):
                up = maps[source, start:]
                here, down = up[stride:], up[2 * stride :]
                w0, w1 = _taps(weight[out, source]), _taps(weight[out + 1, source])
                w2, w3 = _taps(weight[out + 2, source]), _taps(weight[out + 3, source])
                for i in range(run):
                    x = (
                        up[i],
                        up[i + 1],
                        up[i + 2],
                        here[i],
                        here[i + 1],
                        here[i + 2],
                        down[i],
                        down[i + 1],
                        down[i + 2],
                    )
                    sums[i] += _dot(w0, x)
                    sums[i + _RUN] += _dot(w1, x)
                    sums[i + 2 * _RUN] += _dot(w2, x)
                    sums[i + 3 * _RUN] += _dot(w3, x)
            for k in range(4):
                target = result[out + k, start + stride + 1 :]
                for i in range(run):
                    target[i] = max(sums[k * _RUN + i], floor)


@kernel(inline=True)
def _taps(w: np.ndarray) -> tuple[np.float32, ...]:
    """As a tuple, the weights stay in registers."""
    return w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8]


@kernel(fast=True)
def _dot(w: tuple[np.float32, ...], x: tuple[np.float32, ...]) -> np.float32:
    top = w[0] * x[0] + w[1] * x[1] + w[2] * x[2]
    return top + w[3] * x[3] + w[4] * x[4] + w[5] * x[5] + w[6] * x[6] + w[7] * x[7] + w[8] * x[8]


@kernel
def _max_pool(fine: np.ndarray, coarse: np.ndarray) -> None:
    for channel in range(len(fine)):
        for row in range(coarse.shape[1] - 2):
            upper, lower, target = fine[channel, 2 * row + 1], fine[channel, 2 * row + 2], coarse[channel, row + 1]
            for col in range(coarse.shape[2] - 2):
                target[col + 1] = max(upper[2 * col + 1], upper[2 * col + 2], lower[2 * col + 1], lower[2 * col + 2])


@kernel
def _add_enlarged(coarse: np.ndarray, fine: np.ndarray) -> None:
    for channel in range(len(fine)):
        for row in range(fine.shape[1] - 2):
            source, target = coarse[channel, row // 2 + 1], fine[channel, row + 1]
            for col in range(coarse.shape[2] - 2):
                target[2 * col + 1] += source[col + 1]
                target[2 * col + 2] += source[col + 1]
