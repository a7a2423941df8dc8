"""Reading a file once, as a `Raster`, and the functions that give one view of it."""

import contextlib
import importlib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from sspx.files.atomic import PathLike
from sspx.files.exif import turn_upright, without_orientation
from sspx.files.formats import format_of
from sspx.files.meaning import Meaning
from sspx.files.raster import Raster
from sspx.files.readers.decoding import Frames, RefusalError, decoding, naming


def read_raster(path: PathLike, *, frame: int | None = None) -> Raster:
    """Read a file's stored samples and what they mean. The arguments and errors are those of `read_image`.

    Examples
    --------
    >>> import skimage.data
    >>> logo = read_raster(Path(skimage.data.data_dir, "logo.png"))
    >>> logo.samples.shape, logo.meaning.alpha
    ((500, 500, 4), 'straight')
    """
    with open_frames(Path(path)) as frames:
        return _chosen_raster(frames, frame)


def read_meaning(path: PathLike) -> Meaning:
    """What a file declares about its first frame. No pixels are decoded, so it may be of any size.

    Examples
    --------
    >>> import skimage.data
    >>> read_meaning(Path(skimage.data.data_dir, "rocket.jpg")).lossy
    True
    """
    with open_frames(Path(path)) as frames:
        return frames.describe(0)


def read_image(path: PathLike, *, frame: int | None = None) -> np.ndarray:
    """Read an image upright and in sRGB, keeping its alpha and its 16 bits.

    The format is judged by the content, not by the name: whatever Pillow reads, HEIC, JPEG XL, TIFF with any number of
    bands, and NumPy's ``.npy``. Palettes are expanded, a transparent colour becomes an alpha channel, CMYK becomes
    RGB, and fewer than 8 bits are stretched to 0..255.

    Parameters
    ----------
    frame
        Which frame of an animation or page of a TIFF stack, from 0. Such a file is refused without it.

    Returns
    -------
    ndarray of shape (H, W) or (H, W, C)
        uint8 or uint16, unless the file holds another type. If the file declares that some pixels have no data, this
        is a masked array, and `segment` leaves those pixels out.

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
    with open_frames(Path(path)) as frames:
        raster = _chosen_raster(frames.expanded or frames, frame)
    with naming(Path(path)):
        return raster.image()


def read_labels(path: PathLike) -> np.ndarray:
    """Read a label map as integers of shape (H, W).

    A palette image gives its indices, a grey one its stored values, and a colour one a number for each colour. JPEG is
    refused, because it invents values along every border.

    Examples
    --------
    >>> import skimage.data
    >>> read_labels(Path(skimage.data.data_dir, "chessboard_GRAY.png"))[10, [10, 35]].tolist()
    [255, 0]
    """
    return _read_view(path, Raster.labels)


def read_mask(path: PathLike) -> np.ndarray:
    """Read a mask or scribbles as (H, W) booleans: what is not zero or, on a transparent background, what is painted.

    Examples
    --------
    >>> import skimage.data
    >>> read_mask(Path(skimage.data.data_dir, "chessboard_GRAY.png"))[10, [10, 35]].tolist()
    [True, False]
    """
    return _read_view(path, Raster.mask)


def read_map(path: PathLike) -> np.ndarray:
    """Read an edge, saliency or importance map as (H, W): the mean of its stored colours, times its opacity.

    Examples
    --------
    >>> import skimage.data
    >>> read_map(Path(skimage.data.data_dir, "logo.png")).shape
    (500, 500)
    """
    return _read_view(path, Raster.weights)


def read_exif(path: PathLike) -> bytes:
    """A file's EXIF block for `write_image`, or no bytes. Its orientation is removed, as `read_image` applies it.

    Examples
    --------
    >>> import skimage.data
    >>> read_exif(Path(skimage.data.data_dir, "coffee.png"))
    b''
    """
    return without_orientation(read_meaning(path).exif)


def _chosen_raster(frames: Frames, frame: int | None) -> Raster:
    if frame is None and frames.total > 1:
        raise RefusalError(
            f"it holds {frames.total} frames; save one alone, or use `sspx video` or read_image(path, frame=0)"
        )
    if not 0 <= (frame or 0) < frames.total:
        raise RefusalError(f"frame must be from 0 to {frames.total - 1}, got {frame}")
    return raster_at(frames, frame or 0)


def _read_view(path: PathLike, view: Callable[[Raster], np.ndarray]) -> np.ndarray:
    raster = read_raster(path)
    with naming(Path(path)):
        return view(raster)


@contextlib.contextmanager
def open_frames(path: Path) -> Iterator[Frames]:
    """Open a file with its format's reader. A failure within the block is a ValueError that names the file."""
    name = format_of(path).reader
    reader = importlib.import_module(name if "." in name else f"sspx.files.readers.{name}")
    with path.open("rb") as file, decoding(path):
        yield reader.open_frames(file)


def raster_at(frames: Frames, index: int) -> Raster:
    """Decode one frame, upright and in this machine's byte order."""
    meaning, samples = frames.describe(index), np.atleast_3d(frames.decode(index))
    samples = samples.astype(samples.dtype.newbyteorder("="), copy=False)
    return Raster(turn_upright(samples, meaning.orientation), meaning)
