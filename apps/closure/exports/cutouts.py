"""A figure with its own colours, on nothing or on a new background."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from PIL import ImageColor

import sspx
from sspx.apps.closure.figure import Figure
from sspx.apps.closure.outline.morphology import coordinates
from sspx.apps.closure.outline.unmixing import foreground_colours


def cutout(image: ArrayLike, figure: Figure, *, background: str | Sequence[int] | None = None) -> np.ndarray:
    """The image with everything but the figure transparent, and a soft edge that is free of the old background.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
        Grey or RGB, with or without alpha. What was transparent stays so.
    figure
        A figure of that image.
    background
        Lay the figure on this colour, which makes the result opaque: a CSS colour such as "white" or "#00b140", or
        (red, green, blue) from 0 to 255.

    Returns
    -------
    (H, W, 4) RGBA array, not premultiplied: uint8 for uint8 and uint16 for any other type. Types other than these two
    are stretched to fill the range.

    Examples
    --------
    >>> from sspx.apps import closure
    >>> image = np.pad(np.full((20, 20), 200, np.uint8), 20)
    >>> rgba = cutout(image, closure.extract(image)[0])
    >>> rgba[30, 30].tolist(), rgba[5, 5].tolist()
    ([200, 200, 200, 255], [0, 0, 0, 0])
    """
    array = sspx.as_image(image, -1)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.shape[:2] != figure.shape or array.shape[2] > 4:
        problem = f"has shape {array.shape}; pass the figure's image, {figure.shape} with 1 to 4 channels"
        raise sspx.ArgumentError("image", problem)
    new_colour = None if background is None else as_colour(background)
    n_colours, usable = 1 if array.shape[2] < 3 else 3, sspx.as_mask(None, array.shape, image)
    colours = _as_unsigned(array[..., :n_colours], usable)
    full = np.iinfo(colours.dtype).max
    alpha = np.multiply(figure.alpha, full // 255, dtype=colours.dtype)
    if usable is not None:
        alpha *= usable
    if array.shape[2] > n_colours and (own := array[..., -1]).any():
        own = own if own.dtype == colours.dtype else _as_opacity(own, full).astype(colours.dtype)
        alpha, usable = np.minimum(alpha, own), own == full if usable is None else usable & (own == full)

    rgba = np.zeros((*figure.shape, 4), colours.dtype)
    colours, is_shown = foreground_colours(colours, figure.alpha, usable), alpha > 0
    for channel in range(3):  # whoever receives the file cannot recover what was cut away
        np.multiply(colours[..., channel % n_colours], is_shown, out=rgba[..., channel])
    rgba[..., 3] = alpha
    if new_colour is not None:
        _lay_on(rgba, np.multiply(new_colour, full // 255).astype(rgba.dtype))
    return rgba


def _lay_on(rgba: np.ndarray, colour: np.ndarray) -> None:
    """Composite a cut-out over a colour of its own type, in place."""
    alpha, full = rgba[..., 3].copy(), np.iinfo(rgba.dtype).max
    is_clear, mixed = alpha == 0, coordinates((alpha > 0) & (alpha < full))
    cover = alpha[mixed] / np.float32(full)
    for channel, behind in zip(np.moveaxis(rgba, -1, 0), colour, strict=False):
        channel[mixed] = cover * channel[mixed] + (1 - cover) * behind + 0.5
        np.copyto(channel, behind, where=is_clear)
    rgba[..., 3] = full


def as_colour(background: str | Sequence[int]) -> tuple[int, ...]:
    """A colour's red, green and blue, from 0 to 255."""
    try:
        colour = np.asarray(ImageColor.getrgb(background) if isinstance(background, str) else background)
    except ValueError:
        colour = np.zeros(0)
    if colour.shape != (3,) or colour.dtype.kind not in "iu" or colour.min() < 0 or colour.max() > 255:
        problem = f'is {background!r}; pass a colour such as "white" or "#00b140", or three whole numbers to 255'
        raise sspx.ArgumentError("background", problem)
    return tuple(colour.tolist())


def _as_opacity(values: np.ndarray, full: int) -> np.ndarray:
    return np.rint(np.nan_to_num(values / np.float32(np.nanmax(values))).clip(0, 1) * full)


def _as_unsigned(colours: np.ndarray, usable: np.ndarray | None) -> np.ndarray:
    if colours.dtype in (np.uint8, np.uint16):
        return colours
    known = np.isfinite(colours) if usable is None else np.isfinite(colours) & usable[..., None]
    if not known.all():
        colours = np.where(known, colours, colours[known].min() if known.any() else 0)
    low, stretched = np.float64(colours.min()), np.empty(colours.shape, np.uint16)
    scale = 65535 / (colours.max() - low or 1)
    for row, values in zip(stretched, colours, strict=True):  # float64 copies of the whole would take most of the time
        row[:] = np.rint((values - low) * scale)
    return stretched
