"""The outlines of a partition, as a chain code with junctions.

Outlines run along cracks, which meet at *corners*. Each connected component of this graph is traced depth first. At a
new corner the file says which of its three *exits* have a crack. The context is the chain behind, and the outlines
already traced nearby. Only a component's first corner needs an address.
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
    qp_feature,
)
from sspx.apps.compression.format.entropy.network import clear_features, load_network, predict
from sspx.apps.compression.format.entropy.reader import NUMBER_OUTPUTS, Reader, read_count, read_decision
from sspx.apps.compression.format.errors import FormatError
from sspx.apps.compression.format.lossy_header import MAX_REGIONS, LossyHeader
from sspx.apps.compression.format.regions.cracks import number_regions
from sspx.apps.compression.format.storage import Record, as_index, as_int

NORTH, EAST, SOUTH, WEST = range(4)  # headings; bit 1 << NORTH of a corner says that a crack leaves it upwards
_VISITED, _FRAME = 16, 32  # a corner's other bits
_RIGHT_TURN, _LEFT_TURN = 1, 3  # in quarters
MARGIN = 5  # corners kept round the grid, so that the template needs no bounds test
# A set of exits has bit 0 for straight on, bit 1 for the side of the last turn, and bit 2 for the other side. These
# are the sets in coding order, each with the output of its number. None is empty, since an outline has no loose end.
EXIT_SETS = (1, 4, 2, 3, 5, 6, 7)
GAP_OUTPUTS = 8
MORE_OUTPUT = GAP_OUTPUTS + NUMBER_OUTPUTS

# The context template: corners as (steps ahead, steps to the side of the last turn).
_TEMPLATE = np.array(
    [(a, s) for a in (0, 1) for s in (-2, -1, 1, 2)]
    + [(1, 0), (2, 0), (3, 0), (4, 0), (2, -1), (2, 1), (2, -2), (2, 2), (0, -3), (0, 3), (-1, -1), (-1, 1)]
    + [(-1, -2), (-1, 2), (-2, -1), (-2, 1)]
)
# The feature for each value of a corner: empty, reached but not yet visited, visited, or frame.
_CORNER_FEATURE = np.array([0] + 15 * [2 * ONE] + 16 * [ONE] + 32 * [-ONE], np.int32)

START_FEATURES = feature_layout(
    cell=1, softness=1, qp=1, is_start=1, gap=1, n_components=1, spacing_ahead=1, spacing_behind=1
)
CORNER_FEATURES = feature_layout(
    cell=1,
    softness=1,
    qp=1,
    is_start=1,
    is_known=3,  # for each exit
    is_drawn=3,
    since_junction=1,
    is_horizontal=1,
    run_lengths=6,
    run_turns=5,
    run_differences=3,
    turns=(7, 2),
    template=len(_TEMPLATE),
)
_IS_START = feature_index(START_FEATURES, "is_start")
# A branch waits on the stack with its last six straight runs, a byte each: twice the length, plus 1 if a right turn
# began it; its last seven turns, two bits each; and its steps since a junction.
_CORNER, _HEADING, _RUNS, _TURNS, _SINCE_JUNCTION = range(5)


class OutlineModel(NamedTuple):
    """The outlines traced so far."""

    network: Record
    start_features: Record
    features: Record
    corners: np.ndarray  # uint8, flat, with the margin
    branches: np.ndarray  # the stack
    height: int
    width: int
    stride: int


def outline_model(network: Record, header: LossyHeader) -> OutlineModel:
    """An empty grid. Loads the layer's network."""
    height, width = header.grid_shape
    corners = np.full((height + 1 + 2 * MARGIN, width + 1 + 2 * MARGIN), _FRAME, np.uint8)
    corners[MARGIN + 1 : MARGIN + height, MARGIN + 1 : MARGIN + width] = 0
    load_network(network, "outlines", header.priors)
    start_features, features = named_features(network, START_FEATURES), named_features(network, CORNER_FEATURES)
    describe_region_header(features, header)
    branches = np.empty((corners.size, 5), np.int64)  # one per corner at most; few of these pages are ever touched
    return OutlineModel(network, start_features, features, corners.ravel(), branches, height, width, corners.shape[1])


