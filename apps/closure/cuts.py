"""Parametric minimum cuts: every set of superpixels that minimises gap − λ·area for some λ."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sspx import serial_blas
from sspx.apps.closure.flows import Network, minimum_cut

INSIDE, FREE, OUTSIDE = 0, 1, 2  # what hints say of a node, in the order in which nodes join the figure
MAX_ENTRIES = 70_000  # solutions × nodes returned for one problem: time and memory against finer steps
LEAST_GAIN = 1e-9  # of a group's total unary weight: a split that gains less is a tie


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
    network = Network.of(joint.pairs, len(group))
    while unsettled.any():
        early, unsettled = _split_groups(joint, network, group, unsettled)
        group = np.unique(2 * group + (unsettled & ~early), return_inverse=True)[1]
    orders, most = group.reshape(-1, n), max(MAX_ENTRIES // n, 12)
    return [order <= _spread(np.unique(order[hints != OUTSIDE]), most)[:, None] for order in orders]


def _spread(values: np.ndarray, most: int) -> np.ndarray:
    return values[np.linspace(0, len(values) - 1, min(len(values), most)).round().astype(int)]


def _split_groups(
    problem: Problem, network: Network, group: np.ndarray, unsettled: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which nodes join before the rest of their group, and which are in a group that splits."""
    n, n_groups, (i, j) = len(group), group.max() + 1, problem.pairs

    def group_sum(values: np.ndarray, nodes: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.bincount(group[nodes], values, n_groups)[group]

    # Earlier groups are part of the source and later ones of the sink, so borders with them become the node's own.
    opened = problem.gap * np.sign(group[j] - group[i])
    own = problem.own_gap + np.bincount(i, opened, n) - np.bincount(j, opened, n)
    area = group_sum(problem.area)
    unsettled = unsettled & (area > 0)
    unary = np.where(unsettled, own - problem.area * group_sum(own) / np.where(unsettled, area, 1), 0)

    gap = problem.gap * ((group[i] == group[j]) & unsettled[i])
    early = minimum_cut(network, unary, gap)
    energy = group_sum(unary * early) + group_sum(gap * (early[i] != early[j]), i)
    return early, unsettled & (energy < -LEAST_GAIN * group_sum(np.abs(unary))) & (group_sum(~early) > 0)
