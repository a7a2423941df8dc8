"""Writing a picture's pixels: each takes the first run or candidate that is close enough, or is spelled out."""

import numpy as np

from sspx import kernel
from sspx.apps.compression.encoder.writer import Writer, write_bypass, write_count, write_decision
from sspx.apps.compression.format.entropy.reader import NUMBER_OUTPUTS
from sspx.apps.compression.format.samples.candidates import (
    gather_candidates,
    is_worth_offering,
    learn_pixel,
    predict_candidate,
    settle_candidate,
)
from sspx.apps.compression.format.samples.history import SKIPPED, SPELLED, TOP, History, copy_pixel, pad_keys
from sspx.apps.compression.format.samples.levels import (
    EXPECTED_OUTPUTS,
    MAGNITUDE_OUTPUTS,
    MAX_COUNT,
    NONZERO_OUTPUT,
    SIGN_OUTPUT,
    predict_level,
    store_level,
)
from sspx.apps.compression.format.samples.pixels import PixelModel, take_candidate
from sspx.apps.compression.format.samples.predictor import PAD, reconstruct, start_row
from sspx.apps.compression.format.samples.runs import LENGTH_OUTPUTS, copy_run, find_run, predict_run
from sspx.apps.compression.format.storage import Record, as_int


@kernel
def write_rows(copy_writer: Writer, level_writer: Writer, model: PixelModel, top: int, rows: np.ndarray) -> None:
    """The inverse of `read_rows`, for the uint32 `rows` from row `top` on."""
    for row in range(len(rows)):
        _write_row(copy_writer, level_writer, model, TOP + top + row, rows[row])


@kernel(inline=True)
def _write_row(copy_writer: Writer, level_writer: Writer, model: PixelModel, y: int, line: np.ndarray) -> None:
    history, predictor, runs, candidates, levels = model
    state, x, end, max_error = history.state, as_int(PAD), history.state.stride - PAD, predictor.state.step // 2
    start_row(predictor, y)
    pad_keys(history.keys, y * state.stride, state.stride)
    while x < end:
        position, state.n_rejected = y * state.stride + x, 0
        if history.outcomes[position] == SKIPPED:
            copy_pixel(history.samples, history.keys, position, position - state.stride)
            x += 1
            continue
        span = find_run(runs.state, state, history.keys, position, end - x)
        if span:
            predict_run(runs, history, position, span, end - x)
            length = _run_length(history, position, runs.state.distance, span, line, x - PAD, max_error)
            write_decision(copy_writer, runs.state.kind, as_int(length == span))
            if length < span:
                write_count(copy_writer, as_int(LENGTH_OUTPUTS), length)
            copy_run(runs.state, history, position, length, span)
            x, position = x + length, position + length
            if length == span:
                continue
        is_taken, is_offered = as_int(0), is_worth_offering(state, history.keys, history.outcomes, position)
        if is_offered:
            gather_candidates(candidates, history, position, x)
            while not is_taken:
                output = predict_candidate(candidates, history, position)
                if not output:
                    break
                is_taken = _is_within(history.samples, candidates.state.source, line, x - PAD, max_error)
                write_decision(copy_writer, output, is_taken)
                settle_candidate(candidates.state, state, history.counters, is_taken)
        if is_taken:
            take_candidate(candidates.state, predictor, history, y, x)
        else:
            for channel in range(history.samples.shape[1]):
                outputs = predict_level(levels, predictor, history, y, x, channel)
                original = as_int(line[x - PAD, channel])
                sample = _write_sample(level_writer, outputs, levels.state, predictor.state, original)
                store_level(levels, predictor, history, y, x, channel, sample)
            history.outcomes[position] = SPELLED
        if is_offered:
            learn_pixel(candidates, history, position, x)
        x += 1


@kernel
def _run_length(
    history: History, position: int, distance: int, span: int, line: np.ndarray, col: int, max_error: int
) -> int:
    """How many pixels of a span the copy may stand for."""
    source = position - distance
    for i in range(span):
        is_valid = history.outcomes[position + i] != SKIPPED
        if is_valid and not _is_within(history.samples, source, line, col + i, max_error):
            return i
        source = source + 1 if source + 1 < position else position - distance  # a run may copy its own pixels
    return span


@kernel
def _is_within(samples: np.ndarray, source: int, line: np.ndarray, col: int, max_error: int) -> int:
    for channel in range(line.shape[1]):
        if abs(as_int(samples[source, channel]) - as_int(line[col, channel])) > max_error:
            return 0
    return 1


@kernel
def _write_sample(writer: Writer, outputs: int, cache: Record, state: Record, original: int) -> int:
    """Returns the sample as it will be decoded."""
    for k in range(2):
        if cache.expected[k] >= 0:
            is_taken = as_int(abs(cache.expected[k] - original) <= state.step // 2)
            write_decision(writer, outputs + EXPECTED_OUTPUTS + k, is_taken)
            if is_taken:
                return cache.expected[k]
    level = (original - state.prediction + state.step // 2) // state.step
    rounded = level + (1 << state.shift >> 1)
    high = rounded >> state.shift
    write_decision(writer, outputs + NONZERO_OUTPUT, as_int(high != 0))
    if high:
        count, is_negative = abs(high) - 1, as_int(high < 0)
        write_decision(writer, outputs + SIGN_OUTPUT, is_negative)
        write_count(writer, outputs + MAGNITUDE_OUTPUTS + is_negative * NUMBER_OUTPUTS, min(count, MAX_COUNT))
        if count >= MAX_COUNT:
            write_bypass(writer, as_int(32), count - MAX_COUNT)
    write_bypass(writer, state.shift, rounded)
    return reconstruct(state, level)
