"""A first look at a whole mosaic, for what its tiles must agree on: the value range and where superpixels go."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

import sspx
from sspx.inputs.gate import channel_extremes
from sspx.tiles.mosaics import Mosaic, Piece, Window

# Numbers in the thumbnail. A finer one shares the superpixels out a little better, and costs memory in the caller.
_THUMBNAIL_VALUES = 6_000_000
_THUMBNAIL_PIXELS_PER_SEGMENT = 64


class View(NamedTuple):
    """A window of the image and of what masks it."""

    window: Window
    image: Piece
    mask: Piece | None
    no_data: float | None

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        """The pixels, and which of them are to be labelled."""
        pixels = self.image.read()
        usable = np.ones(pixels.shape[:2], bool) if self.no_data is None else sspx.data_mask(pixels, self.no_data)
        return pixels, usable if self.mask is None else usable & self.mask.read().any(axis=2)


class Scene(NamedTuple):
    """The image and what masks it."""

    image: Mosaic
    mask: Mosaic | None
    no_data: float | None

    def view(self, window: Window) -> View:
        """One window, to be read by a worker."""
        return View(window, self.image.cut(window), self.mask and self.mask.cut(window), self.no_data)


class Demand(NamedTuple):
    """How many superpixels each pixel deserves, up to a common factor, at every `stride`-th row and column."""

    density: np.ndarray
    stride: int
    window: Window

    def cut(self, window: Window) -> "Demand":
        """The part that covers a window."""
        rows, cols = (slice(side.start // self.stride, math.ceil(side.stop / self.stride)) for side in window)
        return Demand(self.density[rows, cols], self.stride, window)

    def total(self, pixels: np.ndarray) -> float:
        """The sum over the marked pixels of its window."""
        counts = pixels
        for axis, side in enumerate(self.window):
            starts = np.arange(-(side.start % self.stride), side.stop - side.start, self.stride).clip(0)
            counts = np.add.reduceat(counts, starts, axis=axis, dtype=np.int32)
        return float((counts * self.density).sum())


class Survey(NamedTuple):
    """What every tile is told."""

    area: int
    value_range: tuple[float, float] | None
    demand: Demand
    total_demand: float


class _Glance(NamedTuple):
    corner: tuple[int, int]
    thumbnail: np.ndarray
    usable: np.ndarray
    area: int
    extremes: np.ndarray


def survey(
    scene: Scene,
    windows: Iterable[Window],
    n_segments: int,
    options: Mapping[str, Any],
    run: Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]],
) -> Survey:
    """Read every window once, and segment a thumbnail to learn where the method would spend its superpixels."""
    height, width = scene.image.shape
    corner = scene.image.cut((slice(0, 1), slice(0, 1))).read()
    stride = math.ceil(math.sqrt(height * width * max(corner.size, 3) / _THUMBNAIL_VALUES))
    usable = np.zeros((math.ceil(height / stride), math.ceil(width / stride)), bool)
    thumbnail = np.zeros((*usable.shape, corner.size), corner.dtype)
    glances: list[_Glance] = run(_glance, ((scene.view(window), stride) for window in windows))
    for (top, left), pixels, inside, *_ in glances:
        place = np.s_[top : top + pixels.shape[0], left : left + pixels.shape[1]]
        thumbnail[place], usable[place] = pixels, inside

    area = sum(glance.area for glance in glances)
    if n_segments > area:
        raise ValueError(f"n_segments must be at most the {area:,} unmasked pixels, got {n_segments:,}")
    value_range = options.get("value_range")
    if value_range is None and corner.dtype != np.uint8:
        sample = np.vstack([thumbnail[usable], *(glance.extremes for glance in glances)])
        value_range = sspx.content_range(sample[:, None])
    density = _density(
        thumbnail, n_segments * usable.size / max(usable.sum(), 1), usable, {**options, "value_range": value_range}
    )
    mean = density[usable].mean() if usable.any() else density.mean()
    return Survey(area, value_range, Demand(density, stride, (slice(0, height), slice(0, width))), float(mean * area))


def _glance(task: tuple[View, int]) -> _Glance:
    view, stride = task
    pixels, usable = view.read()
    top, left = (-side.start % stride for side in view.window)
    sampled = np.s_[top::stride, left::stride]
    extremes = np.empty((0, pixels.shape[2]))
    if usable.any() and pixels.dtype != np.uint8:
        extremes = np.array(channel_extremes(pixels, None if usable.all() else usable))
    corner = ((view.window[0].start + top) // stride, (view.window[1].start + left) // stride)
    return _Glance(corner, pixels[sampled].copy(), usable[sampled].copy(), int(usable.sum()), extremes)


def _density(thumbnail: np.ndarray, wanted: float, usable: np.ndarray, options: Mapping[str, Any]) -> np.ndarray:
    """One over the area of each pixel's superpixel. A thumbnail's mask has false islands, so holes are filled."""
    from scipy.ndimage import distance_transform_edt

    if not usable.any():
        return np.ones(usable.shape, np.float32)
    if not usable.all():
        thumbnail = thumbnail[tuple(distance_transform_edt(~usable, return_distances=False, return_indices=True))]
    count = max(1, round(min(wanted, usable.size / _THUMBNAIL_PIXELS_PER_SEGMENT)))
    labels = sspx.segment(thumbnail, count, **options)
    return (1 / np.bincount(labels.ravel())).astype(np.float32)[labels]
