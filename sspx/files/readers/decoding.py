"""What every reader hands over, and how its failures are put into words."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, UnidentifiedImageError

from sspx.files.meaning import Meaning
from sspx.inputs import gate


class Frames(NamedTuple):
    """An open file: how many pictures it holds, and for each its meaning, its stored samples and its time on screen.

    `expanded` is the same frames with their palette expanded, where the decoder does that faster than `Raster`.
    """

    total: int
    describe: Callable[[int], Meaning]
    decode: Callable[[int], np.ndarray]
    seconds: Callable[[int], float] | None = None
    expanded: "Frames | None" = None


class RefusalError(ValueError):
    """A file that is undamaged, but ambiguous or unsupported."""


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
    except (MemoryError, ModuleNotFoundError):
        raise
    except Exception as error:  # each decoder has its own exceptions, from SyntaxError to zlib.error
        raise ValueError(f"{path} is damaged or cut short: {error}") from error


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before the message of a view that refuses it."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def check_size(height: int, width: int) -> None:
    """Refuse a picture past the limit before decoding it."""
    if height * width > gate.MAX_PIXELS:
        raise RefusalError(
            f"{height} × {width} is past the limit of {gate.MAX_PIXELS:,} pixels; "
            "a TIFF, Zarr or NumPy file of any size can be segmented by tiles"
        )
