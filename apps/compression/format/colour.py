"""From the codec's planes, luma and two of chroma, to grey or to red, green and blue.

YCC is an orthonormal rotation, so squared error is the same in either space. XYB follows the eye's three kinds of cone
and their cube-root response, with the mixing matrix of JPEG XL. Both are on the scale of 8-bit samples.
"""

import numpy as np

from sspx import kernel

# Rows: luma, red - blue, and green - magenta.
YCC_BASIS = (np.array([[1, 1, 1], [1, 0, -1], [-1, 2, -1]]) / np.sqrt([[3], [2], [6]])).astype(np.float32)
LEVEL_SHIFT = 128  # YCC is centred on this
# The cones' responses are XYB_CENTRE plus (Y + X, Y - X, Y + B), where Y, X and B are the planes over XYB_SCALES.
XYB_CENTRE, XYB_SCALES = 0.578125, (512, 2048, 512)
CONES_TO_LINEAR = np.array(
    [[11.031567, -9.866944, -0.164623], [-3.254147, 4.418770, -0.164623], [-3.658851, 2.712923, 1.945928]], np.float32
)
# A sample is a * light**(1/2) + b * light**(1/4) + c. That is sRGB's curve to 1%, and needs no power function.
TRANSFER = np.array([139.0659, 165.0702, -49.5566], np.float32)
_PER_UNIT = 1 / np.array(XYB_SCALES, np.float32)


def ycc_basis(n_planes: int) -> np.ndarray:
    """The matrix from grey, or from red, green and blue, to YCC planes."""
    return YCC_BASIS if n_planes == 3 else np.ones((1, 1), np.float32)


def to_samples(planes: np.ndarray, is_perceptual: bool) -> np.ndarray:
    """Float32 planes (C, ...) as samples of that shape, from 0 to 255 but neither rounded nor clipped."""
    flat = np.ascontiguousarray(planes).reshape(len(planes), -1)
    samples = np.empty_like(flat)
    if len(planes) == 3:
        (_from_xyb if is_perceptual else _from_ycc)(*flat, *samples)
    elif is_perceptual:
        _from_y(flat[0], samples[0])
    else:
        np.add(flat, LEVEL_SHIFT, out=samples)
    return samples.reshape(planes.shape)


@kernel
def _from_ycc(
    luma: np.ndarray, first: np.ndarray, second: np.ndarray, red: np.ndarray, green: np.ndarray, blue: np.ndarray
) -> None:
    for i in range(len(luma)):
        grey = luma[i] * YCC_BASIS[0, 0] + np.float32(LEVEL_SHIFT)
        redness, greenness = first[i] * YCC_BASIS[1, 0], second[i] * YCC_BASIS[2, 1]
        magenta = grey - greenness * np.float32(0.5)
        red[i], green[i], blue[i] = magenta + redness, grey + greenness, magenta - redness


@kernel
def _from_xyb(
    luma: np.ndarray, first: np.ndarray, second: np.ndarray, red: np.ndarray, green: np.ndarray, blue: np.ndarray
) -> None:
    for i in range(len(luma)):
        y, x, b = luma[i] * _PER_UNIT[0] + np.float32(XYB_CENTRE), first[i] * _PER_UNIT[1], second[i] * _PER_UNIT[2]
        long, medium, short = _cube(y + x), _cube(y - x), _cube(y + b)
        red[i] = _transfer(_mix(0, long, medium, short))
        green[i] = _transfer(_mix(1, long, medium, short))
        blue[i] = _transfer(_mix(2, long, medium, short))


@kernel
def _from_y(luma: np.ndarray, grey: np.ndarray) -> None:
    for i in range(len(luma)):
        grey[i] = _transfer(_cube(luma[i] * _PER_UNIT[0] + np.float32(XYB_CENTRE)))


@kernel(inline=True)
def _cube(response: np.float32) -> np.float32:
    clipped = min(max(response, np.float32(0)), np.float32(2))
    return clipped * clipped * clipped


@kernel(inline=True)
def _mix(row: int, long: np.float32, medium: np.float32, short: np.float32) -> np.float32:
    return CONES_TO_LINEAR[row, 0] * long + CONES_TO_LINEAR[row, 1] * medium + CONES_TO_LINEAR[row, 2] * short


@kernel(inline=True)
def _transfer(light: np.float32) -> np.float32:
    root = np.sqrt(max(light, np.float32(0)))
    return TRANSFER[0] * root + TRANSFER[1] * np.sqrt(root) + TRANSFER[2]
