"""Merging neighbouring superpixels, cheapest first, down to an exact count."""

from collections.abc import Callable

import numpy as np

from sspx import parallel
from sspx.compiling import kernel, u32
from sspx.inputs.pyramid import LAB_STEP
from sspx.regions.statistics import AREA, LENGTH, MASS, RegionGraph, contract, mean_colours

_TRIED_SHARE = 0.5  # borders tried in a round, per region: fewer follows the strict order more closely, in more rounds
_EXTRA_GROWTH = 0.25  # by how much a region may grow in a round through further, much smaller neighbours


def merge(
    graph: RegionGraph, n_segments: int, cost: Callable[[RegionGraph], np.ndarray]
) -> tuple[RegionGraph, np.ndarray]:
    """Merge until `n_segments` regions, or no borders, are left. Also returns each old region's new label.

    Each round finds the cost of every border and merges cheap pairs that share no region. The graph shrinks
    geometrically, so the whole takes linear time and needs no priority queue.
    """
    mapping = np.arange(len(graph.regions), dtype=np.int32)
    while len(graph.regions) > n_segments and len(graph.pairs):
        graph, round_mapping = merge_round(graph, n_segments, cost(graph))
        _relabel(mapping, round_mapping)
    return graph, mapping


def merge_round(graph: RegionGraph, n_segments: int, costs: np.ndarray) -> tuple[RegionGraph, np.ndarray]:
    """One round of `merge`."""
    count = len(graph.regions)
    tried = min(int(_TRIED_SHARE * count) + 1, 3 * (count - n_segments), len(costs))
    cheapest = costs.argpartition(tried - 1)[:tried]
    cheapest = cheapest[costs[cheapest].argsort()]
    round_mapping = np.empty(count, np.int32)
    count = _pair_up(
        graph.regions, graph.pairs, cheapest, n_segments, np.zeros(count), np.empty_like(round_mapping), round_mapping
    )
    return contract(graph, round_mapping, count), round_mapping


def colour_cost(graph: RegionGraph, ndim: int = 2) -> np.ndarray:
    """Ward's rise in squared colour error, biased towards small regions and long shared borders."""
    a, b = graph.regions[graph.pairs[:, 0]], graph.regions[graph.pairs[:, 1]]
    difference = (mean_colours(a) - mean_colours(b)) * LAB_STEP
    size = a[:, MASS] * b[:, MASS] / (a[:, MASS] + b[:, MASS])
    shape = np.sqrt(np.minimum(a[:, AREA], b[:, AREA]) ** (1 - 1 / ndim) / graph.borders[:, LENGTH])
    return size * ((difference**2).sum(1) + 10) * shape


def relabel(labels: np.ndarray, mapping: np.ndarray, workers: int = 1) -> None:
    """Replace each label that is not negative by ``mapping[label]``, in place."""
    bands = parallel.bands(labels.shape)
    tasks = [(labels[top:bottom].reshape(-1), mapping) for top, bottom in bands]
    parallel.run(_relabel, tasks, workers)


@kernel
def _relabel(labels: np.ndarray, mapping: np.ndarray) -> None:
    for pixel in range(len(labels)):
        if labels[pixel] >= 0:
            labels[pixel] = mapping[u32(labels[pixel])]


@kernel
def _pair_up(
    regions: np.ndarray,
    pairs: np.ndarray,
    order: np.ndarray,
    n_segments: int,
    gained: np.ndarray,
    parent: np.ndarray,
    mapping: np.ndarray,
) -> int:
    count = len(regions)
    for region in range(len(regions)):
        parent[region] = region
    for border in order:
        large, small = pairs[border, 0], pairs[border, 1]
        if regions[large, AREA] < regions[small, AREA]:
            large, small = small, large
        if count == n_segments or parent[large] != large or parent[small] != small or gained[small] > 0:
            continue
        # With one neighbour a round, a background with a thousand specks would take a thousand rounds.
        if gained[large] == 0 or gained[large] + regions[small, AREA] <= _EXTRA_GROWTH * regions[large, AREA]:
            parent[small] = large
            gained[large] += regions[small, AREA]
            count -= 1
    label = 0
    for region in range(len(regions)):
        mapping[region] = label
        label += parent[region] == region
    for region in range(len(regions)):
        mapping[region] = mapping[parent[region]]
    return count
