"""Coding a partition by walking along its outlines.

Outlines run along *cracks*, the sides that two pixels share, and meet at *corners*. The walk goes depth first through
each connected web of cracks. At a new corner it codes which of the three ways on have a crack, knowing the path behind
it and the outlines already drawn ahead. Only the first corner of a web needs an address.
"""

from typing import Any

import numpy as np

from sspx import kernel
from sspx.apps.compression.casts import as_int
from sspx.apps.compression.entropy import ONE, READING, Stream, code_bit, predict, use_network
from sspx.apps.compression.regions import number_regions
from sspx.apps.compression.symbols import NUMBER_OUTPUTS, code_count, loudness

NORTH, EAST, SOUTH, WEST = range(4)  # bit 1 << NORTH of a corner says that a crack leaves it upwards
_CRACKS, _VISITED, _FRAME = 15, 16, 32
MARGIN = 5  # corners kept round the grid, so that looking ahead needs no test

# The corners that a walker looks at, as (ahead, to the side of its last turn).
_VIEW = np.array(
    [(a, s) for a in (0, 1) for s in (-2, -1, 1, 2)]
    + [(1, 0), (2, 0), (3, 0), (4, 0), (2, -1), (2, 1), (2, -2), (2, 2), (0, -3), (0, 3), (-1, -1), (-1, 1)]
    + [(-1, -2), (-1, 2), (-2, -1), (-2, 1)]
)
# What it sees there: the frame, a corner where a walker waits, one that is done, or nothing.
_SHADES = np.array([0] + 15 * [2 * ONE] + 16 * [ONE] + 32 * [-ONE], np.int32)
_COMBINATIONS = (1, 4, 2, 3, 5, 6, 7)  # of ways on; never none, since an outline does not end in the open
_RUN_FEATURES, _TURN_FEATURES, _VIEW_FEATURES = 12, 26, 40
_ADDRESS_OUTPUTS = 8
_MORE_OUTPUT = _ADDRESS_OUTPUTS + NUMBER_OUTPUTS


def code_outlines(
    stream: Stream, shape: tuple[int, int], style: tuple[int, int, int], labels: np.ndarray | None
) -> np.ndarray:
    """Write the partition `labels`, or read one. Returns its connected regions, numbered in raster order.

    `style` holds three features of the header, from which the network guesses how smooth the outlines are.
    """
    height, width = shape
    drawn = np.full((height + 1 + 2 * MARGIN, width + 1 + 2 * MARGIN), _FRAME, np.uint8)
    drawn[MARGIN + 1 : MARGIN + height, MARGIN + 1 : MARGIN + width] = 0
    truth = drawn if labels is None else np.pad(find_corners(np.pad(labels, 1, mode="edge")), MARGIN)
    use_network(stream, "outlines")
    stream.state["features"][:3] = style
    walkers = np.empty((drawn.size, 3), np.int64)  # one per corner at most; few of these pages are ever touched
    _code_webs(stream, drawn.ravel(), truth.ravel(), height, width, walkers)
    corners = drawn[MARGIN : MARGIN + height, MARGIN : MARGIN + width]
    return number_regions(corners & 1 << SOUTH == 0, corners & 1 << EAST == 0)


def find_corners(labels: np.ndarray) -> np.ndarray:
    """The cracks that leave each inner corner of a label image, as uint8 (H - 1, W - 1)."""
    upright = (labels[:, 1:] != labels[:, :-1]).view(np.uint8)
    level = (labels[1:] != labels[:-1]).view(np.uint8)
    return upright[:-1] * 1 + level[:, 1:] * 2 + upright[1:] * 4 + level[:, :-1] * 8


