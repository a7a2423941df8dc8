"""The convolutions of the restoration network, on 16-bit integers with 10 bits of fraction.

A tensor is stored row by row, each row holding one *line* for each pair of channels, with a pair in an int32. The nine
taps of a convolution are then one matrix product over consecutive lines of memory.
"""

import math
from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.microkernel import microkernel
from sspx.apps.compression.format.storage import as_index, as_int

FRACTION_BITS, LARGEST = 10, 32767
_TILE_LINES, _TILE_COLUMNS = 8, 32  # the tile of outputs that stays in registers
TENSOR_MARGIN = 16  # columns on the left of a tensor, a cache line; the last of them is the convolution's padding
_multiply, _multiply_shifted = microkernel(_TILE_LINES, _TILE_COLUMNS), microkernel(_TILE_LINES, _TILE_COLUMNS, 3)


class Convolution(NamedTuple):
    """A convolution as a matrix."""

    weights: np.ndarray
    bias: np.ndarray


def as_convolution(weights: np.ndarray, bias: np.ndarray) -> Convolution:
    """From integer weights in the layout of PyTorch. Output channels are padded to whole tiles."""
    n_out, n_in, height, width = weights.shape
    pairs = weights.reshape(n_out, n_in // 2, 2, height, width).transpose(0, 3, 1, 4, 2)  # row, pair, column
    matrix = pairs.astype(np.int16, order="C").view(np.int32).reshape(n_out, -1)
    padding = -n_out % _TILE_LINES
    return Convolution(np.pad(matrix, ((0, padding), (0, 0))), np.pad(bias, (0, padding)).astype(np.int32))


def new_tensors(*sizes: tuple[int, int, int]) -> list[np.ndarray]:
    """Room for tensors of (rows, columns, channels), each with a border of zeros and its lines on cache lines.

    They share one allocation, which the C library then keeps for the next picture. Separate ones go back to the system,
    and getting their pages again takes as long as the convolutions do.
    """
    shapes = [(h + 2, n // 2, -(-w // _TILE_COLUMNS) * _TILE_COLUMNS + 3 * TENSOR_MARGIN) for h, w, n in sizes]
    memory = np.empty(sum(map(math.prod, shapes)) + TENSOR_MARGIN, np.int32)
    start, tensors = -memory.ctypes.data % 64 // 4, []
    for shape in shapes:
        tensors.append(tensor := memory[start : start + math.prod(shape)].reshape(shape))
        tensor[0] = tensor[-1] = 0  # the border's columns are written with each line
        start += tensor.size
    return tensors


@kernel(inline=True)
def pack(first: int, second: int, low: int, high: int) -> np.int32:
    """Two values, clipped, as a pair."""
    least, most = np.int32(low), np.int32(high)
    lower, upper = (
        np.minimum(np.maximum(np.int32(first), least), most),
        np.minimum(np.maximum(np.int32(second), least), most),
    )
    return np.int32(lower & 0xFFFF | upper << 16)


@kernel(inline=True)
def unpack(pair: int, second: int) -> np.int32:
    """The first or the second value of a pair."""
    return np.int32(pair >> 16) if second else np.int32((pair & 0xFFFF ^ 0x8000) - 0x8000)


@kernel(inline=True)
def _rescale(total: int, bias: int) -> np.int32:
    """A sum of products, which wraps round at 32 bits, on the scale of a tensor."""
    return np.int32(np.int32(total + bias) >> FRACTION_BITS)


def _lines(tensor: np.ndarray) -> np.ndarray:
    return tensor.reshape(-1, tensor.shape[2])


def _row_buffer(shape: tuple[int, int], n_lines: int) -> np.ndarray:
    return new_tensors((0, shape[1], 2 * n_lines))[0][0]


def convolve(
    layer: Convolution,
    source: np.ndarray,
    shape: tuple[int, int],
    out: np.ndarray,
    skip: np.ndarray | None = None,
    low: int = 0,
    high: int = LARGEST,
) -> None:
    """A 3 x 3 convolution plus `skip`, clipped."""
    skipped, sums = _lines(out[:0] if skip is None else skip), _row_buffer(shape, len(layer.bias))
    _convolve_rows(layer, _lines(source), skipped, *shape, low, high, sums, _lines(out))


@kernel
def _convolve_rows(
    layer: Convolution,
    source: np.ndarray,
    skip: np.ndarray,
    height: int,
    width: int,
    low: int,
    high: int,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    n_in = layer.weights.shape[1] // 9
    for row in range(1, height + 1):
        for col in range(TENSOR_MARGIN, TENSOR_MARGIN + width, _TILE_COLUMNS):
            for channel in range(0, len(sums), _TILE_LINES):
                at = (row - 1) * n_in, col - 1
                _multiply_shifted(sums, (channel, col), layer.weights, (channel, 0), source, at, 3 * n_in)
        _finish_row(sums, layer.bias, skip, row, width, low, high, out)


@kernel
def _finish_row(
    sums: np.ndarray, bias: np.ndarray, skip: np.ndarray, row: int, width: int, low: int, high: int, out: np.ndarray
) -> None:
    for pair in range(len(bias) // 2):
        at, first_bias, second_bias = as_index(row * len(bias) // 2 + pair), bias[2 * pair], bias[2 * pair + 1]
        for k in range(width):
            x = TENSOR_MARGIN + k
            a, b = _rescale(sums[2 * pair, x], first_bias), _rescale(sums[2 * pair + 1, x], second_bias)
            skipped = skip[at, x] if len(skip) else np.int32(0)
            out[at, x] = pack(a + unpack(skipped, 0), b + unpack(skipped, 1), low, high)
        out[at, TENSOR_MARGIN - 1] = out[at, TENSOR_MARGIN + width] = 0


@kernel
def _mix_channels(layer: Convolution, source: np.ndarray, first: int, width: int, sums: np.ndarray) -> None:
    for col in range(TENSOR_MARGIN, TENSOR_MARGIN + width, _TILE_COLUMNS):
        for channel in range(0, len(sums), _TILE_LINES):
            _multiply(sums, (channel, col), layer.weights, (channel, 0), source, (first, col), layer.weights.shape[1])


def convolve_down(layer: Convolution, source: np.ndarray, shape: tuple[int, int], out: np.ndarray) -> None:
    """A rectified 2 x 2 convolution with stride 2."""
    folded, sums = _row_buffer(shape, 4 * source.shape[1]), _row_buffer(shape, len(layer.bias))
    _convolve_down_rows(layer, _lines(source), *shape, folded, sums, _lines(out))


@kernel
def _convolve_down_rows(
    layer: Convolution,
    source: np.ndarray,
    height: int,
    width: int,
    folded: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    n_in = len(folded) // 4
    for row in range(1, height + 1):
        for k in range(2 * n_in):
            line = source[(2 * row - 1) * n_in + k, TENSOR_MARGIN:]
            even, odd = folded[2 * k, TENSOR_MARGIN:], folded[2 * k + 1, TENSOR_MARGIN:]
            for x in range(width):
                even[x], odd[x] = line[2 * x], line[2 * x + 1]
        _mix_channels(layer, folded, as_int(0), width, sums)
        _finish_row(sums, layer.bias, out[:0], row, width, as_int(0), as_int(LARGEST), out)


def convolve_up(layer: Convolution, source: np.ndarray, shape: tuple[int, int], out: np.ndarray, is_gate: bool) -> None:
    """A 1 x 1 convolution and a pixel shuffle. The result multiplies `out`, or is added and rectified."""
    _convolve_up_rows(layer, _lines(source), *shape, is_gate, _row_buffer(shape, len(layer.bias)), out)


@kernel
def _convolve_up_rows(
    layer: Convolution, source: np.ndarray, height: int, width: int, is_gate: bool, sums: np.ndarray, out: np.ndarray
) -> None:
    bias, low = layer.bias, -LARGEST if is_gate else 0
    for row in range(1, height + 1):
        _mix_channels(layer, source, row * layer.weights.shape[1], width, sums)
        for pair in range(out.shape[1]):
            for lower in range(2):
                line, k = out[2 * row - 1 + lower, pair, TENSOR_MARGIN:], 8 * pair + 2 * lower
                a, b = sums[k, TENSOR_MARGIN:], sums[k + 4, TENSOR_MARGIN:]  # the pair's channels at even columns
                c, d = sums[k + 1, TENSOR_MARGIN:], sums[k + 5, TENSOR_MARGIN:]
                a_bias, b_bias, c_bias, d_bias = bias[k], bias[k + 4], bias[k + 1], bias[k + 5]
                for x in range(width):
                    even = _merge(line[2 * x], _rescale(a[x], a_bias), _rescale(b[x], b_bias), is_gate, low)
                    odd = _merge(line[2 * x + 1], _rescale(c[x], c_bias), _rescale(d[x], d_bias), is_gate, low)
                    line[2 * x], line[2 * x + 1] = even, odd


@kernel(inline=True)
def _merge(pair: int, first: int, second: int, is_gate: bool, low: int) -> np.int32:
    a, b, half = unpack(pair, 0), unpack(pair, 1), 1 << FRACTION_BITS - 1
    a = _rescale(a * first, half) if is_gate else np.int32(a + first)
    b = _rescale(b * second, half) if is_gate else np.int32(b + second)
    return pack(a, b, low, LARGEST)
