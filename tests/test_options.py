"""That each option does what it says."""

import naive
import numpy as np
import pytest
from samples import METHODS
from skimage import data

import sspx

PHOTO = data.chelsea()[:240, 100:420]
FLAT = np.zeros((120, 160))


@pytest.mark.parametrize("method", ["geodesic", "flic", "flic-paper"])
def test_compactness_runs_from_ragged_to_nearly_square(method):
    results = [sspx.segment(PHOTO, 108, method=method, compactness=c) for c in (0, 10, 30, 100)]
    assert (np.diff([sspx.metrics.compactness(labels) for labels in results]) > 0).all()
    areas = np.bincount(results[-1].ravel())
    assert areas.std() < 0.25 * areas.mean()


@pytest.mark.parametrize("method", ["geodesic", "flic", "geodesic-paper"])
def test_superpixels_are_small_where_there_is_structure(method):
    busy = np.random.default_rng(0).integers(0, 256, (15, 10, 3), dtype=np.uint8).repeat(8, 0).repeat(8, 1)
    labels = sspx.segment(np.hstack([busy, np.full_like(busy, 128)]), 60, method=method)
    assert len(np.unique(labels[:, :75])) > 2 * len(np.unique(labels[:, 85:]))


@pytest.mark.parametrize("method", METHODS)
def test_importance_sets_the_density(method):
    image, importance = np.hstack([PHOTO, PHOTO[:, ::-1]]), np.repeat([[3, 1]], 8, axis=1)
    labels = sspx.segment(image, 300, method=method, importance=importance)
    assert 1.8 < len(np.unique(labels[:, :310])) / len(np.unique(labels[:, 330:])) < 4.5
    assert np.array_equal(*(sspx.segment(PHOTO, 50, method=method, importance=i) for i in (None, np.full((2, 2), 7))))


@pytest.mark.parametrize("method", ["geodesic", "geodesic-paper"])
def test_borders_follow_the_users_edge_map(method):
    radius = np.hypot(*(np.mgrid[:120, :160] - [[[57]], [[77]]]))
    guided, blind = (sspx.segment(FLAT, 20, method=method, edges=e) for e in (255 * (abs(radius - 40) < 1), "gradient"))
    assert naive.accuracy(guided, radius < 40) > 0.98 > naive.accuracy(blind, radius < 40)


@pytest.mark.parametrize("method", METHODS)
def test_seeds_are_where_superpixels_start(method):
    across, down = (
        sspx.segment(FLAT, 2, method=method, seeds=s) for s in ([(60, 40), (60, 120)], [(30, 80), (90, 80)])
    )
    assert across[60, 10] != across[60, 150]
    assert across[10, 20] == across[110, 20]
    assert down[10, 80] != down[110, 80]
    assert down[20, 10] == down[20, 150]


def test_nested_counts_nest():
    middle, fine, coarse = sspx.segment_nested(PHOTO, [40, 150, 7], start_label=1)
    for labels, count in ((fine, 150), (middle, 40), (coarse, 7)):
        naive.assert_exact(labels, count, start=1)
    assert naive.accuracy(fine, middle) == naive.accuracy(middle, coarse) == 1
    assert np.array_equal(fine, sspx.segment(PHOTO, 150, start_label=1))


def test_a_seed_in_the_last_corner_survives_every_halving():
    naive.assert_exact(sspx.segment(np.zeros((33, 2000)), 2, method="flic", seeds=[(32, 1999)]), 2)
