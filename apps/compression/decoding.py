"""`decompress`: from the bytes of an .sspx file to its pixels."""

import math
import numbers
from collections.abc import Sequence

import numpy as np

import sspx
from sspx import ArgumentError
from sspx.apps.compression.format.container.file_header import Coding, FileHeader
from sspx.apps.compression.format.container.framing import Envelope, unpack, unseal
from sspx.apps.compression.format.container.pixels import decode_pixels
from sspx.apps.compression.format.container.sections import changes_the_picture, unpack_meaning
from sspx.apps.compression.format.container.tiling import Box
from sspx.apps.compression.format.errors import FormatError
from sspx.apps.compression.format.version1.file import unpack_version1
from sspx.apps.compression.format.version1.header import Header, Method

DEFAULT_MAX_PIXELS = 1 << 26
_PIXELS_PER_BYTE = 1000
_PIXEL_BYTES = 8  # as of 16-bit RGBA; a larger pixel counts as several


def decompress(
    data: bytes,
    *,
    box: Sequence[int] | None = None,
    partial: bool = False,
    max_pixels: int | None = DEFAULT_MAX_PIXELS,
    workers: int = 1,
) -> np.ndarray:
    """Decode an .sspx file.

    Parameters
    ----------
    data : bytes
        What `compress` returned. A `memoryview` or an `mmap` will do.
    box : (top, left, bottom, right), optional
        Return only ``image[top:bottom, left:right]``. Of a large image, only the tiles that it touches are read.
    partial
        Draw what arrived of a file that is cut short. What is cut cannot be checked against its checksum.
    max_pixels
        Refuse to decode more, since a few bytes can stand for any number. A pixel of over 8 bytes counts in
        proportion. None lifts the limit.
    workers
        Threads, among which a large image's tiles are shared. The pixels do not depend on it.

    Returns
    -------
    ndarray
        With the dtype, the bands and, without `box`, the shape of the array that was compressed. A file that was made
        from a raster gives its picture in sRGB, as `sspx.read_image` would; `decompress_raster` gives its samples.

    Raises
    ------
    FormatError
        If the data is cut short, damaged, of another format, of a newer version, or beyond `max_pixels`.
        It is a `ValueError`.

    Examples
    --------
    >>> from sspx.apps.compression import compress
    >>> decompress(compress(np.array([[3, 200]], np.uint8), max_error=0))
    array([[  3, 200]], dtype=uint8)
    """
    header, samples = decode_samples(data, box, partial, max_pixels, workers)
    if not changes_the_picture(header):
        return samples
    return np.asarray(sspx.files.Raster(np.atleast_3d(samples), unpack_meaning(header)).image())


def decode_samples(
    data: bytes, box: Sequence[int] | None, partial: bool, max_pixels: int | None, workers: int
) -> tuple[FileHeader, np.ndarray]:
    """A file's header, and its samples as they are stored."""
    check_count("workers", workers)
    envelope = open_file(data, partial)
    if envelope.version == 1:
        file = unpack_version1(envelope)
        window = _checked_box(box, file.header.shape)
        check_pixels(file.header.shape[:2], 1, max_pixels)
        return _as_version2(file.header), np.ascontiguousarray(file.pixels()[window.slices])
    header, tiles = unpack(envelope, partial)
    window = _checked_box(box, header.shape)
    check_pixels(max(window.size, _working_size(header), key=math.prod), pixel_bytes(header), max_pixels)
    return header, decode_pixels(header, tiles, window, workers).reshape(*window.size, *header.shape[2:])


def header_of(data: bytes, partial: bool) -> FileHeader:
    """What a file of either version says about its image."""
    envelope = open_file(data, partial)
    return _as_version2(unpack_version1(envelope).header) if envelope.version == 1 else unpack(envelope, partial)[0]


def _as_version2(header: Header) -> FileHeader:
    """Version 1 took its depth from the content, so that says nothing of what is white."""
    dtype, metadata = np.dtype(header.dtype), users_sections(header.metadata)
    coding = Coding.LEVELS if header.method >= Method.SAMPLES else Coding.LOSSY
    return FileHeader(header.shape, dtype, 8 * dtype.itemsize, header.has_alpha, coding=coding, sections=metadata)


def users_sections(sections: dict[str, bytes]) -> dict[str, bytes]:
    """The metadata. Names that start with a dot are the format's own."""
    return {name: data for name, data in sections.items() if not name.startswith(".")}


def open_file(data: bytes, partial: bool = False) -> Envelope:
    """Check that an argument holds an .sspx file of a known version."""
    try:
        view = memoryview(data).cast("B")
    except TypeError:
        problem = f"must be the bytes of an .sspx file, not {type(data).__name__}; try Path.read_bytes()"
        raise ArgumentError("data", problem) from None
    return unseal(view, partial)


def check_count(name: str, value: object) -> None:
    """Refuse an argument that is not a whole number from 1 up."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < 1:
        raise ArgumentError(name, f"must be a whole number from 1 up, got {value!r}")


def check_pixels(size: tuple[int, ...], n_bytes: int, max_pixels: int | None) -> None:
    """Refuse to decode a height and width, with `n_bytes` to a pixel, if they exceed `max_pixels`."""
    if max_pixels is None:
        return
    check_count("max_pixels", max_pixels)
    count = -(-size[0] * size[1] * max(n_bytes, _PIXEL_BYTES) // _PIXEL_BYTES)
    if count > max_pixels:
        weight = f" of {n_bytes} bytes, which count as {count:,}" if n_bytes > _PIXEL_BYTES else ""
        raise FormatError(
            f"data has {size[0]:,} x {size[1]:,} pixels{weight}, and `max_pixels` is {max_pixels:,}; "
            "raise that if you trust the file"
        )


def max_pixels_for(data: bytes) -> int:
    """The `max_pixels` under which files on disk are read: the default, or 1,000 for each byte if that is more.

    Examples
    --------
    >>> max_pixels_for(bytes(100_000))
    100000000
    """
    return max(DEFAULT_MAX_PIXELS, _PIXELS_PER_BYTE * len(data))


def pixel_bytes(header: FileHeader) -> int:
    """The size of a decoded pixel."""
    return header.n_bands * header.dtype.itemsize


def _working_size(header: FileHeader) -> tuple[int, int]:
    """What the smallest window takes decoding: a tile as it is coded, and its exceptions at full size."""
    size = header.tiling.tile_size
    return size if header.has_exceptions else header.coded_size(size)


def _checked_box(box: Sequence[int] | None, shape: tuple[int, ...]) -> Box:
    whole = Box(0, 0, shape[0], shape[1])
    if box is None:
        return whole
    if np.shape(box) == (4,) and np.asarray(box).dtype.kind in "iu":
        window = Box(*map(int, box))
        if window & whole == window and min(window.size) > 0:
            return window
    raise ArgumentError(
        "box", f"must be whole numbers (top, left, bottom, right) round some of the {shape[:2]} pixels, got {box!r}"
    )
