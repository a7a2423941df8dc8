"""Candidates: earlier colours that a pixel may have, offered one by one with the likeliest first.

Three kinds of *source* propose them. A match proposes the pixel at a distance that has been right before. A slot
proposes what followed the same neighbourhood, for six sizes (*orders*) of neighbourhood. And the nearest pixels propose
themselves. The network sees which sources stand behind each candidate, and so does the work of a context mixer.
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
from sspx.apps.compression.format.entropy.network import logit_of, predict
from sspx.apps.compression.format.entropy.reader import NUMBER_OUTPUTS
from sspx.apps.compression.format.samples.history import (
    DISTANCE,
    MAX_CANDIDATES,
    SPELLED,
    TRUST,
    History,
    describe_counters,
    find_slot,
    is_rejected,
    mix,
    reject,
    update_counters,
    update_slot,
)
from sspx.apps.compression.format.samples.predictor import N_NEAR, NORTH, NORTH_EAST, NORTH_WEST, PAD, TEMPLATE, WEST
from sspx.apps.compression.format.samples.runs import COPY_FEATURES, LENGTH_OUTPUTS, MAX_TRUST
from sspx.apps.compression.format.storage import Record, as_index, as_int, new_record, record_type

_ORDERS = np.array([0, 1, 2, 4, 10, 18, len(TEMPLATE)])  # how many pixels of the template each context has
_N_ORDERS, _N_MATCHES, _N_NEIGHBOURS = len(_ORDERS) - 1, 3, 18
_SLOTS, _NEIGHBOURS = _N_MATCHES, _N_MATCHES + 2 * _N_ORDERS  # the first source of each kind, after the matches
_N_SOURCES = _NEIGHBOURS + _N_NEIGHBOURS
_NOBODY = _N_SOURCES  # the candidate of an empty source
_CANDIDATE_OUTPUTS = LENGTH_OUTPUTS + NUMBER_OUTPUTS
_MIN_LOGIT = -192  # no candidate follows one that was less likely than 1 in 400; this saves time

CANDIDATE_FEATURES = feature_layout(
    common=COPY_FEATURES,
    rank=1,
    n_rejected=1,
    votes=1,
    other_votes=1,
    matches=(_N_MATCHES, 3),
    slots=(_N_ORDERS, 3),
    neighbours=_N_NEIGHBOURS,
    is_flat=3,
    outcomes=4,
    differences=4,
    distances=3,
)
_STATE = record_type(
    matches=(np.int64, (_N_MATCHES, 2)),
    agreements=(np.int64, _N_MATCHES),  # how many pixels of the template, from the first, are the same along a match
    slots=(np.int64, _N_ORDERS),
    owners=(np.int64, _N_SOURCES),  # each source's candidate
    keys=(np.int64, _N_SOURCES),
    positions=(np.int64, _N_SOURCES),
    votes=(np.int64, _N_SOURCES + 1),  # 0 once rejected
    **dict.fromkeys(("n_candidates", "candidate", "source", "rank", "is_last"), np.int64),
)


class CandidateModel(NamedTuple):
    """The candidates of the current pixel."""

    network: Record
    features: Record
    state: Record
    column_matches: np.ndarray  # (stride, 2): the last match that foresaw a change of colour in each column


def candidate_model(network: Record, stride: int) -> CandidateModel:
    """The model before the first pixel, on the loaded network for copies."""
    features, state = named_features(network, CANDIDATE_FEATURES), new_record(_STATE)
    return CandidateModel(network, features, state, np.tile(np.array([stride, 0], np.int64), (stride, 1)))


@kernel
def is_worth_offering(state: Record, keys: np.ndarray, outcomes: np.ndarray, position: int) -> bool:
    """Whether a pixel has candidates. Amid spelled pixels one in eight has, picked by content so that repeats meet."""
    if not state.has_candidates:
        return False
    for k in range(N_NEAR):
        if outcomes[position + state.offsets[k]] != SPELLED:
            return True
    return mix(mix(as_int(keys[position - 1]), as_int(1)), as_int(keys[position - state.stride])) >> 29 == 0


@kernel
def gather_candidates(model: CandidateModel, history: History, position: int, x: int) -> None:
    """Let each source vote for a colour."""
    own, state, keys, slots, offsets = model.state, history.state, history.keys, history.slots, history.state.offsets
    own.n_candidates = own.rank = own.is_last = context = as_int(0)
    for order in range(_N_ORDERS):
        for k in range(_ORDERS[order], _ORDERS[order + 1]):
            context = mix(context + 1, as_int(keys[as_index(position + offsets[k])]))
        own.slots[order] = find_slot(state, slots, context)
    for k in range(_N_MATCHES):
        for field in range(2):
            own.matches[k, field] = model.column_matches[x + (k - 1) * PAD, field] if k else state.match[field]
        source, n = position - own.matches[k, DISTANCE], 0
        while n < len(TEMPLATE) and keys[as_index(position + offsets[n])] == keys[as_index(source + offsets[n])]:
            n += 1
        own.agreements[k] = n
        _vote(own, keys, k, source, n * (2 if own.matches[k, TRUST] else 1) + min(own.matches[k, TRUST], 16))
    for k in range(2 * _N_ORDERS):
        slot = slots[own.slots[k >> 1]]
        votes = (_ORDERS[k // 2 + 1] + 1) * min(as_int(slot.counts[k & 1]), 2 if k & 1 else 3)
        _vote(own, keys, _SLOTS + k, as_int(slot.positions[k & 1]), votes)
    for k in range(_N_NEIGHBOURS):
        _vote(own, keys, _NEIGHBOURS + k, position + offsets[k], as_int(6 if k < 2 else 2 if k < 4 else 1))
    for i in range(own.n_candidates):
        own.votes[i] *= not is_rejected(state, own.keys[i])


@kernel
def _vote(own: Record, keys: np.ndarray, source: int, position: int, votes: int) -> None:
    if not votes:
        own.owners[source] = _NOBODY
        return
    i, key = as_index(0), keys[as_index(position)]
    own.keys[own.n_candidates], own.positions[own.n_candidates], own.votes[own.n_candidates] = key, position, 0
    while own.keys[i] != key:
        i += as_index(1)
    own.n_candidates += as_int(i) == own.n_candidates
    own.owners[source] = i
    own.votes[i] += votes


@kernel
def predict_candidate(model: CandidateModel, history: History, position: int) -> int:
    """Run the network for the next candidate, whose position is then the state's `source`. Returns its output, or 0."""
    network, features, own, _ = model
    state, keys, offsets = history.state, history.keys, history.state.offsets
    best = total = as_int(0)
    for i in range(own.n_candidates):
        best, total = i if own.votes[i] > own.votes[best] else best, total + own.votes[i]
    if own.is_last or not total:
        return 0
    own.candidate, own.source, key, rank = best, own.positions[best], own.keys[best], min(own.rank, 2)
    features.common.is_run, features.rank, features.n_rejected = 0, log_magnitude(own.rank), 4 * state.n_rejected
    features.votes, features.other_votes = log_magnitude(own.votes[best]), log_magnitude(total - own.votes[best])
    backers = pattern = top_order = as_int(0)
    for k in range(_N_MATCHES):
        stance = _stance(own, k)
        features.matches[k, 0], features.matches[k, 1] = ONE * stance, stance * log_magnitude(own.agreements[k])
        features.matches[k, 2] = stance * log_magnitude(own.matches[k, TRUST])
        backers = 2 * backers + (stance > 0)
    for order in range(_N_ORDERS):
        counts, backing, against = history.slots[own.slots[order]].counts, as_int(0), as_int(0)
        for k in range(2):
            stance = _stance(own, _SLOTS + 2 * order + k)
            backing, against = backing + (stance > 0) * as_int(counts[k]), against + (stance < 0) * as_int(counts[k])
        stance = _stance(own, _SLOTS + 2 * order)
        features.slots[order, 0], features.slots[order, 1] = log_magnitude(backing), log_magnitude(against)
        features.slots[order, 2] = ONE * stance
        backers, top_order = 3 * backers + stance + 1, order + 1 if backing else top_order
    for k in range(_N_NEIGHBOURS):
        stance = _stance(own, _NEIGHBOURS + k)
        features.neighbours[k], pattern = ONE * stance, 2 * pattern + (stance > 0)
    west, north = as_int(keys[position + offsets[WEST]]), as_int(keys[position + offsets[NORTH]])
    corner = as_int(keys[position + offsets[NORTH_WEST]])
    features.is_flat[0], features.is_flat[1] = ONE * (west == corner), ONE * (north == corner)
    features.is_flat[2] = ONE * (north == keys[position + offsets[NORTH_EAST]])
    _describe_colour(features, history, position, own.source)
    contexts = (
        mix(rank, backers),
        mix(rank + 3, pattern >> 6),
        mix(mix(as_int(6 + (rank > 0)), key), pattern >> 14),
        mix(mix(mix(as_int(8), key - west), key - north), north - corner),
    )
    describe_counters(state, history.counters, contexts, features.common.counters)
    predict(network)
    output = _CANDIDATE_OUTPUTS + rank * (_N_ORDERS + 1) + top_order
    own.rank += 1
    own.is_last = own.rank == MAX_CANDIDATES or logit_of(network, output) < _MIN_LOGIT
    return output


