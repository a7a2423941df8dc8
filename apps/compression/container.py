"""The bytes round the coded stream: signature, version, checksum, header and metadata. See docs/format.md."""

import io
import math
import zlib
from dataclasses import dataclass, field
from enum import IntEnum

SIGNATURE = b"\x93SX"
VERSION = 1
MAX_PIXELS, MAX_SIDE, MAX_SHRINK = 100_000_000, 1 << 20, 255
MAX_REGIONS = 2_000_000  # each takes a kilobyte to decode
STEPS_PER_OCTAVE, _INDEX_OF_UNIT_STEP = 12, 108
_MAX_VARINT_BYTES = 5


class Method(IntEnum):
    """What follows the partition and its quadratics."""

    QUADRATICS = 0  # nothing
    RESIDUAL = 1
    SAMPLES = 2  # every sample within a bound; the quadratics are then only for `read_model`
    PACKED = 3  # every sample exactly, through LZMA, for pictures that repeat themselves


@dataclass(frozen=True)
class Header:
    """Everything in a file but the coded stream."""

    shape: tuple[int, ...]
    depth: int  # 0 for uint8; for uint16, the bits in use, 8 to 16
    method: Method = Method.QUADRATICS
    shrink: int = 1  # colour is coded at this fraction of the size
    cell: int = 4  # the partition's pixels are this many of those wide, 1 to 4
    softness: int = 0  # of the quadratics' edges, in eighths; see `planes.enlarge`
    has_emphasis: bool = False
    region_index: int = 160  # of the quantiser step; see `step_of`
    residual_index: int = 0
    strength: int = 0  # of the restoring network, in eighths
    bound: int = 0  # on the error of SAMPLES
    alpha_steps: int = 1  # alpha is a whole number of these from clear to opaque
    metadata: dict[str, bytes] = field(default_factory=dict)

    @property
    def peak(self) -> int:
        return (1 << (self.depth or 8)) - 1

    @property
    def dtype(self) -> str:
        return "uint16" if self.depth else "uint8"

    @property
    def n_channels(self) -> int:
        return self.shape[2] if len(self.shape) == 3 else 1

    @property
    def n_colours(self) -> int:
        return 3 if self.n_channels > 2 else 1

    @property
    def has_alpha(self) -> bool:
        return self.n_channels % 2 == 0

    @property
    def has_extra(self) -> bool:
        return self.has_alpha or self.method == Method.PACKED

    @property
    def coded_shape(self) -> tuple[int, int]:
        return -(-self.shape[0] // self.shrink), -(-self.shape[1] // self.shrink)

    @property
    def grid_shape(self) -> tuple[int, int]:
        return -(-self.coded_shape[0] // self.cell), -(-self.coded_shape[1] // self.cell)


def step_of(index: float) -> float:
    """The quantiser step that an index from 0 to 255 stands for, on the scale of 8 bits."""
    return float(2 ** ((index - _INDEX_OF_UNIT_STEP) / STEPS_PER_OCTAVE))


def index_of(step: float) -> int:
    """The inverse of `step_of`, rounded."""
    return min(max(round(_INDEX_OF_UNIT_STEP + STEPS_PER_OCTAVE * math.log2(step)), 0), 255)


def pack(header: Header, stream: bytes, extra: bytes) -> bytes:
    """A whole file. `extra` is the packed samples, or else the alpha stream if there is alpha."""
    flags = header.method | header.cell - 1 << 2 | header.has_emphasis << 4
    flags |= (header.shrink > 1) << 5 | bool(header.metadata) << 6
    kind = (header.shape[2] if len(header.shape) == 3 else 0) | header.depth << 3
    body = _varint(header.shape[0]) + _varint(header.shape[1]) + bytes([kind, flags, header.region_index])
    if header.shrink > 1:
        body += bytes([header.shrink])
    if header.method == Method.RESIDUAL:
        body += bytes([header.residual_index])
    if header.method < Method.SAMPLES:
        body += bytes([header.softness | header.strength << 4])
    elif header.method == Method.SAMPLES:
        body += _varint(header.bound)
    if header.has_alpha:
        body += _varint(header.alpha_steps)
    if header.metadata:
        body += _varint(len(header.metadata))
        for name, value in header.metadata.items():
            body += _varint(len(name.encode())) + name.encode() + _varint(len(value)) + value
    if header.has_extra:
        body += _varint(len(extra)) + extra
    body += stream
    return SIGNATURE + bytes([VERSION]) + _varint(len(body)) + zlib.crc32(body).to_bytes(4) + body


def unpack(data: bytes) -> tuple[Header, bytes, bytes]:
    """Check a file, and split it into the three arguments of `pack`. Nothing large is allocated."""
    body = io.BytesIO(_checked_body(data))
    try:
        header = _read_header(body)
        extra = _take(body, _read_varint(body)) if header.has_extra else b""
    except (EOFError, UnicodeDecodeError):
        raise ValueError("data has a valid checksum but a malformed header") from None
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


def _checked_body(data: bytes) -> bytes:
    if not isinstance(data, bytes | bytearray | memoryview):
        raise ValueError(f"data must be the bytes of an .sspx file, not {type(data).__name__}; try Path.read_bytes()")
    file = io.BytesIO(data)
    start = file.read(len(SIGNATURE))
    if not SIGNATURE.startswith(start):
        raise ValueError(
            f"data is not an .sspx file: it starts with {bytes(data[:8])!r}{_foreign_hint(bytes(data[:12]))}"
        )
    try:
        version = _take(file, 1)[0]
        if version != VERSION:
            raise ValueError(
                f"data is in version {version} of the .sspx format, and this sspx reads version {VERSION}; "
                "it is damaged, or newer and needs an upgrade of sspx"
            )
        length, checksum = _read_varint(file), int.from_bytes(_take(file, 4))
    except EOFError:
        raise ValueError(f"data is cut short: it ends after {len(data)} bytes, inside the header") from None
    body = file.read()
    if len(body) < length:
        raise ValueError(
            f"data is cut short: {length - len(body)} of {len(data) + length - len(body)} bytes are missing"
        )
    if len(body) > length:
        raise ValueError(f"data is damaged: it runs {len(body) - length} bytes past its stated end")
    if zlib.crc32(body) != checksum:
        raise ValueError("data is damaged: its checksum does not match")
    return body


def _foreign_hint(start: bytes) -> str:
    for mark, name in (
        (b"PNG", "PNG"),
        (b"\xff\xd8\xff", "JPEG"),
        (b"WEBP", "WebP"),
        (b"avif", "AVIF"),
        (b"GIF8", "GIF"),
    ):
        if mark in start:
            return f", like a {name} image"
    return ""


def _read_header(body: io.BytesIO) -> Header:
    height, width = _read_varint(body), _read_varint(body)
    kind, flags, region_index = _take(body, 3)
    n_channels, depth, method = kind & 7, kind >> 3, Method(flags & 3)
    if flags >> 7:
        raise ValueError("data has a layer that this sspx does not know; it is newer, and needs an upgrade of sspx")
    check_size(height, width)
    shrink = _take(body, 1)[0] if flags & 32 else 1
    residual_index = _take(body, 1)[0] if method == Method.RESIDUAL else 0
    strength, softness = divmod(_take(body, 1)[0] if method < Method.SAMPLES else 0, 16)
    bound = _read_varint(body) if method == Method.SAMPLES else 0
    alpha_steps = _read_varint(body) if n_channels in (2, 4) else 1
    if n_channels > 4 or depth not in (0, *range(8, 17)) or not shrink or bound > 65535 or not 0 < alpha_steps <= 65535:
        raise EOFError
    metadata = {}
    for _ in range(_read_varint(body) if flags & 64 else 0):
        name = _take(body, _read_varint(body)).decode()
        metadata[name] = _take(body, _read_varint(body))
    return Header(
        shape=(height, width, n_channels) if n_channels else (height, width),
        depth=depth,
        method=method,
        shrink=shrink,
        cell=(flags >> 2 & 3) + 1,
        has_emphasis=bool(flags & 16),
        region_index=region_index,
        residual_index=residual_index,
        softness=softness,
        strength=strength,
        bound=bound,
        alpha_steps=alpha_steps,
        metadata=metadata,
    )


def check_size(height: int, width: int) -> None:
    """Refuse a picture beyond the format's limits."""
    if not (min(height, width) > 0 and max(height, width) <= MAX_SIDE and height * width <= MAX_PIXELS):
        raise ValueError(
            f"a picture of {height} x {width} pixels is outside the limits of .sspx files: sides of 1 to {MAX_SIDE:,} "
            f"and {MAX_PIXELS:,} pixels in all; code it in tiles"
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
