"""Predicting a sample from its neighbours, in both versions of the format. All the arithmetic is on integers.

A sample has two predictors: an adaptive linear filter, which suits photographs, and the median edge detector of
JPEG-LS, which suits flat art. Version 2 adds a third, from blends.py. The one with the smallest errors nearby is used.
"""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.casts import as_int
from sspx.apps.compression.format.entropy.features import (
    ONE,
    feature_layout,
    log_magnitude,
    named_features,
    signed_log_magnitude,
)
from sspx.apps.compression.format.entropy.network import Record, record_type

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
N_ERRORS = 4
FILTER, MEDIAN, CHOSEN, BLEND = range(N_ERRORS)  # the predictors whose errors are kept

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
    """The samples so far, their errors, and the filters. A row above row 0 is found by a negative index."""

    features: Record
    state: Record
    pixels: np.ndarray  # uint32 (rows, W + 2 * PAD, C)
    errors: np.ndarray  # (3, W + 2 * PAD, C, N_ERRORS): of each predictor; row y is at y % 3
    weights: np.ndarray  # (C, _N_TAPS), with 16 bits of fraction


def new_predictor(network: Record, shape: tuple[int, ...], peak: int, max_error: int) -> Predictor:
    """A predictor with room for `shape` (rows, W, C), which sets the features of a loaded network."""
    n_rows, width, n_channels = shape
    features, state = named_features(network, PREDICTOR_FEATURES), np.zeros(1, _STATE)[0]
    features.max_error, state.peak, state.step = log_magnitude(max_error), peak, 2 * max_error + 1
    state.blend = -1
    weights = np.zeros((n_channels, _N_TAPS), np.int64)
    weights[:, NORTH_WEST] = -1 << 15
    for channels, here in ((np.s_[1:2], N_OWN_TAPS), (np.s_[2:], N_OWN_TAPS + _N_CROSS_TAPS)):
        weights[channels, [here, here + 1 + NORTH_WEST]] = 1 << 16, 1 << 15
    pixels = np.zeros((n_rows, width + 2 * PAD, n_channels), np.uint32)
    return Predictor(features, state, pixels, np.zeros((3, *pixels.shape[1:], N_ERRORS), np.int32), weights)


