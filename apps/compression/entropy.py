"""A binary range coder whose probabilities come from small integer networks.

Every layer of a file is described once, by a function that calls `code_bit` and `code_number`. When the stream is
being written these take a value and return it; when it is being read they ignore the value and return the one in the
file. So the encoder and the decoder cannot disagree.

A layer puts its context into ``stream.state.features`` and calls `predict`. Each decision about that symbol is then one
output of the network, and the last layer goes on learning from the file. All of this is integer arithmetic.
"""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.tiles import tile_product

READING, WRITING, PRICING = range(3)  # PRICING only counts bits, and leaves no other trace
NETWORKS = ("outlines", "colours", "cuts", "levels", "samples")

N_FEATURES, N_HIDDEN, N_SUMMARY, N_OUTPUTS = 64, 64, 32, 96
ONE = 16  # a feature of this size means 1.0 to the network; features stay within -127..127
_TOP, _BOTTOM = 1 << 40, 1 << 32  # the coder's range stays between these
_SPARE_BYTES = 2  # so many zeros may be left off the end of a stream
_MAX_LOGIT = 352  # in 32nds: probabilities stop at 1 in 60,000

_first_layer, _second_layer = tile_product(1, N_HIDDEN), tile_product(1, N_SUMMARY)

_STATE = np.dtype(
    [
        ("features", np.int16, N_FEATURES),
        ("sums", np.int32, N_HIDDEN),
        ("hidden", np.int16, N_HIDDEN),
        ("summary", np.int16, N_SUMMARY),
        ("first", np.int32, (N_FEATURES // 2, N_HIDDEN)),  # pairs of int16, for two features
        ("first_bias", np.int32, N_HIDDEN),
        ("second", np.int32, (N_HIDDEN // 2, N_SUMMARY)),
        ("second_bias", np.int32, N_SUMMARY),
        ("last", np.int64, (N_OUTPUTS, N_SUMMARY)),
        *(
            (name, np.int64)
            for name in (
                "n_features",
                "n_hidden",
                "n_summary",
                "rate",
                "network",
                "n_logged",
                "mode",
                "low",
                "range",
                "position",
            )
        ),
        ("bits", np.float64),
    ],
    align=True,
)


def _logistic_table() -> np.ndarray:
    """65536 / (1 + exp(-k / 32)) for k from -_MAX_LOGIT up, by a recurrence that every machine repeats exactly."""
    upper, decay = [], 1 << 32
    for _ in range(_MAX_LOGIT + 1):
        upper.append((1 << 48) // ((1 << 32) + decay))
        decay = decay * 4162825044 >> 32
    return np.array([65536 - p for p in upper[:0:-1]] + upper)


_PROBABILITY = _logistic_table()
_BITS = -np.log2(_PROBABILITY / 65536)


class Stream(NamedTuple):
    """The coder with its current network, and the bytes."""

    state: Any
    data: np.ndarray
    log: np.ndarray = np.empty(
        (0, N_FEATURES + 3), np.int8
    )  # for training: each decision's features, output, bit, network


def reading(payload: bytes) -> Stream:
    """A stream that decodes `payload`."""
    stream = _open(READING, np.frombuffer(payload, np.uint8).copy())
    stream.state["low"] = int.from_bytes(payload[:5].ljust(5, b"\0"))
    stream.state["position"] = 5
    return stream


def writing(capacity: int) -> Stream:
    """An empty stream with room for `capacity` bytes."""
    return _open(WRITING, np.zeros(capacity, np.uint8))


def room_for(n_samples: int) -> int:
    """More bytes than any picture of this many samples needs. Pages that are never written take no memory."""
    return 6 * n_samples + 65536


def finish(stream: Stream) -> bytes:
    """The shortest bytes that decode to what was written."""
    end = int(stream.state["position"])
    if end > len(stream.data):
        raise RuntimeError(f"the stream needed {end} bytes and was given {len(stream.data)}")
    value = (int.from_bytes(stream.data[:end].tobytes()) << 8) + -(-int(stream.state["low"]) // _BOTTOM)
    payload = value.to_bytes(end + 1)
    return payload[:-_SPARE_BYTES] + payload[-_SPARE_BYTES:].rstrip(b"\0")


def fork(stream: Stream) -> Stream:
    """An independent copy of a stream that is being written."""
    copy = writing(len(stream.data))
    for field in ("mode", "low", "range", "position", "bits"):
        copy.state[field] = stream.state[field]
    copy.data[: stream.state["position"]] = stream.data[: stream.state["position"]]
    return copy


def use_network(stream: Stream, name: str) -> None:
    """Start a layer with its trained network."""
    networks = trained_networks()
    for field in ("first_bias", "second_bias", "last", "n_features", "rate"):
        stream.state[field] = networks[f"{name}.{field}"]
    for field in ("first", "second"):
        weights = networks[f"{name}.{field}"].astype(np.int16)
        stream.state[field] = np.dstack([weights[::2], weights[1::2]]).view(np.int32)[..., 0]
    stream.state["features"], stream.state["network"] = 0, NETWORKS.index(name)


@cache
def trained_networks() -> dict[str, np.ndarray]:
    """The weights that training/codec_probabilities.py wrote. They are part of the format."""
    with np.load(Path(__file__).with_name("probabilities.npz")) as file:
        return dict(file)


def _open(mode: int, data: np.ndarray) -> Stream:
    memory = np.zeros(_STATE.itemsize + 64, np.uint8)
    start = -memory.ctypes.data % 64  # rows of weights then fill whole cache lines
    state = memory[start : start + _STATE.itemsize].view(_STATE)[0]
    state["mode"], state["range"] = mode, _TOP
    state["n_hidden"], state["n_summary"] = N_HIDDEN, N_SUMMARY  # loops vectorise only if Numba cannot unroll them
    return Stream(state, data)


@kernel
def predict(state: Any) -> None:
    """Run the two hidden layers on the features."""
    _first_layer(state.sums, (0, 0), state.features, (0, 0), state.first, (0, 0), (state.n_features + 1) // 2)
    for j in range(state.n_hidden):
        state.hidden[j] = min(max(np.int32(state.sums[j] + state.first_bias[j]) >> 4, 0), 4095)
    _second_layer(state.sums, (0, 0), state.hidden, (0, 0), state.second, (0, 0), N_HIDDEN // 2)
    for j in range(state.n_summary):
        state.summary[j] = min(max(np.int32(state.sums[j] + state.second_bias[j]) >> 8, 0), 4095)


@kernel
def _logit(state: Any, output: int) -> int:
    total = 1 << 18
    for j in range(state.n_summary):
        total += state.last[output, j] * state.summary[j]
    return min(max(total >> 19, -_MAX_LOGIT), _MAX_LOGIT)


@kernel
def costs_of(state: Any, output: int) -> tuple[float, float]:
    """The bits that a 0 and a 1 would take."""
    logit = _logit(state, output)
    return _BITS[_MAX_LOGIT - logit], _BITS[_MAX_LOGIT + logit]


@kernel
def _narrow(state: Any, data: np.ndarray, probability: int, bit: int) -> int:
    """Keep the part of the range that belongs to the bit. A 1 has the lower part, of `probability` / 65536."""
    bound = (state.range >> 16) * probability
    is_reading = state.mode == READING
    if is_reading:
        bit = 1 if state.low < bound else 0
    if bit:
        state.range = bound
    else:
        state.range -= bound
        state.low += -bound if is_reading else bound
    if state.low >= _TOP:  # a writer's carry
        state.low -= _TOP
        for at in range(min(state.position, len(data)) - 1, -1, -1):
            data[at] = (data[at] + 1) & 255
            if data[at]:
                break
    while state.range < _BOTTOM:
        byte = 0
        if state.position < len(data):
            if is_reading:
                byte = data[state.position]
            else:
                data[state.position] = state.low >> 32
        elif is_reading and state.position >= len(data) + _SPARE_BYTES + 4:
            raise ValueError("data has a valid checksum, but its coded stream ends too soon")
        state.low = (state.low % _BOTTOM << 8) + byte
        state.range <<= 8
        state.position += 1
    return bit


@kernel
def code_bit(stream: Stream, output: int, bit: int) -> int:
    """Code one decision with one output of the network, and learn from it."""
    state, data, log = stream
    logit = _logit(state, output)
    probability = _PROBABILITY[_MAX_LOGIT + logit]
    if state.mode != PRICING:
        bit = _narrow(state, data, probability, bit)
    if state.n_logged < len(log):
        for i in range(N_FEATURES + 3):
            log[state.n_logged, i] = (
                state.features[i] if i < N_FEATURES else (output, bit, state.network)[i - N_FEATURES]
            )
        state.n_logged += 1
    state.bits += _BITS[_MAX_LOGIT + (logit if bit else -logit)]
    if state.mode != PRICING:
        error = ((bit << 16) - probability) * state.rate
        for j in range(state.n_summary):
            state.last[output, j] += (error * state.summary[j] + (1 << 19)) >> 20
    return bit


@kernel
def code_plain(stream: Stream, n_bits: int, value: int) -> int:
    """Code bits that no model can predict, the highest first."""
    state, data, _ = stream
    state.bits += n_bits
    if state.mode == PRICING:
        return value
    result = 0
    for place in range(n_bits - 1, -1, -1):
        result += _narrow(state, data, np.int64(32768), value >> place & 1) << place
    return result
