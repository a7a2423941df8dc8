"""From the numbers in a stream to samples of the image's own type."""

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.container.file_header import Coding, FileHeader

LOSSY_PEAK = 255  # the top of a band's range, in a lossy stream


def dequantise(header: FileHeader, band: int, numbers: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` from a band's lossy values or levels. Samples stay in its range, and off the protected value."""
    low, high = header.range_of(band)
    step = (high - low) / LOSSY_PEAK if header.coding == Coding.LOSSY else header.step
    is_float = header.dtype.kind == "f"
    # Contiguous arrays let the loop vectorise, and few types of array keep it from being compiled again and again.
    scaled = np.empty(out.shape, np.uint8 if out.dtype == np.uint8 else float)
    _dequantise(np.ascontiguousarray(numbers), low, high, float(step), not is_float, scaled)
    out[:] = scaled
    if is_float:
        out += 0  # turns -0.0, which only an exception may give, into 0.0
    protected, is_lossless = header.protected, header.coding == Coding.LEVELS and not header.max_error
    if protected is not None and not is_lossless and low < float(protected) < high:
        following = np.nextafter(protected, out.dtype.type(high)) if out.dtype.kind == "f" else protected.item() + 1
        out[out == protected] = following


@kernel
def _dequantise(numbers: np.ndarray, low: float, high: float, step: float, is_whole: bool, out: np.ndarray) -> None:
    for row in range(out.shape[0]):
        for col in range(out.shape[1]):
            value = low + float(np.float64(numbers[row, col])) * step
            value = min(value, high) if value > low else low
            out[row, col] = np.floor(value + 0.5) if is_whole else value


def to_words(pixels: np.ndarray) -> np.ndarray:
    """The bits of (H, W, C) samples, as unsigned integers in the order of their values. 64 bits make two channels."""
    words = pixels.view(f"u{pixels.itemsize}")
    if pixels.dtype.kind in "if":
        words = words ^ _flipped_bits(pixels.dtype, words)
    return words.astype(">u8", order="C").view(">u4").astype(np.uint32) if pixels.itemsize == 8 else words


def from_words(words: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The inverse of `to_words`."""
    if dtype.itemsize == 8:
        words = words.astype(">u4", order="C").view(">u8")
    words = (words & 1 if dtype.kind == "b" else words).astype(f"u{dtype.itemsize}")
    return (words ^ _flipped_bits(dtype, ~words) if dtype.kind in "if" else words).view(dtype)


def _flipped_bits(dtype: np.dtype, signs: np.ndarray) -> np.ndarray:
    """The sign bit; but all bits of floats where `signs` has its top bit set, as negative floats count downwards."""
    sign = signs.dtype.type(1 << 8 * dtype.itemsize - 1)
    return np.where(signs & sign, ~signs.dtype.type(0), sign) if dtype.kind == "f" else np.asarray(sign)
