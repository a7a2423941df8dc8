"""From a user's channels to planes in which Euclidean distance means difference in appearance.

Colour becomes CIELAB. Grey, alpha and spectral bands go onto the scale of its lightness, 0 to 100, so that one
`compactness` suits them all.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sspx import parallel
from sspx.blas import serial_blas
from sspx.compiling import kernel
from sspx.errors import ArgumentError
from sspx.inputs import gate
from sspx.inputs.pyramid import LAB_STEP, Level, copy_border

MAX_PLANES = 8  # more bands than this are reduced to their principal components, which bounds time and memory
_SAMPLE = 4096  # pixels from which outliers and principal components are estimated
_OUTLIER_SHARE = 0.001  # the share of values at either end that may be hot pixels or no-data codes
_OUTLIER_SPANS = 8  # how many times wider than the rest they must make the range before they are clipped

f32 = np.float32


class Conversion(NamedTuple):
    """How one image is converted: ``(value - low) * gain`` is in [0, 1], and then L, a, b and `mixing` give planes."""

    low: float
    gain: float
    is_colour: bool  # the first three channels are sRGB
    mixing: np.ndarray  # (planes, channels) float32; a row for each plane that is not one of L, a, b
    offset: np.ndarray  # (planes,) float32


def to_lab(
    image: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    value_range: tuple[float, float] | None = None,
    channel_axis: gate.ChannelAxis = "last",
) -> np.ndarray:
    """The colours that the engine compares.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
    mask, value_range, channel_axis
        As for `segment`.

    Returns
    -------
    (H, W, 3 to 8) float32
        CIELAB to within about one unit; grey has no a and b. Further channels follow on the scale of L.
        Masked pixels are zero.

    Examples
    --------
    >>> to_lab(np.array([[[255, 0, 0]]], np.uint8)).round(-1).tolist()
    [[[50.0, 80.0, 70.0]]]
    """
    array, mask = gate.as_masked_image(image, mask, channel_axis)
    level = full_size_level(array, mask, choose_conversion(array, mask, value_range))
    lab = np.empty((*level.shape, len(level.planes)), f32)
    for top, strip in gate.strips(lab, None, 0, len(lab)):
        for channel, plane in enumerate(level.planes):  # NumPy is slow along a short last axis
            np.multiply(plane[1 + top : 1 + top + len(strip), 1:-1], f32(LAB_STEP), out=strip[..., channel])
    return lab


def content_range(
    image: ArrayLike, *, mask: ArrayLike | None = None, channel_axis: gate.ChannelAxis = "last"
) -> tuple[float, float]:
    """The `value_range` that `segment` would choose, to pass on when several images must share one scale.

    It is 0 to 255 for uint8. Otherwise it is the unmasked minimum and maximum, without hot pixels.

    Examples
    --------
    >>> content_range(np.array([[0.25, 3.0]]))
    (0.25, 3.0)
    """
    conversion = choose_conversion(*gate.as_masked_image(image, mask, channel_axis), None)
    return conversion.low, conversion.low + 1 / conversion.gain


def full_size_level(image: np.ndarray, mask: np.ndarray | None, conversion: Conversion, workers: int = 1) -> Level:
    """Convert an image that has passed the gate."""
    n_used = 3 * conversion.is_colour + len(conversion.mixing)
    planes = np.empty((max(3, n_used), image.shape[0] + 2, image.shape[1] + 2), np.int16)
    if n_used < 3:
        planes[n_used:] = 0
    parallel.run_bands(_convert, (image, mask, conversion, planes), image.shape, workers)
    copy_border(planes)
    return Level(planes, mask, conversion.is_colour)


def _convert(
    image: np.ndarray, mask: np.ndarray | None, conversion: Conversion, planes: np.ndarray, top: int, bottom: int
) -> None:
    is_plain_uint8 = image.dtype.type is np.uint8 and (conversion.low, conversion.gain) == (0, 1 / 255)
    scale, first_mixed = f32(conversion.gain if is_plain_uint8 else 1), 3 * conversion.is_colour
    for row, strip in gate.strips(image, None if is_plain_uint8 else mask, top, bottom):
        rows = slice(1 + row, 1 + row + len(strip))
        if not is_plain_uint8:
            strip = _normalised(strip, conversion)
        if conversion.is_colour:
            rgb = strip.reshape(len(strip), -1) if strip.shape[2] == 3 else _first_three(strip)
            rgb.setflags(write=False)  # one compiled version, whatever the user's flag
            _to_cielab(rgb, scale, planes, row)
        if len(conversion.mixing):
            flat = strip.reshape(-1, strip.shape[2]).astype(f32, copy=False)
            if strip.shape[2] == 1:
                mixed = flat.T * conversion.mixing * scale
            else:
                with serial_blas():
                    mixed = np.dot(conversion.mixing * scale, flat.T)
            mixed += conversion.offset[:, None]
            planes[first_mixed : first_mixed + len(mixed), rows, 1:-1] = mixed.reshape(len(mixed), *strip.shape[:2])
        if mask is not None:
            planes[:, rows, 1:-1] *= mask[row : row + len(strip)]


_PLAIN_UINT8 = {  # by the number of channels: these need no look at the pixels
    1: Conversion(0.0, 1 / 255, False, np.full((1, 1), 100 / LAB_STEP, f32), np.zeros(1, f32)),
    3: Conversion(0.0, 1 / 255, True, np.zeros((0, 3), f32), np.zeros(0, f32)),
}


def choose_conversion(
    image: np.ndarray, mask: np.ndarray | None, value_range: tuple[float, float] | None
) -> Conversion:
    """Look at an image that has passed the gate, and decide how to convert it."""
    if mask is not None and not mask.any():
        raise ArgumentError("mask", "is False everywhere; it must be True on the pixels to use")
    channels = image.shape[2]
    if image.dtype.type is np.uint8 and channels in _PLAIN_UINT8 and value_range is None:
        return _PLAIN_UINT8[channels]
    lows, highs = gate.channel_extremes(image, mask)
    used = (highs > lows) | (np.arange(channels) < (3 if channels >= 3 else 1))  # a constant extra changes nothing
    stride = max(1, round(np.sqrt(image.shape[0] * image.shape[1] / _SAMPLE)))
    sample = image[::stride, ::stride]
    sample = sample.reshape(-1, channels) if mask is None else sample[mask[::stride, ::stride]]

    if value_range is not None:
        if np.shape(value_range) != (2,) or not -np.inf < value_range[0] < value_range[1] < np.inf:
            raise ArgumentError("value_range", f"must be (low, high) with low < high, got {value_range!r}")
        low, high = map(float, value_range)
    elif image.dtype == np.uint8:
        low, high = 0.0, 255.0
    else:
        low, high = _without_outliers(float(lows[used].min()), float(highs[used].max()), sample[:, used])
    gain = 1 / (high - low) if high > low else 1.0

    is_colour = channels >= 3 and used.sum() <= 4
    mixing = np.eye(channels)[used][3 * is_colour :] * (100 / LAB_STEP)
    if used.sum() > 4:
        mixing /= np.sqrt(used.sum())  # bands that all step together count as one grey step
    offset = np.zeros(len(mixing))
    if len(mixing) > MAX_PLANES:
        values = np.clip((sample.astype(float) - low) * gain, 0, 1)
        mean = values.mean(0) if len(values) else np.zeros(channels)
        with serial_blas():
            centred = (values - mean) @ mixing.T
            mixing = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :MAX_PLANES].T @ mixing
        offset = -mixing @ mean
    return Conversion(low, gain, bool(is_colour), mixing.astype(f32), offset.astype(f32))


def _without_outliers(low: float, high: float, sample: np.ndarray) -> tuple[float, float]:
    """Narrow a range that a few hot pixels have stretched, since they would flatten everything else."""
    ordered = np.sort(sample, axis=None)
    if ordered.size:
        skipped = int(np.ceil(_OUTLIER_SHARE * ordered.size)) if ordered.size >= 1 / _OUTLIER_SHARE else 0
        first, last = float(ordered[skipped]), float(ordered[-1 - skipped])
        span = last - first
        if 0 < _OUTLIER_SPANS * span < high - low:
            return max(low, first - span / 2), min(high, last + span / 2)
    return low, high


def _normalised(strip: np.ndarray, conversion: Conversion) -> np.ndarray:
    """Values on [0, 1] as float32. Wide types are shifted and scaled before they lose their digits."""
    values = np.subtract(strip, conversion.low, dtype=f32 if np.can_cast(strip.dtype, f32) else float)
    values *= conversion.gain
    values = values.astype(f32, copy=False)
    return values.clip(0, 1, out=values)


def _first_three(strip: np.ndarray) -> np.ndarray:
    rgb = np.empty((*strip.shape[:2], 3), strip.dtype)
    for channel in range(3):  # far quicker than one copy with a last axis of three
        rgb[..., channel] = strip[..., channel]
    return rgb.reshape(len(strip), -1)


@kernel(fast=True)
def _linear_light(value: np.float32) -> np.float32:
    """The sRGB curve as a polynomial, which vectorises where a table or a power does not."""
    return value * (f32(0.048469) + value * (f32(0.458427) + value * (f32(0.705363) - value * f32(0.215619))))


@kernel(fast=True)
def _cube_root(value: np.float32) -> np.float32:
    """CIELAB's cube root with its linear toe, as a polynomial in a square root."""
    s = np.sqrt(value + f32(0.006))
    return f32(-0.018017) + s * (f32(2.173313) + s * (f32(-2.899252) + s * (f32(2.758540) - s * f32(1.019816))))


@kernel(fast=True)
def _to_cielab(rgb: np.ndarray, scale: np.float32, planes: np.ndarray, top: int) -> None:
    for row in range(rgb.shape[0]):
        source, lightness, a, b = rgb[row], planes[0, top + row + 1], planes[1, top + row + 1], planes[2, top + row + 1]
        for col in range(rgb.shape[1] // 3):
            red = _linear_light(f32(source[3 * col]) * scale)
            green = _linear_light(f32(source[3 * col + 1]) * scale)
            blue = _linear_light(f32(source[3 * col + 2]) * scale)
            x = _cube_root(f32(0.4339) * red + f32(0.3762) * green + f32(0.1899) * blue)
            y = _cube_root(f32(0.2126) * red + f32(0.7152) * green + f32(0.0722) * blue)
            z = _cube_root(f32(0.0178) * red + f32(0.1095) * green + f32(0.8727) * blue)
            lightness[col + 1] = np.int32(f32(116 / LAB_STEP) * y - f32(16 / LAB_STEP))
            a[col + 1] = np.int32(f32(500 / LAB_STEP) * (x - y))
            b[col + 1] = np.int32(f32(200 / LAB_STEP) * (y - z))
