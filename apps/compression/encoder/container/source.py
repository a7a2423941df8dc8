"""An image with its options, and what its values are like."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sspx.apps.compression.format.container.file_header import FileHeader, is_valid_range

_STRIP_SAMPLES = 1 << 20  # looked at in one go, which bounds the memory
_SURVEY_PIXELS = 1 << 18  # enough for the quantiles that tell outliers
# A class map has few distinct values; or most of its pixels equal the one to the left or above, and if it has several
# bands, then no more colours than a palette.
_MAX_CLASSES, _CONSTANT_SHARE, _MAX_COLOURS = 64, 0.9, 256


@dataclass(frozen=True)
class Source:
    """The checked arguments of `compress`, but for the target."""

    image: np.ndarray  # (H, W, C)
    header: FileHeader  # what holds however the image is coded
    labels: np.ndarray | None
    saliency: np.ndarray | None  # (H, W), from 0 to 1
    tune: str
    effort: int
    workers: int
    progress: Callable[[float], object]

    @cached_property
    def survey(self) -> np.ndarray:
        """Rows from all over the image."""
        return self.image[:: math.prod(self.image.shape[:2]) // _SURVEY_PIXELS + 1]

    @cached_property
    def extremes(self) -> np.ndarray:
        """The least and the greatest ordinary value of each band, as (C, 2)."""
        return self._extremes_within(np.tile([-np.inf, np.inf], (self.header.n_bands, 1)))

    @cached_property
    def opaque(self) -> float:
        """The value of alpha that, like 0, stays as it is. Beyond 8 bits, cameras and programs differ on it."""
        return 2.0**self.header.depth - 1 if self.image.dtype == np.uint8 else max(float(self.extremes[-1, 1]), 0)

    @property
    def can_be_lossy(self) -> bool:
        """Whether the values can be scaled. Truth values and astronomical numbers cannot."""
        dtype = self.image.dtype
        return dtype.kind != "b" and (dtype.itemsize < 8 or is_valid_range(*self.shared_range, dtype))

    @property
    def shared_range(self) -> tuple[float, float]:
        """One range that holds the ordinary values of all bands."""
        return float(self.extremes.min()), float(self.extremes.max())

    @cached_property
    def n_shown(self) -> float:
        """About how many pixels are neither clear nor without data."""
        is_shown = self.is_ordinary(self.survey).max(2)
        if self.header.hides_clear:
            is_shown &= self.survey[..., -1] != 0
        return max(float(is_shown.mean()) * math.prod(self.image.shape[:2]), 1)

    def strips(self) -> Iterator[np.ndarray]:
        n_rows = _STRIP_SAMPLES // self.image[0].size + 1
        return (self.image[top : top + n_rows] for top in range(0, len(self.image), n_rows))

    def is_ordinary(self, samples: np.ndarray) -> np.ndarray:
        """Where samples are finite, and not the protected value."""
        protected = self.header.protected
        return np.isfinite(samples) if protected is None else np.isfinite(samples) & (samples != protected)

    def used_ranges(self, outlier_share: float) -> np.ndarray:
        """`extremes` without outliers: values that lie further from the bulk than it is wide.

        The bulk leaves out that share of the samples at each end, such as hot pixels. Unless the share is 0, it also
        leaves out the two extreme values, however common they are, as a sensor saturates or fills with one value.
        """
        fences = np.tile([-np.inf, np.inf], (self.header.n_bands, 1))
        for band, values in enumerate(np.moveaxis(self.survey, -1, 0)):
            values = values[self.is_ordinary(values)].astype(float)
            values = values[(values > self.extremes[band, 0]) & (values < self.extremes[band, 1])]
            if len(values) and outlier_share:
                low, high = np.quantile(values, [outlier_share, 1 - outlier_share], method="nearest")
                if low < high:
                    fences[band] = low - (high - low), high + (high - low)
        is_tight = ((fences[:, 0] <= self.extremes[:, 0]) & (self.extremes[:, 1] <= fences[:, 1])).all()
        return self.extremes.copy() if is_tight else self._extremes_within(fences)

    def is_class_map(self) -> bool:
        """Whether the values look like names for things, of which a near miss is simply wrong."""
        if self.image.dtype.kind == "f" and not np.array_equal(self.survey, np.rint(self.survey), equal_nan=True):
            return False
        pixels = np.ascontiguousarray(self.survey).view((np.void, self.image[0, 0].nbytes))[..., 0]
        n_values = len(np.unique(pixels.flat[:: pixels.size // (8 * _MAX_COLOURS) + 1]))  # settles it for a photograph
        if n_values <= _MAX_COLOURS:
            n_values = len(np.unique(pixels))
        if n_values <= min(_MAX_CLASSES, pixels.size // 4):
            return True
        if (self.header.n_bands > 1 and n_values > _MAX_COLOURS) or min(self.image.shape[:2]) < 2:
            return False
        step = len(self.image) // len(self.survey)
        here, left, above = self.image[1::step, 1:], self.image[1::step, :-1], self.image[:-1:step, 1:]
        return bool(np.mean((here == left).all(2) | (here == above).all(2)) >= _CONSTANT_SHARE)

    def _extremes_within(self, fences: np.ndarray) -> np.ndarray:
        """A band with no ordinary value gets one from another band, so that it widens no shared range."""
        found = np.tile([np.inf, -np.inf], (len(fences), 1))
        for strip in self.strips():
            for band, values in enumerate(np.moveaxis(strip, -1, 0)):
                values = values[self.is_ordinary(values) & (values >= fences[band, 0]) & (values <= fences[band, 1])]
                if len(values):
                    found[band] = min(found[band, 0], float(values.min())), max(found[band, 1], float(values.max()))
        is_empty = np.isinf(found[:, 0])
        found[is_empty] = float(self.header.protected == 0) if is_empty.all() else found[:, 0].min()
        return found + 0.0
