"""Parametric minimum cuts: every set of superpixels that minimises gap − λ·area for some λ."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sspx import serial_blas

INSIDE, FREE, OUTSIDE = 0, 1, 2  # what hints say of a node, in the order in which nodes join the figure
TOTAL_CAPACITY = 2**30  # SciPy's flows are 32-bit integers; cuts are exact up to this rounding
MAX_ENTRIES = 70_000  # solutions × nodes returned for one problem: time and memory against finer steps
LEAST_GAIN = 1e-9  # of a group's capacity: a split that gains less is a tie


class Problem(NamedTuple):
    """gap(x) = Σ own_gap_i x_i + Σ gap_ij |x_i − x_j|, to be weighed against area(x) = Σ area_i x_i."""

    area: np.ndarray  # (n,)
    own_gap: np.ndarray  # (n,) paid for being in the figure at all, as on the image frame
    pairs: np.ndarray  # (2, E)
    gap: np.ndarray  # (E,)

    @serial_blas()
    def gap_of(self, sets: np.ndarray) -> np.ndarray:
        """gap(x) for each row of a boolean (m, n) array."""
        return sets @ self.own_gap + (sets[:, self.pairs[0]] != sets[:, self.pairs[1]]) @ self.gap


def nested_sets(problems: Sequence[Problem], hints: np.ndarray) -> list[np.ndarray]:
    """Solve problems over the same n nodes for every λ.

    The solutions grow with λ, so they amount to an order in which groups of nodes join the figure. All free nodes start
    as one group. Each round cuts every group at the λ where taking none of it and all of it cost the same; a group
    that no cut improves is final. Groups do not interact, so one maximum flow serves a whole round of all problems.

    Parameters
    ----------
    hints : (n,) array of INSIDE, FREE and OUTSIDE

    Returns
    -------
    For each problem a boolean (m, n) array of its non-empty solutions, smallest first. Without hints, the first has
    the least gap over area of all sets. Past a few hundred nodes, an even sample of the solutions is returned.
    """
    n = len(hints)
    joint = Problem(
        np.concatenate([p.area for p in problems]),
        np.concatenate([p.own_gap for p in problems]),
        np.hstack([p.pairs + k * n for k, p in enumerate(problems)]),
        np.concatenate([p.gap for p in problems]),
    )
    group = np.concatenate([hints + 3 * k for k in range(len(problems))])
    unsettled = np.tile(hints == FREE, len(problems))
    while unsettled.any():
        early, unsettled = _split_groups(joint, group, unsettled)
        group = np.unique(2 * group + (unsettled & ~early), return_inverse=True)[1]
    orders, most = group.reshape(-1, n), max(MAX_ENTRIES // n, 12)
    return [order <= _spread(np.unique(order[hints != OUTSIDE]), most)[:, None] for order in orders]


def _spread(values: np.ndarray, most: int) -> np.ndarray:
    return values[np.linspace(0, len(values) - 1, min(len(values), most)).round().astype(int)]


def _split_groups(problem: Problem, group: np.ndarray, unsettled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which nodes join before the rest of their group, and which are in a group that splits."""
    n, (i, j) = len(group), problem.pairs

    def group_sum(values: np.ndarray, nodes: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.bincount(group[nodes], values, group.max() + 1)[group]

    # Earlier groups are part of the source and later ones of the sink, so borders with them become the node's own.
    opened = problem.gap * np.sign(group[j] - group[i])
    own = problem.own_gap + np.bincount(i, opened, n) - np.bincount(j, opened, n)
    area = group_sum(problem.area)
    unsettled = unsettled & (area > 0)
    unary = np.where(unsettled, own - problem.area * group_sum(own) / np.where(unsettled, area, 1), 0)

    within = (group[i] == group[j]) & unsettled[i]
    i, j, gap = i[within], j[within], problem.gap[within]
    capacity = np.maximum(group_sum(np.abs(unary)), 1e-200)
    scale = TOTAL_CAPACITY / (len(np.unique(group[unsettled])) + 1) / capacity
    early = _source_side(unary * scale, i, j, np.minimum(gap, capacity[i]) * scale[i])
    energy = group_sum(unary * early) + group_sum(gap * (early[i] != early[j]), i)
    return early, unsettled & (energy < -LEAST_GAIN * capacity) & (group_sum(~early) > 0)


def _source_side(unary: np.ndarray, i: np.ndarray, j: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """The smallest x that minimises Σ unary_i x_i + Σ gap_ij |x_i − x_j|."""
    from scipy.sparse import csgraph, csr_array

    source, sink = len(unary), len(unary) + 1
    gaining, losing = np.flatnonzero(unary < 0), np.flatnonzero(unary > 0)
    tails = np.concatenate([i, j, np.full(len(gaining), source), losing], dtype=np.int32)
    heads = np.concatenate([j, i, gaining, np.full(len(losing), sink)], dtype=np.int32)
    capacities = np.rint(np.concatenate([gap, gap, -unary[gaining], unary[losing]])).astype(np.int32)
    network = csr_array((capacities, (tails, heads)), shape=(sink + 1, sink + 1))
    residual = network - csgraph.maximum_flow(network, source, sink).flow
    reached = np.zeros(sink + 1, bool)
    reached[csgraph.breadth_first_order(residual, source, return_predecessors=False)] = True
    return reached[:source]
