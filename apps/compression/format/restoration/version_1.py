"""Version 1's restoration network: the U-Net of `network.py` in floating point, which its 16-bit files need."""

import numpy as np

from sspx import load_weights, serial_blas
from sspx.apps.compression.format.lossy_header import WEIGHTS


def run_network(inputs: np.ndarray) -> np.ndarray:
    """The outputs, in lines of pairs, for inputs (rows, channels, columns) that have a border of 1."""
    fine = _convolve("entry", inputs[:, :-1], is_padded=True).clip(-0.5, 0.5)
    middle = _relu(_convolve("down1", fine))
    middle = _relu(middle + _convolve("middle1", middle))
    coarse = _relu(_convolve("down2", middle))
    coarse = _relu(coarse + _convolve("coarse2", _relu(_convolve("coarse1", coarse))))
    middle = _relu(middle + _shuffle(_convolve("up2", coarse)))
    outputs = _convolve("exit", fine * _shuffle(_convolve("up1", middle)))
    return outputs.reshape(len(outputs), 3, 2, -1).swapaxes(2, 3).reshape(len(outputs), 3, -1)


@serial_blas()
def _convolve(name: str, source: np.ndarray, is_padded: bool = False) -> np.ndarray:
    trained = load_weights(WEIGHTS / "restoration-1.npz")
    weights, side = trained[f"{name}.weight"], trained[f"{name}.weight"].shape[-1]
    if side == 3 and not is_padded:
        source = np.pad(source, ((1, 1), (0, 0), (1, 1)))
    stride = 2 if side == 2 else 1
    windows = np.lib.stride_tricks.sliding_window_view(source, (side, side), (0, 2))[::stride, :, ::stride]
    columns = windows.transpose(0, 1, 3, 4, 2).reshape(len(windows), -1, windows.shape[2])
    return weights.reshape(len(weights), -1) @ columns + trained[f"{name}.bias"][:, None]


def _relu(tensor: np.ndarray) -> np.ndarray:
    return np.maximum(tensor, 0)


def _shuffle(tensor: np.ndarray) -> np.ndarray:
    height, n_channels, width = tensor.shape
    squares = tensor.reshape(height, n_channels // 4, 2, 2, width).transpose(0, 2, 1, 4, 3)
    return squares.reshape(2 * height, n_channels // 4, 2 * width)
