"""Spelling a pixel out: the context of each sample's *level*, which is its quantised error of prediction.

Besides the predictor's features, there is a cache of colours. It knows how lately each sample near the prediction
followed the pixel's earlier channels. In a picture with candidates, the last two samples that did are *expected*, and
are offered ahead of the level.
"""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.entropy.features import ONE, feature_layout, log_magnitude, named_features
from sspx.apps.compression.format.entropy.network import predict
from sspx.apps.compression.format.entropy.reader import NUMBER_OUTPUTS
from sspx.apps.compression.format.samples.blends import MAX_BLENDED, blend_prediction
from sspx.apps.compression.format.samples.history import History, find_slot, is_rejected, mix, update_slot
from sspx.apps.compression.format.samples.predictor import (
    HERE,
    N_NEAR,
    N_PLACES,
    PREDICTOR_FEATURES,
    Predictor,
    errors_at,
    predict_sample,
    sample_at,
    scaled,
    size_in,
    store_sample,
)
from sspx.apps.compression.format.storage import Record, as_index, as_int, new_record, record_type

# Each of the first three channels has its own outputs, from these.
EXPECTED_OUTPUTS, NONZERO_OUTPUT, SIGN_OUTPUT, MAGNITUDE_OUTPUTS = 0, 2, 3, 3
_N_CHANNEL_OUTPUTS = MAGNITUDE_OUTPUTS + 2 * NUMBER_OUTPUTS  # a count leaves the first of its outputs free
MAX_COUNT = 1 << 29  # a magnitude that reaches this has the rest in 32 bypass bits
_FAR_NEIGHBOURS = (7, 9)  # the places of the template at (-1, 2) and (-2, 1)
_REACH = 4  # each level up to this size has a feature for how lately its colour was seen
_NEWEST = 36  # that feature for the latest colours; it falls by 2 as the age doubles
_BIT_LENGTH = np.array([n.bit_length() for n in range(1024)], np.int8)

LEVEL_FEATURES = feature_layout(
    predictor=PREDICTOR_FEATURES,
    peak=1,
    has_candidates=1,
    blend=1,
    blend_error=1,
    shift=1,
    room=2,
    far_neighbours=2,
    far_error=1,
    mean_error=1,
    earlier_channels=feature_layout(local_error=1, errors=2, second_error=1),
    is_by_skipped=1,
    n_rejected=1,
    first_rejected=1,
    expected=(2, 2),
    recency=2 * _REACH + 1,
)
_STATE = record_type(
    prefix=np.int64,  # the key of the pixel's channels so far
    slot=np.int64,
    expected=(np.int64, 2),  # -1 where there is none
)


class SampleModel(NamedTuple):
    """The model of the samples that are not copied."""

    network: Record
    features: Record
    state: Record
    mean_errors: np.ndarray  # (C,): running means of the magnitudes, in 32nds
    last_seen: np.ndarray  # by the hash of a pixel's first channels: the latest position that had them


def level_model(network: Record, history: History, peak: int) -> SampleModel:
    """The model before the first sample, on the loaded network for samples."""
    features, mean_errors = named_features(network, LEVEL_FEATURES), np.zeros(history.samples.shape[1], np.int64)
    features.peak, features.has_candidates = log_magnitude(peak) // 2, ONE * history.state.has_candidates
    return SampleModel(network, features, new_record(_STATE), mean_errors, np.zeros(len(history.slots), np.int32))


