"""The probability networks. All their arithmetic is on integers, so every machine gets the same probabilities.

A layer of the file describes the context of a symbol in the network's *features* and calls `predict`, which runs two
hidden layers. Each binary decision of that symbol is then one *output* of the last layer, which adapts to the file.
"""

from pathlib import Path
from typing import Any

import numpy as np

from sspx import kernel, load_weights
from sspx.apps.compression.format.microkernel import microkernel

PROBABILITY_WEIGHTS = Path(__file__).with_name("probabilities.npz")  # written by training/codec_probabilities.py
# The networks' keys in that file: for outlines, the quadratics' coefficients, block partitions, blocks and samples.
NETWORKS = ("outlines", "colours", "cuts", "levels", "samples")
N_FEATURES, N_HIDDEN, N_SUMMARY, N_OUTPUTS = 64, 64, 32, 96
_MAX_LOGIT = 352  # in 32nds: probabilities stop at 1 in 60,000

_first_layer, _second_layer = microkernel(1, N_HIDDEN), microkernel(1, N_SUMMARY)

Record = Any  # one element of a structured array, which kernels change in place


def record_type(**fields: Any) -> np.dtype:
    """A structured dtype whose fields are attributes, with the JIT on or off."""
    assert not any(hasattr(np.record, name) for name in fields), "NumPy's attribute would hide the field"
    return np.dtype((np.record, list(fields.items())), align=True)


_NETWORK = record_type(
    features=(np.int16, N_FEATURES),
    sums=(np.int32, N_HIDDEN),
    hidden=(np.int16, N_HIDDEN),
    summary=(np.int16, N_SUMMARY),  # the second hidden layer
    first=(np.int32, (N_FEATURES // 2, N_HIDDEN)),  # pairs of int16, for two features
    first_bias=(np.int32, N_HIDDEN),
    second=(np.int32, (N_HIDDEN // 2, N_SUMMARY)),
    second_bias=(np.int32, N_SUMMARY),
    last=(np.int64, (N_OUTPUTS, N_SUMMARY)),
    n_features=np.int64,
    n_hidden=np.int64,
    n_summary=np.int64,
    rate=np.int64,  # at which the last layer adapts
    key=np.int64,  # the place in NETWORKS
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


def new_network() -> Record:
    """Room for one network at a time."""
    memory = np.zeros(_NETWORK.itemsize + 64, np.uint8)
    start = -memory.ctypes.data % 64  # rows of weights then fill whole cache lines
    network = memory[start : start + _NETWORK.itemsize].view(_NETWORK)[0]
    network.n_hidden, network.n_summary = N_HIDDEN, N_SUMMARY  # loops vectorise only if Numba cannot unroll them
    return network


def load_network(network: Record, key: str) -> None:
    """Start a layer of the file: its trained weights, and all features 0."""
    trained = load_weights(PROBABILITY_WEIGHTS)
    for field in ("first_bias", "second_bias", "last", "n_features", "rate"):
        network[field] = trained[f"{key}.{field}"]
    for field in ("first", "second"):
        weights = trained[f"{key}.{field}"].astype(np.int16)
        network[field] = np.dstack([weights[::2], weights[1::2]]).view(np.int32)[..., 0]
    network.features, network.key = 0, NETWORKS.index(key)


@kernel
def clear_features(network: Record, first: int) -> None:
    """Zero the features from `first` on."""
    features = network.features
    for i in range(first, network.n_features):
        features[i] = 0


@kernel
def predict(network: Record) -> None:
    """Run the two hidden layers on the features."""
    sums, hidden, summary = network.sums, network.hidden, network.summary
    first_bias, second_bias = network.first_bias, network.second_bias
    _first_layer(sums, (0, 0), network.features, (0, 0), network.first, (0, 0), (network.n_features + 1) // 2)
    for j in range(network.n_hidden):
        hidden[j] = min(max(np.int32(sums[j] + first_bias[j]) >> 4, 0), 4095)
    _second_layer(sums, (0, 0), hidden, (0, 0), network.second, (0, 0), N_HIDDEN // 2)
    for j in range(network.n_summary):
        summary[j] = min(max(np.int32(sums[j] + second_bias[j]) >> 8, 0), 4095)


@kernel
def logit_of(network: Record, output: int) -> int:
    """The log odds, in 32nds, that a decision is 1."""
    total, last, summary = 1 << 18, network.last, network.summary
    for j in range(network.n_summary):
        total += last[output, j] * summary[j]
    return min(max(total >> 19, -_MAX_LOGIT), _MAX_LOGIT)


@kernel(inline=True)
def probability_of(logit: int) -> int:
    """The probability of a 1, out of 65536."""
    return _PROBABILITY[_MAX_LOGIT + logit]


@kernel(inline=True)
def information(logit: int, bit: int) -> float:
    """The bits that a decision takes. Parsing never depends on this."""
    return _BITS[_MAX_LOGIT + (logit if bit else -logit)]


@kernel
def adapt(network: Record, output: int, probability: int, bit: int) -> None:
    """One step of gradient descent on an output's weights."""
    error, last, summary = ((bit << 16) - probability) * network.rate, network.last, network.summary
    for j in range(network.n_summary):
        last[output, j] += (error * summary[j] + (1 << 19)) >> 20
