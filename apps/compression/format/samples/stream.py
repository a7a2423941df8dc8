"""Decoding a self-contained stream of samples: a *form*, and the one or more *arrays* that it is made of."""

from enum import IntEnum

import numpy as np

from sspx.apps.compression.format.entropy.reader import Reader, open_reader, read_bypass
from sspx.apps.compression.format.errors import FormatError
from sspx.apps.compression.format.lossy_header import partition_header
from sspx.apps.compression.format.regions.outlines import read_outlines
from sspx.apps.compression.format.samples.pixels import pixel_model, read_rows
from sspx.apps.compression.format.samples.reading import row_batches

FORM_BITS, LENGTH_BITS = 2, 5
MAX_TABLE_LENGTH = 1 << 20
_MAX_SAMPLE = (1 << 32) - 1
_FIRST_BYTES = 5  # that the range decoder needs before it can read a bit


class Form(IntEnum):
    """What a stream's last array holds."""

    PLAIN = 0  # the samples
    RANKS = 1  # their places in sorted tables of values
    PALETTE = 2  # each pixel's place in a table of colours
    PARTITION = 3  # the colour of each region between outlines


def decode_samples(
    stream: bytes, shape: tuple[int, int, int], *, valid: np.ndarray | None = None, is_cut: bool = False
) -> np.ndarray:
    """The uint32 samples of `shape` (H, W, C), 0 where not `valid`. Of a cut stream, only the rows that arrived."""
    nothing = np.zeros((0, *shape[1:]), np.uint32)
    if is_cut and len(stream) < _FIRST_BYTES:
        return nothing
    try:
        samples = read_form(open_reader(stream, is_cut=is_cut), shape, valid, is_cut)
    except FormatError:
        if is_cut:
            return nothing
        raise
    if valid is not None:
        samples[~valid[: len(samples)]] = 0
    return samples


def read_form(reader: Reader, shape: tuple[int, int, int], valid: np.ndarray | None, is_cut: bool) -> np.ndarray:
    """Read a whole stream."""
    height, width, n_channels = shape
    match read_bypass(reader, FORM_BITS):
        case Form.PLAIN:
            return _read_array(reader, shape, valid, is_cut)
        case Form.RANKS:
            n_tables = n_channels if read_bypass(reader, 1) else 1
            tables = [_read_values(reader, height * width * n_channels // n_tables) for _ in range(n_tables)]
            ranks = _read_array(reader, shape, valid, is_cut)
            for channel in range(n_channels):
                ranks[..., channel] = tables[channel % n_tables].take(ranks[..., channel], mode="clip")
            return ranks
        case Form.PALETTE:
            palette = _read_table(reader, height * width, n_channels)
            return palette.take(_read_array(reader, (height, width, 1), valid, is_cut)[..., 0], 0, mode="clip")
        case _:
            regions = read_outlines(reader, partition_header(shape))
            return _read_array(reader, (1, int(regions.max()) + 1, n_channels))[0].take(regions, 0)


def _read_array(
    reader: Reader, shape: tuple[int, int, int], valid: np.ndarray | None = None, is_cut: bool = False
) -> np.ndarray:
    low, peak = _read_integer(reader), _read_integer(reader)
    if not peak:
        return np.full(shape, low, np.uint32)
    scale, max_error = _read_integer(reader) + 1, _read_integer(reader)
    if low + scale * peak > _MAX_SAMPLE or max_error > peak:
        raise FormatError("data has a valid checksum, but its samples have an impossible range")
    model = pixel_model(shape, valid, peak, max_error, bool(read_bypass(reader, 1)))
    readers = reader._replace(network=model.runs.network), reader._replace(network=model.levels.network)
    try:
        for top, bottom in row_batches(shape):
            read_rows(*readers, model, top, bottom)
    except FormatError:
        if not is_cut:
            raise
    return model.decoded[: model.history.state.n_rows] * np.uint32(scale) + np.uint32(low)


def _read_table(reader: Reader, max_length: int, n_channels: int) -> np.ndarray:
    length = _read_integer(reader) + 1
    if length > min(max_length, MAX_TABLE_LENGTH):
        raise FormatError("data has a valid checksum, but a table of colours is too long")
    return _read_array(reader, (1, length, n_channels))[0]


def _read_values(reader: Reader, max_length: int) -> np.ndarray:
    """A rising table of values, from its first one and the gaps. Sums wrap round at 32 bits."""
    first = _read_integer(reader)
    return np.append(np.uint32(first), _read_table(reader, max_length, 1)).cumsum(dtype=np.uint32)


def _read_integer(reader: Reader) -> int:
    """0, or else the number of bits after the leading 1, and those bits."""
    if not read_bypass(reader, 1):
        return 0
    length = int(read_bypass(reader, LENGTH_BITS))
    return (1 << length) + int(read_bypass(reader, length))
