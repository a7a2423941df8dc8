"""The bytes round the coded stream: signature, version, checksum, header and metadata. See docs/format.md."""

import io
import zlib

from sspx import ArgumentError
from sspx.apps.compression.format.errors import FormatError
from sspx.apps.compression.format.header import Header, Method, size_problem

SIGNATURE = b"\x93SX"
VERSION = 1
_MAX_VARINT_BYTES = 5


def pack(header: Header, stream: bytes, extra: bytes) -> bytes:
    """A whole file. `extra` is the LZMA samples, or else the alpha stream if there is alpha."""
    flags = header.method | header.cell - 1 << 2 | header.has_aq_map << 4
    flags |= (header.downscale > 1) << 5 | bool(header.metadata) << 6
    kind = (header.shape[2] if len(header.shape) == 3 else 0) | header.depth << 3
    body = _varint(header.shape[0]) + _varint(header.shape[1]) + bytes([kind, flags, header.region_qp])
    if header.downscale > 1:
        body += bytes([header.downscale])
    if header.method == Method.RESIDUAL:
        body += bytes([header.residual_qp])
    if header.method < Method.SAMPLES:
        body += bytes([header.softness | header.strength << 4])
    elif header.method == Method.SAMPLES:
        body += _varint(header.max_error)
    if header.has_alpha:
        body += _varint(header.alpha_steps)
    if header.metadata:
        body += _varint(len(header.metadata))
        for name, value in header.metadata.items():
            body += _varint(len(name.encode())) + name.encode() + _varint(len(value)) + value
    if header.has_extra:
        body += _varint(len(extra)) + extra
    return seal(body + stream)


def seal(body: bytes) -> bytes:
    """Put the signature, version, length and checksum before a body."""
    return SIGNATURE + bytes([VERSION]) + _varint(len(body)) + zlib.crc32(body).to_bytes(4) + body


def unpack(data: bytes) -> tuple[Header, bytes, bytes]:
    """Check a file, and split it into the three arguments of `pack`. Nothing large is allocated."""
    body = io.BytesIO(unseal(data))
    try:
        header = _read_header(body)
        extra = _take(body, _read_varint(body)) if header.has_extra else b""
    except (EOFError, UnicodeDecodeError):
        raise FormatError("data has a valid checksum but a malformed header") from None
    return header, body.read(), extra


def read_metadata(data: bytes) -> dict[str, bytes]:
    """The metadata that was given to `compress`. No pixels are decoded.

    Examples
    --------
    >>> from sspx.apps.compression import compress
    >>> import numpy as np
    >>> read_metadata(compress(np.zeros((2, 2), np.uint8), max_error=0, metadata={"title": b"Night"}))
    {'title': b'Night'}
    """
    return {name: value for name, value in unpack(data)[0].metadata.items() if not name.startswith(".")}


def unseal(data: bytes) -> bytes:
    """The inverse of `seal`, which checks all that it added."""
    if not isinstance(data, bytes | bytearray | memoryview):
        raise ArgumentError(
            "data", f"must be the bytes of an .sspx file, not {type(data).__name__}; try Path.read_bytes()"
        )
    file = io.BytesIO(data)
    start = file.read(len(SIGNATURE))
    if not SIGNATURE.startswith(start):
        raise FormatError(
            f"data is not an .sspx file: it starts with {bytes(data[:8])!r}{_other_format(bytes(data[:12]))}"
        )
    try:
        version = _take(file, 1)[0]
        if version != VERSION:
            raise FormatError(
                f"data is in version {version} of the .sspx format, and this sspx reads version {VERSION}; "
                "it is damaged, or newer and needs an upgrade of sspx"
            )
        length, checksum = _read_varint(file), int.from_bytes(_take(file, 4))
    except EOFError:
        raise FormatError(f"data is cut short: it ends after {len(data)} bytes, inside the header") from None
    body = file.read()
    if len(body) < length:
        raise FormatError(
            f"data is cut short: {length - len(body)} of {len(data) + length - len(body)} bytes are missing"
        )
    if len(body) > length:
        raise FormatError(f"data is damaged: it runs {len(body) - length} bytes past its stated end")
    if zlib.crc32(body) != checksum:
        raise FormatError("data is damaged: its checksum does not match")
    return body


def _other_format(start: bytes) -> str:
    for magic, name in (
        (b"PNG", "PNG"),
        (b"\xff\xd8\xff", "JPEG"),
        (b"WEBP", "WebP"),
        (b"avif", "AVIF"),
        (b"GIF8", "GIF"),
    ):
        if magic in start:
            return f", like a {name} image"
    return ""


def _read_header(body: io.BytesIO) -> Header:
    height, width = _read_varint(body), _read_varint(body)
    kind, flags, region_qp = _take(body, 3)
    n_channels, depth, method = kind & 7, kind >> 3, Method(flags & 3)
    if flags >> 7:
        raise FormatError("data has a layer that this sspx does not know; it is newer, and needs an upgrade of sspx")
    if problem := size_problem(height, width):
        raise FormatError(f"data {problem}")
    downscale = _take(body, 1)[0] if flags & 32 else 1
    residual_qp = _take(body, 1)[0] if method == Method.RESIDUAL else 0
    strength, softness = divmod(_take(body, 1)[0] if method < Method.SAMPLES else 0, 16)
    max_error = _read_varint(body) if method == Method.SAMPLES else 0
    alpha_steps = _read_varint(body) if n_channels in (2, 4) else 1
    if (
        n_channels > 4
        or depth not in (0, *range(8, 17))
        or not downscale
        or max_error > 65535
        or not 0 < alpha_steps <= 65535
    ):
        raise EOFError
    metadata = {}
    for _ in range(_read_varint(body) if flags & 64 else 0):
        name = _take(body, _read_varint(body)).decode()
        metadata[name] = _take(body, _read_varint(body))
    return Header(
        shape=(height, width, n_channels) if n_channels else (height, width),
        depth=depth,
        method=method,
        downscale=downscale,
        cell=(flags >> 2 & 3) + 1,
        has_aq_map=bool(flags & 16),
        region_qp=region_qp,
        residual_qp=residual_qp,
        softness=softness,
        strength=strength,
        max_error=max_error,
        alpha_steps=alpha_steps,
        metadata=metadata,
    )


def _varint(number: int) -> bytes:
    """Seven bits a byte, the lowest first; the top bit says that more follow."""
    return bytes([number]) if number < 128 else bytes([128 | number & 127]) + _varint(number >> 7)


def _read_varint(file: io.BytesIO) -> int:
    number = 0
    for place in range(_MAX_VARINT_BYTES):
        byte = _take(file, 1)[0]
        number |= (byte & 127) << 7 * place
        if byte < 128:
            return number
    raise EOFError


def _take(file: io.BytesIO, count: int) -> bytes:
    taken = file.read(count)
    if len(taken) < count:
        raise EOFError
    return taken
