"""Motion and warping against slow oracles, and against motion that is known."""

import naive
import numpy as np
import pytest
from hypothesis import given, settings
from samples import CROP, rngs
from scipy import ndimage
from skimage import data

from sspx.inputs import pyramid
from sspx.regions.scanning import region_graph
from sspx.request import make_request
from sspx.video import flow


def level_of(image):
    return make_request(image, 1, value_range=(0, 255)).level


def small_case(rng):
    return level_of(CROP[:9, :11]), level_of(CROP[1:10, 2:13]), rng.integers(-1, 4, (9, 11))


@settings(max_examples=10)
@given(rngs)
def test_the_normal_equations_are_lucas_and_kanades(rng):
    before, after, labels = small_case(rng)
    shift, found = rng.normal(0, 1.5, (4, 2)), np.zeros((4, 5), np.float32)
    flow._add_equations(before.planes, after.planes, labels.astype(np.int32), shift, found)
    planes = [level.planes * pyramid.LAB_STEP for level in (before, after)]
    matrices, vectors = naive.lucas_kanade(*planes, labels, shift, flow._NOISE)
    assert np.allclose(found, np.column_stack([matrices[:, [0, 0, 1], [0, 1, 1]], vectors]), rtol=1e-3, atol=0.05)


def test_jacobis_method_solves_the_coupled_system():
    rng, pairs = np.random.default_rng(0), np.array([[0, 1], [1, 2]], np.int32)
    matrices, vectors, start = np.array([[[9, 2], [2, 7]]] * 3), rng.normal(0, 3, (3, 2)), rng.normal(0, 0.5, (3, 2))
    laplacian = np.kron([[1, -1, 0], [-1, 3, -2], [0, -2, 2]], np.eye(2))
    system = np.kron(np.eye(3), matrices[0] + 0.01 * np.eye(2)) + laplacian
    expected = start + np.linalg.solve(system, vectors.ravel() - laplacian @ start.ravel()).reshape(3, 2)
    equations, shift = np.column_stack([matrices[:, [0, 0, 1], [0, 1, 1]], vectors]).astype(np.float32), start.copy()
    flow._solve_jacobi(equations, pairs, np.array([1.0, 2.0]), np.empty((3, 3)), start, shift)
    assert np.allclose(shift, expected, atol=1e-3)


@given(rngs)
def test_warping_puts_the_better_match_in_front(rng):
    before, after, labels = small_case(rng)
    shift = rng.integers(-3, 4, (4, 2))
    expected = naive.warp(*(level.planes[:, 1:-1, 1:-1].astype(int) for level in (before, after)), labels, shift)
    assert np.array_equal(flow.warp_labels(before, after, naive.bordered(labels), shift), naive.bordered(expected))


@pytest.mark.parametrize(("left", "right"), [((0, 0), (0, 0)), ((1.4, -2.7), (1.4, -2.7)), ((5, 0), (-4, 0.5))])
def test_known_motion_is_found(left, right):
    scene = data.astronaut()[200:392, 100:356].astype(float)
    moved = [ndimage.shift(scene, (*shift, 0), order=1, mode="nearest") for shift in (left, right)]
    frames = scene, np.hstack([moved[0][:, :128], moved[1][:, 128:]])
    before, after = (pyramid.build(level_of(frame), 400) for frame in frames)
    labels = naive.bordered(np.arange(48).reshape(6, 8).repeat(32, 0).repeat(32, 1))
    graph = region_graph(before[0].planes, labels, 48, None)
    motion = flow.estimate_motion(before, after, labels, graph, np.zeros((48, 2)))
    errors = np.linalg.norm(motion - np.tile([left] * 4 + [right] * 4, (6, 1)), axis=1)
    assert np.median(errors) < 0.15
    assert np.mean(errors < 0.5) > 0.9
