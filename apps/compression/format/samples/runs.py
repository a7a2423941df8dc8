"""Runs: many pixels that are copied for one decision, from the left, from above or along the match.

The file does not say where a run may start or how far it may reach. Its *span* is the stretch over which the same copy
would have been right in the two rows above. The decision says whether it holds to the end of the span.
"""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.entropy.features import (
    ONE,
    feature_index,
    feature_layout,
    log_magnitude,
    named_features,
)
from sspx.apps.compression.format.entropy.network import clear_features, predict
from sspx.apps.compression.format.samples.history import (
    DISTANCE,
    N_COUNTERS,
    TRUST,
    History,
    copy_pixel,
    describe_counters,
    mix,
    reject,
    update_counters,
)
from sspx.apps.compression.format.storage import Record, as_index, as_int, new_record, record_type

ALONG_MATCH, FROM_ABOVE, FROM_LEFT = range(3)  # the kinds of run, in the order in which they are tried; also outputs
LENGTH_OUTPUTS = 3  # of the count of pixels that a broken run copies
MAX_TRUST = 1023
_MIN_TRUST = 48  # of a match that may start a run; less is quicker, and costs bytes in text
_N_BEHIND, _N_AHEAD = 3, 2  # pixels before a run, and beyond its end in the rows above, for which the copy must hold
_MIN_SPAN, _MAX_SPAN = 4, 256

# The features that the network for copies has for both runs and candidates.
COPY_FEATURES = feature_layout(max_error=1, peak=1, has_colour=1, is_run=1, counters=(N_COUNTERS, 2))
RUN_FEATURES = feature_layout(
    common=COPY_FEATURES, is_kind=3, span=1, trust=1, is_cut_short=1, rows_since_break=1, runs_since_break=1, outcomes=3
)
_IS_KIND = feature_index(RUN_FEATURES, "is_kind")
_STATE = record_type(kind=np.int64, distance=np.int64, since_break=np.int64, last_break=np.int64)


class RunModel(NamedTuple):
    """The latest run."""

    network: Record
    features: Record
    state: Record


def run_model(network: Record) -> RunModel:
    """The model before the first run, on the loaded network for copies."""
    return RunModel(network, named_features(network, RUN_FEATURES), new_record(_STATE))


@kernel
def find_run(run: Record, state: Record, keys: np.ndarray, position: int, n_left: int) -> int:
    """The span of the run at a pixel, with `n_left` pixels to go in its row; 0 if there is none."""
    stride, match, trust = state.stride, state.match[DISTANCE], state.match[TRUST]
    for kind in range(ALONG_MATCH if trust >= _MIN_TRUST else FROM_ABOVE, FROM_LEFT + 1):
        distance = match if kind == ALONG_MATCH else stride if kind == FROM_ABOVE else 1
        span = _span(keys, position, distance, stride, n_left)
        if trust and kind != ALONG_MATCH:  # stop where the match expects something else
            for i in range(min(span, match)):
                if keys[position + i - match] != keys[position + i - stride if kind == FROM_ABOVE else position - 1]:
                    span = i
                    break
        if span >= min(_MIN_SPAN, n_left):
            run.kind, run.distance = kind, distance
            return span
    return 0


@kernel
def _span(keys: np.ndarray, position: int, distance: int, stride: int, n_left: int) -> int:
    for at in range(position - _N_BEHIND, position):
        if keys[at] != keys[at - distance]:
            return 0
    for i in range(-1, min(n_left, _MAX_SPAN + _N_AHEAD)):
        above, higher = as_index(position + i - stride), as_index(position + i - 2 * stride)
        if keys[above] != keys[above - as_index(distance)] or keys[higher] != keys[higher - as_index(distance)]:
            return i - _N_AHEAD
    return min(n_left, _MAX_SPAN)


@kernel
def predict_run(model: RunModel, history: History, position: int, span: int, n_left: int) -> None:
    """Run the network for whether a run holds, and for where it breaks."""
    network, features, run = model
    state, outcomes, stride = history.state, history.outcomes, history.state.stride
    trust, size, is_cut_short = log_magnitude(state.match[TRUST]), log_magnitude(span), span < min(n_left, _MAX_SPAN)
    clear_features(network, as_int(_IS_KIND))
    features.common.is_run = features.is_kind[run.kind] = ONE
    features.span, features.trust, features.is_cut_short = size, trust, ONE * is_cut_short
    features.rows_since_break = log_magnitude((position - run.last_break) // stride)
    features.runs_since_break = log_magnitude(run.since_break)
    features.outcomes[0], features.outcomes[1] = 8 * outcomes[position - 1], 8 * outcomes[position - stride]
    features.outcomes[2] = 8 * outcomes[position - stride + span - 1]
    kind = mix(as_int(100), run.kind)
    contexts = (
        mix(mix(kind, size >> 3), as_int(is_cut_short)),
        mix(mix(kind, as_int(history.keys[position - run.distance])), size >> 4),
        mix(mix(kind + 1, n_left), span),
        mix(mix(kind + 2, trust >> 4), as_int(features.runs_since_break) >> 3),
    )
    describe_counters(state, history.counters, contexts, features.common.counters)
    predict(network)


@kernel
def copy_run(run: Record, history: History, position: int, length: int, span: int) -> None:
    """Copy the first `length` pixels of a span. If that is not all of it, the next pixel is not the copy."""
    state, samples, keys, _, _, counters = history
    update_counters(state, counters, as_int(length == span))
    end, n_changes = position + length, 0
    for at in range(position, end):
        copy_pixel(samples, keys, at, at - run.distance)
        n_changes += keys[at] != keys[at - 1]
    if run.kind == ALONG_MATCH:
        state.match[TRUST] = min(state.match[TRUST] + n_changes, MAX_TRUST)
    run.since_break += 1
    if length < span:
        run.since_break, run.last_break = 0, end
        reject(state, as_int(keys[end - run.distance]), end - run.distance)
