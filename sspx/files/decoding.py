"""What every decoder hands over, and how its failures are put into words."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from sspx.inputs import gate


class Stored(NamedTuple):
    """A picture as its file holds it."""

    pixels: np.ndarray
    orientation: int = 1
    profile: bytes | None = None


class Frames(NamedTuple):
    """An open file: how many pictures it holds, and how to decode one."""

    total: int
    decode: Callable[[int], Stored]


class RefusalError(ValueError):
    """A sound file that sspx will not guess about."""


@contextlib.contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises into a ValueError that names the file."""
    try:
        yield
    except (RefusalError, Image.DecompressionBombError) as error:
        raise ValueError(f"{path}: {error}") from None
    except UnidentifiedImageError:
        with path.open("rb") as file:
            start = file.read(12)
        raise ValueError(f"{path} is not an image, or its header is damaged: it starts with {start!r}") from None
    except MemoryError:
        raise
    except Exception as error:  # each decoder has its own exceptions, from SyntaxError to zlib.error
        raise ValueError(f"{path} is damaged or cut short: {error}") from error


def turn_upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Apply one of EXIF's eight orientations."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def orientation_of(picture: Image.Image) -> int:
    """The EXIF orientation, from the header alone: PNG's own ``getexif`` would decode every pixel to look further."""
    return Image.Image.getexif(picture).get(ExifTags.Base.Orientation, 1)


def check_size(height: int, width: int) -> None:
    """Refuse a picture past the limit before decoding it."""
    if height * width > gate.MAX_PIXELS:
        raise RefusalError(
            f"{height} × {width} is past the limit of {gate.MAX_PIXELS:,} pixels; "
            "a TIFF, Zarr or NumPy file of any size can be segmented by tiles"
        )


def is_far_shorter(length: int, others: tuple[int, ...]) -> bool:
    """Whether one axis of an array with no named axes can only be its channels, judging by the other two."""
    return max(4 * length, 16) <= min(others)
