"""Arrays and their meaning to image files, refusing what a format cannot hold."""

import struct
import zlib
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from sspx.errors import ArgumentError
from sspx.files import colour
from sspx.files.atomic import PathLike, atomic_path
from sspx.files.exif import turn_back, without_orientation
from sspx.files.formats import EXIF_SUFFIXES, Format, format_to_write
from sspx.files.meaning import Meaning, alpha_by_count
from sspx.files.raster import Raster
from sspx.files.readers.png import LIBPNG_MAX_SIDE

# Settings that lose as little as is sensible.
_PILLOW_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "WebP": {"lossless": True, "exact": True},
    "AVIF": {"quality": 90, "subsampling": "4:4:4"},
}
_PNG_LEVEL = 3  # of zlib: about a tenth larger than level 6, in a third of the time
_PNG_HEADER_BYTES = 33
_ORIENTATION_TAG, _NO_DATA_TAG = 274, 42113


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
        A block from `read_exif`, for PNG, JPEG, WebP or AVIF.
    like
        The meaning of the file that the image was made from. A TIFF is put in the same place on the map.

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
    """Write `raster.direct()` atomically, with as much of its meaning as the format can declare.

    Colours stay in their own colour space, except in BMP, PGM and PPM, which cannot name one and get sRGB.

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
    target, direct = format_to_write(Path(path)), raster.direct()
    samples, meaning = direct.samples, direct.meaning
    if target.name != "NumPy" and ("profile" not in target.holds or meaning.is_hdr):
        samples, meaning = colour.to_srgb(samples, meaning), replace(meaning, profile=None, cicp=None)
    if meaning.orientation != 1:
        meaning = replace(meaning, exif=without_orientation(meaning.exif))
    pixels = samples[..., 0] if samples.shape[2] == 1 else samples
    _write(path, target, pixels if meaning.no_data is not None else raster.masked(pixels), meaning)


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
    meaning = replace(meaning, profile=colour.profile_of(meaning, grey=samples.shape[2] < 3))
    if target.name == "TIFF":
        import tifffile

        if isinstance(samples, np.ma.MaskedArray) and np.ma.is_masked(samples):
            samples, meaning = _declare_no_data(samples, meaning)
        with atomic_path(path) as draft, tifffile.TiffWriter(draft, bigtiff=samples.nbytes > 2**32 - 2**25) as tiff:
            write_tiff_page(tiff, np.asarray(samples), meaning)
        return
    samples = np.ma.filled(samples, 0) if samples.dtype.kind in "fi" else np.asarray(samples)
    samples = _fit_channels(_fit_values(samples, target, path), meaning, target, path)
    with atomic_path(path) as draft:
        if target.name == "PNG":
            draft.write_bytes(_encode_png(samples, meaning))
        else:
            options = _PILLOW_OPTIONS.get(target.name, {})
            Image.fromarray(samples).save(draft, exif=meaning.exif, icc_profile=meaning.profile or b"", **options)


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
        return np.rint(samples * np.float32(255)).astype(np.uint8)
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


def _encode_png(samples: np.ndarray, meaning: Meaning) -> bytes:
    encode = imagecodecs.png_encode if max(samples.shape) <= LIBPNG_MAX_SIDE else imagecodecs.spng_encode
    data, chunks = bytes(encode(samples, level=_PNG_LEVEL)), []
    if meaning.profile:
        chunks.append(b"iCCPICC profile\0\0" + zlib.compress(meaning.profile))
    if meaning.exif:
        chunks.append(b"eXIf" + meaning.exif.removeprefix(b"Exif\0\0"))
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"".join([data[:_PNG_HEADER_BYTES], *framed, data[_PNG_HEADER_BYTES:]])


def tiff_tags(meaning: Meaning) -> list[tuple[int, str, int, Any, bool]]:
    """The `extratags` with which tifffile declares a georeference and a no-data value."""
    tags = meaning.georeference.tiff_tags() if meaning.georeference else []
    if meaning.no_data is not None:
        tags.append((_NO_DATA_TAG, "s", 0, str(meaning.no_data).removesuffix(".0"), False))
    return tags


def write_tiff_page(tiff: Any, samples: np.ndarray, meaning: Meaning) -> None:
    """Append (H, W, C) intensities to a tifffile writer."""
    tags, bands = tiff_tags(meaning), samples.shape[2]
    if meaning.georeference and meaning.orientation != 1:  # the georeference is of the rows as they were stored
        samples = turn_back(samples, meaning.orientation)
        tags.append((_ORIENTATION_TAG, "H", 1, meaning.orientation, False))
    colours = 3 if bands in (3, 4) and not (bands == 3 and meaning.alpha) else 1
    extra = ["unspecified"] * (bands - colours - bool(meaning.alpha)) + ["unassalpha"] * bool(meaning.alpha)
    tiff.write(
        samples[..., 0] if bands == 1 else samples,
        photometric="rgb" if colours == 3 else "minisblack",
        planarconfig="contig" if bands > 1 else None,
        extrasamples=extra or None,
        compression="zlib",
        metadata=None,
        iccprofile=meaning.profile,
        extratags=tags,
    )