def describe_region_header(features: Record, header: LossyHeader) -> None:
    """The features that all of the region layer's networks take from the header."""
    features.cell, features.softness, features.qp = 4 * header.cell, 2 * header.softness, qp_feature(header.region_qp)


def traced_regions(model: OutlineModel) -> np.ndarray:
    """The regions between the traced outlines, numbered in raster order."""
    corners = model.corners.reshape(-1, model.stride)[MARGIN : MARGIN + model.height, MARGIN : MARGIN + model.width]
    return number_regions(corners & 1 << SOUTH == 0, corners & 1 << EAST == 0)


def read_outlines(reader: Reader, header: LossyHeader) -> np.ndarray:
    """The region of each cell."""
    model = outline_model(reader.network, header)
    _read_components(reader, model)
    regions = traced_regions(model)
    if (n_regions := regions.max() + 1) > MAX_REGIONS:
        raise FormatError(f"data has {n_regions:,} regions, and an .sspx file holds {MAX_REGIONS:,} at most")
    return regions


@kernel
def _read_components(reader: Reader, model: OutlineModel) -> None:
    position = gap = n_components = as_int(0)  # `position` counts the cells' top left corners in raster order
    while True:
        predict_start(model, position, gap, n_components)
        if not read_decision(reader, as_int(MORE_OUTPUT)):
            return
        gap = read_count(reader, as_int(GAP_OUTPUTS))
        position, n_components = position + gap + 1, n_components + 1
        if position >= model.height * model.width:
            return
        start, depth = start_component(model, position)
        while depth:
            unknown, exits = predict_exits(model, start, depth - 1)
            for option in EXIT_SETS:  # the last that agrees with what is known needs no decision
                if option & ~unknown == exits and (option == exits | unknown or read_decision(reader, as_int(option))):
                    exits = option
                    break
            depth = follow_exits(model, depth - 1, unknown, exits)


