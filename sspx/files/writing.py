"""Arrays and their meaning to image files, refusing what a format cannot hold."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from sspx.errors import ArgumentError
from sspx.files.atomic import PathLike, atomic_path
from sspx.files.exif import turn_back, with_orientation, without_orientation
from sspx.files.formats import EXIF_SUFFIXES, Format, format_to_write
from sspx.files.meaning import Meaning, alpha_by_count
from sspx.files.raster import Raster
from sspx.files.writers import png, tiff

# Settings that lose as little as is sensible.
_PILLOW_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "WebP": {"lossless": True, "exact": True},
    "AVIF": {"quality": 90, "subsampling": "4:4:4"},
}


def write_image(path: PathLike, image: ArrayLike, *, exif: bytes = b"", like: Meaning | None = None) -> None:
    """Write an image atomically, in the format that the suffix names.

    ``.tif`` and ``.npy`` hold any array as it is. ``.png`` holds up to four channels of 0..65535; ``.jpg``, ``.webp``
    (lossless), ``.avif``, ``.bmp``, ``.pgm`` and ``.ppm`` hold 0..255. In these, booleans and floats within 0..1 are
    scaled to 0..255. Nothing is ever clipped, wrapped round or stripped of its alpha: that is a ValueError.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, C)
        The last of two or four channels is alpha. In a TIFF, a masked array's masked pixels get a no-data value that
        no other pixel has.
    exif
        A block from `read_exif`, for TIFF, PNG, JPEG, WebP or AVIF.
    like
        The `files.Meaning` of the file that the image was made from. A TIFF gets its georeference.

    Examples
    --------
    >>> write_image("labels.png", [[0, 70_000]])
    Traceback (most recent call last):
    ValueError: labels.png holds values from 0 to 65535, got 0 to 70000; use .tif or .npy
    """
    target, pixels = format_to_write(Path(path)), np.asarray(image)
    if pixels.ndim not in (2, 3) or not pixels.size or pixels.dtype.kind not in "biuf":
        raise ArgumentError(
            "image", f"must be numbers of shape (H, W) or (H, W, C), got {pixels.dtype} of {pixels.shape}"
        )
    if exif and "exif" not in target.holds:
        raise ValueError(f"{path} cannot hold EXIF; use one of {', '.join(EXIF_SUFFIXES)}")
    meaning = replace(placed_like(like), alpha=alpha_by_count(np.atleast_3d(pixels).shape[2]), exif=exif)
    _write(path, target, image if isinstance(image, np.ma.MaskedArray) else pixels, meaning)


def write_raster(path: PathLike, raster: Raster) -> None:
    """Write a raster atomically, with as much of its meaning as the format can declare.

    The stored samples are written where the format can say what they are, and otherwise `raster.direct()`. Colours
    stay in their own colour space where the format can name it, and in ``.npy``; otherwise they become sRGB.
    `Meaning.missing_from` tells what was left out.

    Examples
    --------
    >>> import tempfile, sspx
    >>> bands = Raster(np.ones((2, 2, 4), np.int16), Meaning(no_data=-9999))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_raster(Path(folder, "bands.tif"), bands)
    ...     meaning = sspx.files.read_meaning(Path(folder, "bands.tif"))
    >>> meaning.alpha, meaning.no_data
    (None, -9999.0)
    """
    target = format_to_write(Path(path))
    written = raster if _can_store(target, raster) else raster.direct()
    if not _can_name_colours(target, written):
        written = written.in_srgb()
    samples, meaning = written.samples, written.meaning
    if meaning.orientation != 1:
        meaning = replace(meaning, exif=without_orientation(meaning.exif))
        if target.name == "PNG" and not (meaning.georeference or meaning.lossy):
            samples = turn_back(samples, meaning.orientation)
            meaning = replace(meaning, exif=with_orientation(meaning.exif, meaning.orientation))
    pixels = samples[..., 0] if samples.shape[2] == 1 else samples
    _write(path, target, pixels if meaning.no_data is not None else raster.masked(pixels), meaning)


def _can_store(target: Format, raster: Raster) -> bool:
    """Whether a format takes the stored samples as they are."""
    samples, meaning = raster.samples, raster.meaning
    if target.name == "NumPy":
        return meaning.palette is None or meaning.indices_are_data
    if target.reader == "netpbm":
        is_plain = replace(meaning, peak=None, orientation=1).is_plain and not meaning.alpha
        return is_plain and samples.shape[2] == target.channels and samples.dtype in (np.uint8, np.uint16)
    return target.name in ("PNG", "TIFF") and (png if target.name == "PNG" else tiff).can_store(samples, meaning)


def _can_name_colours(target: Format, raster: Raster) -> bool:
    """Only PNG has code points for HDR, and WebP and AVIF are read as RGB, which a grey profile does not fit."""
    if target.name in ("NumPy", "PNG") or not (raster.meaning.profile or raster.meaning.cicp):
        return True
    becomes_rgb = target.name in ("WebP", "AVIF") and raster.samples.shape[2] < 3
    return "profile" in target.holds and not raster.meaning.is_hdr and not becomes_rgb


def placed_like(source: Meaning | None) -> Meaning:
    """The meaning of plain samples that lie where the source does."""
    if source is None or source.georeference is None:
        return Meaning()
    return Meaning(georeference=source.georeference, orientation=source.orientation)


def _write(path: PathLike, target: Format, pixels: np.ndarray, meaning: Meaning) -> None:
    if target.name == "NumPy":
        with atomic_path(path) as draft, draft.open("wb") as file:
            np.save(SimpleNamespace(write=file.write), np.asarray(pixels))  # given the file, NumPy hides why it failed
        return
    samples = np.atleast_3d(pixels)
    if target.name != "PNG":
        meaning = replace(meaning, profile=Raster(samples, meaning).profile())
    if target.name == "TIFF":
        if isinstance(samples, np.ma.MaskedArray) and np.ma.is_masked(samples):
            samples, meaning = _declare_no_data(samples, meaning)
        with atomic_path(path) as draft:
            tiff.write(draft, np.asarray(samples), meaning)
        return
    if target.reader == "netpbm" and meaning.peak and _can_store(target, Raster(samples, meaning)):
        header = f"P{5 if target.channels == 1 else 6} {samples.shape[1]} {samples.shape[0]} {meaning.peak}\n"
        with atomic_path(path) as draft:
            draft.write_bytes(header.encode() + samples.astype(">u2" if meaning.peak > 255 else "u1").tobytes())
        return
    samples = np.ma.filled(samples, 0) if samples.dtype.kind in "fi" else np.asarray(samples)
    samples = _fit_channels(_fit_values(samples, target, path), meaning, target, path)
    with atomic_path(path) as draft:
        if target.name == "PNG":
            draft.write_bytes(png.encode(samples, meaning))
        else:
            options = _PILLOW_OPTIONS.get(target.name, {})
            exif = meaning.exif and b"Exif\0\0" + meaning.exif.removeprefix(b"Exif\0\0")
            Image.fromarray(samples).save(draft, exif=exif, icc_profile=meaning.profile or b"", **options)


def _declare_no_data(masked: np.ma.MaskedArray, meaning: Meaning) -> tuple[np.ndarray, Meaning]:
    """Fill masked pixels with a value that marks no other pixel: the array's fill value, if that will do."""
    missing = np.ma.getmaskarray(masked).any(axis=2)
    samples = masked.data * np.uint8(255) if masked.dtype == bool else masked.data.copy()
    if samples.dtype.kind == "f":
        candidates = [np.nan]
    else:
        limits = np.iinfo(samples.dtype)
        candidates = [limits.min, limits.max, limits.min + 1]
    if masked.dtype != bool and masked.fill_value in samples[missing]:
        candidates.insert(0, masked.fill_value.item())
    for no_data in candidates:
        valid = Meaning(no_data=no_data).valid(samples)
        if np.isnan(no_data) or valid[~missing].all():
            samples[missing & valid] = no_data
            return samples, replace(meaning, no_data=no_data)
    wider = np.promote_types(samples.dtype, np.int8 if samples.dtype.kind == "u" else np.float32)
    return _declare_no_data(np.ma.masked_array(masked.data.astype(wider), masked.mask), meaning)


