"""The convolutions of the restoration network.

A tensor is stored row by row, each row holding one *line* for each channel. The nine taps of a convolution are then
one matrix product over consecutive lines of memory.
"""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.casts import as_int
from sspx.apps.compression.format.microkernel import microkernel

_TILE_LINES, _TILE_COLUMNS = 4, 64  # the tile of outputs that stays in registers
TENSOR_MARGIN = 16  # columns on the left of a tensor, a cache line; the last of them is the convolution's padding
_multiply, _multiply_shifted = microkernel(_TILE_LINES, _TILE_COLUMNS), microkernel(_TILE_LINES, _TILE_COLUMNS, 3)


class Convolution(NamedTuple):
    """A convolution as a matrix."""

    weights: np.ndarray
    bias: np.ndarray


def as_convolution(weights: np.ndarray, bias: np.ndarray) -> Convolution:
    """From the weights as PyTorch stores them. Output channels are padded to whole tiles."""
    matrix = weights.swapaxes(1, 2).reshape(len(bias), -1)  # by kernel row, channel and kernel column
    padding = -len(bias) % _TILE_LINES
    return Convolution(np.pad(matrix, ((0, padding), (0, 0))), np.pad(bias, (0, padding)))


def new_tensor(shape: tuple[int, int], n_channels: int) -> np.ndarray:
    """Room for (rows, channels, columns) with a border of zeros, each line starting on a cache line."""
    full = shape[0] + 2, n_channels, -(-shape[1] // _TILE_COLUMNS) * _TILE_COLUMNS + 3 * TENSOR_MARGIN
    memory = np.empty(full[0] * full[1] * full[2] + TENSOR_MARGIN, np.float32)
    start = -memory.ctypes.data % 64 // 4
    tensor = memory[start : start - TENSOR_MARGIN].reshape(full)
    tensor[0] = tensor[-1] = 0  # the border's columns are written with each line
    return tensor


def _lines(tensor: np.ndarray) -> np.ndarray:
    return tensor.reshape(-1, tensor.shape[2])


def convolve(
    layer: Convolution,
    source: np.ndarray,
    shape: tuple[int, int],
    skip: np.ndarray | None = None,
    low: float = 0,
    high: float = np.inf,
) -> np.ndarray:
    """A 3 x 3 convolution plus `skip`, clipped."""
    out = new_tensor(shape, len(layer.bias))
    _convolve_rows(
        layer, _lines(source), _lines(out[:0] if skip is None else skip), *shape, low * 1.0, high, _lines(out)
    )
    return out


@kernel(fast=True)
def _convolve_rows(
    layer: Convolution,
    source: np.ndarray,
    skip: np.ndarray,
    height: int,
    width: int,
    low: float,
    high: float,
    out: np.ndarray,
) -> None:
    n_in, n_out = layer.weights.shape[1] // 9, len(layer.bias)
    for row in range(1, height + 1):
        for col in range(TENSOR_MARGIN, TENSOR_MARGIN + width, _TILE_COLUMNS):
            for channel in range(0, n_out, _TILE_LINES):
                at = (row - 1) * n_in, col - 1
                _multiply_shifted(out, (row * n_out + channel, col), layer.weights, (channel, 0), source, at, 3 * n_in)
        for line in range(row * n_out, (row + 1) * n_out if len(skip) else 0):
            for x in range(TENSOR_MARGIN, TENSOR_MARGIN + width):
                out[line, np.uint64(x)] += skip[line, np.uint64(x)]
        _finish_row(layer.bias, row, width, low, high, out)


@kernel(fast=True)
def _finish_row(bias: np.ndarray, row: int, width: int, low: float, high: float, out: np.ndarray) -> None:
    for channel in range(len(bias)):
        line, shift = out[row * len(bias) + channel, TENSOR_MARGIN - 1 :], bias[channel]
        for x in range(1, width + 1):
            line[x] = min(max(line[x] + shift, np.float32(low)), np.float32(high))
        line[0] = line[width + 1] = 0


@kernel
def _mix_channels(
    layer: Convolution, source: np.ndarray, first: int, width: int, out: np.ndarray, out_first: int
) -> None:
    for col in range(TENSOR_MARGIN, TENSOR_MARGIN + width, _TILE_COLUMNS):
        for channel in range(0, len(layer.bias), _TILE_LINES):
            _multiply(
                out,
                (out_first + channel, col),
                layer.weights,
                (channel, 0),
                source,
                (first, col),
                layer.weights.shape[1],
            )


def convolve_down(layer: Convolution, source: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """A rectified 2 x 2 convolution with stride 2."""
    out = new_tensor(shape, len(layer.bias))
    _convolve_down_rows(layer, _lines(source), *shape, new_tensor((0, shape[1]), 4 * source.shape[1])[0], _lines(out))
    return out


@kernel
def _convolve_down_rows(
    layer: Convolution, source: np.ndarray, height: int, width: int, folded: np.ndarray, out: np.ndarray
) -> None:
    n_in = len(folded) // 4
    for row in range(1, height + 1):
        for k in range(2 * n_in):
            line, even, odd = (
                source[(2 * row - 1) * n_in + k, TENSOR_MARGIN:],
                folded[2 * k, TENSOR_MARGIN:],
                folded[2 * k + 1, TENSOR_MARGIN:],
            )
            for x in range(width):
                even[x], odd[x] = line[2 * x], line[2 * x + 1]
        _mix_channels(layer, folded, as_int(0), width, out, row * len(layer.bias))
        _finish_row(layer.bias, row, width, 0.0, np.inf, out)


def convolve_up(layer: Convolution, source: np.ndarray, shape: tuple[int, int], out: np.ndarray, is_gate: bool) -> None:
    """A 1 x 1 convolution and a pixel shuffle. The result multiplies `out`, or is added and rectified."""
    _convolve_up_rows(layer, _lines(source), *shape, is_gate, new_tensor((0, shape[1]), len(layer.bias))[0], out)


@kernel(fast=True)
def _convolve_up_rows(
    layer: Convolution, source: np.ndarray, height: int, width: int, is_gate: bool, folded: np.ndarray, out: np.ndarray
) -> None:
    for row in range(1, height + 1):
        _mix_channels(layer, source, row * layer.weights.shape[1], width, folded, as_int(0))
        for k in range(0, len(folded), 2):
            line, even, odd = (
                out[2 * row - 1 + k // 2 % 2, k // 4, TENSOR_MARGIN:],
                folded[k, TENSOR_MARGIN:],
                folded[k + 1, TENSOR_MARGIN:],
            )
            even_bias, odd_bias = layer.bias[k], layer.bias[k + 1]
            for x in range(width):
                a, b = even[x] + even_bias, odd[x] + odd_bias
                line[2 * x] = line[2 * x] * a if is_gate else max(line[2 * x] + a, np.float32(0))
                line[2 * x + 1] = line[2 * x + 1] * b if is_gate else max(line[2 * x + 1] + b, np.float32(0))
