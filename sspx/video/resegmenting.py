"""From warped labels to superpixels that fit the new frame.

The frame is cut into fragments as for a still image, and these are cut again along the warped borders. Merging then
prefers to put each old superpixel together again. So a border stays in place in flat areas, and moves to an edge where
there is one. Superpixels appear and vanish where that lowers the cost, and the count stays exact.
"""

from typing import NamedTuple

import numpy as np

from sspx.compiling import kernel
from sspx.geodesic.tuned import Preprocessed, oversegment, weighted_graph
from sspx.inputs.pyramid import LAB_STEP
from sspx.regions.components import connected_components, largest_in_group
from sspx.regions.merging import merge_round, relabel
from sspx.regions.statistics import RegionGraph, colour_variances, mean_colours
from sspx.request import Request
from sspx.video.flow import UNMATCHED

# Merge costs relative to one across a warped border. Lower keeps identities longer and fits outlines less well.
_SAME_TRACK, _DISOCCLUDED = 0.003, 0.4
_MOTION_STEP = 2.0  # two superpixels whose motions differ by this many pixels cost twice as much to merge
# A component loses its warped label if their colours differ by more than this, in CIELAB units.
_MAX_COLOUR_CHANGE = 20.0
_VARIANCE_WEIGHT = 1.0  # so many of the superpixel's variances are added to the square of that limit


class Warped(NamedTuple):
    """The last frame's superpixels, moved into this one."""

    labels: np.ndarray  # bordered; `UNMATCHED` where none arrived
    regions: np.ndarray  # their statistics in the last frame
    motion: np.ndarray  # (n, 2)


def resegment(
    request: Request, prepared: Preprocessed, warped: Warped | None
) -> tuple[np.ndarray, RegionGraph, np.ndarray]:
    """Bordered labels on the working level, their graph, and the warped label that each inherits or `UNMATCHED`."""
    fragments = oversegment(request, prepared)[0]
    components = connected_components(fragments, fragments if warped is None else warped.labels)
    graph = weighted_graph(request, prepared.levels[-1], components.labels, len(components.area), prepared.strength)
    parent = np.full(len(components.area), UNMATCHED) if warped is None else _parents(warped, components.first, graph)
    overlap, mapping = components.area * (parent != UNMATCHED), np.arange(len(parent), dtype=np.int32)
    while len(parent) > request.n_segments and len(graph.pairs):
        costs = prepared.network.cost(graph, request.workers)
        if warped is not None:
            _weight_costs(graph.pairs, parent, warped.motion, costs)
        graph, round_mapping = merge_round(graph, request.n_segments, costs)
        parent, overlap = _main_parents(parent, overlap, round_mapping, len(graph.regions))
        mapping = round_mapping[mapping]
    relabel(components.labels, mapping, request.workers)
    inherits = largest_in_group(parent + 1, overlap, request.n_segments + 1)
    return components.labels, graph, np.where(inherits, parent, UNMATCHED)


def _parents(warped: Warped, pixels: np.ndarray, graph: RegionGraph) -> np.ndarray:
    """The warped label at a pixel of each component, unless the component has a very different colour."""
    parent = warped.labels.reshape(-1)[pixels].astype(np.int64)
    change = ((mean_colours(graph.regions)[:, :3] - mean_colours(warped.regions)[parent, :3]) ** 2).sum(1)
    limit = (_MAX_COLOUR_CHANGE / LAB_STEP) ** 2 + _VARIANCE_WEIGHT * colour_variances(warped.regions)[parent]
    parent[change > limit] = UNMATCHED
    return parent


@kernel
def _weight_costs(pairs: np.ndarray, parent: np.ndarray, motion: np.ndarray, costs: np.ndarray) -> None:
    for border in range(len(pairs)):
        a, b = parent[pairs[border, 0]], parent[pairs[border, 1]]
        apart = 1 + ((motion[a, 0] - motion[b, 0]) ** 2 + (motion[a, 1] - motion[b, 1]) ** 2) / _MOTION_STEP**2
        costs[border] *= _DISOCCLUDED if min(a, b) == UNMATCHED else _SAME_TRACK if a == b else apart


def _main_parents(
    parent: np.ndarray, overlap: np.ndarray, round_mapping: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """After a round of merging: each region's main warped label, and how many of its pixels have that label."""
    main, largest = np.empty(count, parent.dtype), largest_in_group(round_mapping, overlap, count)
    main[round_mapping[largest]] = parent[largest]
    return main, np.bincount(round_mapping, overlap * (parent == main[round_mapping]), count).astype(np.int64)
