"""The engine's kernels against slow oracles."""

from itertools import product

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage import color, data, measure

import sspx
from sspx.edges import gradient, learned
from sspx.flic import paper as flic_paper
from sspx.flic.coarse_to_fine import SweepSchedule, refine_coarse_to_fine
from sspx.flic.grid import initial_cells
from sspx.flic.move import measure_clusters
from sspx.flic.sweep import Regularisation, sweep
from sspx.fronts.marching import Velocity, march
from sspx.fronts.seeds import place_seeds
from sspx.geodesic import centres, merge_cost
from sspx.inputs import pyramid
from sspx.regions import components, connectivity, merging, statistics
from sspx.request import make_request

PHOTO = data.astronaut()[30:126, 150:278]
rngs = st.integers(0, 999).map(np.random.default_rng)


def bordered(labels):
    return np.pad(labels.astype(np.int32), 1, constant_values=-1)


def test_lab_is_cielab():
    colours = np.array(list(product(range(0, 256, 15), repeat=3)), np.uint8)[None]
    errors = np.linalg.norm(sspx.to_lab(colours) - color.rgb2lab(colours), axis=-1)
    assert errors.mean() < 1
    assert errors.max() < 4


def test_halving_takes_means():
    fine, coarse = pyramid.build(make_request(PHOTO[:95, :127], 1).level, 2000)
    assert np.abs(coarse.planes[:, 1:-1, 1:-1] - fine.planes[:, 1:, 1:].reshape(3, 48, 2, 64, 2).mean((2, 4))).max() < 1


def test_gradient_is_sobels():
    lab = sspx.to_lab(PHOTO) / 100
    squares = sum(ndimage.sobel(lab[..., c], axis, mode="nearest") ** 2 for c in range(3) for axis in range(2))
    assert np.allclose(gradient.gradient(make_request(PHOTO, 1).level), np.sqrt(squares) / 8, atol=1e-5)


def test_network_is_the_unet():
    odds = naive.unet(
        sspx.load_weights(learned.WEIGHTS), (sspx.to_lab(PHOTO).transpose(2, 0, 1) - [[[50]], [[0]], [[0]]]) / 25
    )
    assert np.allclose(sspx.edge_map(PHOTO, "learned"), 1 / (1 + np.exp(-odds)), atol=1e-4)


def test_network_leaves_no_seam_between_tiles(monkeypatch):
    whole = sspx.edge_map(data.chelsea(), "learned")
    monkeypatch.setattr(learned, "_TILE", 160)
    assert np.abs(sspx.edge_map(data.chelsea(), "learned") - whole).max() < 0.05


def marched(density, sources, velocity):
    level = make_request(np.zeros(density.shape), 1).level
    labels, names = pyramid.blank_labels(level), np.arange(len(sources), dtype=np.int32)
    distance = march(level.planes, np.pad(density.astype(np.float32), 1), np.array(sources), names, labels, velocity)
    return labels[1:-1, 1:-1], distance[1:-1, 1:-1]


@given(rngs)
def test_marching_solves_the_eikonal_equation(rng):
    density, source = np.exp(3 * rng.random((17, 23)) ** 4), (int(rng.integers(17)), int(rng.integers(23)))
    found, exact = marched(density, [source], Velocity())[1], naive.fast_marching(density, source)
    assert np.allclose(found, exact, rtol=0.15)  # the untidy queue is a little out of order
    assert np.abs(found - exact).mean() < 0.01 * exact.mean()


def test_the_area_penalty_evens_out_areas():
    sources = [(20, 2), (20, 25)]
    free, held = ((marched(np.ones((41, 41)), sources, v)[0] == 0).sum() for v in (Velocity(), Velocity(0, 500, 9)))
    assert held > free


@given(rngs, st.floats(0, 1))
def test_seeds_are_different_pixels_with_mass(rng, share):
    mass = (rng.random((13, 19)) ** 9 * (rng.random((13, 19)) < 0.7)).astype(np.float32)
    count = max(1, int(share * np.count_nonzero(mass)))
    seeds = place_seeds(mass, count)
    assert len(np.unique(seeds, axis=0)) == count
    assert (mass[tuple(seeds.T)] > 0).all()


def test_even_mass_gives_a_lattice():
    seeds = place_seeds(np.ones((30, 40), np.float32), 12)
    assert sorted(map(tuple, seeds.tolist())) == list(product((5, 15, 25), (5, 15, 25, 35)))


def test_relocation_is_equation_17():
    distance, centre = np.random.default_rng(0).random((9, 9)).astype(np.float32), np.array([[3, 5]])
    found = centres.measure(bordered(np.zeros((9, 9))), np.pad(distance, 1), np.ones((11, 11), np.float32), centre)
    offsets = np.indices((9, 9)).reshape(2, -1).T - centre
    radius, distance = np.linalg.norm(offsets, axis=1), distance.ravel()
    stretch = np.divide(distance, radius, where=radius > 0, out=np.zeros(81))
    mass = np.exp(-(distance**2) / (centres.EPSILON * np.mean(distance**2))) * stretch
    assert np.allclose(found.centre, centre + mass @ offsets / mass.sum(), atol=1e-4)
    assert np.allclose(found.scatter[0], (offsets.T * stretch**2) @ offsets, rtol=1e-4)


