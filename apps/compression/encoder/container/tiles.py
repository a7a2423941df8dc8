"""Cutting an image into tiles, and the streams that tiles have however they are coded: exceptions and labels."""

import math
from dataclasses import replace

import numpy as np

from sspx.apps.compression.encoder.container.source import Source
from sspx.apps.compression.encoder.regions.labels import connected_regions, pack_label_table
from sspx.apps.compression.encoder.samples.stream import encode_samples
from sspx.apps.compression.format.container.fields import varint
from sspx.apps.compression.format.container.file_header import Coding, FileHeader
from sspx.apps.compression.format.container.framing import Streams, pack
from sspx.apps.compression.format.container.tiling import Box

# In coded pixels. Smaller tiles make windows cheaper, but the coders have to adapt afresh to each.
TILE_SIDE = 1024
_MAX_UNTILED = 2.5  # tiles' worth of pixels; so a screenshot of 1920 x 1080 is one piece
_MAX_TILE_BANDS = 16  # with more, tiles are smaller
_OVERLAP = 8  # across which lossy tiles fade into each other
_SUPERBLOCK = 64  # the lossy coder does best on multiples of this


def tiled(header: FileHeader) -> FileHeader:
    """The header with tiles of about equal size, if the image is large as coded."""
    size = header.shape[0], header.shape[1]
    coded = header.coded_size(size)
    area = TILE_SIDE**2 * min(_MAX_TILE_BANDS / header.n_bands, 1)
    if math.prod(coded) <= _MAX_UNTILED * area:
        return header
    zoom = max(size) / max(coded)
    overlap = _OVERLAP if header.coding == Coding.LOSSY else 0
    longest = max(math.sqrt(area), area / min(coded), 2 * overlap)  # a narrow image gets long tiles
    unit, tile_size = _SUPERBLOCK if longest >= 4 * _SUPERBLOCK else 1, []
    for side, coded_side in zip(size, coded, strict=True):
        n_tiles = max(math.ceil((coded_side - overlap) / (longest - overlap)), 1)
        tile = math.ceil(((coded_side - overlap) / n_tiles + overlap) / unit) * unit
        tile_size.append(side if n_tiles == 1 else min(max(int(tile * zoom), 2 * int(overlap * zoom)), side))
    return replace(header, tile_size=(tile_size[0], tile_size[1]), overlap=int(overlap * zoom))


def pack_tiles(header: FileHeader, tiles: list[Streams]) -> bytes:
    """A whole file, which spends nothing on exceptions unless it has some."""
    return pack(replace(header, has_exceptions=any(tile.exceptions for tile in tiles)), tiles)


def find_exceptions(source: Source, header: FileHeader, pixels: np.ndarray) -> np.ndarray:
    """Which of a tile's samples must be stored exactly, since coding within the header's ranges may change them."""
    is_exception = np.zeros(pixels.shape, bool)
    is_lossless = header.coding != Coding.LOSSY and not header.max_error
    for band in range(header.n_bands):
        values, found, (low, high) = pixels[..., band], is_exception[..., band], header.range_of(band)
        if header.ranges:
            found |= ~((values >= header.dtype.type(low)) & (values <= header.dtype.type(high)))
        if header.dtype.kind == "f":
            found |= (values == 0) & np.signbit(values)
        if header.protected is not None and not is_lossless:
            found |= values == header.protected
    if header.has_alpha and not is_lossless:
        is_exception[..., -1] |= (pixels[..., -1] == 0) | (pixels[..., -1] == source.opaque)
    return is_exception


def write_exceptions(pixels: np.ndarray, is_exception: np.ndarray) -> bytes:
    """The inverse of `read_exceptions`."""
    if not is_exception.any():
        return b""
    bits = pixels.view(f"u{pixels.itemsize}")  # these tell one NaN from another, and -0.0 from 0.0
    values = np.unique(bits[is_exception])
    maps: dict[bytes, int] = {}
    map_of_band, index_type = [], np.min_scalar_type(len(values))
    for band, where in zip(np.moveaxis(bits, -1, 0), np.moveaxis(is_exception, -1, 0), strict=True):
        indices = np.zeros(band.shape, index_type)
        indices[where] = np.searchsorted(values, band[where]) + 1
        map_of_band.append(maps.setdefault(indices.tobytes(), len(maps) + 1) if where.any() else 0)
    coded = encode_samples(np.dstack([np.frombuffer(one, index_type).reshape(bits.shape[:2]) for one in maps]), 0)
    assert coded is not None
    table = varint(len(values)) + values.astype(values.dtype.newbyteorder(">")).tobytes()
    return table + b"".join(map(varint, map_of_band)) + coded[0]


def tile_regions(source: Source, box: Box) -> np.ndarray | None:
    """The connected regions of the user's partition within a tile."""
    return None if source.labels is None else connected_regions(source.labels[box.slices])


def write_label_table(source: Source, box: Box) -> bytes:
    """The user's label of each of a tile's regions. It is empty if that is the region's own number."""
    if source.labels is None or (regions := tile_regions(source, box)) is None:
        return b""
    table = np.empty(regions.max() + 1, np.int64)
    table[regions] = source.labels[box.slices]
    return b"" if np.array_equal(table, np.arange(len(table))) else pack_label_table(table)
