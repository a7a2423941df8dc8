"""The geodesic methods' own kernels against their formulas."""

import numpy as np
import pytest
from naive import bordered

from sspx.geodesic import centres, merge_cost
from sspx.inputs import pyramid
from sspx.regions import scanning


def test_relocation_is_equation_17():
    distance, centre = np.random.default_rng(0).random((9, 9)).astype(np.float32), np.array([[3, 5]])
    found = centres.measure(bordered(np.zeros((9, 9))), np.pad(distance, 1), np.ones((11, 11), np.float32), centre)
    offsets = np.indices((9, 9)).reshape(2, -1).T - centre
    radius, distance = np.linalg.norm(offsets, axis=1), distance.ravel()
    stretch = np.divide(distance, radius, where=radius > 0, out=np.zeros(81))
    mass = np.exp(-(distance**2) / (centres.EPSILON * np.mean(distance**2))) * stretch
    assert np.allclose(found.centre, centre + mass @ offsets / mass.sum(), atol=1e-4)
    assert np.allclose(found.scatter[0], (offsets.T * stretch**2) @ offsets, rtol=1e-4)


def test_the_merge_network_is_two_matrix_products():
    network, inputs = merge_cost.load_network("gradient"), np.random.default_rng(0).random((17, 700), np.float32)
    logits = network.output @ np.maximum(network.hidden @ inputs + network.bias, 0) + network.offset
    assert np.allclose(network.probability(inputs), 1 / (1 + np.exp(-logits)), atol=1e-5)


def test_the_cost_of_a_border_is_its_size_times_its_probability():
    rng, network = np.random.default_rng(0), merge_cost.load_network("gradient")
    planes, labels = (
        rng.integers(0, 3000, (3, 40, 40), np.int16),
        np.arange(400).reshape(20, 20).repeat(2, 0).repeat(2, 1),
    )
    graph = scanning.region_graph(planes, bordered(labels), 400, rng.random((40, 40), np.float32))
    table, size = merge_cost.border_features(merge_cost.summarise(graph), graph.pairs, graph.borders)
    features = merge_cost.BorderFeatures(*table)
    ward = merge_cost._WARD * (features.lightness_step**2 + features.chroma_step**2)
    probability = network.probability(np.log(table)) + ward + merge_cost._MIN_PROBABILITY
    expected = size * probability * features.small_perimeter_share**-merge_cost._ROUNDNESS
    assert np.allclose(network.cost(graph), expected, rtol=1e-3)


def test_each_feature_of_a_border_is_what_its_name_says():
    labels = np.repeat([[0, 0, 1, 1, 1, 1, 1]], 4, axis=0)
    lab = np.array([[30, 10, 0], [60, 0, 20]])[labels].transpose(2, 0, 1)
    lab[0, :2, 2:] += 6  # so the large region has a mean lightness of 63 and a deviation of 3
    strength = np.where(labels, 0.5, 0.1).astype(np.float32)
    planes = np.pad(lab / pyramid.LAB_STEP, ((0, 0), (1, 1), (1, 1))).astype(np.int16)[:, 1:-1, 1:-1]
    graph = scanning.region_graph(planes, bordered(labels), 2, strength)
    table, size = merge_cost.border_features(merge_cost.summarise(graph), graph.pairs, graph.borders)
    chroma = np.hypot(10, 20) + 4
    assert merge_cost.BorderFeatures(*table[:, 0])._asdict() == pytest.approx(
        {
            "small_area": 8,
            "large_area": 20,
            "length": 4,
            "small_perimeter_share": 4 / 12,
            "large_perimeter_share": 4 / 18,
            "lightness_step": 33 + 1,
            "chroma_step": np.hypot(10, 20) + 0.5,
            "hue_step": 10 * 20 / chroma + 0.25,
            "chroma": chroma,
            "lightness": 30 + 63 + 20,
            "small_deviation": 0 + 0.5,
            "large_deviation": 3 + 0.5,
            "small_edge_mean": 0.1 + 0.005,
            "large_edge_mean": 0.5 + 0.005,
            "border_strength": 0.3 + 0.005,
            "border_contrast": np.linalg.norm([[30, 10, 20], [36, 10, 20]], axis=1).mean() + 0.5,
            "squared_distance": 3.5**2 + 1,
        },
        rel=1e-4,
    )
    assert size[0] == pytest.approx(8 * 20 / 28)
