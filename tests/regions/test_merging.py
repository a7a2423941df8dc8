"""Connectivity, components and merging against slow oracles."""

from itertools import product

import naive
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from naive import bordered
from samples import CROP, rngs
from skimage import measure

import sspx
from sspx.regions import components, connectivity, merging, scanning
from sspx.request import make_request


def test_simple_points_in_every_window():
    for bits in product((False, True), repeat=9):
        if sum(bits) - bits[4] == 8:
            continue  # an inner pixel has nowhere to go
        window = np.reshape(bits, (3, 3))
        around = connectivity.neighbourhood.py_func(*window, 0, True)
        assert connectivity.is_simple_point(tuple(map(bool, around))) == naive.stays_whole(window)


@given(rngs)
def test_components_are_scikit_images(rng):
    labels, others = rng.integers(-1, 2, (11, 14)), rng.integers(0, 9, (11, 14)) // 7
    found = components.connected_components(bordered(labels), bordered(others))
    expected = measure.label((labels + 1) * (1 + 2 * others), connectivity=1) - 1
    assert np.array_equal(found.labels[1:-1, 1:-1], expected)
    assert np.array_equal(found.area, np.bincount(expected[expected >= 0]))


@given(st.integers(1, 59))
def test_merged_sums_are_those_of_the_merged_labels(count):
    labels, values = bordered(sspx.segment(CROP, 60, method="flic")), make_request(CROP, 1).level.planes
    graph, mapping = merging.merge(scanning.region_graph(values, labels, 60, None), count, merging.colour_cost)
    merging.relabel(labels, mapping)
    naive.assert_exact(labels[1:-1, 1:-1], count)
    again = scanning.region_graph(values[:, 1:-1, 1:-1], labels, count, None)
    assert np.allclose(graph.regions, again.regions)
    assert np.allclose(*(t.borders[np.lexsort(t.pairs.T)] for t in (graph, again)))


def test_specks_on_one_background_merge_in_few_rounds():
    labels, rounds = np.zeros((120, 120), int), []
    labels[1::3, 1::3] = 1 + np.arange(1600).reshape(40, 40)
    graph = scanning.region_graph(make_request(labels * 0, 1).level.planes, bordered(labels), 1601, None)
    merging.merge(graph, 2, lambda graph: rounds.append(1) or merging.colour_cost(graph))
    assert len(rounds) < 15
