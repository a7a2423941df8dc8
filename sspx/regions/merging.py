"""Merging neighbouring superpixels, cheapest first, down to an exact count."""

from collections.abc import Callable

import numpy as np

from sspx import parallel
from sspx.compiling import kernel
from sspx.inputs.pyramid import LAB_STEP
from sspx.regions.tally import AREA, LENGTH, MASS, Tally, contract, mean_colours

_SHARE = 0.5  # borders tried in a round, per region: fewer follows the strict order more closely, in more rounds
_CRUMBS = 0.25  # by how much a region may grow in a round through further, much smaller neighbours

u32 = np.uint32


def merge(graph: Tally, n_segments: int, cost: Callable[[Tally], np.ndarray]) -> tuple[Tally, np.ndarray]:
    """Merge until `n_segments` regions, or no borders, are left. Also returns each old region's new label.

    Each round prices every border and merges cheap pairs that share no region. The graph shrinks geometrically, so
    the whole takes linear time and needs no priority queue.
    """
    renamed = np.arange(len(graph.regions), dtype=np.int32)
    while len(graph.regions) > n_segments and len(graph.pairs):
        graph, step = merge_round(graph, n_segments, cost(graph))
        renamed = step[renamed]
    return graph, renamed


def merge_round(graph: Tally, n_segments: int, costs: np.ndarray) -> tuple[Tally, np.ndarray]:
    """One round of `merge`."""
    count = len(graph.regions)
    tried = min(int(_SHARE * count) + 1, 3 * (count - n_segments), len(costs))
    cheapest = costs.argpartition(tried - 1)[:tried]
    cheapest = cheapest[costs[cheapest].argsort()]
    step = np.empty(count, np.int32)
    count = _pair_up(graph.regions, graph.pairs, cheapest, n_segments, np.zeros(count), np.empty_like(step), step)
    return contract(graph, step, count), step


def colour_cost(graph: Tally) -> np.ndarray:
    """Ward's rise in squared colour error, tilted towards small regions and long shared borders."""
    a, b = graph.regions[graph.pairs[:, 0]], graph.regions[graph.pairs[:, 1]]
    difference = (mean_colours(a) - mean_colours(b)) * LAB_STEP
    size = a[:, MASS] * b[:, MASS] / (a[:, MASS] + b[:, MASS])
    shape = np.sqrt(np.sqrt(np.minimum(a[:, AREA], b[:, AREA])) / graph.borders[:, LENGTH])
    return size * ((difference**2).sum(1) + 10) * shape


def rename(labels: np.ndarray, renamed: np.ndarray, workers: int = 1) -> None:
    """Replace each label that is not negative by ``renamed[label]``, in place."""
    tasks = [(labels[top:bottom].reshape(-1), renamed) for top, bottom in parallel.bands(labels.shape)]
    parallel.run(_rename, tasks, workers)


@kernel
def _rename(labels: np.ndarray, renamed: np.ndarray) -> None:
    for pixel in range(len(labels)):
        if labels[pixel] >= 0:
            labels[pixel] = renamed[u32(labels[pixel])]


@kernel
def _pair_up(
    regions: np.ndarray,
    pairs: np.ndarray,
    order: np.ndarray,
    least: int,
    gained: np.ndarray,
    owner: np.ndarray,
    renamed: np.ndarray,
) -> int:
    count = len(regions)
    for region in range(len(regions)):
        owner[region] = region
    for border in order:
        large, small = pairs[border, 0], pairs[border, 1]
        if regions[large, AREA] < regions[small, AREA]:
            large, small = small, large
        if count == least or owner[large] != large or owner[small] != small or gained[small] > 0:
            continue
        # Without crumbs, a background with a thousand specks would take a thousand rounds.
        if gained[large] == 0 or gained[large] + regions[small, AREA] <= _CRUMBS * regions[large, AREA]:
            owner[small] = large
            gained[large] += regions[small, AREA]
            count -= 1
    label = 0
    for region in range(len(regions)):
        renamed[region] = label
        label += owner[region] == region
    for region in range(len(regions)):
        renamed[region] = renamed[owner[region]]
    return count
