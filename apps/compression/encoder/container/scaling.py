"""From a tile's samples to what the lossy coder takes: planes from 0 to 255, without holes, at the coded size."""

import numpy as np
from PIL import Image

import sspx
from sspx.apps.compression.encoder.container.source import Source
from sspx.apps.compression.format.container.file_header import FileHeader, is_valid_range
from sspx.apps.compression.format.container.values import LOSSY_PEAK

Ranges = tuple[tuple[float, float], ...]

_NOMINAL_SHARE = 0.5  # a picture that uses this much of its nominal range is scaled by that, so black stays black
_REDUCING_GAP = 3.0  # Pillow averages blocks down to this multiple of the size, which is quick and hardly shows


def shared_ranges(source: Source) -> Ranges:
    """One range for all bands, so that an error counts the same in each."""
    return () if source.image.dtype == np.uint8 and source.header.protected is None else (source.shared_range,)


def used_ranges(source: Source, outlier_share: float) -> Ranges:
    """A range for each band, by which quality is judged. The three bands of a colour image share one."""
    header = source.header
    if source.image.dtype == np.uint8 and header.protected is None:
        return ()
    ranges, n_colours = source.used_ranges(outlier_share), header.n_bands - header.has_alpha
    if n_colours == 3:
        ranges[:3] = ranges[:3].min(), ranges[:3].max()
    nominal = 1 if header.protected == 0 else 0, 2.0**header.depth - 1
    if header.depth and header.protected != nominal[1] and is_valid_range(*nominal, header.dtype):
        ranges[(np.ptp(ranges, axis=1) >= _NOMINAL_SHARE * nominal[1]) | (header.dtype == np.uint8)] = nominal
    if header.has_alpha:
        ranges[-1] = source.extremes[-1] if header.dtype != np.uint8 or header.protected is not None else nominal
    pairs = [(low, high) for low, high in ranges.tolist()]
    while pairs[-2:-1] == pairs[-1:]:
        pairs.pop()
    return () if header.depth and pairs == [(0, nominal[1])] else tuple(pairs)


def to_plane(header: FileHeader, band: int, values: np.ndarray, matters: np.ndarray | None) -> np.ndarray:
    """One band of a tile on the lossy scale and at the coded size. Only the samples that matter leave a trace."""
    low, high = header.range_of(band)
    if not header.ranges and high == LOSSY_PEAK:
        plane = values.astype(np.float32)
    else:
        inside = values if matters is None else np.where(matters, values, header.dtype.type(low))
        plane = (np.subtract(inside, low, dtype=float) / (high - low or 1) * LOSSY_PEAK).astype(np.float32)
    if matters is not None:
        plane = inpaint(plane, matters.astype(np.float32))
    return shrink(header, plane, Image.Resampling.LANCZOS)


def shrink(header: FileHeader, plane: np.ndarray, resampling: Image.Resampling) -> np.ndarray:
    """A tile's float32 plane at the coded size."""
    if not header.shrink:
        return plane
    height, width = header.coded_size((plane.shape[0], plane.shape[1]))
    return np.array(Image.fromarray(plane).resize((width, height), resampling, reducing_gap=_REDUCING_GAP))


def inpaint(plane: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Fill a plane smoothly where `known` is below 1, from ever smaller copies of itself: the pull-push algorithm."""
    if known.min() >= 1 or plane.size == 1:
        return plane
    half = -(-plane.shape[0] // 2), -(-plane.shape[1] // 2)
    total, weight = sspx.resize(plane * known, half), sspx.resize(known, half)
    smaller = inpaint(total / np.maximum(weight, np.float32(1e-12)), np.minimum(4 * weight, 1))
    return plane * known + sspx.resize(smaller, plane.shape) * (1 - known)