@kernel(inline=True)
def predict_start(model: OutlineModel, position: int, gap: int, n_components: int) -> None:
    """Run the network for whether there is another component, and how far on it starts."""
    features = model.start_features
    clear_features(model.network, as_int(_IS_START))
    features.is_start = ONE
    features.gap, features.n_components = log_magnitude(gap) // 4, log_magnitude(n_components) // 4
    features.spacing_ahead = log_magnitude((model.height * model.width - position) // (n_components + 1)) // 4
    features.spacing_behind = log_magnitude(position // (n_components + 1)) // 4
    predict(model.network)


@kernel(inline=True)
def start_component(model: OutlineModel, position: int) -> tuple[int, int]:
    """Draw the cracks of a component's first corner. Returns that corner and the depth of the stack."""
    row, col = position // model.width, position % model.width
    start, depth, zero = (row + MARGIN) * model.stride + col + MARGIN, as_int(0), as_int(0)
    model.features.is_start = 0
    model.corners[start] |= _VISITED
    for heading in range(EAST if row else SOUTH, WEST if col else SOUTH):
        depth = _draw_crack(model, depth, start, heading, (zero, zero, zero))
    return start, depth


@kernel(inline=True)
def predict_exits(model: OutlineModel, start: int, branch: int) -> tuple[int, int]:
    """Run the network for a branch's corner. Returns the set of exits that are unknown, and the set already drawn."""
    features, corners, branches = model.features, model.corners, model.branches
    corner, heading = branches[branch, _CORNER], branches[branch, _HEADING]
    _describe_chain(features, branches[branch, _RUNS], branches[branch, _TURNS])
    features.since_junction = log_magnitude(branches[branch, _SINCE_JUNCTION]) // 2
    features.is_horizontal = ONE * (heading & 1)
    ahead, aside = _offset(heading, model.stride), _offset(exit_heading(branches, branch, as_int(1)), model.stride)
    template = features.template
    for i in range(len(_TEMPLATE)):
        template[i] = _CORNER_FEATURE[corners[as_index(corner + _TEMPLATE[i, 0] * ahead + _TEMPLATE[i, 1] * aside)]]
    unknown = drawn = 0
    for k in range(3):
        direction = exit_heading(branches, branch, k)
        neighbour = corner + _offset(direction, model.stride)
        is_drawn = as_int(corners[corner]) >> direction & 1
        is_known = is_drawn or corners[neighbour] & _VISITED or neighbour < start
        unknown |= (0 if is_known else 1) << k
        drawn |= is_drawn << k
        features.is_known[k], features.is_drawn[k] = ONE if is_known else 0, ONE * is_drawn
    predict(model.network)
    return unknown, drawn


@kernel(inline=True)
def follow_exits(model: OutlineModel, branch: int, unknown: int, exits: int) -> int:
    """Replace the branch on top of the stack by those of its new exits. Returns the depth of the stack."""
    branches = model.branches
    corner, heading = branches[branch, _CORNER], branches[branch, _HEADING]
    runs, turns = branches[branch, _RUNS], branches[branch, _TURNS]
    since_junction = 0 if exits & exits - 1 else min(branches[branch, _SINCE_JUNCTION] + 1, 255)
    model.corners[corner] |= _VISITED
    depth = branch
    for k in range(2, -1, -1):
        if (exits & unknown) >> k & 1:
            turn = _turn(runs, k)
            new_runs = runs % (1 << 40) << 8 | (turn == _RIGHT_TURN) if k else runs + (2 if runs & 255 < 254 else 0)
            history = new_runs, turns % (1 << 12) << 2 | turn, since_junction
            depth = _draw_crack(model, depth, corner, heading + turn & 3, history)
    return depth


@kernel(inline=True)
def branch_corner(branches: np.ndarray, branch: int) -> int:
    """The corner at which a branch waits."""
    return branches[branch, _CORNER]


@kernel
def exit_heading(branches: np.ndarray, branch: int, k: int) -> int:
    """The heading of a branch's exit `k`."""
    return branches[branch, _HEADING] + _turn(branches[branch, _RUNS], k) & 3


@kernel
def _turn(runs: int, k: int) -> int:
    """The turn that exit `k` takes. Contexts are mirrored, so that every last turn looks alike."""
    return 0 if k == 0 else _RIGHT_TURN if runs & 1 == k & 1 else _LEFT_TURN


@kernel
def _offset(heading: int, stride: int) -> int:
    return 2 - heading if heading & 1 else (heading - 1) * stride


@kernel
def _draw_crack(model: OutlineModel, depth: int, corner: int, heading: int, history: tuple[int, int, int]) -> int:
    """Draw a crack, and push a branch at its far end unless that is on the frame or was reached before."""
    corners, branches = model.corners, model.branches
    end = corner + _offset(heading, model.stride)
    if not corners[end]:
        branches[depth, _CORNER], branches[depth, _HEADING] = end, heading
        branches[depth, _RUNS], branches[depth, _TURNS], branches[depth, _SINCE_JUNCTION] = history
        depth += 1
    corners[corner] |= 1 << heading
    corners[end] |= 1 << (heading ^ 2)
    return depth


@kernel
def _describe_chain(features: Record, runs: int, turns: int) -> None:
    """The lengths of runs give away a straight line's slope, and a curve's curvature."""
    for k in range(6):
        features.run_lengths[k] = log_magnitude(runs >> 8 * k + 1 & 127)
    for k in range(5):
        features.run_turns[k] = ONE * ((runs >> 8 * (k + 1) ^ runs) & 1)
    for k in range(3):
        difference = (runs >> 1 & 127) - (runs >> (8 << k) + 1 & 127)  # from the runs 1, 2 and 4 before
        features.run_differences[k] = ONE // 2 * min(max(difference, -3), 3)
    last_turn = _turn(runs, as_int(1))
    for k in range(7):
        turn = turns >> 2 * k & 3
        features.turns[k, 0], features.turns[k, 1] = ONE * (turn == last_turn), ONE * (turn == 4 - last_turn)
