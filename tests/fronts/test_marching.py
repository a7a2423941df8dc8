"""Fast marching against Sethian's method."""

import naive
import numpy as np
from hypothesis import given
from samples import rngs

from sspx.fronts.marching import Velocity, march
from sspx.inputs import pyramid
from sspx.request import make_request


def marched(density, sources, velocity):
    level = make_request(np.zeros(density.shape), 1).level
    labels = pyramid.blank_labels(level)
    distance = np.zeros(labels.shape, np.float32)
    march(level, np.pad(density.astype(np.float32), 1), np.array(sources), labels, velocity, distances=distance)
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


def test_a_window_beyond_the_cache_marches_as_a_small_one():
    density = np.exp(np.random.default_rng(0).random((400, 400)))
    density[40], density[:, 40] = 1e6, 1e6  # a wall round the corner
    small, large = (marched(d, [(5, 5), (30, 20)], Velocity()) for d in (density[:41, :41], density))
    for found, expected in zip(large, small, strict=True):
        assert np.array_equal(found[:40, :40], expected[:40, :40])
    assert (large[0] >= 0).all()
