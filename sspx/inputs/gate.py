"""The input gate: every array that a user brings is checked and converted here, once."""

from __future__ import annotations

import numbers
from collections.abc import Iterator
from typing import Any, Literal, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from sspx.errors import ArgumentError

MAX_PIXELS = 500_000_000  # keeps every pixel and crack index within 32 bits; larger images go by tiles
_STRIP_VALUES = 1 << 18  # numbers converted at a time: small enough to stay in the cache

ChannelAxis = int | Literal["last"] | None


def as_image(image: ArrayLike, channel_axis: ChannelAxis = "last") -> np.ndarray:
    """Check an image and return it as (H, W, C), without copying where possible.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array, nested lists or PIL image
        Any real dtype, which is kept. A 3-D array is never taken for a volume.
    channel_axis
        Which axis of a 3-D array holds the channels. By default the last does, and an array whose shape suggests
        (C, H, W) is refused. A number turns that check off.

    Examples
    --------
    >>> as_image([[0, 1, 2], [3, 4, 5]]).shape, as_image(np.zeros((3, 32, 48)), 0).shape
    ((2, 3, 1), (32, 48, 3))
    """
    return as_image_of(image, channel_axis, None)


def as_masked_image(
    image: ArrayLike, mask: ArrayLike | None, channel_axis: ChannelAxis
) -> tuple[np.ndarray, np.ndarray | None]:
    """`as_image` and `as_mask` together. The shape of a mask shows on which axes the pixels lie."""
    array = as_image_of(image, channel_axis, None if mask is None else np.shape(mask)[:2])
    return array, as_mask(mask, array.shape, image, channel_axis)


def as_image_of(image: ArrayLike, channel_axis: ChannelAxis, plane_shape: tuple[int, ...] | None) -> np.ndarray:
    """`as_image`, where the height and width of a mask or of labels may be known."""
    array = np.asarray(_with_true_colours(image))
    if array.dtype.kind not in "biuf":
        raise ArgumentError("image", f"must be an array of real numbers, got {array.dtype}; read files with read_image")
    if array.ndim not in (2, 3) or array.size == 0:
        raise ArgumentError("image", f"must be (H, W) or (H, W, C) and not empty, got shape {array.shape}")
    if array.ndim == 2:
        array = array[..., None]
    elif channel_axis != "last" and isinstance(channel_axis, numbers.Integral) and -3 <= int(channel_axis) < 3:
        array = array if channel_axis in (-1, 2) else np.moveaxis(array, int(channel_axis), -1)
    elif channel_axis != "last":
        raise ArgumentError(
            "channel_axis", f"must name an axis of the 3-D image, got {channel_axis}; volumes are not taken"
        )
    elif plane_shape != array.shape[:2] and (plane_shape == array.shape[1:] or seems_channels_first(array.shape)):
        raise ArgumentError(
            "image",
            f"of shape {array.shape} seems to have its channels first; move them last or set `channel_axis` to 0, "
            f"or set it to -1 if there really are {array.shape[2]} channels",
        )
    if array.shape[0] * array.shape[1] > MAX_PIXELS:
        raise ArgumentError("image", f"of shape {array.shape} has more than {MAX_PIXELS:,} pixels; use segment_tiled")
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())


def seems_channels_first(shape: tuple[int, ...]) -> bool:
    """Whether a 3-D shape is likelier (C, H, W) than (H, W, C): its first axis is short, or only the others are equal.

    Examples
    --------
    >>> [seems_channels_first(shape) for shape in [(3, 32, 48), (200, 145, 145), (145, 145, 200), (2, 500, 13)]]
    [True, True, False, False]
    """
    first, middle, last = shape
    if middle == last:
        return last >= 8 and first != last
    return last >= 16 and 2 * first <= min(middle, last)  # a satellite's dozen bands are never taken for a width


def _with_true_colours(image: Any) -> Any:
    """A PIL image's numbers are palette indices or inks in some modes."""
    if getattr(image, "mode", None) in ("P", "PA", "CMYK", "YCbCr", "HSV", "LAB"):
        return image.convert("RGBA" if image.has_transparency_data else "RGB")
    return image


def as_mask(
    mask: ArrayLike | None, shape: tuple[int, ...], image: object = None, channel_axis: ChannelAxis = -1
) -> np.ndarray | None:
    """The pixels to use, as (H, W) booleans, or None for all.

    Parameters
    ----------
    mask : (H, W) array, optional
        Pixels are left out where it is False, zero, NaN or itself masked.
    shape
        Starts with the image's height and width.
    image, channel_axis
        If the image is a NumPy masked array, a pixel with any channel masked is left out as well.

    Examples
    --------
    >>> as_mask([[1, 0, 1]], (1, 3), np.ma.masked_equal([[5, 5, -9]], -9)).tolist()
    [[True, False, False]]
    """
    hidden: Any = None
    if is_masked_array(image):
        hidden = as_image(np.ma.getmaskarray(image), -1 if channel_axis == "last" else channel_axis).any(-1)
    return used_pixels(mask, tuple(shape[:2]), hidden)


