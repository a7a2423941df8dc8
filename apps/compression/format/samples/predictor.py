"""Predicting a sample from its neighbours, in both versions of the format. All the arithmetic is on integers.

A sample has two predictors: an adaptive linear filter, which suits photographs, and the median edge detector of
JPEG-LS, which suits flat art. Version 2 adds a third, from blends.py. The one with the smallest errors nearby is used.
"""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.entropy.features import (
    ONE,
    feature_layout,
    log_magnitude,
    named_features,
    signed_log_magnitude,
)
from sspx.apps.compression.format.storage import Record, as_index, as_int, new_record, record_type

PAD = 4  # columns on either side of a row
# The pixels that come before one, within PAD rows and columns of it, the nearest first.
TEMPLATE = np.array(
    sorted(
        ((row, col) for row in range(-PAD, 1) for col in range(-PAD, PAD + 1) if (row, col) < (0, 0)),
        key=lambda offset: (offset[0] ** 2 + offset[1] ** 2, -offset[0], offset[1]),
    )
)
WEST, NORTH, NORTH_WEST, NORTH_EAST = range(4)  # the first four of those
N_NEAR = 6  # so many of them give features and local errors
N_OWN_TAPS = 10  # and so many are taps of the filter
_N_CROSS_TAPS = 5  # from each of the two channels before: this pixel and its first four neighbours
_N_TAPS = N_OWN_TAPS + 2 * _N_CROSS_TAPS
_MAX_TAP, _MAX_WEIGHT, _MAX_ERROR = 65535, 1 << 20, 1 << 30  # these keep every product under 2**53
N_PLACES = HERE = 12  # so many of them are looked at; `HERE` stands for the pixel itself in the same way
_ERRORS = record_type(filter=np.int32, median=np.int32, chosen=np.int32, blend=np.int32)  # of each predictor

PREDICTOR_FEATURES = feature_layout(
    max_error=1,
    filter_error=1,
    median_error=1,
    is_later_channel=1,
    uses_filter=1,
    fraction=1,
    filtered=1,
    median=1,
    neighbours=N_NEAR,
    errors=N_NEAR,
    error_magnitudes=N_NEAR,
    is_flat=3,
    is_at_limit=2,
    previous_channel=feature_layout(error=1, summed_error=1, next_error=1, equals_west=1, equals_north=1),
)
_STATE = record_type(
    taps=(np.int64, _N_TAPS),
    sample_offsets=(np.int64, N_PLACES + 1),  # where each place of the template is for this row's first sample
    error_offsets=(np.int64, N_PLACES + 1),
    peak=np.int64,
    step=np.int64,  # of the quantiser
    reference=np.int64,  # from which the taps are measured
    tap_shift=np.int64,  # by which the taps of samples deeper than 16 bits were scaled down
    total=np.int64,  # the filter's output, with 16 bits of fraction
    energy=np.int64,
    filtered=np.int64,
    median=np.int64,
    blend=np.int64,  # -1 where there is none
    blend_error=np.int64,
    prediction=np.int64,
    shift=np.int64,  # how many low bits of the level are noise, and bypass the network
)


class Predictor(NamedTuple):
    """The samples so far, their errors, and the filters. Within its padded row, a sample is `at` x * C + channel."""

    features: Record
    state: Record
    samples: np.ndarray  # uint32, flat. Row y is at y modulo the number of rows that there is room for
    errors: np.ndarray  # of `_ERRORS`, flat, with room for 3 rows
    weights: np.ndarray  # (C, _N_TAPS), with 16 bits of fraction


def new_predictor(network: Record, shape: tuple[int, ...], peak: int, max_error: int) -> Predictor:
    """A predictor with room for `shape` (rows, W, C), which sets the features of a loaded network."""
    n_rows, width, n_channels = shape
    features, state = named_features(network, PREDICTOR_FEATURES), new_record(_STATE)
    features.max_error, state.peak, state.step = log_magnitude(max_error), peak, 2 * max_error + 1
    state.blend = -1
    weights = np.zeros((n_channels, _N_TAPS), np.int64)
    weights[:, NORTH_WEST] = -1 << 15
    for channels, here in ((np.s_[1:2], N_OWN_TAPS), (np.s_[2:], N_OWN_TAPS + _N_CROSS_TAPS)):
        weights[channels, [here, here + 1 + NORTH_WEST]] = 1 << 16, 1 << 15
    row_length = (width + 2 * PAD) * n_channels
    return Predictor(
        features, state, np.zeros(n_rows * row_length, np.uint32), np.zeros(3 * row_length, _ERRORS), weights
    )


