"""Each step of the supervoxel methods against a slow, obvious version."""

import itertools

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage.graph import MCP_Flexible

from sspx.flic.sweep import Regularisation
from sspx.fronts.marching import Velocity, march
from sspx.inputs import pyramid
from sspx.inputs.pyramid import LAB_STEP, Level
from sspx.regions.volume_statistics import volume_graph
from sspx.volumes import merge_cost, neighbourhood
from sspx.volumes.contrast import typical_step
from sspx.volumes.seeds import place_seeds
from sspx.volumes.sweep import measure_clusters, sweep
from sspx.volumes.working_copy import INTERIOR, build_pyramid

seeds = st.integers(0, 999)
shapes = st.tuples(*[st.integers(1, 9)] * 3)


def level_of(planes, spacing=(1.0, 1.0, 1.0), mask=None):
    return Level(np.pad(planes.astype(np.int16), [(0, 0), *[(1, 1)] * 3]), mask, spacing=spacing)


def blocks(shape):
    """Labels of 3 × 3 × 3 blocks."""
    corners = np.indices(shape) // 3
    return np.ravel_multi_index(corners, corners.max((1, 2, 3)) + 1).astype(np.int32)


def test_a_voxel_is_simple_if_its_neighbours_across_faces_stay_joined():
    for around in np.random.default_rng(0).integers(1 << 18, size=2000):
        cube = np.zeros((3, 3, 3), bool)
        cube[tuple(neighbourhood.OFFSETS.T + 1)] = around >> np.arange(18) & 1
        touched = ndimage.label(cube)[0][cube & ndimage.generate_binary_structure(3, 1)]
        assert neighbourhood.simple_points()[around] == (len(set(touched)) == 1)


@given(seeds, shapes, st.floats(0, 1))
def test_seeds_are_different_voxels_with_mass(seed, shape, share):
    rng = np.random.default_rng(seed)
    mass = (rng.random(shape) ** 8 * (rng.random(shape) < 0.6)).astype(np.float32)
    mass[0, 0, 0] = 1
    count = max(1, round(share * np.count_nonzero(mass)))
    found = place_seeds(mass, (2.0, 1.0, 1.0), count)
    assert len(np.unique(found, axis=0)) == count
    assert mass[tuple(found.T)].all()


def test_seeds_follow_the_mass_and_a_constant_gives_a_lattice():
    mass = np.ones((9, 15, 20), np.float32)
    lattice = itertools.product((1, 4, 7), (2, 7, 12), (2, 7, 12, 17))
    assert set(map(tuple, place_seeds(mass, (5 / 3, 1.0, 1.0), 36))) == set(lattice)
    mass[..., 10:] = 3
    assert np.mean(place_seeds(mass, (1.0, 1.0, 1.0), 200)[:, 2] >= 10) == pytest.approx(0.75, abs=0.06)


def test_marching_finds_dijkstras_distances_in_physical_units():
    class Paths(MCP_Flexible):
        def travel_cost(self, old, new, length):
            return new * length

    density, spacing = np.random.default_rng(0).uniform(1, 5, (6, 7, 8)).astype(np.float32), (3.0, 1.0, 2.0)
    level, source = level_of(np.zeros((1, *density.shape)), spacing), np.array([[2, 3, 1]], np.int32)
    labels = pyramid.blank_labels(level)
    found = np.zeros(labels.shape, np.float32)
    march(level, np.pad(density, 1), source, labels, Velocity(), distances=found)
    wanted, _ = Paths(density.astype(float), fully_connected=False, sampling=spacing).find_costs(source)
    assert_allclose(found[INTERIOR], wanted - wanted.min(), rtol=0.02, atol=1e-6)


