"""Coding samples one by one, each within a bound of its true value: lossless files, `max_error`, and alpha.

A sample is predicted twice: by a linear filter that learns as it goes, which suits photographs, and by the median rule
of JPEG-LS, which suits flat art. Whichever has done better nearby is used. Everything here is integer arithmetic.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.casts import as_int
from sspx.apps.compression.entropy import ONE, Stream, code_bit, code_plain, predict, use_network
from sspx.apps.compression.symbols import NUMBER_OUTPUTS, code_number, loudness, signed_loudness

_PAD = 2
_NEIGHBOURS = np.array([(0, -1), (-1, 0), (-1, -1), (-1, 1), (0, -2), (-2, 0), (-1, -2), (-1, 2), (-2, -1), (-2, 1)])
_N_BEHIND = 5  # from each earlier channel: this pixel and its four nearest neighbours
_N_TAPS = len(_NEIGHBOURS) + 2 * _N_BEHIND
_BATCH_SAMPLES = 1 << 20  # between batches, Python can answer Ctrl-C


class _Memory(NamedTuple):
    """The last three rows of each channel, padded, and the filters."""

    samples: np.ndarray  # (C, 3, W + 2 * _PAD)
    errors: np.ndarray  # (3, C, 3, W + 2 * _PAD): of the filter, of the median rule, and of the prediction used
    weights: np.ndarray  # (C, _N_TAPS), with 16 bits of fraction
    taps: np.ndarray
    repeats: np.ndarray  # (1,): how many rows have just repeated the one above


def code_samples(
    stream: Stream, samples: np.ndarray, peak: int, bound: int, report: Callable[[float], object] | None = None
) -> None:
    """Write the uint16 `samples` (H, W, C <= 3), none above `peak`, or read into them. They end up as decoded."""
    height, width, n_channels = samples.shape
    use_network(stream, "samples")
    stream.state["features"][0] = loudness(bound)
    rows = (n_channels, 3, width + 2 * _PAD)
    memory = _Memory(
        np.zeros(rows, np.int32),
        np.zeros((3, *rows), np.int32),
        np.zeros((n_channels, _N_TAPS), np.int64),
        np.zeros(_N_TAPS, np.int64),
        np.zeros(1, np.int64),
    )
    memory.weights[:, 2] = -1 << 15
    for channel in range(1, n_channels):
        memory.weights[channel, len(_NEIGHBOURS) + (channel - 1) * _N_BEHIND + np.array([0, 3])] = 1 << 16, 1 << 15
    n_rows = max(_BATCH_SAMPLES // (width * n_channels), 1)
    for top in range(0, height, n_rows):
        _code_rows(stream, samples[top : top + n_rows], top, peak, bound, memory)
        if report:
            report(min((top + n_rows) / height, 1.0))


@kernel
def _code_rows(stream: Stream, samples: np.ndarray, top: int, peak: int, bound: int, memory: _Memory) -> None:
    rows, errors, width = memory.samples, memory.errors, samples.shape[1]
    for row in range(len(samples)):
        y = (top + row) % 3  # rows y - 1 and y - 2 are found by negative indices
        is_repeat = _code_repeat(stream, samples[row], y, bound, memory)
        for channel in range(samples.shape[2]):
            for k in range(_PAD):
                rows[channel, y, k] = rows[channel, y - 1, _PAD]
                rows[channel, y - 1, width + _PAD + k] = rows[channel, y - 1, width + _PAD - 1]
            for x in range(_PAD, width + _PAD):
                if is_repeat:
                    rows[channel, y, x] = rows[channel, y - 1, x]
                    errors[0, channel, y, x] = errors[1, channel, y, x] = errors[2, channel, y, x] = 0
                else:
                    _code_sample(stream, samples[row, x - _PAD, channel], channel, y, x, peak, 2 * bound + 1, memory)
                samples[row, x - _PAD, channel] = rows[channel, y, x]


@kernel
def _code_repeat(stream: Stream, line: np.ndarray, y: int, bound: int, memory: _Memory) -> int:
    """Code whether the row above will do for this one."""
    features, is_repeat = stream.state.features, as_int(1)
    for x in range(len(line)):
        for channel in range(line.shape[1]):
            is_repeat &= abs(line[x, channel] - memory.samples[channel, y - 1, x + _PAD]) <= bound
    for k in range(1, stream.state.n_features):
        features[k] = 0
    features[36], features[37] = ONE, loudness(memory.repeats[0])
    predict(stream.state)
    features[36] = features[37] = 0
    is_repeat = code_bit(stream, as_int(NUMBER_OUTPUTS), is_repeat)
    memory.repeats[0] = (memory.repeats[0] + 1) * is_repeat
    return is_repeat


@kernel
def _code_sample(
    stream: Stream, wanted: int, channel: int, y: int, x: int, peak: int, step: int, memory: _Memory
) -> None:
    rows, errors, weights, taps, _ = memory
    features, n_taps = stream.state.features, len(_NEIGHBOURS) + channel * _N_BEHIND
    base, total, energy = _gather_taps(rows, channel, y, x, taps), 1 << 15, 64
    for k in range(n_taps):
        total += weights[channel, k] * taps[k]
        energy += taps[k] * taps[k]
    filtered = min(max(base + (total >> 16), 0), peak)
    west, north, north_west = taps[0], taps[1], taps[2]
    median = base + min(max(west + north - north_west, min(west, north)), max(west, north))
    filter_miss, median_miss = _nearby(errors, 0, channel, y, x), _nearby(errors, 1, channel, y, x)
    guess = filtered if filter_miss < median_miss else median
    shift = 0  # the low bits of a large error are noise
    while min(filter_miss, median_miss) // step >> shift > 64:
        shift += 1
    unit = step << shift

    features[1], features[2] = loudness(filter_miss // unit), loudness(median_miss // unit)
    features[3], features[4] = ONE * (channel > 0), ONE * (filter_miss < median_miss)
    features[5] = (total >> 12 & 15) - ONE // 2 if unit == 1 else 0
    features[6], features[7] = _feature(filtered - guess, unit), _feature(median - guess, unit)
    features[29], features[30] = ONE * (guess == 0), ONE * (guess == peak)
    _describe_neighbours(features, memory, channel, y, x, base - guess, unit)
    predict(stream.state)
    level = (wanted - guess + step // 2) // step + (1 << shift >> 1)
    high = code_number(stream, as_int(0), level >> shift)
    level = (high << shift) + code_plain(stream, shift, level % (1 << shift)) - (1 << shift >> 1)
    rows[channel, y, x] = sample = min(max(guess + level * step, 0), peak)

    errors[0, channel, y, x], errors[1, channel, y, x] = sample - filtered, sample - median
    errors[2, channel, y, x] = sample - guess
    change = ((sample - base << 16) - total + (1 << 15) << 10) // energy  # normalised least mean squares
    for k in range(n_taps):
        weights[channel, k] = min(max(weights[channel, k] + (change * taps[k] + (1 << 15) >> 16), -1 << 20), 1 << 20)


@kernel
def _gather_taps(rows: np.ndarray, channel: int, y: int, x: int, taps: np.ndarray) -> int:
    """Each channel's taps are measured from the mean of its west and north samples. Returns this channel's."""
    for other in range(channel):
        base, at = (rows[other, y, x - 1] + rows[other, y - 1, x]) // 2, len(_NEIGHBOURS) + other * _N_BEHIND
        taps[at] = rows[other, y, x] - base
        for k in range(_N_BEHIND - 1):
            taps[at + 1 + k] = rows[other, y + _NEIGHBOURS[k, 0], x + _NEIGHBOURS[k, 1]] - base
    base = (rows[channel, y, x - 1] + rows[channel, y - 1, x]) // 2
    for k in range(len(_NEIGHBOURS)):
        taps[k] = rows[channel, y + _NEIGHBOURS[k, 0], x + _NEIGHBOURS[k, 1]] - base
    return base


@kernel
def _describe_neighbours(
    features: np.ndarray, memory: _Memory, channel: int, y: int, x: int, offset: int, unit: int
) -> None:
    rows, errors, taps = memory.samples, memory.errors[2], memory.taps
    for k in range(6):
        features[8 + k] = _feature(taps[k] + offset, unit)
        features[14 + k] = _feature(as_int(errors[channel, y + _NEIGHBOURS[k, 0], x + _NEIGHBOURS[k, 1]]), unit)
        features[20 + k] = abs(features[14 + k])
    features[26], features[27] = ONE * (taps[0] == taps[2]), ONE * (taps[1] == taps[2])
    features[28] = ONE * (taps[1] == taps[3])
    for k in range(31, 36):
        features[k] = 0
    if channel:
        features[31] = _feature(as_int(errors[channel - 1, y, x]), unit)
        features[32] = loudness((abs(errors[channel - 1, y, x]) + abs(errors[0, y, x])) // unit)
        features[33] = loudness(abs(errors[channel - 1, y, x + 1]) // unit)
        features[34] = ONE * (rows[channel - 1, y, x] == rows[channel - 1, y, x - 1])
        features[35] = ONE * (rows[channel - 1, y, x] == rows[channel - 1, y - 1, x])


@kernel(inline=True)
def _nearby(errors: np.ndarray, kind: int, channel: int, y: int, x: int) -> int:
    """The summed size of a predictor's errors at the six nearest neighbours."""
    total = 0
    for k in range(6):
        total += abs(errors[kind, channel, y + _NEIGHBOURS[k, 0], x + _NEIGHBOURS[k, 1]])
    return total


@kernel
def _feature(difference: int, unit: int) -> int:
    return signed_loudness(difference if unit == 1 else (2 * difference + unit) // (2 * unit))
