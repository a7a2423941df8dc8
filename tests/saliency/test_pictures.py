import numpy as np
import pytest
from PIL import Image
from skimage import data

import sspx
from sspx.apps import saliency


@pytest.mark.parametrize(("colours", "behind"), [((0, 100), "white"), ((200, 256), "black")])
def test_a_transparent_image_is_laid_on_what_contrasts_with_it(colours, behind):
    rng = np.random.default_rng(0)
    rgba = np.dstack([rng.integers(*colours, (300, 200, 3)), rng.integers(-99, 500, (300, 200)).clip(0, 255)])
    image = Image.fromarray(rgba.astype(np.uint8))
    expected = Image.alpha_composite(Image.new("RGBA", image.size, behind), image).convert("RGB")
    np.testing.assert_allclose(saliency.as_picture(image).pixels, expected, atol=1)


def test_small_copies_of_a_large_picture_are_as_good_as_direct_ones():
    picture = saliency.as_picture(sspx.resize(data.coffee(), (1400, 2100)))
    for shape in [(200, 300), (500, 700), (1000, 1500)]:
        assert sspx.metrics.psnr(sspx.resize(picture.pixels, shape), picture.resized(shape)) > 42


def test_the_last_channel_is_alpha_for_thin_strokes_but_not_for_a_sparse_or_clipped_band():
    rows, cols = np.indices((90, 120))
    strokes = np.uint8(255 * (1 - abs(rows - 45 - 30 * np.sin(cols / 9)) / 2).clip(0))
    ink, photograph = np.full((90, 120, 3), 30, np.uint8), data.coffee()[:90, :120]
    np.testing.assert_array_equal(saliency.as_picture(np.dstack([ink, strokes])).visible, strokes > 0)
    field = np.dstack([photograph, photograph[::-1, :, 0]]) * (cols < 40)[..., None]
    for bands in (np.dstack([photograph, strokes]), field):
        np.testing.assert_array_equal(saliency.as_picture(bands).pixels, bands)
