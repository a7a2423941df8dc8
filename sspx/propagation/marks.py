"""The gate for marks: scribbles or probabilities, on an image or a volume."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sspx.errors import ArgumentError
from sspx.inputs import gate

MAX_CLASSES = 4096  # each class is one more solution over the whole graph
_MAX_COLOURS = 4  # a last axis no longer than this holds colours, not a volume's columns


class Scribbles(NamedTuple):
    """The M marked pixels."""

    pixels: tuple[np.ndarray, ...]  # (M,) indices along each axis
    ranks: np.ndarray  # (M,) each one's position in `classes`
    classes: np.ndarray  # the marks that occur, ascending


def as_marks(marks: ArrayLike, image: ArrayLike, spacing: ArrayLike | None) -> np.ndarray:
    """Scribbles as integers of the image's shape, or probabilities as floats with one more axis."""
    array = np.asarray(np.ma.filled(marks, 0) if gate.is_masked_array(marks) else marks)
    if array.dtype.kind not in "biuf" or array.ndim not in (2, 3, 4) or array.size == 0:
        raise ArgumentError(
            "marks", f"must be (H, W) integers or (H, W, K) probabilities, got {array.dtype} of shape {array.shape}"
        )
    seems_volume = array.ndim == 3 and (
        np.asarray(spacing).size == 3
        or np.ndim(image) == 4
        or (array.shape == np.shape(image) and array.shape[2] > _MAX_COLOURS)
    )
    if array.ndim == 2 or (seems_volume and not (np.ndim(image) == 3 and spacing is None and _sums_to_one(array))):
        return _as_integers(array)
    if array.dtype.kind != "f":
        raise ArgumentError(
            "marks",
            f"of shape {array.shape} and type {array.dtype} must be one class number for each pixel, not a colour; "
            "convert probabilities to floats, and give `spacing` if this is a volume",
        )
    plane, image_shape = array.shape[1:], np.shape(image)
    if plane != array.shape[:-1] != image_shape[: len(plane)] and plane in (image_shape[: len(plane)], image_shape[1:]):
        raise ArgumentError(
            "marks", f"of shape {array.shape} must have its classes last; use np.moveaxis(marks, 0, -1)"
        )
    if not 2 <= array.shape[-1] <= MAX_CLASSES:
        raise ArgumentError("marks", f"must end in an axis of 2 to {MAX_CLASSES} classes, got shape {array.shape}")
    return array


def _sums_to_one(array: np.ndarray) -> bool:
    """K bands with K probabilities have the shapes of a volume and its scribbles. Unknown pixels sum to 0 or NaN."""
    if array.dtype.kind != "f":
        return False
    sums = array.sum(-1, dtype=float)
    return bool((sums > 0).any() and not (np.abs(sums[sums > 0] - 1) > 0.05).any())


def _as_integers(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind in "iu":
        return array
    with np.errstate(invalid="ignore"):
        whole = array.astype(np.int32)
    if (whole != array).any():
        raise ArgumentError(
            "marks",
            f"of shape {array.shape} must be whole numbers, with 0 where the class is unknown; "
            "for one class's probabilities p, pass np.stack([1 - p, p], axis=-1)",
        )
    return whole


def find_scribbles(marks: np.ndarray, mask: np.ndarray | None) -> Scribbles:
    """The unmasked pixels that are not zero."""
    pixels = np.unravel_index(np.flatnonzero(marks != 0 if mask is None else (marks != 0) & mask), marks.shape)
    found = marks[pixels]
    classes = np.unique(found)
    if len(classes) == 0:
        raise ArgumentError("marks", "is 0 on every unmasked pixel; mark some pixels of each class with 1, 2 and so on")
    if classes[0] < 0:
        raise ArgumentError("marks", f"must not be negative, got {classes[0]}; use 0 where the class is unknown")
    if len(classes) > MAX_CLASSES:
        raise ArgumentError("marks", f"has {len(classes)} classes, and at most {MAX_CLASSES} are taken")
    return Scribbles(pixels, classes.searchsorted(found), classes)


def check_probabilities(probabilities: np.ndarray, mask: np.ndarray | None) -> None:
    """They need not sum to one, but those of unmasked pixels must be finite, not negative and not all zero."""
    where = True if mask is None else mask[..., None]
    low, high = probabilities.min(where=where, initial=0), probabilities.max(where=where, initial=0)
    if not np.isfinite(high - low):
        raise ArgumentError("marks", "holds NaN or infinity; use zeros where nothing is known, or `mask`")
    if low < 0:
        raise ArgumentError("marks", f"must not be negative, got {low}; take the softmax of logits first")
    if high == 0:
        raise ArgumentError("marks", "is 0 on every unmasked pixel, so there is nothing to spread")
