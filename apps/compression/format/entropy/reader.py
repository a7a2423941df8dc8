"""The binary range decoder, and the binarisation of counts and signed numbers."""

from contextlib import AbstractContextManager, nullcontext, suppress
from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.entropy.network import (
    N_FEATURES,
    adapt,
    information,
    logit_of,
    new_network,
    probability_of,
)
from sspx.apps.compression.format.errors import FormatError
from sspx.apps.compression.format.storage import Record, as_int, new_record, record_type

TOP, BOTTOM = 1 << 40, 1 << 32  # the coder's range stays between these
SPARE_BYTES = 2  # so many zeros may be left off the end of a stream
EVEN_ODDS = 32768  # the probability of a bypass bit
NUMBER_OUTPUTS = 20  # outputs that one kind of number owns: its sign, then its magnitude classes
LAST_CLASS = 59  # numbers stay under 2**30
TRACE_COLUMNS = N_FEATURES + 3  # a decision's features, output, bit and network

CODER = record_type(
    low=np.int64,
    range=np.int64,
    position=np.int64,
    end=np.int64,  # the position from which no more can be read
    bits=np.float64,  # the information coded so far
    n_traced=np.int64,
)


class Reader(NamedTuple):
    """A stream that is being decoded, with the network of its current layer."""

    network: Record
    coder: Record
    data: np.ndarray
    trace: np.ndarray  # int8 (n, TRACE_COLUMNS): the first n decisions are recorded here, to train on


def open_reader(stream: bytes, trace_length: int = 0, *, is_cut: bool = False) -> Reader:
    """Start to decode a stream. If it `is_cut`, no zeros follow it, so reading fails before it can go wrong."""
    coder = new_record(CODER)
    coder.low, coder.range, coder.position = int.from_bytes(stream[:5].ljust(5, b"\0")), TOP, 5
    coder.end = len(stream) if is_cut else len(stream) + SPARE_BYTES + 4
    trace = np.empty((trace_length, TRACE_COLUMNS), np.int8)
    return Reader(new_network(), coder, np.frombuffer(stream, np.uint8).copy(), trace)


def until_cut(reader: Reader) -> AbstractContextManager[None]:
    """A context for reading a layer that may stop short, if the stream was opened as cut."""
    return suppress(FormatError) if reader.coder.end == len(reader.data) else nullcontext()


@kernel
def _decode(coder: Record, data: np.ndarray, probability: int) -> int:
    """A 1 has the lower part of the range, of `probability` / 65536."""
    split = (coder.range >> 16) * probability
    bit = as_int(coder.low < split)
    if bit:
        coder.range = split
    else:
        coder.range -= split
        coder.low -= split
    while coder.range < BOTTOM:
        if coder.position >= coder.end:
            raise FormatError("data has a valid checksum, but its coded stream ends too soon")
        coder.low = (coder.low % BOTTOM << 8) + (data[coder.position] if coder.position < len(data) else 0)
        coder.range <<= 8
        coder.position += 1
    return bit


@kernel
def read_decision(reader: Reader, output: int) -> int:
    """Read a bit whose probability is one output of the network, and adapt that output."""
    network, coder, data, trace = reader
    logit = logit_of(network, output)
    probability = probability_of(logit)
    bit = _decode(coder, data, probability)
    if coder.n_traced < len(trace):
        row, features = trace[coder.n_traced], network.features
        for i in range(N_FEATURES):
            row[i] = features[i]
        row[N_FEATURES], row[N_FEATURES + 1], row[N_FEATURES + 2] = output, bit, network.key
        coder.n_traced += 1
    coder.bits += information(logit, bit)
    adapt(network, output, probability, bit)
    return bit


@kernel
def read_bypass(reader: Reader, n_bits: int) -> int:
    """Read bits that have even odds, the highest first."""
    reader.coder.bits += n_bits
    value = 0
    for _ in range(n_bits):
        value = 2 * value + _decode(reader.coder, reader.data, as_int(EVEN_ODDS))
    return value


@kernel(inline=True)
def suffix_length(magnitude_class: int) -> int:
    """The bypass bits that give a count's place in its class. The classes are 0, 1, 2, 3, 4-5, 6-7, 8-11, ..."""
    return max(magnitude_class // 2 - 1, 0)


@kernel(inline=True)
def class_output(outputs: int, magnitude_class: int) -> int:
    """The output that says whether a count lies beyond a class."""
    return outputs + min(1 + magnitude_class, NUMBER_OUTPUTS - 1)


@kernel
def read_count(reader: Reader, outputs: int) -> int:
    """Read a count: its magnitude class in unary, then its place in the class."""
    first = magnitude_class = as_int(0)
    while magnitude_class < LAST_CLASS and read_decision(reader, class_output(outputs, magnitude_class)):
        first += 1 << suffix_length(magnitude_class)
        magnitude_class += 1
    return first + read_bypass(reader, suffix_length(magnitude_class))


@kernel
def read_number(reader: Reader, outputs: int) -> int:
    """Read a signed number with the NUMBER_OUTPUTS outputs that start at `outputs`."""
    magnitude = read_count(reader, outputs)
    return -magnitude if magnitude and read_decision(reader, outputs) else magnitude
