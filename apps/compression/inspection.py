"""Looking inside an .sspx file without decoding its image: what it holds, and where the bytes went."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

import sspx
from sspx.apps.compression.decoding import header_of, open_file, users_sections
from sspx.apps.compression.format.container.file_header import Coding
from sspx.apps.compression.format.container.framing import Envelope, open_tile, unpack
from sspx.apps.compression.format.lossy_header import split_lossy_stream
from sspx.apps.compression.format.lossy_model import layer_sizes, read_lossy_model
from sspx.apps.compression.format.regions.label_table import LABEL_TABLE_KEY
from sspx.apps.compression.format.version1.file import unpack_version1
from sspx.apps.compression.format.version1.header import Method

_MAX_PARSED_PIXELS = 1 << 22  # as coded; the lossy streams of a larger image are not looked into


@dataclass(frozen=True)
class Description:
    """What a file holds.

    Attributes
    ----------
    shape, dtype
        Of the stored samples.
    version
        Of the format.
    n_regions
        Summed over the tiles. None if the lossy streams were not parsed.
    max_error
        The bound on every sample's error, 0 if the file is lossless, or None if there is no bound.
    sizes
        The bytes of each part that the file has; they add up to its size. "emphasis" is the adaptive quantisation
        map. Lossy streams that were not parsed are called "lossy". "meaning" is what `read_meaning` reads.
    metadata
        As from `read_metadata`.
    depth
        The nominal bits of unsigned integers, and None for other types.
    has_alpha
        Whether the last band is alpha.
    no_data
        The value that was given to `compress`.
    n_tiles
        How many pieces can be decoded on their own.
    """

    shape: tuple[int, ...]
    dtype: np.dtype
    version: int
    n_regions: int | None
    max_error: float | None
    sizes: dict[str, int]
    metadata: dict[str, bytes]
    depth: int | None
    has_alpha: bool
    no_data: float | None
    n_tiles: int

    def __repr__(self) -> str:
        return sspx.summarise(self)


def read_metadata(data: bytes, *, partial: bool = False) -> dict[str, bytes]:
    """The metadata that was given to `compress`. No pixels are decoded. With `partial`, the file may be cut short.

    Examples
    --------
    >>> from sspx.apps.compression import compress
    >>> read_metadata(compress(np.zeros((2, 2), np.uint8), max_error=0, metadata={"title": b"Night"}))
    {'title': b'Night'}
    """
    return users_sections(header_of(data, partial).sections)


def describe(data: bytes, *, partial: bool = False, layers: bool = True) -> Description:
    """Say what an .sspx file holds and where its bytes went.

    Parameters
    ----------
    data : bytes
    partial
        Accept a file that is cut short. Its lossy streams are then not parsed.
    layers
        Whether to parse the lossy streams, to count their regions and the bytes of their layers. That takes a part
        of the time of decoding, and is never done for more than about 4 million pixels.

    Examples
    --------
    >>> from sspx.apps.compression import compress
    >>> data = compress(np.zeros((40, 60, 3), np.uint8))
    >>> description = describe(data)
    >>> description.shape, description.n_regions, sum(description.sizes.values()) == len(data)
    ((40, 60, 3), 1, True)
    """
    envelope = open_file(data, partial)
    if envelope.version == 1:
        return _describe_version1(envelope, len(data), layers)
    header, tiles = unpack(envelope, partial)
    n_coded = sum(math.prod(header.coded_size(tile.box.size)) for tile in tiles) * -(-header.n_bands // 4)
    layers = layers and n_coded <= _MAX_PARSED_PIXELS and not tiles[-1].is_cut
    metadata, n_regions = users_sections(header.sections), 0
    sizes = Counter(metadata=sum(map(len, metadata.values())))
    sizes["meaning"] = sum(map(len, header.sections.values())) - sizes["metadata"]
    for tile in tiles:
        streams = open_tile(header, tile)
        sizes["label names"] += len(streams.label_table)
        for bands, stream in zip(header.groups, streams.lossy, strict=False):
            shape = (len(bands), *header.coded_size(tile.box.size))
            if header.has_alpha and bands.stop == header.n_bands:
                sizes["alpha"] += len(stream)
            elif stream and layers:
                sizes.update(layer_sizes(*split_lossy_stream(stream, shape)))
                n_regions += 0 if bands.start else len(read_lossy_model(*split_lossy_stream(stream, shape))[1])
            else:
                sizes["lossy"] += len(stream)
        sizes["samples"] += len(streams.samples)
        sizes["alpha" if header.has_alpha else "exceptions"] += len(streams.exceptions)
    is_bounded = header.coding != Coding.LOSSY and not header.hides_clear
    return Description(
        shape=header.shape,
        dtype=header.dtype,
        version=envelope.version,
        n_regions=None if sizes["lossy"] else max(n_regions, 1),
        max_error=(int(header.max_error) if header.max_error % 1 == 0 else header.max_error) if is_bounded else None,
        sizes=_with_header(sizes, len(data)),
        metadata=metadata,
        depth=header.depth or None,
        has_alpha=header.has_alpha,
        no_data=None if header.no_data is None else header.no_data.item(),
        n_tiles=len(tiles),
    )


def _describe_version1(envelope: Envelope, n_bytes: int, layers: bool) -> Description:
    file = unpack_version1(envelope)
    header, metadata = file.header, users_sections(file.header.metadata)
    layers = layers and math.prod(header.shape[:2]) <= _MAX_PARSED_PIXELS
    sizes = Counter(metadata=sum(map(len, metadata.values())))
    sizes["label names"] = len(header.metadata.get(LABEL_TABLE_KEY, b""))
    sizes.update(
        file.sizes() if layers else {"samples" if header.method >= Method.SAMPLES else "lossy": len(file.stream)}
    )
    sizes["samples" if header.method == Method.LZMA else "alpha"] += len(file.extra)
    return Description(
        shape=header.shape,
        dtype=np.dtype(header.dtype),
        version=envelope.version,
        n_regions=len(file.model()[1]) if layers else None,
        max_error=header.max_error if header.method >= Method.SAMPLES else None,
        sizes=_with_header(sizes, n_bytes),
        metadata=metadata,
        depth=header.depth or 8,
        has_alpha=header.has_alpha,
        no_data=None,
        n_tiles=1,
    )


def _with_header(sizes: Counter[str], n_bytes: int) -> dict[str, int]:
    """The header is whatever no other part counts."""
    parts = {name: size for name, size in sizes.items() if size and name != "header"}
    return {"header": n_bytes - sum(parts.values())} | parts