@kernel
def predict_level(model: SampleModel, predictor: Predictor, history: History, y: int, x: int, channel: int) -> int:
    """Run the network for a sample. Returns the first of its outputs."""
    features, state, position = model.features, predictor.state, y * history.state.stride + x
    at, has_blend = x * len(predictor.weights) + channel, channel > 0 and state.peak <= MAX_BLENDED
    state.blend = blend_prediction(predictor, at, channel) if has_blend else -1
    predict_sample(predictor, at, channel)
    prediction, unit = state.prediction, state.step << state.shift
    features.blend = has_blend * scaled(state.blend - prediction, unit)
    features.blend_error = has_blend * size_in(state.blend_error, unit)
    features.shift, features.mean_error = min(8 * state.shift, 64), size_in(model.mean_errors[channel] >> 2, unit)
    features.room[0] = min(size_in(prediction, unit), 48)
    features.room[1] = min(size_in(state.peak - prediction, unit), 48)
    far_error = local_error = as_int(0)
    for k in range(N_NEAR, N_PLACES):
        far_error += abs(errors_at(predictor, k, at).chosen)
    features.far_error = size_in(far_error, unit)
    for k in range(2):
        features.far_neighbours[k] = scaled(sample_at(predictor, _FAR_NEIGHBOURS[k], at) - prediction, unit)
    earlier, is_later = features.earlier_channels, as_int(channel > 0)
    for k in range(N_NEAR):
        error = is_later * errors_at(predictor, k, at - is_later).chosen
        local_error += abs(error)
        if k < 2:
            earlier.errors[k] = scaled(error, unit)
    earlier.local_error = size_in(local_error, unit)
    earlier.second_error = scaled(as_int(errors_at(predictor, HERE, at - 2).chosen), unit) if channel > 1 else 0
    outcomes = history.outcomes
    features.is_by_skipped = ONE * (min(outcomes[position - 1], outcomes[position - history.state.stride]) < 0)
    features.n_rejected, features.first_rejected = log_magnitude(history.state.n_rejected), 0
    if history.state.n_rejected:
        rejected = as_int(history.samples[history.state.first_rejected, channel])
        features.first_rejected = scaled(rejected - prediction, unit)
    if not channel:
        model.state.prefix = 0
    _consult_cache(model, state, history, position, channel)
    predict(model.network)
    return min(channel, 2) * _N_CHANNEL_OUTPUTS


@kernel(inline=True)
def _consult_cache(model: SampleModel, state: Record, history: History, position: int, channel: int) -> None:
    features, own = model.features, model.state
    may_be_rejected = history.state.n_rejected > 0 and channel == history.samples.shape[1] - 1
    context, has_slot = mix(own.prefix, ~channel), channel > 0 and history.state.has_candidates > 0
    own.slot = find_slot(history.state, history.slots, context) if has_slot else 0
    slot = history.slots[own.slot]
    for k in range(2):
        own.expected[k], features.expected[k, 0], features.expected[k, 1] = -1, 0, 0
        if has_slot and slot.counts[k] > (0 if history.state.n_rejected else 2):
            sample = as_int(history.samples[slot.positions[k], channel])
            if not (may_be_rejected and is_rejected(history.state, mix(own.prefix, sample))):
                own.expected[k] = sample
                features.expected[k, 0] = scaled(sample - state.prediction, state.step << state.shift)
                features.expected[k, 1] = ONE + log_magnitude(as_int(slot.counts[k]))
    for k in range(2 * _REACH + 1):
        sample = state.prediction + (k - _REACH) * state.step
        seen = model.last_seen[as_index(_seen_index(history.state, context, sample))]
        is_out = (sample == own.expected[0]) | (sample == own.expected[1]) | (sample < 0) | (sample > state.peak)
        if may_be_rejected:
            is_out |= is_rejected(history.state, mix(own.prefix, sample))
        recency = (seen > 0) * (_NEWEST - 2 * _BIT_LENGTH[as_index(min(position - seen >> 9, 1023))])
        features.recency[k] = 0 if state.shift else -ONE if is_out else recency


@kernel
def store_level(
    model: SampleModel, predictor: Predictor, history: History, y: int, x: int, channel: int, sample: int
) -> None:
    """Keep a decoded sample, and learn from it."""
    own, samples, position = model.state, history.samples, y * history.state.stride + x
    store_sample(predictor, x * len(predictor.weights) + channel, channel, sample)
    model.mean_errors[channel] += abs(sample - predictor.state.prediction) - (model.mean_errors[channel] >> 5)
    model.last_seen[_seen_index(history.state, mix(own.prefix, ~channel), sample)] = position
    if channel and history.state.has_candidates:
        slot = history.slots[own.slot]
        first, second = samples[slot.positions[0], channel], samples[slot.positions[1], channel]
        update_slot(slot, position, first == sample, second == sample)
    history.keys[position] = own.prefix = mix(own.prefix, sample)


@kernel
def _seen_index(state: Record, context: int, sample: int) -> int:
    """Samples that are close stay close in the table, and so in the processor's cache."""
    return (context >> state.table_shift) + sample & (1 << 32 - state.table_shift) - 1
