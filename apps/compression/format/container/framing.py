"""A file's outermost bytes: the signature, the checked head, and the index of tiles. See docs/format.md.

The head holds the header. If there is one tile it holds that too, and otherwise each tile's length and checksum.
"""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

from sspx.apps.compression.format.container.fields import Fields, counted, malformed, varint
from sspx.apps.compression.format.container.file_header import Coding, FileHeader, pack_header, read_header
from sspx.apps.compression.format.container.tiling import Box
from sspx.apps.compression.format.errors import FormatError

SIGNATURE = b"\x93SX"
VERSION = 2
_SHORT_HEAD = 128  # bytes; in version 2, a shorter head has only the low half of its checksum
_OTHER_FORMATS = {b"PNG": "PNG", b"\xff\xd8\xff": "JPEG", b"WEBP": "WebP", b"avif": "AVIF", b"GIF8": "GIF"}


class Envelope(NamedTuple):
    """A file of either version, taken apart as far as the two agree."""

    version: int
    head: memoryview
    tail: memoryview
    n_missing: int  # bytes of the head; if there are any, it is unchecked


class Streams(NamedTuple):
    """The contents of a tile, in their order. The header says which of them it has."""

    exceptions: bytes = b""
    label_table: bytes = b""
    lossy: Sequence[bytes] = ()  # one for each group of bands; beside `samples`, only the first, to carry the labels
    samples: bytes = b""


class Tile(NamedTuple):
    """A tile as stored. Its bytes are not looked at until it is opened."""

    box: Box
    data: memoryview
    checksum: int | None  # None if the head's covers it
    is_cut: bool


def pack(header: FileHeader, tiles: Sequence[Streams]) -> bytes:
    """A whole file."""
    bodies = [_pack_tile(header, streams) for streams in tiles]
    if len(bodies) == 1:
        return seal(pack_header(header) + bodies[0])
    index = b"".join(varint(len(body)) + zlib.crc32(body).to_bytes(4) for body in bodies)
    return b"".join([seal(pack_header(header) + index), *bodies])


def seal(head: bytes, version: int = VERSION) -> bytes:
    """Put the signature, version, length and checksum before a head."""
    checksum = zlib.crc32(head).to_bytes(4)[-_checksum_size(version, len(head)) :]
    return SIGNATURE + bytes([version]) + varint(len(head)) + checksum + head


def unseal(data: memoryview, partial: bool = False) -> Envelope:
    """The inverse of `seal`, which checks all that it added."""
    if not SIGNATURE.startswith(data[: len(SIGNATURE)]):
        likeness = [f", like a {name} image" for magic, name in _OTHER_FORMATS.items() if magic in bytes(data[:12])]
        raise FormatError(f"data is not an .sspx file: it starts with {bytes(data[:8])!r}{''.join(likeness[:1])}")
    fields = Fields(data[len(SIGNATURE) :])
    try:
        version = fields.byte()
        if not 1 <= version <= VERSION:
            raise FormatError(
                f"data is in version {version} of the .sspx format, and this sspx reads up to version {VERSION}; "
                "it is damaged, or newer and needs an upgrade of sspx"
            )
        length = fields.varint()
        checksum = fields.take(_checksum_size(version, length))
    except EOFError:
        raise FormatError(f"data is cut short: it ends after {len(data)} bytes, inside the header") from None
    head, tail = fields.rest[:length], fields.rest[length:]
    if len(head) < length:
        check_length(length - len(head), partial)
    elif not zlib.crc32(head).to_bytes(4).endswith(checksum):
        raise FormatError("data is damaged: its checksum does not match")
    return Envelope(version, head, tail, length - len(head))


def check_length(n_missing: int, partial: bool) -> None:
    """Refuse a file that is longer than it says, or shorter unless that is allowed."""
    if n_missing < 0:
        raise FormatError(f"data is damaged: it runs {-n_missing:,} bytes past its stated end")
    if n_missing and not partial:
        raise FormatError(f"data is cut short: at least {n_missing:,} bytes are missing")


def header_error(envelope: Envelope) -> FormatError:
    """Why a header could not be read to its end."""
    return FormatError("data is cut short inside the header") if envelope.n_missing else malformed("header")


def unpack(envelope: Envelope, partial: bool = False) -> tuple[FileHeader, list[Tile]]:
    """The header and the tiles of a version 2 file. Nothing large is allocated."""
    fields = Fields(envelope.head)
    try:
        header = read_header(fields)
        n_tiles = header.tiling.n_tiles
        index = [(fields.varint(), int.from_bytes(fields.take(4))) for _ in range(n_tiles if n_tiles > 1 else 0)]
    except (EOFError, UnicodeDecodeError):
        raise header_error(envelope) from None
    check_length(sum(length for length, _ in index) - len(envelope.tail), partial)
    if not index:
        return header, [Tile(header.tiling.boxes()[0], fields.rest, None, envelope.n_missing > 0)]
    if fields.rest or envelope.n_missing:
        raise header_error(envelope)
    tiles, rest = [], envelope.tail
    for box, (length, checksum) in zip(header.tiling.boxes(), index, strict=True):
        tiles.append(Tile(box, rest[:length], checksum, len(rest) < length))
        rest = rest[length:]
    return header, tiles


def open_tile(header: FileHeader, tile: Tile) -> Streams:
    """Check a tile and split it. Of a cut tile, one stream is cut and the later ones are empty."""
    if not tile.is_cut and tile.checksum not in (None, zlib.crc32(tile.data)):
        raise FormatError(f"data is damaged: the checksum of the tile at {tile.box[:2]} does not match")
    is_lossy = header.coding == Coding.LOSSY
    n_lossy = len(header.groups) if is_lossy else header.has_labels
    n_streams = header.has_exceptions + header.has_labels + n_lossy + (not is_lossy)
    fields = Fields(tile.data)
    found: list[bytes] = []
    try:
        while len(found) < n_streams - 1:
            length = fields.varint()
            found.append(bytes(fields.take(min(length, len(fields.rest)) if tile.is_cut else length)))
    except EOFError:
        if not tile.is_cut:
            raise malformed("tile") from None
    streams = iter([*found, bytes(fields.rest), *[b""] * n_streams])
    return Streams(
        exceptions=next(streams) if header.has_exceptions else b"",
        label_table=next(streams) if header.has_labels else b"",
        lossy=[next(streams) for _ in range(n_lossy)],
        samples=next(streams),
    )


def _pack_tile(header: FileHeader, streams: Streams) -> bytes:
    """Every stream but the last comes after its length."""
    *leading, last = (
        *[streams.exceptions] * header.has_exceptions,
        *[streams.label_table] * header.has_labels,
        *streams.lossy,
        *[streams.samples] * (header.coding != Coding.LOSSY),
    )
    return b"".join(map(counted, leading)) + last


def _checksum_size(version: int, length: int) -> int:
    return 2 if version > 1 and length < _SHORT_HEAD else 4
