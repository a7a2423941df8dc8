"""The gate for volumes, and for arrays with labels, whose dimension tells an image from a volume."""

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sspx.errors import ArgumentError
from sspx.inputs import gate

_FEW_CHANNELS = 8  # an axis no longer than this is likelier to hold channels than a longer last one


def as_labelled_image(
    image: ArrayLike, labels: ArrayLike, mask: ArrayLike | None, channel_axis: gate.ChannelAxis
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The result of `as_pixels` and those of `as_labels`, with an index of -1 on masked pixels.

    No label is dropped. The indices may be the caller's own array, and must not be changed.
    """
    indices, label = gate.index_labels(labels)
    array, mask = as_pixels(image, indices.shape, "labels", mask, channel_axis)
    return array, indices if mask is None else np.where(mask, indices, np.int32(-1)), label


def as_pixels(
    image: ArrayLike, shape: tuple[int, ...], name: str, mask: ArrayLike | None, channel_axis: gate.ChannelAxis
) -> tuple[np.ndarray, np.ndarray | None]:
    """An image or a volume as (*shape, C), and its mask or None. `shape` is that of the argument called `name`."""
    if len(shape) == 2:
        array = gate.as_image_of(image, channel_axis, shape)
    else:
        array = _with_channels_last(np.asarray(image), channel_axis)
    if array.shape[:-1] != shape:
        advice = "; set `channel_axis` if the channels are not last" if np.ndim(image) == 4 else ""
        raise ArgumentError(name, f"must have the image's shape {array.shape[:-1]}, got {shape}{advice}")
    if len(shape) == 2:
        return array, gate.as_mask(mask, shape, image, channel_axis)
    return array, _volume_mask(mask, shape, image, channel_axis)


def as_masked_volume(
    volume: ArrayLike, mask: ArrayLike | None, channel_axis: gate.ChannelAxis
) -> tuple[np.ndarray, np.ndarray | None]:
    """A volume as (D, H, W, C), without a copy, and its mask or None."""
    array = np.asarray(volume)
    if array.dtype.kind not in "biuf":
        raise ArgumentError("volume", f"must be an array of real numbers, got {array.dtype}")
    if array.ndim not in (3, 4) or array.size == 0:
        raise ArgumentError(
            "volume", f"must be (D, H, W) or (D, H, W, C) and not empty, got shape {array.shape}; segment takes images"
        )
    if array.ndim == 3 and channel_axis not in ("last", None):
        raise ArgumentError("channel_axis", f"is {channel_axis}, but a volume of shape {array.shape} has no channels")
    is_assumed = array.ndim == 4 and channel_axis == "last" and (mask is None or np.shape(mask) != array.shape[:3])
    if is_assumed and min(array.shape[:2]) <= _FEW_CHANNELS < array.shape[3]:
        raise ArgumentError(
            "volume",
            f"of shape {array.shape} seems to have its channels on axis {np.argmin(array.shape[:2])}; "
            f"set `channel_axis` to that, or to -1 if there really are {array.shape[3]} channels",
        )
    array = _with_channels_last(array, channel_axis)
    if math.prod(array.shape[:3]) > gate.MAX_PIXELS:
        raise ArgumentError("volume", f"of shape {array.shape[:3]} has more than {gate.MAX_PIXELS:,} voxels; crop it")
    return array, _volume_mask(mask, array.shape[:3], volume, channel_axis)


def _volume_mask(
    mask: ArrayLike | None, shape: tuple[int, ...], volume: ArrayLike, channel_axis: gate.ChannelAxis
) -> np.ndarray | None:
    hidden: Any = None
    if gate.is_masked_array(volume):
        hidden = _with_channels_last(np.ma.getmaskarray(volume), channel_axis).any(-1)
    return gate.used_pixels(mask, shape, hidden)


def _with_channels_last(volume: np.ndarray, channel_axis: gate.ChannelAxis) -> np.ndarray:
    if volume.dtype.kind not in "biuf" or volume.size == 0:
        raise ArgumentError("image", f"must hold real numbers, got {volume.dtype} of shape {volume.shape}")
    if volume.ndim != 4:
        return volume[..., None]
    if isinstance(channel_axis, numbers.Integral) and -4 <= int(channel_axis) < 4:
        return np.moveaxis(volume, int(channel_axis), -1)
    if channel_axis != "last":
        raise ArgumentError("channel_axis", f"must name an axis of the 4-D array, got {channel_axis}")
    return volume


def as_spacing(spacing: ArrayLike | None, ndim: int) -> np.ndarray:
    """The size of a pixel along each axis, as (ndim,) float64. None means ones."""
    sizes = np.ones(ndim) if spacing is None else np.asarray(spacing)
    if sizes.shape != (ndim,) or sizes.dtype.kind not in "iuf" or not ((sizes > 0) & (sizes < np.inf)).all():
        raise ArgumentError("spacing", f"must be {ndim} positive numbers, one for each axis, got {spacing!r}")
    return sizes.astype(float)