def _fit_values(samples: np.ndarray, target: Format, path: PathLike) -> np.ndarray:
    if samples.dtype == np.uint8:
        return samples
    low, high, peak = samples.min(), samples.max(), target.peak or 0
    if samples.dtype.kind in "bf":
        if not 0 <= low <= high <= 1:
            raise ValueError(f"{path} takes floats from 0 to 1, got {low:g} to {high:g}; use .tif or .npy")
        return samples * np.uint8(255) if samples.dtype == bool else np.rint(samples * np.float32(255)).astype(np.uint8)
    if low < 0 or high > peak:
        remedy = ".png" if low >= 0 and high <= 65535 else ".tif or .npy"
        raise ValueError(f"{path} holds values from 0 to {peak}, got {low} to {high}; use {remedy}")
    sixteen_bits = high > 255 or (peak > 255 and (samples.dtype.kind, samples.dtype.itemsize) == ("u", 2))
    return samples.astype(np.uint16 if sixteen_bits else np.uint8)


def _fit_channels(samples: np.ndarray, meaning: Meaning, target: Format, path: PathLike) -> np.ndarray:
    if samples.shape[2] in (2, 4) and not meaning.alpha:
        raise ValueError(f"{path} would turn band {samples.shape[2]} into alpha; use .tif or .npy")
    if meaning.alpha and "alpha" not in target.holds:
        if samples[..., -1].min() < 255:
            raise ValueError(f"{path} cannot hold transparency; use .png")
        samples = samples[..., :-1]
    if samples.shape[2] > (target.channels or 0):
        raise ValueError(f"{path} holds at most {target.channels} channels, got {samples.shape[2]}; use .tif or .npy")
    return np.ascontiguousarray(samples[..., 0] if samples.shape[2] == 1 else samples)
