import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from scipy import ndimage
from shapes import masks

from sspx.apps.closure.outline import snapping
from sspx.apps.closure.outline.morphology import dilated


@given(st.integers(0, 10**6), array_shapes(min_dims=2, max_dims=2, max_side=12))
def test_the_vote_matches_its_formula_and_the_band_misses_no_change(seed, shape):
    rng, radius = np.random.default_rng(seed), snapping.RADIUS
    alpha = np.uint8(255 * (rng.random(shape) < 0.03))
    guide = rng.integers(0, 60, (*shape, 3), np.uint8)
    expected = np.zeros(shape)
    for row, col in np.ndindex(shape):
        window = np.s_[max(row - radius, 0) : row + radius + 1, max(col - radius, 0) : col + radius + 1]
        weights = (
            1 + snapping.COLOUR_SCALE**-2 * ((guide[window] - guide[row, col].astype(float)) ** 2).mean(-1)
        ) ** -2
        expected[row, col] = np.clip(128 + snapping.GAIN * (np.average(alpha[window], weights=weights) - 127.5), 0, 255)
    np.testing.assert_allclose(snapping.vote(alpha, guide), expected, atol=1.01)


@pytest.mark.parametrize("covered", [0, 0.25, 0.5, 0.75, 1])
def test_antialiasing_reads_how_much_of_a_pixel_is_covered(covered):
    truth = np.tile([0, 0, 0, 0, covered, 1, 1, 1, 1], (6, 1))
    guide = np.uint8([20, 200, 40] + truth[..., None] * [200, -150, 100])
    np.testing.assert_allclose(snapping.snap(np.uint8(255 * (truth > 0.5)), guide) / 255, truth, atol=0.15)


@given(masks, st.integers(0, 12))
def test_dilation_is_a_maximum_filter(mask, radius):
    np.testing.assert_array_equal(dilated(mask, radius), ndimage.maximum_filter(mask, 2 * radius + 1, mode="constant"))
