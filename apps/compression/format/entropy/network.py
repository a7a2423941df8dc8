"""The probability networks. All their arithmetic is on integers, so every machine gets the same probabilities.

A layer of the file describes the context of a symbol in the network's *features* and calls `predict`, which runs two
hidden layers. Each binary decision of that symbol is then one *output* of the last layer, which adapts to the file.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from sspx import kernel, load_weights
from sspx.apps.compression.format.entropy.vectors import LANES, add_multiple, dot, rectify
from sspx.apps.compression.format.microkernel import microkernel
from sspx.apps.compression.format.storage import Record, as_index, new_record, record_type

# The networks' keys: for outlines, the quadratics, block partitions, blocks, samples, softness and copies.
NETWORKS = ("outlines", "colours", "cuts", "levels", "samples", "borders", "copies")
N_FEATURES, N_HIDDEN, N_OUTPUTS = 96, 128, 160  # the most that a network has
N_SUMMARY = LANES  # units in the second hidden layer of each
_GROUP = 64  # hidden units come in groups of this many
_MAX_LOGIT = 352  # in 32nds: probabilities stop at 1 in 60,000

_first_layer, _second_layer = microkernel(1, _GROUP), microkernel(1, N_SUMMARY)

_NETWORK = record_type(
    features=(np.int16, N_FEATURES),
    sums=(np.int32, N_HIDDEN),
    hidden=(np.int16, N_HIDDEN),
    summary=(np.int16, N_SUMMARY),  # the second hidden layer
    first=(np.int32, (N_HIDDEN // _GROUP * N_FEATURES // 2, _GROUP)),  # by group; an int16 for each of two features
    first_bias=(np.int32, N_HIDDEN),
    second=(np.int32, (N_HIDDEN // 2, N_SUMMARY)),
    second_bias=(np.int32, N_SUMMARY),
    last=(np.int64, (N_OUTPUTS, N_SUMMARY)),
    n_features=np.int64,
    n_hidden=np.int64,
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
    return new_record(_NETWORK)


def load_network(network: Record, key: str, weights_file: Path) -> None:
    """Start a layer of the file: its trained weights, and all features 0."""
    for field, value in _network_fields(key, weights_file).items():
        network[field] = value


@cache
def _network_fields(key: str, weights_file: Path) -> dict[str, Any]:
    """A trained network in the layout of `_NETWORK`. The sizes of its layers are those of its weights."""
    trained = load_weights(weights_file)

    def padded(field: str, *shape: int) -> np.ndarray:
        weights = trained[f"{key}.{field}"]
        return np.pad(weights, [(0, room - size) for room, size in zip(shape, weights.shape, strict=True)])

    def paired(weights: np.ndarray) -> np.ndarray:
        return np.dstack([weights[::2], weights[1::2]]).astype(np.int16).view(np.int32)[..., 0]

    return {
        "features": 0,
        "first": np.vstack(np.hsplit(paired(padded("first", N_FEATURES, N_HIDDEN)), N_HIDDEN // _GROUP)),
        "first_bias": padded("first_bias", N_HIDDEN),
        "second": paired(padded("second", N_HIDDEN, N_SUMMARY)),
        "second_bias": trained[f"{key}.second_bias"],
        "last": padded("last", N_OUTPUTS, N_SUMMARY).astype(np.int64),
        "n_features": trained[f"{key}.n_features"],
        "n_hidden": len(trained[f"{key}.first_bias"]),
        "rate": trained[f"{key}.rate"],
        "key": NETWORKS.index(key),
    }


@kernel
def clear_features(network: Record, first: int) -> None:
    """Zero the features from `first` on."""
    features = network.features
    for i in range(first, network.n_features):
        features[i] = 0


@kernel
def predict(network: Record) -> None:
    """Run the two hidden layers on the features."""
    sums, hidden = network.sums, network.hidden
    for group in range(network.n_hidden // _GROUP):
        sums_at, weights_at, n_pairs = (0, group * _GROUP), (group * N_FEATURES // 2, 0), (network.n_features + 1) // 2
        _first_layer(sums, sums_at, network.features, (0, 0), network.first, weights_at, n_pairs)
        for part in range(_GROUP // LANES):
            rectify(sums, network.first_bias, group * _GROUP + part * LANES, 4, hidden)
    _second_layer(sums, (0, 0), hidden, (0, 0), network.second, (0, 0), network.n_hidden // 2)
    rectify(sums, network.second_bias, 0, 8, network.summary)


@kernel
def logit_of(network: Record, output: int) -> int:
    """The log odds, in 32nds, that a decision is 1."""
    total = dot(network.last[as_index(output)], network.summary) + (1 << 18)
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
    add_multiple(network.last[as_index(output)], network.summary, ((bit << 16) - probability) * network.rate)
