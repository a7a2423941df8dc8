"""The restoration network.

The region layer leaves edges that are not quite the scene's, and the residual leaves blocking and ringing. A U-Net at
a half, a quarter and an eighth of the size predicts a correction. It runs on integers, so every machine gets the same.
"""

from functools import cache

import numpy as np

from sspx import kernel, load_weights
from sspx.apps.compression.format.lossy_header import WEIGHTS, LossyHeader
from sspx.apps.compression.format.restoration import version_1
from sspx.apps.compression.format.restoration.convolutions import (
    FRACTION_BITS,
    LARGEST,
    TENSOR_MARGIN,
    Convolution,
    as_convolution,
    convolve,
    convolve_down,
    convolve_up,
    new_tensors,
    pack,
)
from sspx.apps.compression.format.restoration.inputs import N_INPUTS, SideInformation, gather_inputs, gather_row

INPUT_BITS = 8  # of fraction; inputs are larger than the values inside the network
_UNIT = 1 << FRACTION_BITS
_TILE, _OVERLAP = 512, 24  # at half size; large pictures go in overlapping tiles. The receptive field's radius is 15


def restore(header: LossyHeader, planes: np.ndarray, side: SideInformation, out: np.ndarray) -> None:
    """Add the network's correction of `planes`, at the header's strengths, to `out`. That may be `planes` itself."""
    height, width = (-(-n // 8) * 4 for n in planes.shape[1:])
    if out is planes and max(height, width) > _TILE:
        planes = planes.copy()
    gains = np.float32(side.scale) * np.array(header.strengths, np.float32) / np.array([32 * _UNIT, 64 * _UNIT], "f4")
    for top in range(0, height, _TILE):
        for left in range(0, width, _TILE):
            first_row, first_col = max(top - _OVERLAP, 0), max(left - _OVERLAP, 0)
            shape = min(top + _TILE + _OVERLAP, height) - first_row, min(left + _TILE + _OVERLAP, width) - first_col
            corner = first_row - 1, first_col - 1
            if header.version == 1:
                inputs = gather_inputs(planes, side, *corner, (shape[0] + 2, shape[1] + 2))
                outputs, margin = version_1.run_network(inputs) * np.float32(_UNIT), 0
            else:
                outputs, margin = _run_network(header, planes, side, corner, shape)[1:].view(np.int16), TENSOR_MARGIN
            rows, cols = min(2 * _TILE, planes.shape[1] - 2 * top), min(2 * _TILE, planes.shape[2] - 2 * left)
            start = margin + left - first_col
            _add_correction(outputs[top - first_row :], start, gains, 2 * top, 2 * left, rows, cols, out)


def _run_network(
    header: LossyHeader, planes: np.ndarray, side: SideInformation, corner: tuple[int, int], shape: tuple[int, int]
) -> np.ndarray:
    """The first layer's clipped differences ignore strong edges. The coarser layers gate them."""
    layers = _trained_layers("looks" if header.is_perceptual else "psnr")
    half, quarter, eighth = ((shape[0] // k, shape[1] // k) for k in (1, 2, 4))
    n_fine, n_middle, n_coarse, n_out = (len(layers[name].bias) for name in ("entry", "down1", "down2", "exit"))
    inputs, fine, outputs, halved, middle, quartered, hidden, coarse = new_tensors(
        (*half, N_INPUTS), (*half, n_fine), (*half, n_out), *[(*quarter, n_middle)] * 2, *[(*eighth, n_coarse)] * 3
    )
    _fill_tensor(planes, side, *corner, np.empty((N_INPUTS, shape[1] + 2), np.float32), inputs)
    convolve(layers["entry"], inputs, half, fine, low=-_UNIT // 2, high=_UNIT // 2)
    convolve_down(layers["down1"], fine, quarter, halved)
    convolve(layers["middle1"], halved, quarter, middle, skip=halved)
    convolve_down(layers["down2"], middle, eighth, quartered)
    convolve(layers["coarse1"], quartered, eighth, hidden)
    convolve(layers["coarse2"], hidden, eighth, coarse, skip=quartered)
    convolve_up(layers["up2"], coarse, eighth, middle, is_gate=False)
    convolve_up(layers["up1"], middle, quarter, fine, is_gate=True)
    convolve(layers["exit"], fine, half, outputs, low=-LARGEST)
    return outputs


@cache
def _trained_layers(tune: str) -> dict[str, Convolution]:
    trained = load_weights(WEIGHTS / f"restoration-2-{tune}.npz")
    names = {key.split(".")[0] for key in trained}
    return {name: as_convolution(trained[f"{name}.weight"], trained[f"{name}.bias"]) for name in names}


@kernel
def _fill_tensor(
    planes: np.ndarray, side: SideInformation, top: int, left: int, inputs: np.ndarray, tensor: np.ndarray
) -> None:
    for row in range(len(tensor)):
        gather_row(planes, side, top + row, left, inputs)
        for pair in range(N_INPUTS // 2):
            for x in range(inputs.shape[1]):
                first, second = _fixed_point(inputs[2 * pair, x]), _fixed_point(inputs[2 * pair + 1, x])
                tensor[row, pair, TENSOR_MARGIN - 1 + x] = pack(first, second, -LARGEST, LARGEST)


@kernel(inline=True)
def _fixed_point(value: np.float32) -> np.int32:
    scaled = value * np.float32(1 << INPUT_BITS) + np.float32(0.5)
    return np.int32(np.floor(min(max(scaled, np.float32(-LARGEST)), np.float32(LARGEST))))


@kernel
def _add_correction(
    outputs: np.ndarray, start: int, gains: np.ndarray, top: int, left: int, rows: int, cols: int, out: np.ndarray
) -> None:
    """A row of outputs has three lines of pairs: two rows of luma, and then the two planes of chroma at half size."""
    luma_gain, chroma_gain = gains[0], gains[1]
    for row in range(rows):
        line, luma = out[0, top + row, left:], outputs[row // 2, row & 1, 2 * start :]
        for x in range(cols):
            line[x] += luma_gain * np.float32(luma[x])
        for plane in range(1, len(out)):
            line, chroma = out[plane, top + row, left:], outputs[row // 2, 2, 2 * start + plane - 1 :]
            for x in range(cols // 2):
                change = chroma_gain * np.float32(chroma[2 * x])
                line[2 * x], line[2 * x + 1] = line[2 * x] + change, line[2 * x + 1] + change
            if cols & 1:
                line[cols - 1] += chroma_gain * np.float32(chroma[cols - 1])
