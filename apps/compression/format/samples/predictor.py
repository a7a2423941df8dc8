"""The context model of lossless and near-lossless samples. All its arithmetic is on integers.

A sample has two predictors: an adaptive linear filter, which suits photographs, and the median edge detector of
JPEG-LS, which suits flat art. The one with the smaller errors nearby is used.
"""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.casts import as_int
from sspx.apps.compression.format.entropy.features import (
    ONE,
    feature_index,
    feature_layout,
    log_magnitude,
    named_features,
    signed_log_magnitude,
)
from sspx.apps.compression.format.entropy.network import Record, clear_features, load_network, predict, record_type
from sspx.apps.compression.format.entropy.reader import NUMBER_OUTPUTS

PAD = 2  # columns on either side of a row
ERROR_OUTPUTS, REPEAT_OUTPUT = 0, NUMBER_OUTPUTS
_NEIGHBOURS = np.array([(0, -1), (-1, 0), (-1, -1), (-1, 1), (0, -2), (-2, 0), (-1, -2), (-1, 2), (-2, -1), (-2, 1)])
_W, _N, _NW, _NE = range(4)  # the first four of those, by the compass
_N_NEAR = 6  # so many of them give features and local errors
_N_CROSS_TAPS = 5  # from each earlier channel: this pixel and its first four neighbours
_N_TAPS = len(_NEIGHBOURS) + 2 * _N_CROSS_TAPS
_FILTER, _MEDIAN, _CHOSEN = range(3)  # the predictors whose errors are kept

SAMPLE_FEATURES = feature_layout(
    max_error=1,
    filter_error=1,
    median_error=1,
    is_later_channel=1,
    uses_filter=1,
    fraction=1,
    filtered=1,
    median=1,
    neighbours=_N_NEAR,
    errors=_N_NEAR,
    error_magnitudes=_N_NEAR,
    is_flat=3,
    is_at_limit=2,
    previous_channel=feature_layout(error=1, summed_error=1, next_error=1, equals_west=1, equals_north=1),
    is_row_start=1,
    n_repeats=1,
)
_FILTER_ERROR = feature_index(SAMPLE_FEATURES, "filter_error")
# What `predict_sample` leaves for `store_sample`, and how many rows have just repeated the one above.
_STATE = record_type(
    **dict.fromkeys(("reference", "total", "energy", "filtered", "median", "prediction", "n_repeats"), np.int64)
)


class SampleModel(NamedTuple):
    """The last three rows of each channel, and the filters. Row y - 1 is found by a negative index where y is 0."""

    network: Record
    features: Record
    state: Record
    rows: np.ndarray  # (C, 3, W + 2 * PAD)
    errors: np.ndarray  # (3, C, 3, W + 2 * PAD): of each predictor
    weights: np.ndarray  # (C, _N_TAPS), with 16 bits of fraction
    taps: np.ndarray
    peak: int
    step: int  # of the quantiser


def sample_model(network: Record, shape: tuple[int, ...], peak: int, max_error: int) -> SampleModel:
    """The model before the first row of (H, W, C <= 3) samples. Loads the layer's network."""
    _, width, n_channels = shape
    load_network(network, "samples")
    features = named_features(network, SAMPLE_FEATURES)
    features.max_error = log_magnitude(max_error)
    weights = np.zeros((n_channels, _N_TAPS), np.int64)
    weights[:, _NW] = -1 << 15
    for channel in range(1, n_channels):
        here = len(_NEIGHBOURS) + (channel - 1) * _N_CROSS_TAPS
        weights[channel, [here, here + 1 + _NW]] = 1 << 16, 1 << 15
    rows = np.zeros((n_channels, 3, width + 2 * PAD), np.int32)
    errors, taps = np.zeros((3, *rows.shape), np.int32), np.zeros(_N_TAPS, np.int64)
    return SampleModel(network, features, np.zeros(1, _STATE)[0], rows, errors, weights, taps, peak, 2 * max_error + 1)


@kernel(inline=True)
def predict_repeat(model: SampleModel) -> None:
    """Run the network for whether a row repeats the one above."""
    features = model.features
    clear_features(model.network, as_int(_FILTER_ERROR))
    features.is_row_start, features.n_repeats = ONE, log_magnitude(model.state.n_repeats)
    predict(model.network)


@kernel(inline=True)
def start_row(model: SampleModel, y: int, is_repeat: int) -> None:
    """Pad the rows, and copy the one above if this one repeats it."""
    rows, errors, end = model.rows, model.errors, model.rows.shape[2] - PAD
    model.features.is_row_start = model.features.n_repeats = 0
    model.state.n_repeats = (model.state.n_repeats + 1) * is_repeat
    for channel in range(len(rows)):
        for k in range(PAD):
            rows[channel, y, k], rows[channel, y - 1, end + k] = (
                rows[channel, y - 1, PAD],
                rows[channel, y - 1, end - 1],
            )
        for x in range(PAD, end if is_repeat else PAD):
            rows[channel, y, x] = rows[channel, y - 1, x]
            for predictor in range(3):
                errors[predictor, channel, y, x] = 0