def test_the_test_of_connectivity_on_every_window():
    for bits in product((False, True), repeat=9):
        if sum(bits) - bits[4] == 8:
            continue  # an inner pixel has nowhere to go
        window = np.reshape(bits, (3, 3))
        around = connectivity.neighbourhood.py_func(*window, 0, True)
        assert connectivity.is_simple_point(tuple(map(bool, around))) == naive.stays_whole(window)


@pytest.mark.parametrize("neighbours", [4, 8])
def test_flic_is_the_published_scan(neighbours, monkeypatch):
    monkeypatch.setattr(flic_paper, "largest_components", lambda labels, count: labels)
    request = make_request(PHOTO[::6, ::6], 6)
    start = initial_cells(request, request.level, np.ones((16, 22), np.float32))[0][1:-1, 1:-1]
    planes = request.level.planes[:, 1:-1, 1:-1] * pyramid.LAB_STEP
    expected = naive.flic_round(planes, start, 10**2 * 6 / start.size, neighbours == 8)
    found = flic_paper.flic_paper(request, sspx.FlicPaper(neighbours=neighbours, rounds=1))[0][1:-1, 1:-1]
    assert np.array_equal(found, expected)
    assert not np.array_equal(found, start)


@pytest.mark.parametrize("image", [PHOTO, np.tile(PHOTO, (6, 4, 1))], ids=["one band", "two bands"])
def test_sweeps_keep_seeds_true_and_lower_the_error(image):
    request = make_request(image, 20)
    labels, level = initial_cells(request, request.level, np.ones(image.shape[:2], np.float32))[0], request.level
    seeds, before = measure_clusters(level, labels, 20), sspx.metrics.explained_variation(image, labels[1:-1, 1:-1])
    for forward in (True, False):
        sweep(level, labels, seeds, Regularisation(0.01, 5), forward, 1)
    assert np.allclose(seeds, naive.seeds(level.planes[:, 1:-1, 1:-1], labels[1:-1, 1:-1]), rtol=1e-3, atol=0.5)
    assert sspx.metrics.explained_variation(image, labels[1:-1, 1:-1]) > before


@given(rngs)
def test_pieces_are_connected_components(rng):
    labels, others = rng.integers(-1, 2, (11, 14)), rng.integers(0, 9, (11, 14)) // 7
    found = components.connected_components(bordered(labels), bordered(others))
    expected = measure.label((labels + 1) * (1 + 2 * others), connectivity=1) - 1
    assert np.array_equal(found.labels[1:-1, 1:-1], expected)
    assert np.array_equal(found.area, np.bincount(expected[expected >= 0]))


@given(st.integers(1, 59))
def test_merged_sums_are_those_of_the_merged_labels(count):
    labels, values = (
        bordered(sspx.segment(PHOTO, 60, method="flic")),
        make_request(PHOTO, 1).level.planes[:, 1:-1, 1:-1],
    )
    graph, mapping = merging.merge(statistics.region_graph(values, labels, 60, None), count, merging.colour_cost)
    merging.relabel(labels, mapping)
    naive.assert_exact(labels[1:-1, 1:-1], count)
    again = statistics.region_graph(values, labels, count, None)
    assert np.allclose(graph.regions, again.regions)
    assert np.allclose(*(t.borders[np.lexsort(t.pairs.T)] for t in (graph, again)))


def test_specks_on_one_background_merge_in_few_rounds():
    labels, rounds = np.zeros((120, 120), int), []
    labels[1::3, 1::3] = 1 + np.arange(1600).reshape(40, 40)
    graph = statistics.region_graph(
        make_request(labels * 0, 1).level.planes[:, 1:-1, 1:-1], bordered(labels), 1601, None
    )
    merging.merge(graph, 2, lambda graph: rounds.append(1) or merging.colour_cost(graph))
    assert len(rounds) < 15


def test_perceptron_is_two_matrix_products():
    model, seen = merge_cost.load_network("gradient"), np.random.default_rng(0).random((17, 700), np.float32)
    odds = model.output @ np.maximum(model.hidden @ seen + model.bias, 0) + model.offset
    assert np.allclose(model.probability(seen), 1 / (1 + np.exp(-odds)), atol=1e-5)


def test_seeds_count_the_pixels_that_a_coarse_mask_had_lost():
    request = make_request(PHOTO, 30, mask=np.random.default_rng(0).random((96, 128)) > 0.02)
    levels = pyramid.build(request.level, 500)
    labels, count = initial_cells(request, levels[-1], np.ones(levels[-1].shape, np.float32))
    seeds = measure_clusters(levels[-1], labels, count)
    labels = refine_coarse_to_fine(levels, labels, seeds, SweepSchedule(4, (10,), (2,)), 1)
    assert np.array_equal(seeds[:, 0], np.bincount(labels[labels >= 0]))
