"""The input gate: every array that a user brings is checked and converted here, once."""

import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

MAX_PIXELS = 500_000_000  # keeps every pixel and crack index within 32 bits; larger images go by tiles
_STRIP_VALUES = 1 << 18  # numbers converted at a time: small enough to stay in the cache
_OUTLIER_SHARE = 0.001  # the share of values at either end that may be hot pixels or no-data codes
_OUTLIER_SPANS = 8  # how many times wider than the rest they must make the range before they are clipped


def as_image(image: ArrayLike, channel_axis: int | None = -1) -> np.ndarray:
    """Check an image and return it as (H, W, C), without copying where possible.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array, nested lists or PIL image
        Any real dtype, which is kept. A 3-D array is never taken for a volume.
    channel_axis
        Which axis of a 3-D array holds the channels.

    Examples
    --------
    >>> as_image([[0, 1, 2], [3, 4, 5]]).shape
    (2, 3, 1)
    """
    array = np.asarray(_with_true_colours(image))
    if array.dtype.kind not in "biuf":
        raise ValueError(f"image must be an array of real numbers, got {array.dtype}; read files with read_image")
    if array.ndim not in (2, 3) or array.size == 0:
        raise ValueError(f"image must be (H, W) or (H, W, C) and not empty, got shape {array.shape}")
    if array.ndim == 2:
        array = array[..., None]
    elif channel_axis not in (-3, -2, -1, 0, 1, 2):
        raise ValueError(f"channel_axis must name an axis of the 3-D image, got {channel_axis}; volumes are not taken")
    elif channel_axis not in (-1, 2):
        array = np.moveaxis(array, channel_axis, -1)
    if array.shape[0] * array.shape[1] > MAX_PIXELS:
        raise ValueError(f"image of shape {array.shape} has more than {MAX_PIXELS:,} pixels; use segment_tiled")
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())


def _with_true_colours(image: Any) -> Any:
    """A PIL image's numbers are palette indices or inks in some modes."""
    if getattr(image, "mode", None) in ("P", "PA", "CMYK", "YCbCr", "HSV", "LAB"):
        return image.convert("RGBA" if image.has_transparency_data else "RGB")
    return image


def as_mask(
    mask: ArrayLike | None, shape: tuple[int, ...], image: object = None, channel_axis: int | None = -1
) -> np.ndarray | None:
    """The pixels to use, as a boolean array, or None for all. A NumPy masked array brings its own mask."""
    if mask is not None:
        mask = np.asarray(mask)
        if mask.shape != shape[:2] or mask.dtype.kind not in "biuf":
            raise ValueError(f"mask must be booleans of shape {shape[:2]}, got {mask.dtype} of shape {mask.shape}")
        mask = np.require(mask, bool, ["C", "W"])
    if hasattr(image, "mask") and isinstance(image, np.ma.MaskedArray):
        present = np.asarray(~as_image(np.ma.getmaskarray(image), channel_axis).any(-1))
        mask = present if mask is None else mask & present
    return None if mask is None or mask.all() else mask


def as_count(value: object, name: str, least: int = 1) -> int:
    """A whole number, from `least` up."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number from {least} up, got {value!r}")
    return int(value)


def as_labels(labels: ArrayLike, shape: tuple[int, ...] | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Check a label image and number its labels without gaps.

    Returns
    -------
    rows : (H, W) int32
        Each pixel's position in `label`, or -1 where its label is negative.
    label : (n,) integers
        The labels that occur, ascending.

    Examples
    --------
    >>> rows, label = as_labels([[7, 7, -1, 3]])
    >>> rows.tolist(), label.tolist()
    ([[1, 1, -1, 0]], [3, 7])
    """
    array = np.asarray(labels)
    if array.dtype.kind not in "biu":
        raise ValueError(f"labels must be integers, got {array.dtype}; convert them with .astype(int)")
    if array.ndim != 2 or array.size == 0 or (shape is not None and array.shape != tuple(shape[:2])):
        wanted = "(H, W)" if shape is None else tuple(shape[:2])
        raise ValueError(f"labels must have the image's shape {wanted}, got {array.shape}")
    highest = max(int(array.max()), 0)
    if highest > 4 * array.size or highest >= 2**31 - 1:
        label = np.unique(array[array >= 0])
        return np.where(array >= 0, np.searchsorted(label, array), -1).astype(np.int32, order="C"), label
    rows = (np.maximum(array, -1) if array.dtype.kind == "i" else array).astype(np.int32, order="C", copy=False)
    occurs = np.zeros(highest + 2, bool)  # the last entry is for -1
    occurs[rows] = True
    label = np.flatnonzero(occurs[:-1])
    if len(label) <= highest:
        position = np.cumsum(occurs, dtype=np.int32) - 1
        position[-1] = -1
        rows = position[rows]
    return rows, label


def as_plane(values: ArrayLike, name: str, mask: np.ndarray | None = None) -> np.ndarray:
    """A finite two-dimensional map as float32. Values that a mask of its size hides are replaced."""
    array = np.asarray(values)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim != 2 or array.size == 0 or array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be a 2-D array of real numbers, got {array.dtype} of shape {array.shape}")
    if mask is not None and mask.shape == array.shape:
        array = np.where(mask, array, array.flat[mask.argmax()])
    array = np.require(array, np.float32, ["C", "W"])
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity; replace those values")
    return array


def as_map(values: ArrayLike, shape: tuple[int, ...], name: str) -> np.ndarray:
    """Stretch a map of any size and scale to (H, W) float32 in [0, 1]. A constant map gives zeros.

    Examples
    --------
    >>> as_map([[10, 30]], (1, 4), "saliency").tolist()
    [[0.0, 0.25, 0.75, 1.0]]
    """
    plane = as_plane(values, name)
    low, high = plane.min(), plane.max()
    return resize((plane - low) / (high - low if high > low else 1), shape)


def resize(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A float32 plane at another size, interpolated linearly and smoothed where it shrinks."""
    if plane.shape == tuple(shape[:2]):
        return plane
    from PIL import Image

    return np.array(Image.fromarray(plane).resize((shape[1], shape[0]), Image.Resampling.BILINEAR))


def strips(image: np.ndarray, mask: np.ndarray | None, top: int, bottom: int) -> Iterator[tuple[int, np.ndarray]]:
    """The first row and contiguous pixels of each strip between two rows. Masked pixels copy an unmasked one."""
    step = max(1, _STRIP_VALUES // image[0].size)
    pixel = np.dtype((np.void, image.shape[2] * image.itemsize))
    if mask is not None:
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
        raise ValueError(
            "image holds NaN or infinity; replace those pixels, or give segment a mask= that is False on them"
        )
    return low, high


def without_outliers(low: float, high: float, sample: np.ndarray) -> tuple[float, float]:
    """Narrow a range that a few hot pixels have stretched, since they would flatten everything else."""
    ordered = np.sort(sample, axis=None)
    if ordered.size:
        skipped = int(np.ceil(_OUTLIER_SHARE * ordered.size)) if ordered.size >= 1 / _OUTLIER_SHARE else 0
        first, last = float(ordered[skipped]), float(ordered[-1 - skipped])
        span = last - first
        if 0 < _OUTLIER_SPANS * span < high - low:
            return max(low, first - span / 2), min(high, last + span / 2)
    return low, high
