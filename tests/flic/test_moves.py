"""FLIC's scans and sweeps against slow oracles."""

import naive
import numpy as np
import pytest
from samples import CROP

import sspx
from sspx.flic import paper as flic_paper
from sspx.flic.coarse_to_fine import SweepSchedule, refine_coarse_to_fine
from sspx.flic.grid import initial_cells
from sspx.flic.move import measure_clusters
from sspx.flic.sweep import Regularisation, sweep
from sspx.inputs import pyramid
from sspx.request import make_request


@pytest.mark.parametrize("neighbours", [4, 8])
def test_flic_is_the_published_scan(neighbours, monkeypatch):
    monkeypatch.setattr(flic_paper, "largest_components", lambda labels, count: labels)
    request = make_request(CROP[::6, ::6], 6)
    start = initial_cells(request, request.level, np.ones((16, 22), np.float32))[0][1:-1, 1:-1]
    planes = request.level.planes[:, 1:-1, 1:-1] * pyramid.LAB_STEP
    expected = naive.flic_round(planes, start, 10**2 * 6 / start.size, neighbours == 8)
    found = flic_paper.flic_paper(request, sspx.FlicPaper(neighbours=neighbours, rounds=1))[0][1:-1, 1:-1]
    assert np.array_equal(found, expected)
    assert not np.array_equal(found, start)


@pytest.mark.parametrize("image", [CROP, np.tile(CROP, (6, 4, 1))], ids=["one band", "two bands"])
def test_sweeps_keep_clusters_true_and_lower_the_error(image):
    request = make_request(image, 20)
    labels, level = initial_cells(request, request.level, np.ones(image.shape[:2], np.float32))[0], request.level
    clusters, before = measure_clusters(level, labels, 20), sspx.metrics.explained_variation(image, labels[1:-1, 1:-1])
    for forward in (True, False):
        sweep(level, labels, clusters, Regularisation(0.01, 5), forward, 1)
    assert np.allclose(clusters, naive.clusters(level.planes[:, 1:-1, 1:-1], labels[1:-1, 1:-1]), rtol=1e-3, atol=0.5)
    assert sspx.metrics.explained_variation(image, labels[1:-1, 1:-1]) > before


def test_clusters_count_the_pixels_that_a_coarse_mask_had_lost():
    request = make_request(CROP, 30, mask=np.random.default_rng(0).random((96, 128)) > 0.02)
    levels = pyramid.build(request.level, 500)
    labels, count = initial_cells(request, levels[-1], np.ones(levels[-1].shape, np.float32))
    clusters = measure_clusters(levels[-1], labels, count)
    labels = refine_coarse_to_fine(levels, labels, clusters, SweepSchedule(4, (10,), (2,)), 1)
    assert np.array_equal(clusters[:, 0], np.bincount(labels[labels >= 0]))
