"""FLIC's starting cells, above all under a mask."""

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import rngs
from scipy import ndimage
from skimage import data

import sspx
from sspx.flic import grid
from sspx.regions import exact_count
from sspx.request import make_request

PHOTO = data.astronaut()[:300]
DISC = np.hypot(*np.mgrid[-150:150, -256:256]) < 190


@given(rngs, st.floats(0, 1), st.sampled_from([0, 1, 5]))
def test_cells_under_any_mask_are_connected_and_as_many_as_asked(rng, share, blur):
    field = ndimage.gaussian_filter(rng.random((30, 41)), blur)
    mask = field > np.quantile(field, 0.8 * rng.random())
    request = make_request(field, max(1, int(share**2 * mask.sum())), mask=mask)
    labels, count = grid.initial_cells(request, request.level, (0.01 + rng.random(mask.shape) ** 8).astype(np.float32))
    labels = labels[1:-1, 1:-1]
    assert (labels[~mask] == -1).all()
    naive.assert_exact(np.maximum(labels, -1), request.n_segments, labels >= 0)
    assert count == request.n_segments


def test_cells_under_a_disc_are_about_equal_and_square():
    request = make_request(PHOTO, 500, mask=DISC)
    labels = grid.initial_cells(request, request.level, np.ones(DISC.shape, np.float32))[0][1:-1, 1:-1]
    areas = np.bincount(labels[DISC])
    assert areas.std() < 0.1 * areas.mean()
    assert sspx.metrics.compactness(labels) > 0.97 * np.pi / 4


def test_at_a_high_count_a_mask_brings_no_pass_over_the_whole_image_and_costs_no_accuracy(monkeypatch):
    mask, measured, region_graph = DISC.copy(), [], exact_count.region_graph
    mask[1, 1] = mask[298, 3] = True
    monkeypatch.setattr(grid, "grow", lambda *_: pytest.fail("cells were grown by marching"))
    monkeypatch.setattr(
        exact_count, "region_graph", lambda *args, **options: measured.append(args[1]) or region_graph(*args, **options)
    )
    labels = sspx.segment(PHOTO, round(6000 * mask.mean()), method="flic", mask=mask)
    naive.assert_exact(labels, round(6000 * mask.mean()), mask)
    assert sum(map(len, measured)) < len(mask) / 4
    unmasked = np.where(mask, sspx.segment(PHOTO, 6000, method="flic"), -1)
    assert sspx.metrics.explained_variation(PHOTO, labels) > sspx.metrics.explained_variation(PHOTO, unmasked) - 0.005