@kernel
def _code_webs(
    stream: Stream, drawn: np.ndarray, truth: np.ndarray, height: int, width: int, walkers: np.ndarray
) -> None:
    """Code the first corner of each web in raster order, and walk from it."""
    state = stream.state
    stride = width + 1 + 2 * MARGIN
    place = gap = n_webs = as_int(0)  # `place` counts the top left corners of the pixels
    while True:
        following = place + 1
        at = (place // width + MARGIN) * stride + place % width + MARGIN
        col = place % width
        while following < height * width and state.mode != READING:
            at, col = (at + 1, col + 1) if col + 1 < width else (at + 1 + stride - width, 0)
            if truth[at] & ~drawn[at] & (1 << EAST | 1 << SOUTH):
                break
            following += 1
        for i in range(3, state.n_features):
            state.features[i] = 0
        state.features[3] = ONE
        state.features[4], state.features[5] = loudness(gap) // 4, loudness(n_webs) // 4
        state.features[6] = loudness((height * width - place) // (n_webs + 1)) // 4
        state.features[7] = loudness(place // (n_webs + 1)) // 4
        predict(state)
        if not code_bit(stream, as_int(_MORE_OUTPUT), as_int(following < height * width)):
            return
        gap = code_count(stream, as_int(_ADDRESS_OUTPUTS), following - place - 1)
        place += gap + 1
        if place >= height * width:
            return
        n_webs += 1
        state.features[3] = 0
        start = (place // width + MARGIN) * stride + place % width + MARGIN
        drawn[start] |= _VISITED
        count = as_int(0)
        for heading in range(EAST if place >= width else SOUTH, WEST if place % width else SOUTH):
            count = _draw(drawn, stride, start, heading, as_int(0), as_int(0), walkers, count)
        while count:
            count = _visit(stream, drawn, truth, stride, start, walkers, count - 1)


@kernel
def _offset(heading: int, stride: int) -> int:
    return 2 - heading if heading & 1 else (heading - 1) * stride


@kernel
def _draw(
    drawn: np.ndarray, stride: int, at: int, heading: int, runs: int, turns: int, walkers: np.ndarray, count: int
) -> int:
    """Draw a crack, and put a walker at its far end unless that is on the frame or has one already."""
    end = at + _offset(heading, stride)
    if not drawn[end]:
        walkers[count, 0], walkers[count, 1], walkers[count, 2] = 4 * end + heading, runs, turns
        count += 1
    drawn[at] |= 1 << heading
    drawn[end] |= 1 << (heading ^ 2)
    return count


@kernel
def _visit(
    stream: Stream, drawn: np.ndarray, truth: np.ndarray, stride: int, start: int, walkers: np.ndarray, count: int
) -> int:
    """Code the ways on from the corner of walker `count`, the last. Returns the new number of walkers.

    A walker remembers its last six straight `runs`, a byte each: twice the length, plus 1 if a right turn began it. In
    `turns` the low byte counts the steps since a fork, and each pair of bits above is a step: 1 right, 3 left.
    """
    state = stream.state
    at, heading, runs, turns = walkers[count, 0] >> 2, walkers[count, 0] & 3, walkers[count, 1], walkers[count, 2]
    hand = 1 if runs & 1 else 3  # everything is mirrored so that the last turn seems to have been to the right
    _recall_path(state, runs, turns, hand)
    state.features[11] = ONE * (heading & 1)
    ahead, aside = _offset(heading, stride), _offset(heading + hand & 3, stride)
    for i in range(len(_VIEW)):
        state.features[_VIEW_FEATURES + i] = _SHADES[drawn[np.uint64(at + _VIEW[i, 0] * ahead + _VIEW[i, 1] * aside)]]

    unknown = found = wanted = 0  # bit k is about way k: straight on, to the side of the last turn, to the other side
    for way in range(3):
        direction = heading + _turn(way, hand) & 3
        there = at + _offset(direction, stride)
        is_there = drawn[at] >> direction & 1
        is_known = is_there or drawn[there] & _VISITED or there < start
        unknown |= (0 if is_known else 1) << way
        found |= is_there << way
        wanted |= (truth[at] >> direction & 1) << way
        state.features[4 + way], state.features[7 + way] = ONE if is_known else 0, ONE * is_there
    predict(state)
    # Go through the combinations that agree with what is known, the likeliest first. The last needs no decision.
    for ways in _COMBINATIONS:
        if ways & ~unknown == found and (ways == found | unknown or code_bit(stream, ways, as_int(ways == wanted))):
            found = ways
            break

    drawn[at] |= _VISITED
    since_fork = 0 if found & found - 1 else min((turns & 255) + 1, 255)
    for way in range(2, -1, -1):
        if (found & unknown) >> way & 1:
            turn = _turn(way, hand)
            new_runs = runs % (1 << 40) << 8 | (turn == 1) if way else runs + (2 if runs & 255 < 254 else 0)
            new_turns = ((turns >> 8) % (1 << 12) << 2 | turn) << 8 | since_fork
            count = _draw(drawn, stride, at, heading + turn & 3, new_runs, new_turns, walkers, count)
    return count


@kernel
def _turn(way: int, hand: int) -> int:
    """Quarter turns to the right that a way takes."""
    return (0, hand, 4 - hand)[way]


@kernel
def _recall_path(state: Any, runs: int, turns: int, hand: int) -> None:
    """The features of the path behind. Lengths of runs give away a straight line's slope, and a curve's bend."""
    features = state.features
    features[10] = loudness(turns & 255) // 2
    for k in range(6):
        features[_RUN_FEATURES + k] = loudness(runs >> 8 * k + 1 & 127)
    for k in range(1, 6):
        features[_RUN_FEATURES + 5 + k] = ONE * ((runs >> 8 * k ^ runs) & 1)
    for k in range(3):
        lead = (runs >> 1 & 127) - (runs >> (8 << k) + 1 & 127)  # over the runs 1, 2 and 4 before
        features[_RUN_FEATURES + 11 + k] = ONE // 2 * min(max(lead, -3), 3)
    for k in range(7):
        turn = turns >> 8 + 2 * k & 3
        features[_TURN_FEATURES + 2 * k] = ONE * (turn == hand)
        features[_TURN_FEATURES + 2 * k + 1] = ONE * (turn == 4 - hand)
