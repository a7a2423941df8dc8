"""Arrays to image files, refusing what a format cannot hold."""

import struct
import zlib
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from sspx.files.atomic import PathLike, atomic_path
from sspx.files.formats import EXIF_SUFFIXES, STACK_SUFFIXES, WRITABLE_SUFFIXES

# Pillow's 8-bit formats: the most channels that each holds, and settings that lose as little as is sensible.
_JPEG = (3, {"quality": 95, "subsampling": 0})
_EIGHT_BITS: dict[str, tuple[int, dict[str, Any]]] = {
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".webp": (4, {"lossless": True, "exact": True}),
    ".avif": (4, {"quality": 90, "subsampling": "4:4:4"}),
    ".bmp": (3, {}),
    ".pgm": (1, {}),
    ".ppm": (3, {}),
}

_PNG_LEVEL = 3  # of zlib: about a tenth larger than level 6, in a third of the time
_PNG_HEADER_BYTES = 33


def write_image(path: PathLike, image: ArrayLike, *, exif: bytes = b"") -> None:
    """Write an image atomically, in the format that the suffix names.

    ``.tif`` and ``.npy`` hold any array as it is. ``.png`` holds up to four channels of 0..65535; ``.jpg``, ``.webp``
    (lossless), ``.avif``, ``.bmp``, ``.pgm`` and ``.ppm`` hold 0..255. In these, booleans and floats within 0..1 are
    scaled to 0..255. Nothing is ever clipped, wrapped round or stripped of its alpha: that is a ValueError.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, C)
    exif
        A block from `read_exif`, for PNG, JPEG, WebP or AVIF.

    Examples
    --------
    >>> write_image("labels.png", [[0, 70_000]])
    Traceback (most recent call last):
    ValueError: labels.png holds values from 0 to 65535, got 0 to 70000; use .tif or .npy
    """
    suffix, pixels = Path(path).suffix.lower(), np.asarray(image)
    if suffix not in WRITABLE_SUFFIXES:
        raise ValueError(f"{path} must end in one of {', '.join(WRITABLE_SUFFIXES)}")
    if pixels.ndim not in (2, 3) or not pixels.size or pixels.dtype.kind not in "biuf":
        raise ValueError(f"image must be numbers of shape (H, W) or (H, W, C), got {pixels.dtype} of {pixels.shape}")
    if exif and suffix not in EXIF_SUFFIXES:
        raise ValueError(f"{path} cannot hold EXIF; use one of {', '.join(EXIF_SUFFIXES)}")
    if suffix not in STACK_SUFFIXES:
        most_channels, largest = (4, 65535) if suffix == ".png" else (_EIGHT_BITS[suffix][0], 255)
        pixels = _fit_channels(_fit_values(pixels, largest, path), most_channels, path)
    with atomic_path(path) as draft:
        if suffix == ".npy":
            with draft.open("wb") as file:  # given the real file, NumPy would not say why a write failed
                np.save(SimpleNamespace(write=file.write), pixels)
        elif suffix in STACK_SUFFIXES:
            _write_tiff(draft, pixels)
        elif suffix == ".png":
            draft.write_bytes(_encode_png(pixels, exif))
        else:
            Image.fromarray(pixels).save(draft, exif=exif, **_EIGHT_BITS[suffix][1])


def _fit_values(pixels: np.ndarray, largest: int, path: PathLike) -> np.ndarray:
    if pixels.dtype == np.uint8:
        return pixels
    low, high = pixels.min(), pixels.max()
    if pixels.dtype.kind in "bf":
        if not 0 <= low <= high <= 1:
            raise ValueError(f"{path} takes floats from 0 to 1, got {low:g} to {high:g}; use .tif or .npy")
        return np.rint(pixels * np.float32(255)).astype(np.uint8)
    if low < 0 or high > largest:
        remedy = ".png" if low >= 0 and high <= 65535 else ".tif or .npy"
        raise ValueError(f"{path} holds values from 0 to {largest}, got {low} to {high}; use {remedy}")
    sixteen_bits = high > 255 or (largest > 255 and (pixels.dtype.kind, pixels.dtype.itemsize) == ("u", 2))
    return pixels.astype(np.uint16 if sixteen_bits else np.uint8)


def _fit_channels(pixels: np.ndarray, most: int, path: PathLike) -> np.ndarray:
    pixels = np.atleast_3d(pixels)
    if pixels.shape[2] in (2, 4) and most < 4:
        if pixels[..., -1].min() < 255:
            raise ValueError(f"{path} cannot hold transparency; use .png")
        pixels = pixels[..., :-1]
    if pixels.shape[2] > most:
        raise ValueError(f"{path} holds at most {most} channels, got {pixels.shape[2]}; use .tif or .npy")
    return np.ascontiguousarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _encode_png(pixels: np.ndarray, exif: bytes) -> bytes:
    data = bytes(imagecodecs.png_encode(pixels, level=_PNG_LEVEL))
    if not exif:
        return data
    body = b"eXIf" + exif.removeprefix(b"Exif\0\0")
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    return data[:_PNG_HEADER_BYTES] + chunk + data[_PNG_HEADER_BYTES:]


def _write_tiff(path: Path, pixels: np.ndarray) -> None:
    import tifffile

    channels = np.atleast_3d(pixels).shape[2]
    tifffile.imwrite(
        path,
        pixels.reshape(pixels.shape[:2]) if channels == 1 else pixels,
        photometric="rgb" if channels in (3, 4) else "minisblack",
        planarconfig="contig" if channels > 1 else None,
        extrasamples=["unassalpha"] if channels in (2, 4) else None,
        compression="zlib",
        metadata=None,
    )
