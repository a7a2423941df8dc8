"""The two loops over the graph: a minimum cut by maximum flow, and the connected pieces of sets of nodes.

SciPy has both, but holds the GIL in them, and its capacities are 32-bit integers.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sspx import kernel

UNREACHED = -1


class Network(NamedTuple):
    """An undirected graph as two arcs for each edge, sorted by the node that they leave."""

    first: np.ndarray  # (n + 1,) node i's arcs are first[i] up to first[i + 1]
    head: np.ndarray  # (2E,) the node that each arc enters
    reverse: np.ndarray  # (2E,) the opposite arc
    edge: np.ndarray  # (2E,) the edge that it belongs to

    @classmethod
    def of(cls, pairs: np.ndarray, n: int) -> Network:
        tails = pairs.ravel().astype(np.intp)
        order = tails.argsort(kind="stable")
        reverse = np.roll(order.argsort(), pairs.shape[1])[order]
        first = np.searchsorted(tails[order], np.arange(n + 1))
        return cls(first, tails[order[reverse]], reverse, np.tile(np.arange(pairs.shape[1]), 2)[order])


def minimum_cut(network: Network, unary: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The smallest boolean x that minimises Σ unary_i x_i + Σ weight_ij |x_i − x_j|, by Dinic's algorithm.

    A node with a negative unary term is a source of that much flow, and one with a positive term a sink. When no more
    can flow, x is the set of nodes that the remaining sources still reach.

    Examples
    --------
    >>> chain = Network.of(np.array([[0, 1], [1, 2]]), 3)
    >>> minimum_cut(chain, np.array([-5.0, 1.0, 4.0]), np.array([3.0, 1.0])).tolist()
    [True, True, False]
    """
    supply, residual = -unary.astype(float), weights[network.edge].astype(float)
    level, nodes = np.empty((2, len(unary)), np.intp)
    while _find_levels(network, supply, residual, level, nodes):
        _push_blocking_flow(network, supply, residual, level, network.first.copy(), nodes)
    return level != UNREACHED


@kernel
def _find_levels(
    network: Network, supply: np.ndarray, residual: np.ndarray, level: np.ndarray, queue: np.ndarray
) -> bool:
    """Search breadth first from the sources, along arcs with room. Returns whether that reaches a sink."""
    done = length = 0
    for node in range(len(supply)):
        level[node] = UNREACHED
        if supply[node] > 0:
            level[node], queue[length] = 0, node
            length += 1
    reaches_sink = False
    while done < length:
        node = queue[done]
        done += 1
        reaches_sink |= supply[node] < 0
        for arc in range(network.first[node], network.first[node + 1]):
            head = network.head[arc]
            if residual[arc] > 0 and level[head] == UNREACHED:
                level[head], queue[length] = level[node] + 1, head
                length += 1
    return reaches_sink


@kernel
def _push_blocking_flow(
    network: Network, supply: np.ndarray, residual: np.ndarray, level: np.ndarray, arcs: np.ndarray, path: np.ndarray
) -> None:
    """Saturate every path that climbs the levels from a source to a sink. `arcs` has each node's next arc to try."""
    for source in range(len(supply)):
        path[0], depth = source, 0
        while depth >= 0 and supply[source] > 0:
            node = path[depth]
            arc = arcs[node]
            if supply[node] < 0:
                flow = min(supply[source], -supply[node])
                for step in range(depth):
                    flow = min(flow, residual[arcs[path[step]]])
                for step in range(depth):
                    residual[arcs[path[step]]] -= flow
                    residual[network.reverse[arcs[path[step]]]] += flow
                supply[source] -= flow
                supply[node] += flow
                depth = 0
            elif arc == network.first[node + 1]:
                level[node] = UNREACHED  # a dead end
                depth -= 1
            elif residual[arc] > 0 and level[network.head[arc]] == depth + 1:
                depth += 1
                path[depth] = network.head[arc]
            else:
                arcs[node] += 1


def connected_pieces(sets: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Number the connected pieces in each row of a boolean (m, n) array, by the flat index of their first node.

    A node that is not in a set is a piece by itself.

    Examples
    --------
    >>> connected_pieces(np.array([[1, 1, 1], [1, 0, 1]], bool), np.array([[0, 1], [1, 2]])).tolist()
    [[0, 0, 0], [3, 4, 5]]
    """
    parent = np.arange(sets.size)
    _join_neighbours(np.ascontiguousarray(sets), np.ascontiguousarray(pairs, np.intp), parent)
    return parent.reshape(sets.shape)


@kernel
def _join_neighbours(sets: np.ndarray, pairs: np.ndarray, parent: np.ndarray) -> None:
    """Union-find. A parent always comes before its child, so one last pass points every node at its root."""
    for row in range(len(sets)):
        for edge in range(pairs.shape[1]):
            if sets[row, pairs[0, edge]] and sets[row, pairs[1, edge]]:
                i, j = row * sets.shape[1] + pairs[0, edge], row * sets.shape[1] + pairs[1, edge]
                while parent[i] != i or parent[j] != j:
                    parent[i], parent[j] = parent[parent[i]], parent[parent[j]]
                    i, j = parent[i], parent[j]
                parent[max(i, j)] = min(i, j)
    for node in range(len(parent)):
        parent[node] = parent[parent[node]]
