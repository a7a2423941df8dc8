"""Image files to upright sRGB arrays."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import ExifTags, Image

from sspx.files.atomic import PathLike
from sspx.files.colour import inks_to_srgb, to_srgb
from sspx.files.decoding import (
    Frames,
    RefusalError,
    Stored,
    check_size,
    decoding,
    is_far_shorter,
    orientation_of,
    turn_upright,
)
from sspx.files.formats import decoder_for

# Formats whose further frames are previews, depth maps or layers of the first.
_ONE_PICTURE = {"MPO", "PSD"}
_PLAIN_MODES = {"L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16B", "I;16L"}

# libpng remarks on every interlaced file; with no handler, Python would print that.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


def read_image(path: PathLike, *, frame: int | None = None) -> np.ndarray:
    """Read an image upright and in sRGB, keeping its alpha and its 16 bits.

    The format is judged by the content, not by the name: whatever Pillow reads, TIFF with any number of bands, and
    NumPy's ``.npy``. Palettes are expanded, a transparent colour becomes an alpha channel, CMYK becomes RGB, and
    1, 2 or 4 bits are stretched to 0..255.

    Parameters
    ----------
    frame
        Which frame of an animation or page of a TIFF stack, from 0. Such a file is refused without it.

    Returns
    -------
    ndarray of shape (H, W) or (H, W, C)
        uint8 or uint16; TIFF and NumPy files keep whatever type they hold.

    Raises
    ------
    ValueError
        If the file is empty, cut short, too large or not an image. The message names the file and what it holds.

    Examples
    --------
    >>> import skimage.data
    >>> read_image(Path(skimage.data.data_dir, "coffee.png")).shape
    (400, 600, 3)
    """
    with _open(Path(path)) as frames:
        if frame is None and frames.total > 1:
            raise RefusalError(
                f"it holds {frames.total} frames; save one alone, or use `sspx video` or read_image(path, frame=0)"
            )
        if not 0 <= (frame or 0) < frames.total:
            raise RefusalError(f"frame must be from 0 to {frames.total - 1}, got {frame}")
        return _develop(frames.decode(frame or 0))


def read_pages(path: PathLike) -> Iterator[np.ndarray]:
    """Every frame of an animation or page of a TIFF stack in turn, as `read_image` gives it."""
    with _open(Path(path)) as frames:
        for index in range(frames.total):
            yield _develop(frames.decode(index))


def read_exif(path: PathLike) -> bytes:
    """A file's EXIF block for `write_image`, or no bytes. Its orientation is removed, as `read_image` applies it.

    Examples
    --------
    >>> import skimage.data
    >>> read_exif(Path(skimage.data.data_dir, "coffee.png"))
    b''
    """
    if decoder_for(Path(path)) != "Pillow":
        return b""
    with decoding(Path(path)), Image.open(path) as picture:
        exif = picture.getexif()
        exif.pop(ExifTags.Base.Orientation, None)
        return exif.tobytes() if exif else b""


def _develop(stored: Stored) -> np.ndarray:
    pixels = turn_upright(stored.pixels, stored.orientation)
    return to_srgb(np.require(pixels, pixels.dtype.newbyteorder("="), ["C", "W", "E"]), stored.profile)


@contextlib.contextmanager
def _open(path: Path) -> Iterator[Frames]:
    decoder = decoder_for(path)
    # Given a name instead of an open file, Pillow scrambles uncompressed TIFFs that lie on their side.
    with path.open("rb") as file, decoding(path):
        if decoder == "NumPy":
            yield _numpy_frames(path)
            return
        if decoder == "TIFF":
            from sspx.files.tiff import open_tiff

            with open_tiff(path) as frames:
                if frames is not None:
                    yield frames
                    return
        yield _pillow_frames(Image.open(file), path)


def _numpy_frames(path: Path) -> Frames:
    pixels = np.load(path, mmap_mode="r")
    if pixels.ndim not in (2, 3, 4):
        raise RefusalError(f"an image has shape (H, W) or (H, W, C), got {pixels.shape}")
    if pixels.ndim == 3 and is_far_shorter(pixels.shape[0], pixels.shape[1:]):
        raise RefusalError(f"its shape {pixels.shape} seems to have the channels first; save it as (H, W, C)")
    frames = pixels if pixels.ndim == 4 else pixels[None]
    check_size(*frames.shape[1:3])
    return Frames(len(frames), lambda index: Stored(np.array(frames[index])))


def _pillow_frames(picture: Image.Image, path: Path) -> Frames:
    total = 1 if picture.format in _ONE_PICTURE else getattr(picture, "n_frames", 1)

    def decode(index: int) -> Stored:
        if total > 1:
            picture.seek(index)
        check_size(picture.height, picture.width)
        profile = None if picture.mode in ("CMYK", "LAB") else picture.info.get("icc_profile")
        pixels = _decode(picture, path, still=total == 1)
        return Stored(pixels, orientation_of(picture), profile)  # after decoding, as Pillow turns TIFFs itself

    return Frames(total, decode)


def _decode(picture: Image.Image, path: Path, still: bool) -> np.ndarray:
    """Pillow cuts 16-bit colour to 8 bits and misses some PNG transparency, so those files go round it."""
    if picture.format == "PNG" and still:
        return imagecodecs.png_decode(path.read_bytes())
    if picture.format == "JPEG2000" and picture.mode in ("RGB", "RGBA"):
        return imagecodecs.jpeg2k_decode(path.read_bytes())
    if picture.format == "PPM" and picture.mode == "RGB":
        codec, _, offset, arguments = picture.tile[0]  # type: ignore[attr-defined]
        if codec == "ppm" and arguments[-1] > 255:
            return np.fromfile(path, ">u2", offset=offset).reshape(picture.height, picture.width, 3)
    if picture.format == "PPM" and picture.mode == "I":
        return np.asarray(picture).astype(np.uint16)
    if picture.mode == "CMYK":
        picture = inks_to_srgb(picture)
    elif picture.mode == "1":
        picture = picture.convert("L")
    elif picture.mode not in _PLAIN_MODES or "transparency" in picture.info:
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    return np.asarray(picture)
