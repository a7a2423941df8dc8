"""What a version 2 file says about its image, and the bytes that say it."""

import math
from dataclasses import dataclass, field
from enum import IntEnum, IntFlag, auto

import numpy as np

from sspx.apps.compression.format.container.fields import Fields, counted, malformed, newer, number, varint
from sspx.apps.compression.format.container.tiling import Tiling
from sspx.apps.compression.format.errors import FormatError

MAX_SIDE, MAX_BANDS = 1 << 20, 65535
MAX_TILE_PIXELS, MAX_TILE_SAMPLES = 1 << 22, 1 << 26  # as coded; these bound a decoder's working memory
_MAX_EXCEPTION_PIXELS = 1 << 29  # in a tile; its maps are never shrunk, and their positions must fit 32 bits
MAX_EXACT_INTEGER = 1 << 52  # up to here a float64 holds every integer and every half
DTYPES = tuple(map(np.dtype, ("u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "bool", "f2", "f4", "f8")))


class Coding(IntEnum):
    """How the tiles hold the samples."""

    LOSSY = 0  # in lossy streams, on a scale from 0 to 255 across each band's range
    BITS = 1  # in a stream of samples, bit for bit
    LEVELS = 2  # in a stream of samples, as steps up from the low end of each band's range


class _Flag(IntFlag):
    """The two lowest bits hold the coding. The flags that small files need come first, to fit in one byte."""

    BANDS = 4
    ALPHA = auto()
    SHRUNK = auto()
    EXCEPTIONS = auto()
    SECTIONS = auto()
    TYPE = auto()
    TILED = auto()
    RANGES = auto()
    NO_DATA = auto()
    PROTECTS_ZERO = auto()
    HIDES_CLEAR = auto()
    LABELS = auto()


@dataclass(frozen=True)
class FileHeader:
    """Everything in a file but its tiles."""

    shape: tuple[int, ...]
    dtype: np.dtype = DTYPES[0]
    depth: int = 8  # the nominal bits of unsigned integers, and 0 for other types
    has_alpha: bool = False  # whether the last band is alpha
    coding: Coding = Coding.LOSSY
    step: float = 1  # of LEVELS
    max_error: float = 0  # of LEVELS
    ranges: tuple[tuple[float, float], ...] = ()  # see `range_of`
    no_data: np.generic | None = None
    protects_zero: bool = False  # 0 is treated like a no-data value, without being declared one
    hides_clear: bool = False  # the other bands are 0 wherever alpha is
    has_exceptions: bool = False
    has_labels: bool = False
    shrink: int = 0  # see `coded_size`
    is_soft: bool = False  # whether shrunk tiles are enlarged with the B-spline
    tile_size: tuple[int, int] | None = None
    overlap: int = 0
    sections: dict[str, bytes] = field(default_factory=dict)

    @property
    def n_bands(self) -> int:
        return math.prod(self.shape[2:])

    @property
    def tiling(self) -> Tiling:
        return Tiling((self.shape[0], self.shape[1]), self.tile_size or (self.shape[0], self.shape[1]), self.overlap)

    @property
    def groups(self) -> list[range]:
        """The bands of each lossy stream: three at a time while there are three, and then one. Alpha is alone."""
        n_grouped = (self.n_bands - self.has_alpha) // 3 * 3
        triples = [range(first, first + 3) for first in range(0, n_grouped, 3)]
        return triples + [range(band, band + 1) for band in range(n_grouped, self.n_bands)]

    @property
    def protected(self) -> np.generic | None:
        """The value that a sample takes only if it had it."""
        return self.dtype.type(0) if self.protects_zero else self.no_data

    def range_of(self, band: int) -> tuple[float, float]:
        """The least and greatest value that coding gives a band. The last range serves all later bands."""
        return self.ranges[min(band, len(self.ranges) - 1)] if self.ranges else (0.0, 2.0**self.depth - 1)

    def coded_size(self, size: tuple[int, int]) -> tuple[int, int]:
        """The height and width of a tile's lossy streams. `shrink` is a small float, with 8 steps to an octave."""
        eighths = 8 + self.shrink % 8 << self.shrink // 8
        return -(-8 * size[0] // eighths), -(-8 * size[1] // eighths)


def pack_header(header: FileHeader) -> bytes:
    """The header's fields. Those that an 8-bit colour picture of one tile can do without are behind flags."""
    no_data = b"" if header.no_data is None else np.array(header.no_data, header.dtype.newbyteorder(">")).tobytes()
    ends = b"".join(number(end) for pair in header.ranges for end in pair)
    sections = b"".join(counted(b"\0" + name.encode()) + counted(data) for name, data in header.sections.items())
    optional = {  # in the order of the file
        _Flag.BANDS: (header.shape[2:] != (3,), varint(sum(header.shape[2:]))),
        _Flag.TYPE: ((header.dtype, header.depth) != (DTYPES[0], 8), bytes([DTYPES.index(header.dtype), header.depth])),
        _Flag.SHRUNK: (header.shrink or header.is_soft, bytes([header.shrink | header.is_soft << 7])),
        _Flag.TILED: (header.tile_size, b"".join(map(varint, (*header.tiling.tile_size, header.overlap)))),
        _Flag.RANGES: (header.ranges, varint(len(header.ranges)) + ends),
        _Flag.NO_DATA: (no_data, no_data),
        _Flag.SECTIONS: (header.sections, varint(len(header.sections)) + sections),
        _Flag.ALPHA: (header.has_alpha, b""),
        _Flag.EXCEPTIONS: (header.has_exceptions, b""),
        _Flag.PROTECTS_ZERO: (header.protects_zero, b""),
        _Flag.HIDES_CLEAR: (header.hides_clear, b""),
        _Flag.LABELS: (header.has_labels, b""),
    }
    present = {flag: data for flag, (is_present, data) in optional.items() if is_present}
    start = b"".join(map(varint, (*header.shape[:2], header.coding + sum(present))))
    levels = number(header.step) + number(header.max_error) if header.coding == Coding.LEVELS else b""
    return start + levels + b"".join(present.values())


def read_header(fields: Fields) -> FileHeader:
    """The inverse of `pack_header`, which checks every field."""
    height, width, flags = fields.varint(), fields.varint(), fields.varint()
    if flags >= 2 * _Flag.LABELS or flags & 3 == 3:
        raise newer("a feature")
    coding = Coding(flags & 3)
    step, max_error = (fields.number(), fields.number()) if coding == Coding.LEVELS else (1, 0)
    n_bands = fields.varint() if flags & _Flag.BANDS else 3
    type_code, depth = fields.take(2) if flags & _Flag.TYPE else (0, 8)
    if type_code >= len(DTYPES):
        raise newer("a type of sample")
    dtype = DTYPES[type_code]
    is_soft, shrink = divmod(fields.byte() if flags & _Flag.SHRUNK else 0, 128)
    tile_size, overlap = ((fields.varint(), fields.varint()), fields.varint()) if flags & _Flag.TILED else (None, 0)
    ranges = tuple((fields.number(), fields.number()) for _ in range(fields.varint() if flags & _Flag.RANGES else 0))
    no_data = None
    if flags & _Flag.NO_DATA:
        no_data = np.frombuffer(fields.take(dtype.itemsize), dtype.newbyteorder(">"))[0]
    header = FileHeader(
        shape=(height, width, n_bands) if n_bands else (height, width),
        dtype=dtype,
        depth=depth,
        has_alpha=bool(flags & _Flag.ALPHA),
        coding=coding,
        step=step,
        max_error=max_error,
        ranges=ranges,
        no_data=no_data,
        protects_zero=bool(flags & _Flag.PROTECTS_ZERO),
        hides_clear=bool(flags & _Flag.HIDES_CLEAR),
        has_exceptions=bool(flags & _Flag.EXCEPTIONS),
        has_labels=bool(flags & _Flag.LABELS),
        shrink=shrink,
        is_soft=bool(is_soft),
        tile_size=tile_size,
        overlap=overlap,
        sections=_read_sections(fields) if flags & _Flag.SECTIONS else {},
    )
    if problem := size_problem(header.shape):
        raise FormatError(f"data {problem}")
    if not _is_consistent(header):
        raise malformed("header")
    return header


def size_problem(shape: tuple[int, ...]) -> str | None:
    """Why the format cannot hold an image, as the rest of a sentence about it; None if it can."""
    if min(shape) > 0 and max(shape[:2]) <= MAX_SIDE and math.prod(shape[2:]) <= MAX_BANDS:
        return None
    return (
        f"has the shape {shape}, which is outside the limits of .sspx files: sides of 1 to {MAX_SIDE:,}, "
        f"and {MAX_BANDS:,} bands"
    )


def is_valid_range(low: float, high: float, dtype: np.dtype) -> bool:
    """Whether both ends are values of the type, between which float64 arithmetic is safe."""
    if dtype.kind == "f":
        least, most = -(largest := min(float(np.finfo(dtype).max), 2.0**1000)), largest
    else:
        least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        least, most = max(least, -MAX_EXACT_INTEGER), min(most, MAX_EXACT_INTEGER)
    return least <= low <= high <= most and all(float(dtype.type(end)) == end for end in (low, high))


def _read_sections(fields: Fields) -> dict[str, bytes]:
    """A name's first byte is 0 if a decoder may skip the section. No section that it may not skip is defined yet."""
    sections = {}
    for _ in range(fields.varint()):
        name, data = fields.counted(), fields.counted()
        if name[:1] != b"\0":
            raise newer(f"a required section, {name[1:40].decode(errors='replace')!r},")
        sections[name[1:].decode()] = data
    return sections


def _is_consistent(header: FileHeader) -> bool:
    is_lossy, dtype = header.coding == Coding.LOSSY, header.dtype
    needs_ranges = header.coding != Coding.BITS or header.has_labels
    most_pixels = min(MAX_TILE_PIXELS, MAX_TILE_SAMPLES // header.n_bands)
    return (
        (0 < header.depth <= 8 * dtype.itemsize if dtype.kind == "u" else header.depth == 0)
        and header.has_alpha < header.n_bands
        and header.hides_clear <= header.has_alpha
        and (header.no_data is None or not header.protects_zero)
        and 0 < header.step <= 2.0**960
        and 0 <= header.max_error < math.inf
        and len(header.ranges) <= header.n_bands
        and all(is_valid_range(*ends, dtype) for ends in header.ranges or [header.range_of(0)] * needs_ranges)
        and (is_lossy or not (header.shrink or header.is_soft or header.overlap))
        and header.tiling.is_valid
        and math.prod(header.coded_size(header.tiling.tile_size)) <= most_pixels
        and (not header.has_exceptions or math.prod(header.tiling.tile_size) <= _MAX_EXCEPTION_PIXELS)
    )
