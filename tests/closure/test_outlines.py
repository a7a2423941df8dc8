import json
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage
from skimage.measure import points_in_poly

from sspx.apps import closure
from sspx.apps.closure import refinement
from sspx.apps.closure.polygons import signed_area

masks = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9), fill=st.nothing()).filter(np.any)


def figure_of(alpha):
    alpha = np.uint8(255 * alpha)
    return closure.Figure(np.array([0]), 0.0, 1.0, alpha.shape, (0, 0, *alpha.shape), alpha, np.copy)


def rasterise(rings, shape):
    pixels = np.argwhere(np.ones(shape))
    return sum(points_in_poly(pixels, ring).astype(int) for ring in rings).reshape(shape) % 2 == 1


def disc(size, radius):
    return np.clip(radius + 0.5 - np.hypot(*(np.indices((size, size)) - size / 2)), 0, 1)


@given(masks)
def test_polygons_are_the_pieces_of_the_mask_with_the_stated_winding(mask):
    figure = figure_of(mask)
    pieces, count = ndimage.label(mask)
    assert len(figure.polygons) == count
    for outline, holes in figure.polygons:
        filled = rasterise([outline, *holes], mask.shape)
        np.testing.assert_array_equal(filled, pieces == pieces[filled][0])
        assert signed_area(outline) > 0 and all(signed_area(hole) < 0 for hole in holes)
    assert all((ring[0] == ring[-1]).all() for ring in figure.contours)


def test_an_outline_runs_anticlockwise_on_the_screen():
    ring = figure_of(disc(20, 6)).contours[0][:-1]
    lowest = ring[:, 0].argmax()
    assert ring[(lowest + 1) % len(ring), 1] > ring[lowest, 1]


@given(masks)
def test_svg_and_coco_give_back_the_mask(mask):
    figure = figure_of(mask)
    path = ET.fromstring(closure.to_svg([figure]))[0].get("d")
    rings = [np.array([p.split(",") for p in part.strip("Z ").split()], float) for part in path.split("M")[1:]]
    np.testing.assert_array_equal(rasterise([ring[:, ::-1] - 0.5 for ring in rings], mask.shape), mask)

    (note,) = json.loads(json.dumps(closure.to_coco([figure])))["annotations"]
    if isinstance(note["segmentation"], dict):
        counts = note["segmentation"]["counts"]
        decoded = np.repeat(np.arange(len(counts)) % 2, counts).reshape(mask.shape, order="F")
    else:
        decoded = np.any(
            [rasterise([np.reshape(r, (-1, 2))[:, ::-1] - 0.5], mask.shape) for r in note["segmentation"]], 0
        )
    np.testing.assert_array_equal(decoded, mask)
    x, y, width, height = note["bbox"]
    assert note["area"] == mask[y : y + height, x : x + width].sum() == mask.sum()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_cutout_keeps_depth_and_transparency_and_hides_the_rest(dtype):
    full, alpha = np.iinfo(dtype).max, disc(20, 6)
    image = np.full((20, 20, 4), full - 1, dtype)
    image[..., 3] = full
    image[10, 10, 3] = 0
    rgba = closure.cutout(image, figure_of(alpha))
    alpha[10, 10] = 0
    assert rgba.dtype == dtype and not rgba[alpha == 0].any()
    assert (rgba[alpha > 0.01, :3] == full - 1).all()
    np.testing.assert_allclose(rgba[..., 3] / full, alpha, atol=0.005)


def test_exports_refuse_what_does_not_belong_together():
    with pytest.raises(ValueError, match="image has shape"):
        closure.cutout(np.zeros((5, 5)), figure_of(disc(20, 6)))
    with pytest.raises(ValueError, match="figures"):
        closure.to_svg([])


@given(st.integers(0, 10**6), array_shapes(min_dims=2, max_dims=2, max_side=12))
def test_the_vote_matches_its_formula_and_the_band_misses_no_change(seed, shape):
    rng, radius = np.random.default_rng(seed), refinement.RADIUS
    alpha = np.uint8(255 * (rng.random(shape) < 0.03))
    guide = rng.integers(0, 60, (*shape, 3), np.uint8)
    expected = np.zeros(shape)
    for row, col in np.ndindex(shape):
        window = np.s_[max(row - radius, 0) : row + radius + 1, max(col - radius, 0) : col + radius + 1]
        weights = (1 + refinement.LIKENESS**-2 * ((guide[window] - guide[row, col].astype(float)) ** 2).mean(-1)) ** -2
        expected[row, col] = np.clip(
            128 + refinement.FIRMNESS * (np.average(alpha[window], weights=weights) - 127.5), 0, 255
        )
    np.testing.assert_allclose(refinement.vote(alpha, guide), expected, atol=1.01)


@pytest.mark.parametrize("covered", [0, 0.25, 0.5, 0.75, 1])
def test_the_matte_reads_how_much_of_a_pixel_is_covered(covered):
    truth = np.tile([0, 0, 0, 0, covered, 1, 1, 1, 1], (6, 1))
    guide = np.uint8([20, 200, 40] + truth[..., None] * [200, -150, 100])
    np.testing.assert_allclose(refinement.snap(np.uint8(255 * (truth > 0.5)), guide) / 255, truth, atol=0.15)


def test_a_large_image_gets_a_full_size_outline_within_a_fraction_of_a_pixel():
    image = 40 + 150 * disc(1200, 350.3) + np.random.default_rng(0).normal(0, 3, (1200, 1200))
    figure = closure.extract(image, n_figures=1)[0]
    (ring,) = figure.contours
    assert abs(np.hypot(*(ring - 600).T) - 350.3).max() < 0.6
    assert ((figure.alpha > 0) & (figure.alpha < 255)).sum() > 2000  # the edge is smooth
