"""What saliency and closure look at: an 8-bit copy of an image, in which hidden pixels have one plain colour."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx.apps.saliency.boxes import Box

ChannelAxis = int | Literal["last"]

OPAQUE_SHARE = 0.25  # of the non-zero values of a second or fourth channel: if so many are full, it is alpha
SAMPLE_PIXELS = 40_000  # enough to tell that, and the mean colour


class Picture(NamedTuple):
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

    def cropped(self, box: Box) -> "Picture":
        return Picture(self.pixels[box.slices], None if self.visible is None else self.visible[box.slices])

    def rgb(self, shape: tuple[int, ...]) -> np.ndarray:
        """A photographic picture as three channels, at another size."""
        return np.ascontiguousarray(np.broadcast_to(sspx.resize(self.pixels[..., :3], shape), (*shape[:2], 3)))


def as_picture(image: "ArrayLike | Picture", channel_axis: ChannelAxis = "last") -> Picture:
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
    shown = pixels.reshape(-1, pixels.shape[2]) if visible is None else pixels[visible]
    mean = shown[:: len(shown) // SAMPLE_PIXELS + 1].mean(0)
    if opacity is not None:
        partly = np.nonzero(opacity < 255)
        cover = opacity[partly][:, None] / np.float32(255)
        pixels[partly] = cover * pixels[partly] + (1 - cover) * (0 if mean.mean() > 160 else 255) + 0.5
    if unmasked is not None:
        pixels[~unmasked] = mean + 0.5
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
    if not (low >= 0 and np.count_nonzero(values == high) >= OPAQUE_SHARE * np.count_nonzero(values)):
        return array, None
    if last.dtype != np.uint8 or high != 255:
        last = np.ceil(np.nan_to_num(last / np.float64(high)).clip(0, 1) * 255).astype(np.uint8)
    return array[..., :-1], last


def _as_bytes(array: np.ndarray, visible: np.ndarray | None) -> np.ndarray:
    if array.dtype == np.uint8:
        return np.array(array, order="C")
    if array.dtype.kind == "f" and not np.isfinite(array).all(where=True if visible is None else visible[..., None]):
        raise sspx.ArgumentError("image", "holds NaN or infinity; mask those pixels, as np.ma.masked_invalid does")
    pixels = np.zeros(array.shape, np.uint8)
    low, high = sspx.content_range(array, mask=visible, channel_axis=-1)
    for channel in range(array.shape[2] if high > low else 0):
        values = array[..., channel] if visible is None else np.where(visible, array[..., channel], low)
        pixels[..., channel] = np.clip((values - np.float64(low)) * (255 / (high - low)) + 0.5, 0, 255)
    return pixels