@given(seeds, shapes, st.sampled_from([1, 3]))
def test_sweeps_lower_the_error_and_keep_clusters_true_and_connected(seed, shape, channels):
    planes, start = np.random.default_rng(seed).integers(0, 6400, (channels, *shape)), blocks(shape)
    level, labels, count = level_of(planes), naive.bordered(start), start.max() + 1
    clusters = measure_clusters(level, labels, count)
    for forward in (True, False):
        sweep(level, labels, clusters, Regularisation(0, 0), forward, 1)
    naive.assert_exact(labels[INTERIOR], count)
    assert_allclose(clusters, naive.clusters(planes, labels[INTERIOR]), rtol=1e-3, atol=1e-2)
    before, after = (
        ((naive.clusters(planes, found)[found, 4:] - np.moveaxis(planes, 0, -1)) ** 2).sum()
        for found in (start, labels[INTERIOR])
    )
    assert after <= before
    assert after < before or min(shape) < 4


def test_smoothness_removes_a_bump_that_its_colour_would_keep():
    flat = np.indices((5, 5, 6))[2] // 3
    bumped = flat.copy()
    bumped[2, 2, 3] = 0
    level = level_of(bumped[None] / LAB_STEP)
    for smoothness, wanted in ((1, bumped), (3, flat)):
        labels = naive.bordered(bumped)
        sweep(level, labels, measure_clusters(level, labels, 2), Regularisation(0, smoothness), True, 1)
        assert_array_equal(labels[INTERIOR], wanted)


def test_the_pyramid_halves_thick_slices_last():
    planes = np.random.default_rng(0).integers(0, 6400, (1, 8, 16, 15))
    levels = build_pyramid(level_of(planes, (4.0, 1.0, 1.0)), 10)
    assert [level.shape for level in levels] == [(8, 16, 15), (8, 8, 8), (8, 4, 4), (4, 2, 2)]
    assert [level.spacing[0] for level in levels] == [4, 2, 1, 1]
    means = np.pad(planes[0], [(0, 0), (0, 0), (0, 1)], "edge").reshape(8, 8, 2, 8, 2).mean((2, 4))
    assert_allclose(levels[1].planes[0][INTERIOR], means, atol=1)
    coarse = blocks(levels[1].shape)
    enlarged = pyramid.enlarge(naive.bordered(coarse), levels[0])
    assert_array_equal(enlarged, naive.bordered(coarse.repeat(2, 1).repeat(2, 2)[..., :15]))


@pytest.mark.parametrize("masked", [False, True])
def test_noise_is_measured_through_shading_and_padding(masked):
    noisy = 60 * np.arange(40) + np.random.default_rng(0).normal(500, 2 / LAB_STEP, (30, 30, 40))
    padded = np.pad(noisy, [(0, 90), (0, 0), (0, 0)])
    assert typical_step(level_of(padded[None], mask=padded != 0 if masked else None)) == pytest.approx(2, rel=0.1)


def test_merge_costs_follow_their_formula():
    values, labels = np.random.default_rng(0).integers(0, 640, (2, 5, 6, 7)).astype(np.int16), blocks((5, 6, 7))
    graph, voxels = volume_graph(values, labels, 12, None), np.moveaxis(values, 0, -1) * LAB_STEP / 0.5
    steps, padded, wanted = naive.borders(voxels, labels), naive.bordered(labels), []
    for pair in graph.pairs:
        a, b = (voxels[labels == label] for label in pair)
        surface = min(sum(np.diff(padded == label, axis=axis).sum() for axis in range(3)) for label in pair)
        step, across = ((a.mean(0) - b.mean(0)) ** 2).sum(), steps[tuple(pair)]
        evidence = step + merge_cost._BORDER_WEIGHT * np.mean(across) ** 2
        doubt = merge_cost._NOISE + np.dot(merge_cost._TEXTURE, sorted([a.var(0).sum(), b.var(0).sum()]))
        probability = evidence / (evidence + doubt) + merge_cost._MIN_PROBABILITY + merge_cost._WARD * step
        size = len(a) * len(b) / (len(a) + len(b))
        wanted.append(probability * size**merge_cost._SIZE_POWER * (surface / len(across)) ** merge_cost._ROUNDNESS)
    assert_allclose(merge_cost.merge_cost(graph, 0.5), wanted, rtol=1e-3)
