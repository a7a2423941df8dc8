"""Reading a picture's pixels in raster order. Each is part of a run, or one of its candidates, or is spelled out."""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.entropy.features import ONE, log_magnitude
from sspx.apps.compression.format.entropy.network import load_network, new_network
from sspx.apps.compression.format.entropy.reader import NUMBER_OUTPUTS, Reader, read_bypass, read_count, read_decision
from sspx.apps.compression.format.lossy_header import WEIGHTS
from sspx.apps.compression.format.samples.candidates import (
    CandidateModel,
    candidate_model,
    gather_candidates,
    is_worth_offering,
    learn_pixel,
    predict_candidate,
    settle_candidate,
)
from sspx.apps.compression.format.samples.history import (
    LATE_CANDIDATE,
    SKIPPED,
    SPELLED,
    TOP,
    History,
    copy_pixel,
    new_history,
    pad_keys,
)
from sspx.apps.compression.format.samples.levels import (
    EXPECTED_OUTPUTS,
    MAGNITUDE_OUTPUTS,
    MAX_COUNT,
    NONZERO_OUTPUT,
    SIGN_OUTPUT,
    SampleModel,
    level_model,
    predict_level,
    store_level,
)
from sspx.apps.compression.format.samples.predictor import (
    HERE,
    PAD,
    Predictor,
    bounded_error,
    errors_at,
    median_prediction,
    new_predictor,
    reconstruct,
    sample_at,
    start_row,
)
from sspx.apps.compression.format.samples.runs import (
    LENGTH_OUTPUTS,
    RunModel,
    copy_run,
    find_run,
    predict_run,
    run_model,
)
from sspx.apps.compression.format.storage import Record, as_int

SAMPLE_WEIGHTS = WEIGHTS / "samples-2.npz"  # written by training/codec/samples.py


class PixelModel(NamedTuple):
    """All that the reader and the writer of pixels both know."""

    history: History
    predictor: Predictor
    runs: RunModel
    candidates: CandidateModel
    levels: SampleModel

    @property
    def decoded(self) -> np.ndarray:
        """The picture without its padding."""
        samples = self.history.samples
        return samples.reshape(-1, self.history.state.stride, samples.shape[1])[TOP:, PAD:-PAD]


def pixel_model(
    shape: tuple[int, ...], valid: np.ndarray | None, peak: int, max_error: int, has_candidates: bool
) -> PixelModel:
    """The model before the first pixel of (H, W, C) samples from 0 to `peak`."""
    for_samples, for_copies = new_network(), new_network()
    load_network(for_samples, "samples", SAMPLE_WEIGHTS)
    load_network(for_copies, "copies", SAMPLE_WEIGHTS)
    predictor = new_predictor(for_samples, (TOP + shape[0], *shape[1:]), peak, max_error)
    pixels = predictor.samples.reshape(TOP + shape[0], -1, shape[2])
    history, runs = new_history(pixels, valid, has_candidates), run_model(for_copies)
    features = runs.features.common
    features.max_error, features.peak = log_magnitude(max_error), log_magnitude(peak) // 2
    features.has_colour = ONE * (shape[2] > 1)
    candidates = candidate_model(for_copies, pixels.shape[1])
    return PixelModel(history, predictor, runs, candidates, level_model(for_samples, history, peak))


@kernel
def take_candidate(own: Record, predictor: Predictor, history: History, y: int, x: int) -> None:
    """Copy the current candidate. The median's error stands in for the filter's, which is not run."""
    position, n_channels = y * history.state.stride + x, len(predictor.weights)
    copy_pixel(history.samples, history.keys, position, own.source)
    history.outcomes[position] = min(own.rank, LATE_CANDIDATE)
    for at in range(x * n_channels, (x + 1) * n_channels):
        errors, error = (
            errors_at(predictor, HERE, at),
            sample_at(predictor, HERE, at) - median_prediction(predictor, at),
        )
        errors.filter = errors.median = errors.chosen = bounded_error(error)


@kernel
def read_rows(copy_reader: Reader, level_reader: Reader, model: PixelModel, top: int, bottom: int) -> None:
    """Read a range of rows. The two readers are one stream, each with one of the model's networks."""
    for row in range(top, bottom):
        _read_row(copy_reader, level_reader, model, TOP + row)
        model.history.state.n_rows = row + 1


@kernel(inline=True)
def _read_row(copy_reader: Reader, level_reader: Reader, model: PixelModel, y: int) -> None:
    history, predictor, runs, candidates, levels = model
    state, x, end = history.state, as_int(PAD), history.state.stride - PAD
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
            holds = read_decision(copy_reader, runs.state.kind)
            length = span if holds else min(read_count(copy_reader, as_int(LENGTH_OUTPUTS)), span - 1)
            copy_run(runs.state, history, position, length, span)
            x, position = x + length, position + length
            if holds:
                continue
        is_taken, is_offered = as_int(0), is_worth_offering(state, history.keys, history.outcomes, position)
        if is_offered:
            gather_candidates(candidates, history, position, x)
            while not is_taken:
                output = predict_candidate(candidates, history, position)
                if not output:
                    break
                is_taken = read_decision(copy_reader, output)
                settle_candidate(candidates.state, state, history.counters, is_taken)
        if is_taken:
            take_candidate(candidates.state, predictor, history, y, x)
        else:
            for channel in range(history.samples.shape[1]):
                outputs = predict_level(levels, predictor, history, y, x, channel)
                sample = _read_sample(level_reader, outputs, levels.state, predictor.state)
                store_level(levels, predictor, history, y, x, channel, sample)
            history.outcomes[position] = SPELLED
        if is_offered:
            learn_pixel(candidates, history, position, x)
        x += 1


@kernel
def _read_sample(reader: Reader, outputs: int, cache: Record, state: Record) -> int:
    for k in range(2):
        if cache.expected[k] >= 0 and read_decision(reader, outputs + EXPECTED_OUTPUTS + k):
            return cache.expected[k]
    high = as_int(0)
    if read_decision(reader, outputs + NONZERO_OUTPUT):
        is_negative = read_decision(reader, outputs + SIGN_OUTPUT)
        count = read_count(reader, outputs + MAGNITUDE_OUTPUTS + is_negative * NUMBER_OUTPUTS)
        count += read_bypass(reader, as_int(32)) if count == MAX_COUNT else 0
        high = (1 - 2 * is_negative) * (1 + min(count, state.peak // (state.step << state.shift)))
    return reconstruct(state, (high << state.shift) + read_bypass(reader, state.shift) - (1 << state.shift >> 1))