@kernel(inline=True)
def predict_sample(model: SampleModel, channel: int, y: int, x: int) -> tuple[int, int]:
    """Run the network for a sample. Returns its prediction, and how many low bits of its level bypass the network."""
    features, state, taps, weights = model.features, model.state, model.taps, model.weights
    reference, total, energy = _gather_taps(model.rows, channel, y, x, taps), 1 << 15, 64
    for k in range(len(_NEIGHBOURS) + channel * _N_CROSS_TAPS):
        total += weights[channel, k] * taps[k]
        energy += taps[k] * taps[k]
    filtered = min(max(reference + (total >> 16), 0), model.peak)
    west, north = taps[_W], taps[_N]
    median = reference + min(max(west + north - taps[_NW], min(west, north)), max(west, north))
    filter_error = _local_error(model.errors, _FILTER, channel, y, x)
    median_error = _local_error(model.errors, _MEDIAN, channel, y, x)
    prediction = filtered if filter_error < median_error else median
    shift = 0  # the low bits of a large error are noise
    while min(filter_error, median_error) // model.step >> shift > 64:
        shift += 1
    unit = model.step << shift
    state.reference, state.total, state.energy = reference, total, energy
    state.filtered, state.median, state.prediction = filtered, median, prediction

    features.filter_error, features.median_error = (
        log_magnitude(filter_error // unit),
        log_magnitude(median_error // unit),
    )
    features.is_later_channel, features.uses_filter = ONE * (channel > 0), ONE * (filter_error < median_error)
    features.fraction = (total >> 12 & 15) - ONE // 2 if unit == 1 else 0
    features.filtered, features.median = _scaled(filtered - prediction, unit), _scaled(median - prediction, unit)
    features.is_at_limit[0], features.is_at_limit[1] = ONE * (prediction == 0), ONE * (prediction == model.peak)
    _describe_neighbours(model, channel, y, x, reference - prediction, unit)
    predict(model.network)
    return prediction, shift


@kernel(inline=True)
def store_sample(model: SampleModel, channel: int, y: int, x: int, level: int) -> None:
    """Reconstruct a sample from its quantised error, and adapt the filter by normalised least mean squares."""
    state, errors, weights, taps = model.state, model.errors, model.weights, model.taps
    model.rows[channel, y, x] = sample = min(max(state.prediction + level * model.step, 0), model.peak)
    errors[_FILTER, channel, y, x], errors[_MEDIAN, channel, y, x] = sample - state.filtered, sample - state.median
    errors[_CHOSEN, channel, y, x] = sample - state.prediction
    change = ((sample - state.reference << 16) - state.total + (1 << 15) << 10) // state.energy
    for k in range(len(_NEIGHBOURS) + channel * _N_CROSS_TAPS):
        weights[channel, k] = min(max(weights[channel, k] + (change * taps[k] + (1 << 15) >> 16), -1 << 20), 1 << 20)


@kernel
def _gather_taps(rows: np.ndarray, channel: int, y: int, x: int, taps: np.ndarray) -> int:
    """Each channel's taps are measured from the mean of its west and north samples. Returns this channel's."""
    for other in range(channel):
        reference, at = (rows[other, y, x - 1] + rows[other, y - 1, x]) // 2, len(_NEIGHBOURS) + other * _N_CROSS_TAPS
        taps[at] = rows[other, y, x] - reference
        for k in range(_N_CROSS_TAPS - 1):
            taps[at + 1 + k] = rows[other, y + _NEIGHBOURS[k, 0], x + _NEIGHBOURS[k, 1]] - reference
    reference = (rows[channel, y, x - 1] + rows[channel, y - 1, x]) // 2
    for k in range(len(_NEIGHBOURS)):
        taps[k] = rows[channel, y + _NEIGHBOURS[k, 0], x + _NEIGHBOURS[k, 1]] - reference
    return as_int(reference)


@kernel
def _describe_neighbours(model: SampleModel, channel: int, y: int, x: int, offset: int, unit: int) -> None:
    features, rows, errors, taps = model.features, model.rows, model.errors[_CHOSEN], model.taps
    for k in range(_N_NEAR):
        error = _scaled(as_int(errors[channel, y + _NEIGHBOURS[k, 0], x + _NEIGHBOURS[k, 1]]), unit)
        features.neighbours[k] = _scaled(taps[k] + offset, unit)
        features.errors[k], features.error_magnitudes[k] = error, abs(error)
    features.is_flat[0] = ONE * (taps[_W] == taps[_NW])
    features.is_flat[1] = ONE * (taps[_N] == taps[_NW])
    features.is_flat[2] = ONE * (taps[_N] == taps[_NE])
    previous, other = features.previous_channel, channel - 1
    if channel:  # for channel 0 these are still 0 from the start of the row
        previous.error = _scaled(as_int(errors[other, y, x]), unit)
        previous.summed_error = log_magnitude((abs(errors[other, y, x]) + abs(errors[0, y, x])) // unit)
        previous.next_error = log_magnitude(abs(errors[other, y, x + 1]) // unit)
        previous.equals_west = ONE * (rows[other, y, x] == rows[other, y, x - 1])
        previous.equals_north = ONE * (rows[other, y, x] == rows[other, y - 1, x])


@kernel(inline=True)
def _local_error(errors: np.ndarray, predictor: int, channel: int, y: int, x: int) -> int:
    """The summed magnitude of a predictor's errors at the nearest neighbours."""
    total = as_int(0)
    for k in range(_N_NEAR):
        total += abs(errors[predictor, channel, y + _NEIGHBOURS[k, 0], x + _NEIGHBOURS[k, 1]])
    return total


@kernel
def _scaled(difference: int, unit: int) -> int:
    """The specification's F: a difference in units, as a feature."""
    return signed_log_magnitude(difference if unit == 1 else (2 * difference + unit) // (2 * unit))