@kernel
def _stance(own: Record, source: int) -> int:
    """1 if a source proposed the current candidate, -1 if it proposed one that is still open, and otherwise 0."""
    owner = as_index(own.owners[source])
    return 2 * (as_int(owner) == own.candidate) - as_int(own.votes[owner] > 0)


@kernel
def _describe_colour(features: Record, history: History, position: int, source: int) -> None:
    """How the candidate lies among the four nearest pixels, and how those were coded."""
    samples, offsets, stride = history.samples, history.state.offsets, history.state.stride
    for k in range(4):
        difference = as_int(samples[source, 0]) - as_int(samples[position + offsets[k], 0])
        features.differences[k] = signed_log_magnitude(difference)
        features.outcomes[k] = 8 * history.outcomes[position + offsets[k]]
    from_plane = from_mean = activity = as_int(0)
    for channel in range(min(samples.shape[1], 3)):
        west, north = as_int(samples[position - 1, channel]), as_int(samples[position - stride, channel])
        corner, sample = as_int(samples[position - stride - 1, channel]), as_int(samples[source, channel])
        from_plane += abs(sample - west - north + corner)
        from_mean += abs(2 * sample - west - north)
        activity += abs(west - corner) + abs(north - corner)
    features.distances[0], features.distances[1] = log_magnitude(from_plane), log_magnitude(from_mean)
    features.distances[2] = log_magnitude(activity)


