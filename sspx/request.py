"""What a method is asked to do, once the gate has checked it."""

import numbers
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sspx.edges import as_edges
from sspx.errors import ArgumentError
from sspx.inputs import gate, maps
from sspx.inputs.colour import Conversion, choose_conversion, full_size_level
from sspx.inputs.pyramid import Level

COMPACTNESS = 10.0  # the default, for which every method is tuned
_MAX_COMPACTNESS = 1e4  # superpixels are a square lattice long before this
_SMALL_SUPERPIXEL = 100  # pixels; among larger ones, a rare speck marks something that stands out
_MIN_IMPORTANCE = 1e-3  # relative to the highest, so that every place gets some superpixels


class Request(NamedTuple):
    level: Level
    conversion: Conversion  # how the level was made from the image
    n_segments: int
    edges: str | np.ndarray  # a detector's name, or (H, W) float32 in [0, 1]
    compactness: float  # relative to the default
    importance: np.ndarray | None  # (H, W) float32, positive, with mean 1
    seeds: np.ndarray | None  # (K, 2) int64, unmasked
    workers: int

    @property
    def least_area(self) -> int:
        """The fewest pixels to leave in a superpixel. Only where superpixels are small would specks be common."""
        mean_area = self.level.area / self.n_segments
        return min(max(round(mean_area / 4), 2), 4) if 3 <= mean_area < _SMALL_SUPERPIXEL else 0


def make_request(
    image: ArrayLike,
    n_segments: int,
    *,
    edges: str | ArrayLike = "gradient",
    mask: ArrayLike | None = None,
    compactness: float = COMPACTNESS,
    importance: ArrayLike | None = None,
    seeds: ArrayLike | None = None,
    value_range: tuple[float, float] | None = None,
    channel_axis: gate.ChannelAxis = "last",
    workers: int = 1,
) -> Request:
    """Check the arguments of `segment` and convert the image."""
    array, mask = gate.as_masked_image(image, mask, channel_axis)
    n_segments, workers = gate.as_count(n_segments, "n_segments"), gate.as_count(workers, "workers")
    compactness = as_compactness(compactness)
    conversion = choose_conversion(array, mask, value_range)
    level = full_size_level(array, mask, conversion, workers)
    if n_segments > level.area:
        raise ArgumentError("n_segments", f"is {n_segments}, but there are only {level.area} pixels to label")
    return Request(
        level,
        conversion,
        n_segments,
        as_edges(edges, array.shape, mask),
        compactness,
        None if importance is None else _as_importance(importance, level),
        None if seeds is None else _as_seeds(seeds, level),
        workers,
    )


def as_compactness(compactness: float) -> float:
    """The compactness relative to the default."""
    if not (isinstance(compactness, (float, numbers.Real)) and compactness >= 0):
        raise ArgumentError("compactness", f"must be a number from 0 up, got {compactness!r}")
    return min(float(compactness), _MAX_COMPACTNESS) / COMPACTNESS


def _as_importance(importance: ArrayLike, level: Level) -> np.ndarray | None:
    plane = maps.as_plane(importance, "importance", level.mask)
    low, high = plane.min(), plane.max()
    if low < 0:
        raise ArgumentError("importance", f"is a relative density and cannot be negative, got {low}; use np.exp of it")
    if low == high:
        return None
    plane = maps.resize(np.maximum(plane / high, _MIN_IMPORTANCE), level.shape)
    return plane / plane.mean(where=True if level.mask is None else level.mask)


def _as_seeds(seeds: ArrayLike, level: Level) -> np.ndarray:
    points = np.asarray(seeds)
    if points.ndim != 2 or points.shape[1] != 2 or len(points) == 0 or points.dtype.kind not in "iuf":
        raise ArgumentError(
            "seeds", f"must be (K, 2) numbers, each (row, col), got {points.dtype} of shape {points.shape}"
        )
    points = np.rint(points)
    usable = ((points >= 0) & (points < level.shape)).all(1)
    if usable.all() and level.mask is not None:
        usable = level.mask[tuple(points.astype(np.int64).T)]
    if not usable.all():
        point = tuple(points[usable.argmin()].tolist())
        raise ArgumentError("seeds", f"must be (row, col) of unmasked pixels in the {level.shape} image, got {point}")
    return points.astype(np.int64)