@kernel
def start_row(pixels: np.ndarray, errors: np.ndarray, y: int) -> None:
    """Pad the left of row `y` and the right of the row above, and clear the row's errors."""
    end = pixels.shape[1] - PAD
    for k in range(PAD):
        for channel in range(pixels.shape[2]):
            pixels[y, k, channel] = pixels[y - 1, PAD, channel]
            pixels[y - 1, end + k, channel] = pixels[y - 1, end - 1, channel]
    row = errors[y % 3].flat
    for i in range(errors.size // 3):
        row[i] = 0


@kernel(inline=True)
def predict_sample(predictor: Predictor, y: int, x: int, channel: int) -> None:
    """Leave a sample's prediction in the state, and describe its surroundings in the features."""
    features, state, pixels, errors, weights = predictor
    _gather_taps(state, pixels, y, x, channel)
    total, energy, taps = 1 << 15, 64, state.taps
    for k in range(_N_TAPS):
        total += weights[channel, k] * taps[k]
        energy += taps[k] * taps[k]
    filtered = min(max(state.reference + (total >> 16 - state.tap_shift), 0), state.peak)
    median, error_row = median_prediction(pixels, y, x, channel), y % 3
    filter_error = median_error = blend_error = shift = as_int(0)
    for k in range(N_NEAR):
        filter_error += abs(errors[error_row + TEMPLATE[k, 0], x + TEMPLATE[k, 1], channel, FILTER])
        median_error += abs(errors[error_row + TEMPLATE[k, 0], x + TEMPLATE[k, 1], channel, MEDIAN])
        blend_error += abs(errors[error_row + TEMPLATE[k, 0], x + TEMPLATE[k, 1], channel, BLEND])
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
        down, col = TEMPLATE[k, 0], x + TEMPLATE[k, 1]
        error = scaled(as_int(errors[error_row + down, col, channel, CHOSEN]), unit)
        features.neighbours[k] = scaled(as_int(pixels[y + down, col, channel]) - prediction, unit)
        features.errors[k], features.error_magnitudes[k] = error, abs(error)
    features.is_flat[0] = ONE * (pixels[y, x - 1, channel] == pixels[y - 1, x - 1, channel])
    features.is_flat[1] = ONE * (pixels[y - 1, x, channel] == pixels[y - 1, x - 1, channel])
    features.is_flat[2] = ONE * (pixels[y - 1, x, channel] == pixels[y - 1, x + 1, channel])

    previous, other, is_later = features.previous_channel, max(channel - 1, 0), as_int(channel > 0)
    error = is_later * errors[error_row, x, other, CHOSEN]
    earlier_error = is_later * errors[error_row, x, max(channel - 2, 0), CHOSEN]
    previous.error, previous.summed_error = scaled(error, unit), size_in(abs(error) + abs(earlier_error), unit)
    previous.next_error = size_in(is_later * errors[error_row, x + 1, other, CHOSEN], unit)
    previous.equals_west = ONE * is_later * (pixels[y, x, other] == pixels[y, x - 1, other])
    previous.equals_north = ONE * is_later * (pixels[y, x, other] == pixels[y - 1, x, other])


@kernel
def reconstruct(state: Record, level: int) -> int:
    """The sample that a quantised error stands for."""
    return min(max(state.prediction + level * state.step, 0), state.peak)


@kernel
def store_sample(predictor: Predictor, y: int, x: int, channel: int, sample: int) -> None:
    """Keep a decoded sample and its errors, and adapt the filter by normalised least mean squares."""
    _, state, pixels, errors, weights = predictor
    pixels[y, x, channel], taps, error_row = sample, state.taps, y % 3
    errors[error_row, x, channel, FILTER] = bounded_error(sample - state.filtered)
    errors[error_row, x, channel, MEDIAN] = bounded_error(sample - state.median)
    errors[error_row, x, channel, CHOSEN] = bounded_error(sample - state.prediction)
    errors[error_row, x, channel, BLEND] = bounded_error(sample - state.blend)
    target = min(max(sample - state.reference >> state.tap_shift, -_MAX_TAP), _MAX_TAP)
    change = ((target << 16) - state.total + (1 << 15) << 10) // state.energy
    for k in range(_N_TAPS):
        weight = weights[channel, k] + (change * taps[k] + (1 << 15) >> 16)
        weights[channel, k] = min(max(weight, -_MAX_WEIGHT), _MAX_WEIGHT)


@kernel
def median_prediction(pixels: np.ndarray, y: int, x: int, channel: int) -> int:
    """The median edge detector."""
    west, north = as_int(pixels[y, x - 1, channel]), as_int(pixels[y - 1, x, channel])
    return min(max(west + north - as_int(pixels[y - 1, x - 1, channel]), min(west, north)), max(west, north))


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
def _gather_taps(state: Record, pixels: np.ndarray, y: int, x: int, channel: int) -> None:
    """Each channel's taps are measured from the mean of its west and north samples."""
    taps, first = state.taps, max(channel - 2, 0)
    state.reference = reference = as_int(pixels[y, x - 1, channel]) + as_int(pixels[y - 1, x, channel]) >> 1
    for k in range(N_OWN_TAPS):
        taps[k] = as_int(pixels[y + TEMPLATE[k, 0], x + TEMPLATE[k, 1], channel]) - reference
    for k in range(N_OWN_TAPS, _N_TAPS):
        taps[k] = 0
    for other in range(first, channel):
        at = N_OWN_TAPS + (other - first) * _N_CROSS_TAPS
        reference = as_int(pixels[y, x - 1, other]) + as_int(pixels[y - 1, x, other]) >> 1
        taps[at] = as_int(pixels[y, x, other]) - reference
        for k in range(_N_CROSS_TAPS - 1):
            taps[at + 1 + k] = as_int(pixels[y + TEMPLATE[k, 0], x + TEMPLATE[k, 1], other]) - reference
    state.tap_shift = 0
    if state.peak > _MAX_TAP:
        for k in range(_N_TAPS):
            while abs(taps[k]) >> state.tap_shift > _MAX_TAP:
                state.tap_shift += 1
        for k in range(_N_TAPS):
            taps[k] >>= state.tap_shift