@kernel
def settle_candidate(own: Record, state: Record, counters: np.ndarray, is_taken: int) -> None:
    """Learn from the decision on a candidate."""
    update_counters(state, counters, is_taken)
    if not is_taken:
        own.votes[own.candidate] = 0
        reject(state, own.keys[own.candidate], own.source)


@kernel
def learn_pixel(model: CandidateModel, history: History, position: int, x: int) -> None:
    """Go on with the best match that foresaw the decoded pixel, and put the pixel in its slots."""
    own, match, keys, key = model.state, history.state.match, history.keys, history.keys[position]
    agreement, trust = -1, as_int(0)
    for k in range(_N_MATCHES):
        is_better = own.agreements[k] > agreement or (own.agreements[k] == agreement and own.matches[k, TRUST] > trust)
        if is_better and keys[position - own.matches[k, DISTANCE]] == key:
            match[DISTANCE], trust, agreement = own.matches[k, DISTANCE], own.matches[k, TRUST], own.agreements[k]
    for order in range(_N_ORDERS):
        slot = history.slots[own.slots[order]]
        first, second = as_int(slot.positions[0]), as_int(slot.positions[1])
        if first == position:  # another context has just taken this slot
            continue
        is_first = slot.counts[0] > 0 and keys[first] == key
        is_second = slot.counts[1] > 0 and keys[second] == key
        if (is_first or is_second) and _ORDERS[order + 1] > agreement:
            match[DISTANCE], trust = position - (first if is_first else second), as_int(0)
            agreement = _ORDERS[order + 1]
        update_slot(slot, position, is_first, is_second)
    is_change = agreement >= 0 and key != keys[position - 1]
    match[TRUST] = min(trust + is_change, MAX_TRUST)
    if is_change:
        model.column_matches[x, DISTANCE], model.column_matches[x, TRUST] = match[DISTANCE], match[TRUST]
