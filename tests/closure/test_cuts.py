import itertools

import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sspx.apps.closure.cuts import FREE, INSIDE, OUTSIDE, Problem, nested_sets
from sspx.apps.closure.flows import Network, connected_pieces, minimum_cut


def random_problem(rng, n, density=0.4):
    pairs = np.array([p for p in itertools.combinations(range(n), 2) if rng.random() < density], int).reshape(-1, 2).T
    own = rng.random(n) * (rng.random(n) < 0.5)
    return Problem(rng.uniform(0.1, 3, n), own, pairs, rng.random(pairs.shape[1]) ** 4)


def gap(problem, x):
    return problem.own_gap[x].sum() + sum(
        g for i, j, g in zip(*problem.pairs, problem.gap, strict=True) if x[i] != x[j]
    )


def all_sets(n):
    return np.array(list(itertools.product([False, True], repeat=n)))


@given(st.integers(0, 10**6), st.lists(st.sampled_from([FREE, FREE, FREE, INSIDE, OUTSIDE]), min_size=1, max_size=8))
def test_every_lambda_is_solved_as_by_brute_force(seed, hints):
    rng, hints = np.random.default_rng(seed), np.array(hints)
    problems = [random_problem(rng, len(hints)) for _ in range(3)]
    allowed = [x for x in all_sets(len(hints)) if x[hints == INSIDE].all() and not x[hints == OUTSIDE].any()]
    for problem, sets in zip(problems, nested_sets(problems, hints), strict=True):
        assert sets[:, hints == INSIDE].all() and not sets[:, hints == OUTSIDE].any()
        assert (sets[1:] >= sets[:-1]).all()
        found = [*sets, hints == INSIDE]
        weights = np.r_[-10, 0, np.geomspace(1e-3, 10, 30)]
        ours, best = (
            np.min([gap(problem, x) - weights * (x @ problem.area) for x in xs], 0) for xs in (found, allowed)
        )
        np.testing.assert_allclose(ours, best, atol=1e-5)


@given(st.integers(0, 10**6), st.sampled_from([1e-12, 1, 1e12]))
def test_the_smallest_set_has_the_least_gap_over_area_at_any_scale(seed, scale):
    problem = random_problem(np.random.default_rng(seed), 8)
    scaled = problem._replace(own_gap=problem.own_gap * scale, gap=problem.gap * scale)
    first = nested_sets([scaled], np.full(8, FREE))[0][0]
    least = min(gap(problem, x) / (x @ problem.area) for x in all_sets(8)[1:])
    assert gap(problem, first) / (first @ problem.area) <= least + 1e-6


def test_a_larger_graph_agrees_with_networkx():
    problem = random_problem(np.random.default_rng(0), 120, 0.03)
    sets = nested_sets([problem], np.full(120, FREE))[0]
    for weight in (0.02, 0.1, 0.2, 0.4):
        unary = problem.own_gap - weight * problem.area
        network = nx.Graph((i, j, {"capacity": g}) for i, j, g in zip(*problem.pairs, problem.gap, strict=True))
        network.add_edges_from(("source" if u < 0 else "sink", i, {"capacity": abs(u)}) for i, u in enumerate(unary))
        best = nx.maximum_flow_value(network, "source", "sink") + unary[unary < 0].sum()
        assert abs(min(0, *(problem.gap_of(sets) - weight * sets @ problem.area)) - best) < 1e-4


@given(st.integers(0, 10**6), st.integers(1, 8))
def test_the_cut_is_the_smallest_of_the_best_sets_even_among_ties(seed, n):
    rng = np.random.default_rng(seed)
    pairs = random_problem(rng, n).pairs
    unary, weights = rng.integers(-3, 4, n), rng.integers(0, 3, pairs.shape[1])
    sets = all_sets(n)
    energy = sets @ unary + (sets[:, pairs[0]] != sets[:, pairs[1]]) @ weights
    np.testing.assert_array_equal(
        minimum_cut(Network.of(pairs, n), unary, weights), sets[energy == energy.min()].all(0)
    )


@given(st.integers(0, 10**6), st.integers(1, 30))
def test_pieces_are_those_of_networkx(seed, n):
    rng = np.random.default_rng(seed)
    pairs, sets = rng.integers(n, size=(2, n)), rng.random((3, n)) < 0.8
    for row, (members, found) in enumerate(zip(sets, connected_pieces(sets, pairs), strict=True)):
        graph = nx.empty_graph(n)
        graph.add_edges_from(pairs.T[members[pairs].all(0)])
        assert found.tolist() == [row * n + min(nx.node_connected_component(graph, node)) for node in range(n)]