def used_pixels(mask: ArrayLike | None, shape: tuple[int, ...], hidden: np.ndarray | None) -> np.ndarray | None:
    """`as_mask` in any dimension, with the pixels that a masked array hides."""
    used = None
    if mask is not None:
        used = np.asarray(np.ma.filled(mask, 0) if is_masked_array(mask) else mask)
        if used.shape not in (shape, (*shape, 1)) or used.dtype.kind not in "biuf":
            raise ArgumentError("mask", f"must be booleans of shape {shape}, got {used.dtype} of shape {used.shape}")
        used = np.require(abs(used) > 0 if used.dtype.kind == "f" else used, bool, ["C", "W"]).reshape(shape)
    if hidden is not None:
        used = np.ascontiguousarray(~hidden if used is None else used & ~hidden)
    return None if used is None or used.all() else used


def is_masked_array(array: object) -> TypeGuard[np.ma.MaskedArray]:
    """The first test spares other arrays the import of numpy.ma."""
    return hasattr(array, "mask") and isinstance(array, np.ma.MaskedArray)


def as_count(value: object, name: str, least: int = 1) -> int:
    """A whole number, from `least` up."""
    if isinstance(value, bool) or not isinstance(value, (int, numbers.Integral)) or int(value) < least:
        raise ArgumentError(name, f"must be a whole number from {least} up, got {value!r}")
    return int(value)


def as_labels(labels: ArrayLike, shape: tuple[int, ...] | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Check a label image and number its labels without gaps.

    Parameters
    ----------
    labels : (H, W) or (D, H, W) integers
    shape
        Starts with the height and width of a flat image that the labels must fit.

    Returns
    -------
    indices : int32, of the labels' shape
        Each pixel's position in `label`, or -1 where its label is negative or masked.
    label : (n,) integers
        The labels that occur, ascending.

    Examples
    --------
    >>> indices, label = as_labels([[7, 7, -1, 3]])
    >>> indices.tolist(), label.tolist()
    ([[1, 1, -1, 0]], [3, 7])
    """
    if shape is not None and np.shape(labels) != tuple(shape[:2]):
        raise ArgumentError("labels", f"must have the image's shape {tuple(shape[:2])}, got {np.shape(labels)}")
    indices, label = index_labels(labels)
    return indices.copy() if np.may_share_memory(indices, labels) else indices, label


def index_labels(labels: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """`as_labels`, but labels that are indices already are not copied."""
    array = np.asarray(labels)
    if array.dtype.kind not in "biu":
        raise ArgumentError("labels", f"must be integers, got {array.dtype}; convert them with .astype(int)")
    if array.ndim not in (2, 3) or array.size == 0:
        raise ArgumentError("labels", f"must be (H, W) or (D, H, W) and not empty, got shape {array.shape}")
    if is_masked_array(labels):
        indices, label = index_labels(np.where(labels.mask, labels.max() if labels.count() else 0, array))
        return np.where(labels.mask, np.int32(-1), indices), label if labels.count() else label[:0]
    highest = max(int(array.max()), 0)
    if highest > 4 * array.size or highest >= 2**31 - 1:
        label = np.unique(array[array >= 0])
        return np.where(array >= 0, np.searchsorted(label, array), -1).astype(np.int32, order="C"), label
    indices = np.require(np.maximum(array, -1) if int(array.min()) < -1 else array, np.int32, ["C", "W"])
    occurs = np.zeros(highest + 2, bool)  # the last entry is for -1
    flat = indices.reshape(-1)
    occurs[flat[0]] = occurs[flat[1:][flat[1:] != flat[:-1]]] = True  # the start of each run is enough
    label = np.flatnonzero(occurs[:-1])
    if len(label) <= highest:
        position = np.cumsum(occurs, dtype=np.int32) - 1
        position[-1] = -1
        indices = position[indices]
    return indices, label


def strips(image: np.ndarray, mask: np.ndarray | None, top: int, bottom: int) -> Iterator[tuple[int, np.ndarray]]:
    """The first row and contiguous pixels of each strip between two rows. Masked pixels copy an unmasked one."""
    step = max(1, _STRIP_VALUES // (image.size // len(image)))
    if mask is not None:
        pixel = np.dtype((np.void, image.shape[2] * image.itemsize))
        filler = np.ascontiguousarray(image[divmod(mask.argmax(), mask.shape[1])]).view(pixel)
    for row in range(top, bottom, step):
        rows = slice(row, min(row + step, bottom))
        if mask is None:
            yield row, np.ascontiguousarray(image[rows])
        else:
            strip = image[rows].copy()
            np.copyto(strip.view(pixel)[..., 0], filler, where=~mask[rows])
            yield row, strip


def channel_extremes(image: np.ndarray, mask: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest unmasked value of each channel, which must be finite."""
    low, high = np.full(image.shape[2], np.inf), np.full(image.shape[2], -np.inf)
    for _, strip in strips(image, mask, 0, len(image)):
        # NumPy is slow along a short last axis, so reduce down the columns first.
        low = np.minimum(low, strip.min(0).T.copy().min(1))
        high = np.maximum(high, strip.max(0).T.copy().max(1))
    if not (np.isfinite(low).all() and np.isfinite(high).all()):
        raise ArgumentError("image", "holds NaN or infinity; replace those pixels, or leave them out with `mask`")
    return low, high
