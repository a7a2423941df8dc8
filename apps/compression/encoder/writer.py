"""The binary range encoder, and the rate of what it would write."""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.entropy.network import adapt, information, logit_of, new_network, probability_of
from sspx.apps.compression.format.entropy.reader import (
    BOTTOM,
    CODER,
    EVEN_ODDS,
    LAST_CLASS,
    SPARE_BYTES,
    TOP,
    class_output,
    suffix_length,
)
from sspx.apps.compression.format.storage import Record, as_int, new_record


class Writer(NamedTuple):
    """A stream that is being encoded, with the network of its current layer."""

    network: Record
    coder: Record
    data: np.ndarray


def open_writer(n_samples: int) -> Writer:
    """An empty stream with room for any picture of this many samples. Pages that are never written take no memory."""
    coder = new_record(CODER)
    coder.range = TOP
    return Writer(new_network(), coder, np.zeros(6 * n_samples + 65536, np.uint8))


def fork(writer: Writer) -> Writer:
    """An independent copy of a stream that is between two layers."""
    copy = Writer(new_network(), np.array([writer.coder], CODER)[0], np.zeros(len(writer.data), np.uint8))
    copy.data[: writer.coder.position] = writer.data[: writer.coder.position]
    return copy


def finish(writer: Writer) -> bytes:
    """The shortest bytes that decode to what was written."""
    end = int(writer.coder.position)
    if end > len(writer.data):
        raise RuntimeError(f"the stream needed {end} bytes and was given {len(writer.data)}")
    value = (int.from_bytes(writer.data[:end].tobytes()) << 8) + -(-int(writer.coder.low) // BOTTOM)
    stream = value.to_bytes(end + 1)
    return stream[:-SPARE_BYTES] + stream[-SPARE_BYTES:].rstrip(b"\0")


@kernel
def _encode(coder: Record, data: np.ndarray, probability: int, bit: int) -> None:
    split = (coder.range >> 16) * probability
    if bit:
        coder.range = split
    else:
        coder.range -= split
        coder.low += split
    if coder.low >= TOP:  # carry into the bytes already written
        coder.low -= TOP
        for at in range(min(coder.position, len(data)) - 1, -1, -1):
            data[at] = (as_int(data[at]) + 1) & 255
            if data[at]:
                break
    while coder.range < BOTTOM:
        if coder.position < len(data):
            data[coder.position] = coder.low >> 32
        coder.low = coder.low % BOTTOM << 8
        coder.range <<= 8
        coder.position += 1


@kernel
def write_decision(writer: Writer, output: int, bit: int) -> None:
    """The inverse of `read_decision`."""
    logit = logit_of(writer.network, output)
    probability = probability_of(logit)
    _encode(writer.coder, writer.data, probability, bit)
    writer.coder.bits += information(logit, bit)
    adapt(writer.network, output, probability, bit)


@kernel
def write_bypass(writer: Writer, n_bits: int, value: int) -> None:
    """Write the low `n_bits` of `value` at even odds, the highest first."""
    writer.coder.bits += n_bits
    for place in range(n_bits - 1, -1, -1):
        _encode(writer.coder, writer.data, as_int(EVEN_ODDS), value >> place & 1)


@kernel
def _classify(count: int) -> tuple[int, int]:
    """A count's magnitude class, and its place in the class."""
    magnitude_class = as_int(0)
    while magnitude_class < LAST_CLASS and count >= 1 << suffix_length(magnitude_class):
        count -= 1 << suffix_length(magnitude_class)
        magnitude_class += 1
    return magnitude_class, count


@kernel
def write_count(writer: Writer, outputs: int, count: int) -> None:
    """The inverse of `read_count`."""
    magnitude_class, place = _classify(count)
    for k in range(min(magnitude_class + 1, LAST_CLASS)):
        write_decision(writer, class_output(outputs, k), as_int(k < magnitude_class))
    write_bypass(writer, suffix_length(magnitude_class), place)


@kernel
def write_number(writer: Writer, outputs: int, number: int) -> None:
    """The inverse of `read_number`."""
    write_count(writer, outputs, abs(number))
    if number:
        write_decision(writer, outputs, as_int(number < 0))


@kernel
def decision_rate(network: Record, output: int, bit: int) -> float:
    """The bits that `write_decision` would take."""
    return information(logit_of(network, output), bit)


@kernel
def count_rate(network: Record, outputs: int, count: int) -> float:
    """The bits that `write_count` would take if the network did not adapt on the way."""
    magnitude_class, _ = _classify(count)
    bits = 0.0
    for k in range(min(magnitude_class + 1, LAST_CLASS)):
        bits += decision_rate(network, class_output(outputs, k), as_int(k < magnitude_class))
    return bits + suffix_length(magnitude_class)


@kernel
def number_rate(network: Record, outputs: int, number: int) -> float:
    """The same for `write_number`."""
    bits = count_rate(network, outputs, abs(number))
    return bits + decision_rate(network, outputs, as_int(number < 0)) if number else bits