@kernel
def start_row(predictor: Predictor, y: int) -> None:
    """Pad the left of row `y` and the right of the row above, and clear the row's errors."""
    _, state, samples, errors, weights = predictor
    n_channels, length = len(weights), len(errors) // 3
    for k in range(N_PLACES + 1):
        down, across = (TEMPLATE[k, 0], TEMPLATE[k, 1] * n_channels) if k < HERE else (0, 0)
        state.sample_offsets[k] = (y + down) * length % len(samples) + across
        state.error_offsets[k] = (y + down) % 3 * length + across
    here, above, margin = state.sample_offsets[HERE], state.sample_offsets[NORTH], PAD * n_channels
    for k in range(margin):
        samples[here + k] = samples[above + margin + k % n_channels]
        samples[above + length - margin + k] = samples[above + length - margin - n_channels + k % n_channels]
    for at in range(length):
        error = errors_at(predictor, HERE, at)
        error.filter = error.median = error.chosen = error.blend = 0


@kernel(inline=True)
def sample_at(predictor: Predictor, place: int, at: int) -> int:
    """The sample at a place of the template, seen from `at` in the current row."""
    return as_int(predictor.samples[as_index(predictor.state.sample_offsets[place] + at)])


@kernel(inline=True)
def errors_at(predictor: Predictor, place: int, at: int) -> Record:
    """The predictors' errors there."""
    return predictor.errors[as_index(predictor.state.error_offsets[place] + at)]


@kernel(inline=True)
def predict_sample(predictor: Predictor, at: int, channel: int) -> None:
    """Leave a sample's prediction in the state, and describe its surroundings in the features."""
    features, state, _, _, weights = predictor
    _gather_taps(predictor, at, channel)
    total, energy, taps = 1 << 15, 64, state.taps
    for k in range(_N_TAPS):
        total += weights[as_index(channel), k] * taps[k]
        energy += taps[k] * taps[k]
    filtered = min(max(state.reference + (total >> 16 - state.tap_shift), 0), state.peak)
    median = median_prediction(predictor, at)
    filter_error = median_error = blend_error = shift = as_int(0)
    for k in range(N_NEAR):
        errors = errors_at(predictor, k, at)
        filter_error += abs(errors.filter)
        median_error += abs(errors.median)
        blend_error += abs(errors.blend)
    prediction, least_error = (filtered, filter_error) if filter_error < median_error else (median, median_error)
    if state.blend >= 0 and blend_error <= least_error * 3 >> 2:
        prediction, least_error = state.blend, blend_error
    while least_error >= 65 * state.step << shift:
        shift += 1
    unit = state.step << shift
    state.total, state.energy, state.filtered, state.median = total, energy, filtered, median
    state.blend_error, state.prediction, state.shift = blend_error, prediction, shift

    features.filter_error, features.median_error = size_in(filter_error, unit), size_in(median_error, unit)
    features.is_later_channel, features.uses_filter = ONE * (channel > 0), ONE * (filter_error < median_error)
    features.fraction = (total >> 12 & 15) - ONE // 2 if unit == 1 else 0
    features.filtered, features.median = scaled(filtered - prediction, unit), scaled(median - prediction, unit)
    features.is_at_limit[0], features.is_at_limit[1] = ONE * (prediction == 0), ONE * (prediction == state.peak)
    for k in range(N_NEAR):
        error = scaled(as_int(errors_at(predictor, k, at).chosen), unit)
        features.neighbours[k] = scaled(sample_at(predictor, k, at) - prediction, unit)
        features.errors[k], features.error_magnitudes[k] = error, abs(error)
    north, corner = sample_at(predictor, NORTH, at), sample_at(predictor, NORTH_WEST, at)
    features.is_flat[0], features.is_flat[1] = ONE * (sample_at(predictor, WEST, at) == corner), ONE * (north == corner)
    features.is_flat[2] = ONE * (north == sample_at(predictor, NORTH_EAST, at))

    previous, other, is_later = features.previous_channel, at - min(channel, 1), as_int(channel > 0)
    error = is_later * errors_at(predictor, HERE, other).chosen
    earlier_error = is_later * errors_at(predictor, HERE, at - min(channel, 2)).chosen
    previous.error, previous.summed_error = scaled(error, unit), size_in(abs(error) + abs(earlier_error), unit)
    previous.next_error = size_in(is_later * errors_at(predictor, HERE, other + len(weights)).chosen, unit)
    sample = sample_at(predictor, HERE, other)
    previous.equals_west = ONE * is_later * (sample == sample_at(predictor, WEST, other))
    previous.equals_north = ONE * is_later * (sample == sample_at(predictor, NORTH, other))


