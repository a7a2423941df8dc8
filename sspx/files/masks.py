"""Masks and weight maps as people save them, and the no-data values that stand for a mask."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sspx.files.atomic import PathLike
from sspx.files.reading import read_image
from sspx.inputs.gate import as_image, as_mask


def read_map(path: PathLike) -> np.ndarray:
    """Read an edge, saliency or importance map as (H, W): the mean of its colours, times its opacity.

    Examples
    --------
    >>> import skimage.data
    >>> read_map(Path(skimage.data.data_dir, "logo.png")).shape
    (500, 500)
    """
    colours, alpha = _split(read_image(path))
    plane = colours[..., 0] if colours.shape[2] == 1 else colours.mean(axis=2, dtype=np.float32)
    return plane if alpha is None else plane * (alpha / np.float32(alpha.max() or 1))


def read_mask(path: PathLike) -> np.ndarray:
    """Read a mask or scribbles as booleans of shape (H, W): what is not black, or on a clear ground what is painted.

    Examples
    --------
    >>> import skimage.data
    >>> read_mask(Path(skimage.data.data_dir, "chessboard_GRAY.png"))[10, [10, 35]].tolist()
    [True, False]
    """
    colours, alpha = _split(read_image(path))
    if alpha is not None and not alpha.all():
        return alpha != 0
    with Path(path).open("rb") as file:
        is_jpeg = file.read(2) == b"\xff\xd8"  # which leaves faint noise on black
    return colours.max(axis=2) > colours.max() / 2 if is_jpeg else np.asarray(colours.any(axis=2))


def _split(image: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Colours, and alpha unless it is absent or wholly opaque."""
    pixels = as_image(image)
    if pixels.shape[2] not in (2, 4):
        return pixels, None
    alpha = pixels[..., -1]
    return pixels[..., :-1], None if 0 < alpha.min() == alpha.max() else alpha


def data_mask(image: ArrayLike, no_data: float, *, mask: ArrayLike | None = None) -> np.ndarray:
    """A `mask` for `segment`: False where every band equals `no_data`, any band is not finite, or `mask` is False.

    Examples
    --------
    >>> data_mask([[[0, 0], [0, 5], [np.nan, 5]]], 0).tolist()
    [[False, True, False]]
    """
    pixels = as_image(image)
    given = as_mask(mask, pixels.shape)
    present, usable = np.zeros(pixels.shape[:2], bool), np.ones(pixels.shape[:2], bool)
    for band in np.moveaxis(pixels, 2, 0):
        present |= band != no_data
        usable &= np.isfinite(band)
    return present & usable if given is None else present & usable & given
