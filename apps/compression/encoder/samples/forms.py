"""Writing samples in each of the stream's forms. Each function returns them as they will be decoded."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sspx.apps.compression.encoder.regions.layer import write_outlines
from sspx.apps.compression.encoder.samples.pixels import write_rows
from sspx.apps.compression.encoder.samples.tables import Tables
from sspx.apps.compression.encoder.writer import Writer, write_bypass
from sspx.apps.compression.format.lossy_header import partition_header
from sspx.apps.compression.format.samples.pixels import pixel_model
from sspx.apps.compression.format.samples.reading import row_batches
from sspx.apps.compression.format.samples.stream import FORM_BITS, LENGTH_BITS, Form


class OpenStream(NamedTuple):
    """A stream that is being written, and who is told how far it has got."""

    writer: Writer
    report: Callable[[float], object]  # called with the fraction of an array's rows that is done; may raise


def write_plain(
    output: OpenStream, samples: np.ndarray, valid: np.ndarray | None, max_error: int, has_candidates: bool
) -> np.ndarray:
    """The samples themselves, each within `max_error`."""
    write_bypass(output.writer, FORM_BITS, int(Form.PLAIN))
    return _write_array(output, samples, valid, max_error, has_candidates)


def write_ranks(output: OpenStream, ranks: Tables, valid: np.ndarray | None, has_candidates: bool) -> np.ndarray:
    """One table of rising values, or one for each channel, and each sample's place in it."""
    write_bypass(output.writer, FORM_BITS, int(Form.RANKS))
    write_bypass(output.writer, 1, int(len(ranks.tables) > 1))
    for table in ranks.tables:
        _write_integer(output.writer, int(table[0]))
        _write_table(output, np.diff(table, append=table[: int(len(table) == 1)])[:, None])
    _write_array(output, ranks.indices, valid, 0, has_candidates)
    return ranks.samples()


def write_palette(output: OpenStream, palette: np.ndarray, indices: np.ndarray, valid: np.ndarray | None) -> np.ndarray:
    """A table of (n, C) colours, and each pixel's place in it."""
    write_bypass(output.writer, FORM_BITS, int(Form.PALETTE))
    _write_table(output, palette)
    _write_array(output, indices[..., None], valid, 0, True)
    return palette.take(indices, 0)


def write_partition(output: OpenStream, palette: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """The outlines between pixels of different colours, and then each region's colour."""
    write_bypass(output.writer, FORM_BITS, int(Form.PARTITION))
    regions = write_outlines(output.writer, partition_header(indices.shape), indices).ravel()
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(regions), prepend=-1))  # regions are in raster order
    _write_array(output, palette[None, indices.flat[firsts]], None, 0, True)
    return palette.take(indices, 0)


def _write_array(
    output: OpenStream, samples: np.ndarray, valid: np.ndarray | None, max_error: int, has_candidates: bool
) -> np.ndarray:
    writer, values = output.writer, samples if valid is None else samples[valid]
    low, high = (int(values.min()), int(values.max())) if values.size else (0, 0)
    if high - low <= 2 * max_error:
        low = high = (low + high) // 2
    scale = _common_divisor(values.ravel(), low) if high > low else 1
    peak, max_error = (high - low) // scale, max_error // scale
    _write_integer(writer, low)
    _write_integer(writer, peak)
    if not peak:
        return np.full(samples.shape, low, np.uint32)
    _write_integer(writer, scale - 1)
    _write_integer(writer, max_error)
    write_bypass(writer, 1, int(has_candidates))
    model = pixel_model(samples.shape, valid, peak, max_error, has_candidates)
    writers = writer._replace(network=model.runs.network), writer._replace(network=model.levels.network)
    for top, bottom in row_batches(samples.shape):
        rows = samples[top:bottom].astype(np.uint32, order="C") - np.uint32(low)
        write_rows(*writers, model, top, rows // np.uint32(scale))
        output.report(bottom / len(samples))
    return model.decoded * np.uint32(scale) + np.uint32(low)


def _common_divisor(values: np.ndarray, low: int) -> int:
    """The greatest common divisor of the values' distances from the lowest."""
    divisor = int(values.max()) - low
    for part in (values[:: len(values) // 1000 + 1], values):  # a few of them usually settle it
        while divisor > 1 and (remainder := int(((part - low) % divisor).max())):
            divisor = math.gcd(divisor, remainder)
    return divisor


def _write_table(output: OpenStream, table: np.ndarray) -> None:
    _write_integer(output.writer, len(table) - 1)
    _write_array(output._replace(report=lambda _: output.report(0)), table[None], None, 0, False)


def _write_integer(writer: Writer, number: int) -> None:
    write_bypass(writer, 1, int(number > 0))
    if number:
        write_bypass(writer, LENGTH_BITS, number.bit_length() - 1)
        write_bypass(writer, number.bit_length() - 1, number)
