"""Images and their superpixels, drawn as RGB arrays."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx import metrics
from sspx.files.meaning import Meaning
from sspx.files.raster import Raster
from sspx.inputs.gate import as_image, as_labels, as_mask
from sspx.inputs.labelled import as_pixels, as_spacing

Drawable = ArrayLike | Raster
YELLOW = (255, 230, 0)

# Up to this many pixels along the longer side, lines are one pixel wide. Larger images are seen reduced, so their
# lines are widened in proportion.
_SIDE_PER_LINE_WIDTH = 1200
_SLICE_SIDE, _SLICE_GAP = 480, 8  # in pixels: the least that a volume's longest side is drawn, and between slices
_TINT_STEPS = np.array([0.8192, 0.6710, 0.5497])  # multiples of these spread evenly over the colour cube


def as_rgb(
    image: Drawable, *, value_range: tuple[float, float] | None = None, mask: ArrayLike | None = None
) -> np.ndarray:
    """Any image as something to look at: uint8 of shape (H, W, 3).

    Alpha is laid over white, and other bands past the third are not shown. NaN and pixels with no data are black.

    Parameters
    ----------
    image : array or `sspx.files.Raster`
        In an array of uint8 or uint16, the last of two or four channels is alpha. A raster says whether it is.
    value_range
        The values of black and white. By default 0 and 255 for uint8, and otherwise the finite content.
    mask
        The pixels whose content sets that range.

    Examples
    --------
    >>> as_rgb([[0.0, 0.25]]).tolist()
    [[[0, 0, 0], [255, 255, 255]]]
    """
    array = array_of(image)
    pixels = as_image(array, -1 if isinstance(image, Raster) else "last")  # a file declares its axes
    has_alpha = pixels.shape[2] in (2, 4) and pixels.dtype in (np.uint8, np.uint16)
    if isinstance(image, Raster):
        has_alpha = has_alpha and (image.meaning.alpha is not None or image.meaning.palette is not None)
    colours = pixels[..., : 1 if pixels.shape[2] < 3 else 3]
    if colours.dtype != np.uint8 or value_range is not None:
        colours = _stretched(colours, *(value_range or _finite_range(colours, as_mask(mask, pixels.shape, array))))
    if has_alpha:
        alpha = pixels[..., -1:] / np.float32(max(pixels[..., -1].max(), 1))
        colours = np.rint(255 + (colours - np.float32(255)) * alpha)
    picture = np.broadcast_to(colours, (*pixels.shape[:2], 3)).astype(np.uint8, order="C")
    if (valid := as_mask(None, pixels.shape, array)) is not None:
        picture[~valid] = 0
    return picture


def array_of(image: Drawable) -> ArrayLike:
    """A raster's picture, or the array itself."""
    return image.image() if isinstance(image, Raster) else image


def _stretched(colours: np.ndarray, low: float, high: float) -> np.ndarray:
    """From 0 for `low` and for NaN, to 255 for `high`."""
    with np.errstate(over="ignore"):  # a no-data value may be the largest float
        levels = np.subtract(colours, low, dtype=np.result_type(colours, np.float32))
        levels *= 255 / (high - low or 1)
    return np.rint(np.minimum(np.fmax(levels, 0, out=levels), 255, out=levels), out=levels)


def _finite_range(colours: np.ndarray, mask: np.ndarray | None) -> tuple[float, float]:
    values = colours if mask is None else colours[mask]
    values = values[np.isfinite(values)] if values.dtype.kind == "f" else values
    return (float(values.min()), float(values.max())) if values.size else (0, 1)


