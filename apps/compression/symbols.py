"""Numbers as sequences of binary decisions, and as features."""

import numpy as np

from sspx import kernel
from sspx.apps.compression.casts import as_int
from sspx.apps.compression.entropy import PRICING, Stream, code_bit, code_plain

NUMBER_OUTPUTS = 20  # outputs that one kind of number owns: its sign, then its size classes
_LARGEST_CLASS = 59  # numbers stay under 2**30


@kernel
def code_count(stream: Stream, outputs: int, count: int) -> int:
    """Code a count: its class (0, 1, 2, 3, 4-5, 6-7, 8-11, ...) in unary, then its place in the class."""
    start = n_bits = 0
    for size_class in range(_LARGEST_CLASS + 1):
        n_bits = max(size_class // 2 - 1, 0)
        if size_class == _LARGEST_CLASS:
            break
        output = outputs + min(1 + size_class, NUMBER_OUTPUTS - 1)
        if not code_bit(stream, output, as_int(count >= start + (1 << n_bits))):
            break
        start += 1 << n_bits
    return start + code_plain(stream, n_bits, count - start) if n_bits else start


@kernel
def code_number(stream: Stream, outputs: int, number: int) -> int:
    """Code a signed number with the NUMBER_OUTPUTS outputs that start at `outputs`."""
    size = code_count(stream, outputs, abs(number))
    return -size if size and code_bit(stream, outputs, as_int(number < 0)) else size


@kernel
def cheapest_level(stream: Stream, outputs: int, value: float, bit_price: float) -> int:
    """Round `value` towards zero if the bits saved, at `bit_price` each, outweigh the squared error."""
    nearest = int(abs(value) + 0.5)
    sign = 1 if value > 0 else -1
    if nearest == 0:
        return 0
    state = stream.state
    mode, bits = state.mode, state.bits
    state.mode = PRICING
    best, least = 0, np.inf
    for size in range(nearest - 1, nearest + 1):
        state.bits = 0.0
        code_number(stream, outputs, sign * size)
        cost = (abs(value) - size) ** 2 + bit_price * state.bits
        if cost < least:
            best, least = size, cost
    state.mode, state.bits = mode, bits
    return sign * best


def _loudness_table() -> np.ndarray:
    """floor(8 log2(1 + n)), in integers."""
    return np.array([((1 + n) ** 8).bit_length() - 1 for n in range(256)], np.int32)


_LOUDNESS = _loudness_table()


@kernel
def loudness(number: int) -> int:
    """A number's size as a feature: about 8 log2(1 + |number|), and 127 at most."""
    size, octaves = np.uint64(abs(number)), 0
    while size > 255:
        size >>= np.uint64(1)
        octaves += 8
    return min(_LOUDNESS[size] + octaves, 127)


@kernel
def signed_loudness(number: int) -> int:
    """`loudness` with the number's sign."""
    return np.sign(number) * loudness(number)
