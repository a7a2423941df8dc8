"""The small convolutional network that restores a decoded picture.

Quadratics leave hard edges where the scene had soft ones, and blocks leave seams and ripples. A U-Net at a half, a
quarter and an eighth of the size predicts what is missing. It is told where the outlines and blocks are. No bit of the
file depends on it, so it may use floating point.

Tensors are stored row by row, each row holding all its channels. The nine taps of a convolution are then one matrix
product over consecutive lines of memory.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.casts import as_int
from sspx.apps.compression.hints import N_INPUTS, Hints, make_inputs
from sspx.apps.compression.tiles import tile_product

_LINES, _LANES = 4, 64  # the tile of outputs that stays in registers
_MARGIN = 16  # columns on the left of a tensor, a cache line; the last of them is the convolution's padding
_PIECE, _OVERLAP = 512, 24  # large pictures go piece by piece; both at half size. The network sees 15 pixels far
_multiply, _multiply_shifted = tile_product(_LINES, _LANES), tile_product(_LINES, _LANES, 3)


class Layer(NamedTuple):
    """A convolution as a matrix."""

    weights: np.ndarray
    bias: np.ndarray


def restore(planes: np.ndarray, hints: Hints, strength: float, out: np.ndarray) -> None:
    """Add `strength` times the network's correction of `planes` to `out`."""
    height, width = (-(-side // 8) * 4 for side in planes.shape[1:])
    for top in range(0, height, _PIECE):
        for left in range(0, width, _PIECE):
            first_row, first_col = max(top - _OVERLAP, 0), max(left - _OVERLAP, 0)
            shape = min(top + _PIECE + _OVERLAP, height) - first_row, min(left + _PIECE + _OVERLAP, width) - first_col
            inputs = _tensor(shape, N_INPUTS)
            make_inputs(planes, hints, first_row - 1, first_col - 1, inputs, _MARGIN - 1, shape[1] + 2)
            correction = _run_network(inputs, shape)[1 + top - first_row :]
            rows, cols = min(2 * _PIECE, planes.shape[1] - 2 * top), min(2 * _PIECE, planes.shape[2] - 2 * left)
            gain = np.float32(strength * hints.scale / 4)
            _add_correction(correction, _MARGIN + left - first_col, gain, 2 * top, 2 * left, rows, cols, out)


def _run_network(inputs: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The first layer's clipped differences ignore strong edges. The other layers decide how much each counts."""
    layers = _trained_layers()
    half, quarter, eighth = ((shape[0] // k, shape[1] // k) for k in (1, 2, 4))
    fine = _convolve(layers["entry"], inputs, half, low=-0.5, high=0.5)
    middle = _descend(layers["down1"], fine, quarter)
    middle = _convolve(layers["middle1"], middle, quarter, skip=middle)
    coarse = _descend(layers["down2"], middle, eighth)
    coarse = _convolve(layers["coarse2"], _convolve(layers["coarse1"], coarse, eighth), eighth, skip=coarse)
    _ascend(layers["up2"], coarse, eighth, middle, is_gate=False)
    _ascend(layers["up1"], middle, quarter, fine, is_gate=True)
    return _convolve(layers["exit"], fine, half, low=-np.inf)


@cache
def _trained_layers() -> dict[str, Layer]:
    """The weights that training/codec_restoration.py wrote. They are part of the format."""
    layers = {}
    with np.load(Path(__file__).with_name("restoration.npz")) as file:
        for name in {key.split(".")[0] for key in file}:
            weights, bias = file[f"{name}.weight"], file[f"{name}.bias"]
            matrix = weights.swapaxes(1, 2).reshape(len(bias), -1)  # by kernel row, channel and kernel column
            spare = -len(bias) % _LINES
            layers[name] = Layer(np.pad(matrix, ((0, spare), (0, 0))), np.pad(bias, (0, spare)))
    return layers


def _tensor(shape: tuple[int, int], n_channels: int) -> np.ndarray:
    """Room for (rows, channels, columns) with a border of zeros, each line starting on a cache line."""
    full = shape[0] + 2, n_channels, -(-shape[1] // _LANES) * _LANES + 3 * _MARGIN
    memory = np.empty(full[0] * full[1] * full[2] + _MARGIN, np.float32)
    start = -memory.ctypes.data % 64 // 4
    tensor = memory[start : start - _MARGIN].reshape(full)
    tensor[0] = tensor[-1] = 0  # the border's columns are written with each line
    return tensor


def _lines(tensor: np.ndarray) -> np.ndarray:
    return tensor.reshape(-1, tensor.shape[2])


def _convolve(
    layer: Layer,
    source: np.ndarray,
    shape: tuple[int, int],
    skip: np.ndarray | None = None,
    low: float = 0,
    high: float = np.inf,
) -> np.ndarray:
    """A 3 x 3 convolution plus `skip`, clipped."""
    out = _tensor(shape, len(layer.bias))
    _convolve_rows(
        layer, _lines(source), _lines(out[:0] if skip is None else skip), *shape, low * 1.0, high, _lines(out)
    )
    return out


@kernel(fast=True)
def _convolve_rows(
    layer: Layer,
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
        for col in range(_MARGIN, _MARGIN + width, _LANES):
            for channel in range(0, n_out, _LINES):
                at = (row - 1) * n_in, col - 1
                _multiply_shifted(out, (row * n_out + channel, col), layer.weights, (channel, 0), source, at, 3 * n_in)
        for line in range(row * n_out, (row + 1) * n_out if len(skip) else 0):
            for x in range(_MARGIN, _MARGIN + width):
                out[line, np.uint64(x)] += skip[line, np.uint64(x)]
        _finish_row(layer.bias, row, width, low, high, out)


@kernel(fast=True)
def _finish_row(bias: np.ndarray, row: int, width: int, low: float, high: float, out: np.ndarray) -> None:
    for channel in range(len(bias)):
        line, shift = out[row * len(bias) + channel, _MARGIN - 1 :], bias[channel]
        for x in range(1, width + 1):
            line[x] = min(max(line[x] + shift, np.float32(low)), np.float32(high))
        line[0] = line[width + 1] = 0


@kernel
def _mix_channels(layer: Layer, source: np.ndarray, first: int, width: int, out: np.ndarray, out_first: int) -> None:
    for col in range(_MARGIN, _MARGIN + width, _LANES):
        for channel in range(0, len(layer.bias), _LINES):
            _multiply(
                out,
                (out_first + channel, col),
                layer.weights,
                (channel, 0),
                source,
                (first, col),
                layer.weights.shape[1],
            )


def _descend(layer: Layer, source: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """A rectified 2 x 2 convolution with stride 2."""
    out = _tensor(shape, len(layer.bias))
    _descend_rows(layer, _lines(source), *shape, _tensor((0, shape[1]), 4 * source.shape[1])[0], _lines(out))
    return out


@kernel
def _descend_rows(
    layer: Layer, source: np.ndarray, height: int, width: int, folded: np.ndarray, out: np.ndarray
) -> None:
    n_in = len(folded) // 4
    for row in range(1, height + 1):
        for k in range(2 * n_in):
            line, even, odd = (
                source[(2 * row - 1) * n_in + k, _MARGIN:],
                folded[2 * k, _MARGIN:],
                folded[2 * k + 1, _MARGIN:],
            )
            for x in range(width):
                even[x], odd[x] = line[2 * x], line[2 * x + 1]
        _mix_channels(layer, folded, as_int(0), width, out, row * len(layer.bias))
        _finish_row(layer.bias, row, width, 0.0, np.inf, out)


def _ascend(layer: Layer, source: np.ndarray, shape: tuple[int, int], out: np.ndarray, is_gate: bool) -> None:
    """A 1 x 1 convolution, each four channels a 2 x 2 square. It multiplies `out`, or is added and rectified."""
    _ascend_rows(layer, _lines(source), *shape, is_gate, _tensor((0, shape[1]), len(layer.bias))[0], out)


@kernel(fast=True)
def _ascend_rows(
    layer: Layer, source: np.ndarray, height: int, width: int, is_gate: bool, folded: np.ndarray, out: np.ndarray
) -> None:
    for row in range(1, height + 1):
        _mix_channels(layer, source, row * layer.weights.shape[1], width, folded, as_int(0))
        for k in range(0, len(folded), 2):
            line, even, odd = (
                out[2 * row - 1 + k // 2 % 2, k // 4, _MARGIN:],
                folded[k, _MARGIN:],
                folded[k + 1, _MARGIN:],
            )
            even_bias, odd_bias = layer.bias[k], layer.bias[k + 1]
            for x in range(width):
                a, b = even[x] + even_bias, odd[x] + odd_bias
                line[2 * x] = line[2 * x] * a if is_gate else max(line[2 * x] + a, np.float32(0))
                line[2 * x + 1] = line[2 * x + 1] * b if is_gate else max(line[2 * x + 1] + b, np.float32(0))


@kernel(fast=True)
def _add_correction(
    correction: np.ndarray, first_col: int, gain: float, top: int, left: int, rows: int, cols: int, out: np.ndarray
) -> None:
    """The first four outputs are luma's 2 x 2 square. The next two are twice the change to chroma over all of it."""
    for plane in range(len(out)):
        factor = gain / np.float32(2) if plane else gain
        for row in range(rows):
            first, second = (3 + plane, 3 + plane) if plane else (2 * (row & 1), 2 * (row & 1) + 1)
            even, odd = correction[row // 2, first, first_col:], correction[row // 2, second, first_col:]
            line = out[plane, top + row, left:]
            for x in range(cols // 2):
                line[2 * x] += factor * even[x]
                line[2 * x + 1] += factor * odd[x]
            if cols & 1:
                line[cols - 1] += factor * even[cols // 2]
