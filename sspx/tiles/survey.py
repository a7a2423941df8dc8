"""A first pass over a whole mosaic, for what its tiles must agree on: the value range and where superpixels go."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

import sspx
from sspx.errors import ArgumentError
from sspx.inputs.gate import channel_extremes
from sspx.tiles.grid import Window
from sspx.tiles.patches import MaskedMosaic, Patch

# Numbers in the thumbnail. A finer one shares the superpixels out a little better, and costs memory in the caller.
_THUMBNAIL_VALUES = 6_000_000
_THUMBNAIL_PIXELS_PER_SEGMENT = 64


class SuperpixelDensity(NamedTuple):
    """Superpixels per pixel, up to a common factor, at every `stride`-th row and column."""

    values: np.ndarray
    stride: int
    window: Window

    def cut(self, window: Window) -> "SuperpixelDensity":
        """The part that covers a window."""
        rows, cols = (slice(side.start // self.stride, math.ceil(side.stop / self.stride)) for side in window)
        return SuperpixelDensity(self.values[rows, cols], self.stride, window)

    def total(self, pixels: np.ndarray) -> float:
        """The sum over the marked pixels of its window."""
        counts = pixels
        for axis, side in reversed(list(enumerate(self.window))):  # along the rows first, which is quicker
            starts = np.arange(-(side.start % self.stride), side.stop - side.start, self.stride).clip(0)
            counts = np.add.reduceat(counts, starts, axis=axis, dtype=np.int32)
        return float((counts * self.values).sum())


class Survey(NamedTuple):
    """What all tiles share: the unmasked area, the value range, and the density with its sum over that area."""

    area: int
    value_range: tuple[float, float] | None
    density: SuperpixelDensity
    total_density: float


class _TileSummary(NamedTuple):
    corner: tuple[int, int]
    thumbnail: np.ndarray
    usable: np.ndarray
    area: int
    extremes: np.ndarray


def survey(
    mosaic: MaskedMosaic,
    windows: Iterable[Window],
    n_segments: int,
    options: Mapping[str, Any],
    run: Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]],
) -> Survey:
    """Read every window once, and segment a thumbnail to learn where the method would spend its superpixels."""
    height, width = mosaic.image.samples.shape
    corner = mosaic.patch((slice(0, 1), slice(0, 1))).read()[0]
    stride = math.ceil(math.sqrt(height * width * max(corner.size, 3) / _THUMBNAIL_VALUES))
    usable = np.zeros((math.ceil(height / stride), math.ceil(width / stride)), bool)
    thumbnail = np.zeros((*usable.shape, corner.size), corner.dtype)
    summaries: list[_TileSummary] = run(_summarise, ((mosaic.patch(window), stride) for window in windows))
    for (top, left), pixels, inside, *_ in summaries:
        place = np.s_[top : top + pixels.shape[0], left : left + pixels.shape[1]]
        thumbnail[place], usable[place] = pixels, inside

    area = sum(summary.area for summary in summaries)
    if n_segments > area:
        raise ArgumentError("n_segments", f"must be at most the {area:,} unmasked pixels, got {n_segments:,}")
    value_range = options.get("value_range")
    if value_range is None and corner.dtype != np.uint8:
        sample = np.vstack([thumbnail[usable], *(summary.extremes for summary in summaries)])
        value_range = sspx.content_range(sample[:, None])
    density = _estimate_density(
        thumbnail, n_segments * usable.size / max(usable.sum(), 1), usable, {**options, "value_range": value_range}
    )
    mean = density[usable].mean() if usable.any() else density.mean()
    whole = (slice(0, height), slice(0, width))
    return Survey(area, value_range, SuperpixelDensity(density, stride, whole), float(mean * area))


def _summarise(task: tuple[Patch, int]) -> _TileSummary:
    patch, stride = task
    pixels, usable = patch.read()
    top, left = (-side.start % stride for side in patch.window)
    sampled = np.s_[top::stride, left::stride]
    extremes = np.empty((0, pixels.shape[2]))
    if usable.any() and pixels.dtype != np.uint8:
        extremes = np.array(channel_extremes(pixels, None if usable.all() else usable))
    corner = ((patch.window[0].start + top) // stride, (patch.window[1].start + left) // stride)
    return _TileSummary(corner, pixels[sampled].copy(), usable[sampled].copy(), int(usable.sum()), extremes)


def _estimate_density(
    thumbnail: np.ndarray, wanted: float, usable: np.ndarray, options: Mapping[str, Any]
) -> np.ndarray:
    """One over the area of each pixel's superpixel. A thumbnail's mask has false islands, so holes are filled."""
    from scipy.ndimage import distance_transform_edt

    if not usable.any():
        return np.ones(usable.shape, np.float32)
    if not usable.all():
        thumbnail = thumbnail[tuple(distance_transform_edt(~usable, return_distances=False, return_indices=True))]
    count = max(1, round(min(wanted, usable.size / _THUMBNAIL_PIXELS_PER_SEGMENT)))
    labels = sspx.segment(thumbnail, count, **options)
    return (1 / np.bincount(labels.ravel())).astype(np.float32)[labels]