@kernel
def reconstruct(state: Record, level: int) -> int:
    """The sample that a quantised error stands for."""
    return min(max(state.prediction + level * state.step, 0), state.peak)


@kernel(inline=True)
def store_sample(predictor: Predictor, at: int, channel: int, sample: int) -> None:
    """Keep a decoded sample and its errors, and adapt the filter by normalised least mean squares."""
    _, state, samples, _, weights = predictor
    samples[as_index(state.sample_offsets[HERE] + at)], taps, errors = (
        sample,
        state.taps,
        errors_at(predictor, HERE, at),
    )
    errors.filter, errors.median = bounded_error(sample - state.filtered), bounded_error(sample - state.median)
    errors.chosen, errors.blend = bounded_error(sample - state.prediction), bounded_error(sample - state.blend)
    target = min(max(sample - state.reference >> state.tap_shift, -_MAX_TAP), _MAX_TAP)
    change = ((target << 16) - state.total + (1 << 15) << 10) // state.energy
    for k in range(_N_TAPS):
        weight = weights[as_index(channel), k] + (change * taps[k] + (1 << 15) >> 16)
        weights[as_index(channel), k] = min(max(weight, -_MAX_WEIGHT), _MAX_WEIGHT)


@kernel
def median_prediction(predictor: Predictor, at: int) -> int:
    """The median edge detector."""
    west, north = sample_at(predictor, WEST, at), sample_at(predictor, NORTH, at)
    return min(max(west + north - sample_at(predictor, NORTH_WEST, at), min(west, north)), max(west, north))


@kernel
def bounded_error(error: int) -> int:
    """An error as it is kept, in 32 bits."""
    return min(max(error, -_MAX_ERROR), _MAX_ERROR)


@kernel
def scaled(difference: int, unit: int) -> int:
    """The specification's F: a difference in units, as a feature."""
    return signed_log_magnitude(difference if unit == 1 else (2 * difference + unit) // (2 * unit))


@kernel
def size_in(difference: int, unit: int) -> int:
    """The specification's M: the magnitude of a difference in units, as a feature."""
    return log_magnitude(difference if unit == 1 else abs(difference) // unit)


@kernel
def _gather_taps(predictor: Predictor, at: int, channel: int) -> None:
    """Each channel's taps are measured from the mean of its west and north samples."""
    state, taps, n_earlier = predictor.state, predictor.state.taps, min(channel, 2)
    state.reference = reference = sample_at(predictor, WEST, at) + sample_at(predictor, NORTH, at) >> 1
    for k in range(_N_TAPS):
        taps[k] = sample_at(predictor, k, at) - reference if k < N_OWN_TAPS else 0
    for index in range(n_earlier):
        other, first = at - n_earlier + index, N_OWN_TAPS + index * _N_CROSS_TAPS
        reference = sample_at(predictor, WEST, other) + sample_at(predictor, NORTH, other) >> 1
        for k in range(_N_CROSS_TAPS):
            taps[first + k] = sample_at(predictor, k - 1 if k else HERE, other) - reference
    state.tap_shift = 0
    if state.peak > _MAX_TAP:
        for k in range(_N_TAPS):
            while abs(taps[k]) >> state.tap_shift > _MAX_TAP:
                state.tap_shift += 1
        for k in range(_N_TAPS):
            taps[k] >>= state.tap_shift
