"""The pixels of one window and which of them are to be labelled, by the rules that hold for a whole image."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import sspx
from sspx.errors import ArgumentError
from sspx.files import Meaning, Raster
from sspx.tiles.grid import Window, lay_grid, size_of
from sspx.tiles.mosaics import Mosaic

# A mask of another size is a thumbnail or a pyramid level only if the sizes differ this much. Otherwise it is a slip.
_LEAST_SCALE = 1.25
_ASPECT_TOLERANCE = 0.1  # however few pixels the thumbnail has


class MaskMosaic(NamedTuple):
    """A mask, of any size, laid over an image of `shape`.

    What `Raster.mask` makes of a pixel depends on the whole file: whether any pixel is transparent, how bright the
    brightest is, which entries of a palette occur. So `extremes` holds such pixels, to be judged with every window.
    """

    mosaic: Mosaic
    shape: tuple[int, int]
    extremes: np.ndarray

    def deferred(self, window: Window) -> Callable[[], np.ndarray]:
        """A function that gives the window as booleans. Each pixel takes the mask's value under its centre."""
        samples = self.mosaic.samples
        rows, cols = (
            (2 * np.arange(span.start, span.stop) + 1) * own // (2 * size)
            for span, own, size in zip(window, samples.shape, self.shape, strict=True)
        )
        # A finer mask is read in bands, none of which holds many more pixels than the window.
        n_bands = min(math.ceil(math.prod(samples.shape) / math.prod(self.shape)), len(rows))
        bands = [
            (samples.deferred(_span(band, cols)), band - band[0], cols - cols[0])
            for band in np.array_split(rows, n_bands)
        ]
        return partial(_read_mask, bands, self.mosaic.meaning, self.extremes)


def lay_mask(mosaic: Mosaic, shape: tuple[int, int], run: Callable[..., list[Any]]) -> MaskMosaic:
    """Check that a mask fits the image, and read it once for its extremes."""
    samples = mosaic.samples
    if samples.shape != shape and not _is_scaled_copy(*sorted([samples.shape, shape], key=math.prod)):
        raise ArgumentError("mask", f"must have the image's shape {shape} or be a thumbnail of it, got {samples.shape}")
    grid = lay_grid(samples.shape, 0, None)
    windows = (samples.deferred(grid.core(tile)) for tile in grid.tiles())
    found = np.concatenate(run(partial(_extremes, mosaic.meaning), windows, 0))
    return MaskMosaic(mosaic, shape, _extremes(mosaic.meaning, lambda: found[None]))


class Patch(NamedTuple):
    """A window of the image and of its mask, ready to be sent to a worker."""

    window: Window
    samples: Callable[[], np.ndarray]
    meaning: Meaning
    mask: Callable[[], np.ndarray] | None
    no_data: float | None

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        """The pixels as (h, w, C), and which of them are to be labelled."""
        samples = self.samples()
        image = samples if np.ma.isMaskedArray(samples) else Raster(samples, self.meaning).image()
        pixels = np.atleast_3d(np.asarray(image))
        usable = sspx.as_mask(self.mask and self.mask(), pixels.shape, image, -1)
        usable = np.ones(size_of(self.window), bool) if usable is None else usable
        if self.no_data is not None:
            usable = usable & sspx.data_mask(samples, self.no_data, channel_axis=-1)
        return pixels, usable


class MaskedMosaic(NamedTuple):
    """The image, and all that leaves pixels out of it."""

    image: Mosaic
    mask: MaskMosaic | None
    no_data: float | None

    def patch(self, window: Window) -> Patch:
        """One window, not yet read if it is on disk."""
        mask = self.mask and self.mask.deferred(window)
        return Patch(window, self.image.samples.deferred(window), self.image.meaning, mask, self.no_data)


def _is_scaled_copy(small: tuple[int, int], large: tuple[int, int]) -> bool:
    """Whether one scale takes both sides of `large` to within a pixel of `small`."""
    sides, scales = np.array(small), np.divide(small, large)
    agree = ((sides - 1) / large).max() < ((sides + 1) / large).min()
    return bool(agree and scales.max() <= min(1 / _LEAST_SCALE, scales.min() * (1 + _ASPECT_TOLERANCE)))


def _span(rows: np.ndarray, cols: np.ndarray) -> Window:
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(cols[0]), int(cols[-1]) + 1)


def _extremes(meaning: Meaning, read: Callable[[], np.ndarray]) -> np.ndarray:
    """Pixels, as (n, C), with the least and the greatest value of each band, and with each index into a palette."""
    samples = np.ma.filled(read(), 0)
    pixels = samples.reshape(-1, samples.shape[2])
    chosen = [find(band) for band in pixels.T for find in (np.argmin, np.argmax)]
    if meaning.palette is not None:
        chosen.extend(np.unique(pixels[:, 0], return_index=True)[1])
    return pixels[chosen]


def _read_mask(bands: Iterable[tuple[Any, ...]], meaning: Meaning, extremes: np.ndarray) -> np.ndarray:
    samples = np.concatenate([np.ma.filled(read(), 0).take(rows, 0).take(cols, 1) for read, rows, cols in bands])
    pixels = np.concatenate([extremes, samples.reshape(-1, samples.shape[2])])
    return Raster(pixels[None], meaning).mask()[0, len(extremes) :].reshape(samples.shape[:2])
