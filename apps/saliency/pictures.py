"""What saliency and closure look at: an 8-bit copy of an image, in which hidden pixels have one plain colour."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx import ChannelAxis
from sspx.apps.saliency.boxes import Box
from sspx.apps.saliency.resizing import fit_shape

OPAQUE_SHARE = 0.25  # of the non-zero values of a second or fourth channel: if so many are full, it is alpha
STROKE_WIDTH = 8  # pixels, on average: thinner shapes in that channel may be alpha even if few values are full
SAMPLE_PIXELS = 40_000  # enough to tell the mean colour
LIGHT = 160  # a transparent image with a higher mean level is laid on black
WORKING_PIXELS = 500_000  # the most that any model looks at
LARGE_PIXELS = 4 * WORKING_PIXELS  # a larger picture is shrunk only once, and its other copies are made from that one
STRIP_VALUES = 1 << 16  # converted at a time: few enough to stay in the cache


@dataclass(frozen=True, eq=False)
class Picture:
    """An image made ready by `as_picture`."""

    pixels: np.ndarray  # (H, W, C) uint8, without alpha
    visible: np.ndarray | None  # (H, W) bool; False where the image is clear or masked

    def __repr__(self) -> str:
        return sspx.summarise(self)

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def is_photographic(self) -> bool:
        """Whether it is grey, or starts with red, green and blue."""
        return self.pixels.shape[2] in (1, 3, 4)

    @property
    def is_flat(self) -> bool:
        """Whether it is all of one colour."""
        return bool((self.pixels[0] == self.pixels[0, 0]).all() and (self.pixels == self.pixels[0]).all())

    def cropped(self, box: Box) -> Picture:
        if box == Box.whole(self.shape):
            return self
        return Picture(self.pixels[box.slices], None if self.visible is None else self.visible[box.slices])

    def resized(self, shape: tuple[int, ...]) -> np.ndarray:
        """The pixels at another size. Do not change them: they may be shared."""
        rows, cols = fit_shape(self.shape, WORKING_PIXELS)
        is_far_smaller = self.shape[0] * self.shape[1] > LARGE_PIXELS and shape[0] <= rows and shape[1] <= cols
        return sspx.resize(self._working_copy if is_far_smaller else self.pixels, shape)

    def rgb(self, shape: tuple[int, ...]) -> np.ndarray:
        """A photographic picture as three channels, at another size."""
        return np.ascontiguousarray(np.broadcast_to(self.resized(shape)[..., :3], (*shape[:2], 3)))

    def zero_hidden(self, plane: np.ndarray) -> np.ndarray:
        """An (H, W) array with its hidden pixels set to zero, in place."""
        if self.visible is not None:
            plane *= self.visible
        return plane

    @sspx.cached_property
    def _working_copy(self) -> np.ndarray:
        return sspx.resize(self.pixels, fit_shape(self.shape, WORKING_PIXELS))


def as_picture(image: ArrayLike | Picture, channel_axis: ChannelAxis = "last") -> Picture:
    """Check an image, and copy it so that pixels hidden by its alpha or its mask cannot affect a result.

    A transparent image is laid on white, or on black if it is light itself. The masked pixels of a NumPy masked array
    take the mean colour of the rest, which draws no attention.

    Examples
    --------
    >>> picture = as_picture(np.uint8([[[10, 20, 30, 255], [99, 99, 99, 0]]]))
    >>> picture.pixels.tolist(), picture.visible.tolist()
    ([[[10, 20, 30], [255, 255, 255]]], [[True, False]])
    """
    if isinstance(image, Picture):
        return image
    array = sspx.as_image(image, channel_axis)
    unmasked = visible = sspx.as_mask(None, array.shape, image, channel_axis)
    array, opacity = _without_alpha(array, unmasked)
    if opacity is not None:
        visible = opacity > 0 if unmasked is None else unmasked & (opacity > 0)
        visible = None if visible.all() else visible
    if visible is not None and not visible.any():
        return Picture(np.zeros(array.shape, np.uint8), visible)
    pixels = _as_bytes(array, visible)
    if visible is None and opacity is None:
        return Picture(pixels, None)
    step = (pixels[..., 0].size if visible is None else np.count_nonzero(visible)) // SAMPLE_PIXELS + 1
    some = slice(None, None, step) if visible is None else np.flatnonzero(visible)[::step]
    mean = pixels.reshape(-1, pixels.shape[2])[some].mean(0)
    for rows in _strips(pixels):
        for channel, level in zip(np.moveaxis(pixels[rows], -1, 0), mean, strict=True):
            if opacity is not None:
                cover, behind = opacity[rows].astype(np.uint16), 0 if mean.mean() > LIGHT else 255
                channel[:] = (cover * channel + (255 - cover) * behind + 127) // 255
            if unmasked is not None:
                channel[~unmasked[rows]] = level + 0.5
    return Picture(pixels, visible)


def _without_alpha(array: np.ndarray, unmasked: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    """The other channels, and the alpha as uint8 unless it is constant. An infrared band stays among the channels."""
    if array.shape[2] not in (2, 4) or (unmasked is not None and not unmasked.any()):
        return array, None
    last = array[..., -1]
    values = last if unmasked is None else last[unmasked]
    low, high = values.min(), values.max()
    if low == high and np.isfinite(low):
        return array[..., :-1], None
    is_solid = np.count_nonzero(values == high) >= OPAQUE_SHARE * np.count_nonzero(values)
    if not (low >= 0 and (is_solid or _is_line_art(array))):
        return array, None
    if last.dtype != np.uint8 or high != 255:
        last = np.ceil(np.nan_to_num(last / np.float64(high)).clip(0, 1) * 255).astype(np.uint8)
    return array[..., :-1], last


def _is_line_art(array: np.ndarray) -> bool:
    """Whether the last channel draws thin strokes, which are seldom fully opaque, and all else is of one colour."""
    clear = array[..., -1] == 0
    outline = np.count_nonzero(clear[1:] != clear[:-1]) + np.count_nonzero(clear[:, 1:] != clear[:, :-1])
    if not 0 < 2 * np.count_nonzero(~clear) <= min(STROKE_WIDTH * outline, clear.size):
        return False
    return all(np.ptp(channel[clear].astype(np.float32)) == 0 for channel in np.moveaxis(array[..., :-1], -1, 0))


def _as_bytes(array: np.ndarray, visible: np.ndarray | None) -> np.ndarray:
    if array.dtype == np.uint8:
        return np.array(array, order="C")
    if array.dtype.kind == "f" and not np.isfinite(array).all(where=True if visible is None else visible[..., None]):
        raise sspx.ArgumentError("image", "holds NaN or infinity; mask those pixels, as np.ma.masked_invalid does")
    pixels = np.zeros(array.shape, np.uint8)
    low, high = sspx.content_range(array, mask=visible, channel_axis=-1)
    for rows in _strips(array) if high > low else ():
        values = array[rows] if visible is None else np.where(visible[rows, :, None], array[rows], low)
        pixels[rows] = np.clip((values - np.float64(low)) * (255 / (high - low)) + 0.5, 0, 255)
    return pixels


def _strips(array: np.ndarray) -> list[slice]:
    height = max(STRIP_VALUES // array[0].size, 1)
    return [slice(top, top + height) for top in range(0, len(array), height)]
