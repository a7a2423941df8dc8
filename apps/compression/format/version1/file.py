"""Unpacking a file of version 1, which sspx 0.1.0 wrote."""

from typing import NamedTuple

import numpy as np

from sspx.apps.compression.format.container.fields import Fields, newer
from sspx.apps.compression.format.container.framing import Envelope, check_length, header_error
from sspx.apps.compression.format.errors import FormatError
from sspx.apps.compression.format.lossy_model import layer_sizes, read_lossy_model
from sspx.apps.compression.format.regions.polynomials import COL_POWER, ROW_POWER
from sspx.apps.compression.format.version1.header import Header, Method, size_problem
from sspx.apps.compression.format.version1.picture import decode_picture


class Version1(NamedTuple):
    """A checked file, in its three parts."""

    header: Header
    stream: bytes
    extra: bytes  # the LZMA samples, or else the alpha stream if there is alpha

    def pixels(self) -> np.ndarray:
        return decode_picture(*self)

    def model(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As `read_lossy_model`, at the image's full size."""
        (regions, origins, coefficients), zoom = read_lossy_model(self.header.lossy, self.stream), self.header.downscale
        rows, cols = (np.arange(side) // zoom for side in self.header.shape[:2])
        return (
            regions[rows][:, cols],
            (origins + 0.5) * zoom - 0.5,
            coefficients / float(zoom) ** (ROW_POWER + COL_POWER),
        )

    def sizes(self) -> dict[str, int]:
        """The bytes of each layer of the stream."""
        return layer_sizes(self.header.lossy, self.stream, "samples" if self.header.method == Method.SAMPLES else None)


def unpack_version1(envelope: Envelope) -> Version1:
    """Nothing large is allocated. A cut file is always refused."""
    check_length(envelope.n_missing - len(envelope.tail), partial=False)
    fields = Fields(envelope.head)
    try:
        header = _read_header(fields)
        extra = fields.counted() if header.has_extra else b""
    except (EOFError, UnicodeDecodeError):
        raise header_error(envelope) from None
    return Version1(header, bytes(fields.rest), extra)


def _read_header(fields: Fields) -> Header:
    height, width = fields.varint(), fields.varint()
    kind, flags, region_qp = fields.take(3)
    n_channels, depth, method = kind & 7, kind >> 3, Method(flags & 3)
    if flags >> 7:
        raise newer("a layer")
    if problem := size_problem(height, width):
        raise FormatError(f"data {problem}")
    downscale = fields.byte() if flags & 32 else 1
    residual_qp = fields.byte() if method == Method.RESIDUAL else 0
    strength, softness = divmod(fields.byte() if method < Method.SAMPLES else 0, 16)
    max_error = fields.varint() if method == Method.SAMPLES else 0
    alpha_steps = fields.varint() if n_channels in (2, 4) else 1
    is_known_type = n_channels <= 4 and depth in (0, *range(8, 17))
    if not (is_known_type and downscale and max_error <= 65535 and 0 < alpha_steps <= 65535):
        raise EOFError
    metadata = {fields.counted().decode(): fields.counted() for _ in range(fields.varint() if flags & 64 else 0)}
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
