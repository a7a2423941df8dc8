"""What the coder remembers of the pixels so far, so that it can copy them again.

A pixel's *position* is its index in the padded picture, and its *key* is a 32-bit hash of its samples. Colours are
compared by their keys; two that share a key only cost bits.
"""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.entropy.features import log_magnitude
from sspx.apps.compression.format.samples.predictor import PAD, TEMPLATE
from sspx.apps.compression.format.storage import Record, as_index, as_int, new_record, record_type

TOP = PAD + 1  # rows of zeros above the picture: room for the template of the pixel above the first
# How a pixel was coded. It is 0 in a run, and from 1 to LATE_CANDIDATE the rank of the candidate that was taken.
SKIPPED, LATE_CANDIDATE, SPELLED = -3, 4, 6
DISTANCE, TRUST = range(2)  # a *match*: how far back it copies from, and how many changes of colour it has foreseen
N_COUNTERS = 4  # that one decision uses
MAX_CANDIDATES = 20  # that a pixel is offered
_MULTIPLIER, _MASK = 0x2F0B4C47, 0xFFFFFFFF
_MIN_TABLE_BITS, _MAX_TABLE_BITS = 12, 21
_MAX_COUNT = 255  # on reaching this, a pair of counts is halved

# The last two colours that followed a context, the latest first, and how often each did.
_SLOT = record_type(context=np.uint32, positions=(np.int32, 2), counts=(np.uint16, 2))
_STATE = record_type(
    offsets=(np.int64, len(TEMPLATE)),  # of the template's positions
    match=(np.int64, 2),
    counters=(np.int64, N_COUNTERS),  # those of the latest decision
    rejected=(np.int64, MAX_CANDIDATES + 1),  # keys that this pixel is known not to have; one is a broken run's
    n_rejected=np.int64,
    first_rejected=np.int64,  # the position of the first of them
    stride=np.int64,
    table_shift=np.int64,  # from a hash to an index in the tables
    has_candidates=np.int64,
    n_rows=np.int64,  # that are whole
)


class History(NamedTuple):
    """The decoded pixels by position, and hash tables of what followed what."""

    state: Record
    samples: np.ndarray  # uint32 (positions, C)
    keys: np.ndarray
    outcomes: np.ndarray  # int8: how each pixel was coded
    slots: np.ndarray
    counters: np.ndarray  # uint8 (n, 2): the zeros and ones that a decision gave in a context


def new_history(pixels: np.ndarray, valid: np.ndarray | None, has_candidates: bool) -> History:
    """The history before the first of the padded `pixels`, (rows, columns, C)."""
    n_rows, stride, n_channels = pixels.shape
    n_bits = ((n_rows - TOP) * (stride - 2 * PAD)).bit_length() + 1
    n_bits = min(max(n_bits, _MIN_TABLE_BITS), _MAX_TABLE_BITS)
    state, outcomes = new_record(_STATE), np.zeros((n_rows, stride), np.int8)
    state.offsets, state.match[DISTANCE] = TEMPLATE @ (stride, 1), stride
    state.stride, state.table_shift, state.has_candidates = stride, 32 - n_bits, has_candidates
    if valid is not None:
        outcomes[TOP:, PAD:-PAD][~valid] = SKIPPED
    keys, slots = np.zeros(outcomes.size, np.uint32), np.zeros(1 << n_bits, _SLOT)
    counters = np.zeros((1 << n_bits, 2), np.uint8)
    return History(state, pixels.reshape(-1, n_channels), keys, outcomes.ravel(), slots, counters)


@kernel
def mix(context: int, value: int) -> int:
    """A 32-bit hash with one more value in it."""
    return (context + value & _MASK) * _MULTIPLIER & _MASK


@kernel
def pad_keys(keys: np.ndarray, start: int, stride: int) -> None:
    """Do for the keys what `start_row` does for the samples of the row that starts at position `start`."""
    for k in range(PAD):
        keys[start + k], keys[start - 1 - k] = keys[start - stride + PAD], keys[start - PAD - 1]


@kernel
def copy_pixel(samples: np.ndarray, keys: np.ndarray, position: int, source: int) -> None:
    """Give a pixel the colour of an earlier one."""
    keys[position] = keys[source]
    for channel in range(samples.shape[1]):
        samples[position, channel] = samples[source, channel]


@kernel
def reject(state: Record, key: int, source: int) -> None:
    """Note that this pixel does not have the colour at `source`."""
    if not state.n_rejected:
        state.first_rejected = source
    state.rejected[state.n_rejected] = key
    state.n_rejected += 1


@kernel
def is_rejected(state: Record, key: int) -> bool:
    """Whether this pixel is known not to have a colour."""
    found = False
    for i in range(state.n_rejected):
        found |= state.rejected[i] == key
    return found


@kernel
def find_slot(state: Record, slots: np.ndarray, context: int) -> int:
    """The index of a context's slot. If another context held it, it is emptied."""
    slot = slots[as_index(context >> state.table_shift)]
    is_own = slot.context == context  # with no branch on this, several slots can be on their way from memory at once
    slot.context, slot.counts[0], slot.counts[1] = context, slot.counts[0] * is_own, slot.counts[1] * is_own
    return context >> state.table_shift


@kernel
def update_slot(slot: Record, position: int, is_first: bool, is_second: bool) -> None:
    """Move the pixel at `position` to the front of a slot, given which of the slot's colours it has."""
    counts = slot.counts
    if not (is_first and counts[0]):
        slot.positions[1] = slot.positions[0]
        counts[0], counts[1] = as_int(counts[1]) * is_second, counts[0]
    slot.positions[0] = position
    counts[0] += 1
    if counts[0] == _MAX_COUNT:
        counts[0], counts[1] = counts[0] >> 1, counts[1] >> 1


@kernel
def describe_counters(state: Record, counters: np.ndarray, contexts: tuple[int, ...], features: np.ndarray) -> None:
    """Choose a counter by each hashed context, and give the network its two counts."""
    for k in range(N_COUNTERS):
        state.counters[k] = index = mix(contexts[k] ^ contexts[k] >> 15, k + 1) >> state.table_shift
        for bit in range(2):
            features[k, bit] = log_magnitude(as_int(counters[index, bit]))


@kernel
def update_counters(state: Record, counters: np.ndarray, bit: int) -> None:
    """Count a decision in the counters that described it."""
    for index in state.counters:
        counters[index, bit] += 1
        if counters[index, bit] == _MAX_COUNT:
            counters[index, 0], counters[index, 1] = counters[index, 0] >> 1, counters[index, 1] >> 1
