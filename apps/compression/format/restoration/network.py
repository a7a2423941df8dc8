"""The restoration network.

The region layer leaves hard edges where the scene had soft ones, and the residual leaves blocking and ringing. A U-Net
at a half, a quarter and an eighth of the size predicts a correction. Parsing does not depend on it, so it may use
floating point.
"""

from functools import cache
from pathlib import Path

import numpy as np

from sspx import kernel, load_weights
from sspx.apps.compression.format.restoration.convolutions import (
    TENSOR_MARGIN,
    Convolution,
    as_convolution,
    convolve,
    convolve_down,
    convolve_up,
    new_tensor,
)
from sspx.apps.compression.format.restoration.inputs import CHROMA, N_INPUTS, SideInformation, fill_inputs

RESTORATION_WEIGHTS = Path(__file__).with_name("restoration.npz")  # written by training/codec_restoration.py
_TILE, _OVERLAP = 512, 24  # at half size; large pictures go in overlapping tiles. The receptive field's radius is 15


def restore(planes: np.ndarray, side: SideInformation, strength: float, out: np.ndarray) -> None:
    """Add `strength` times the network's correction of `planes` to `out`."""
    height, width = (-(-n // 8) * 4 for n in planes.shape[1:])
    for top in range(0, height, _TILE):
        for left in range(0, width, _TILE):
            first_row, first_col = max(top - _OVERLAP, 0), max(left - _OVERLAP, 0)
            shape = min(top + _TILE + _OVERLAP, height) - first_row, min(left + _TILE + _OVERLAP, width) - first_col
            inputs = new_tensor(shape, N_INPUTS)
            fill_inputs(planes, side, first_row - 1, first_col - 1, inputs, TENSOR_MARGIN - 1, shape[1] + 2)
            correction = _run_network(inputs, shape)[1 + top - first_row :]
            rows, cols = min(2 * _TILE, planes.shape[1] - 2 * top), min(2 * _TILE, planes.shape[2] - 2 * left)
            gain = np.float32(strength * side.scale / 4)
            _add_correction(correction, TENSOR_MARGIN + left - first_col, gain, 2 * top, 2 * left, rows, cols, out)


def _run_network(inputs: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The first layer's clipped differences ignore strong edges. The coarser layers gate them."""
    layers = _trained_layers()
    half, quarter, eighth = ((shape[0] // k, shape[1] // k) for k in (1, 2, 4))
    fine = convolve(layers["entry"], inputs, half, low=-0.5, high=0.5)
    middle = convolve_down(layers["down1"], fine, quarter)
    middle = convolve(layers["middle1"], middle, quarter, skip=middle)
    coarse = convolve_down(layers["down2"], middle, eighth)
    coarse = convolve(layers["coarse2"], convolve(layers["coarse1"], coarse, eighth), eighth, skip=coarse)
    convolve_up(layers["up2"], coarse, eighth, middle, is_gate=False)
    convolve_up(layers["up1"], middle, quarter, fine, is_gate=True)
    return convolve(layers["exit"], fine, half, low=-np.inf)


@cache
def _trained_layers() -> dict[str, Convolution]:
    trained = load_weights(RESTORATION_WEIGHTS)
    names = {key.split(".")[0] for key in trained}
    return {name: as_convolution(trained[f"{name}.weight"], trained[f"{name}.bias"]) for name in names}


@kernel(fast=True)
def _add_correction(
    correction: np.ndarray, first_col: int, gain: float, top: int, left: int, rows: int, cols: int, out: np.ndarray
) -> None:
    """The outputs are laid out like the first inputs: luma's 2 x 2 square, then twice the change to chroma over it."""
    for plane in range(len(out)):
        factor = gain / np.float32(2) if plane else gain
        for row in range(rows):
            first, second = (CHROMA + plane - 1, CHROMA + plane - 1) if plane else (2 * (row & 1), 2 * (row & 1) + 1)
            even, odd = correction[row // 2, first, first_col:], correction[row // 2, second, first_col:]
            line = out[plane, top + row, left:]
            for x in range(cols // 2):
                line[2 * x] += factor * even[x]
                line[2 * x + 1] += factor * odd[x]
            if cols & 1:
                line[cols - 1] += factor * even[cols // 2]