def _picture_and_rows(image: Drawable, labels: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The image in the contrast of its labelled pixels, and what `as_labels` gives."""
    shape = image.samples.shape if isinstance(image, Raster) else as_image(image).shape
    rows, names = as_labels(labels, shape[:2])
    return as_rgb(image, mask=rows >= 0), rows, names


def draw_boundaries(
    image: Drawable, labels: ArrayLike, *, colour: tuple[int, int, int] = YELLOW, width: int | None = None
) -> np.ndarray:
    """The image with the superpixels' borders drawn in, as uint8 of shape (H, W, 3).

    Parameters
    ----------
    labels : integers or booleans of shape (H, W)
        A mask gets its outline.
    width
        Of the lines, in pixels. By default 1, and more on images large enough to be seen reduced.

    Examples
    --------
    >>> draw_boundaries(np.zeros((1, 3), np.uint8), [[0, 1, 1]]).tolist()
    [[[255, 230, 0], [0, 0, 0], [0, 0, 0]]]
    """
    picture, rows, _ = _picture_and_rows(image, labels)
    return _with_lines(picture, rows, colour, width)


def _with_lines(picture: np.ndarray, rows: np.ndarray, colour: tuple[int, int, int], width: int | None) -> np.ndarray:
    lines = metrics.boundaries(rows + 1)  # the rim of a mask too
    for _ in range((width or round(max(rows.shape) / _SIDE_PER_LINE_WIDTH)) - 1):
        lines[1:] |= lines[:-1]
        lines[:, 1:] |= lines[:, :-1]
    picture.reshape(-1, 3)[np.flatnonzero(lines)] = colour
    return picture


def draw_mean_colours(image: Drawable, labels: ArrayLike) -> np.ndarray:
    """Every superpixel in its mean colour, as uint8 of shape (H, W, 3). Pixels with a negative label are black.

    Examples
    --------
    >>> draw_mean_colours(np.uint8([[10, 20, 90]]), [[0, 0, 1]])[..., 0].tolist()
    [[15, 15, 90]]
    """
    picture, rows, _ = _picture_and_rows(image, labels)
    palette = np.rint(sspx.pool(picture, rows)).astype(np.uint8)
    return sspx.paint(palette, rows)


def draw_tracks(image: Drawable, labels: ArrayLike) -> np.ndarray:
    """A frame with borders, and each superpixel tinted by its label, so that the eye can follow it through a clip.

    Examples
    --------
    >>> draw_tracks(np.zeros((1, 1), np.uint8), [[7]]).shape
    (1, 1, 3)
    """
    picture, rows, names = _picture_and_rows(image, labels)
    tints = (names[:, None] * _TINT_STEPS % 1 * 64).astype(np.uint8)
    picture -= picture >> 2
    picture += np.vstack([tints, np.zeros(3, np.uint8)]).take(rows, axis=0)
    return _with_lines(picture, rows, (255, 255, 255), None)


def draw_slices(
    volume: ArrayLike,
    labels: ArrayLike,
    *,
    spacing: ArrayLike | None = None,
    value_range: tuple[float, float] | None = None,
    means: bool = False,
) -> np.ndarray:
    """The middle slice across each axis of a volume, side by side and true to scale, as uint8 of shape (H, W, 3).

    Parameters
    ----------
    value_range
        The values of black and white. By default the 1st and 99.5th percentiles of the labelled voxels shown.
    means
        Paint the supervoxels in their means, in place of drawing their borders.

    Examples
    --------
    >>> draw_slices(np.zeros((2, 8, 8)), np.zeros((2, 8, 8), int), spacing=(2, 1, 1)).shape
    (480, 1456, 3)
    """
    rows, sides = as_labels(labels)[0], as_spacing(spacing, 3)
    if rows.ndim != 3:
        raise sspx.ArgumentError("labels", f"must be (D, H, W), got shape {rows.shape}")
    samples = as_pixels(volume, rows.shape, "labels", None, -1)[0][..., :3]
    palette = np.pad(sspx.pool(samples, rows), ((0, 1), (0, 0)), constant_values=np.nan) if means else None
    extents, labelled, slices = sides * rows.shape / (sides * rows.shape).max(), rows >= 0, []
    lengths = np.ceil(extents * max(_SLICE_SIDE, *rows.shape)).astype(int)
    shown = [np.arange(length) * side // length for length, side in zip(lengths, rows.shape, strict=True)]
    for axis in range(3):
        filled = labelled.sum(tuple({0, 1, 2} - {axis})).cumsum()
        at = np.ix_(*shown[:axis], [filled.searchsorted(filled[-1] / 2)], *shown[axis + 1 :])
        cut = rows[at].squeeze(axis)
        slices.append((samples[at].squeeze(axis) if palette is None else palette[cut], cut))
    values = np.concatenate([[0.0] * (not labelled.any()), *(image[cut >= 0].ravel() for image, cut in slices)])
    value_range = value_range or tuple(np.nanpercentile(values, [1, 99.5]))
    height, pictures = max(len(cut) for _, cut in slices), []
    for image, cut in slices:
        bands = Raster(image if image.shape[2] != 2 else image[..., [0, 1, 0]], Meaning())  # two: magenta and green
        picture = as_rgb(bands, value_range=value_range)
        picture = picture if means else _with_lines(picture, cut, YELLOW, None)
        pictures.append(np.pad(picture, ((0, height - len(cut)), (0, _SLICE_GAP), (0, 0)), constant_values=255))
    return np.hstack(pictures)[:, :-_SLICE_GAP]
