import numpy as np
import pytest
from scipy import ndimage
from shapes import disc, figure_of

from sspx.apps import closure


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, ">u2"])
def test_a_cutout_keeps_depth_and_transparency_and_hides_the_rest(dtype):
    full, alpha = np.iinfo(dtype).max, disc(20, 6)
    image = np.full((20, 20, 4), full - 1, dtype)
    image[..., 3] = full
    image[10, 10, 3] = 0
    rgba = closure.cutout(image, figure_of(alpha))
    alpha[10, 10] = 0
    assert rgba.itemsize == image.itemsize and not rgba[alpha == 0].any()
    assert (rgba[alpha > 0.01, :3] == full - 1).all()
    np.testing.assert_allclose(rgba[..., 3] / full, alpha, atol=0.005)


def test_exports_refuse_what_does_not_belong_together():
    with pytest.raises(ValueError, match="image has shape"):
        closure.cutout(np.zeros((5, 5)), figure_of(disc(20, 6)))
    with pytest.raises(ValueError, match="figures"):
        closure.to_svg([])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_soft_edge_loses_the_old_backgrounds_colour(dtype):
    alpha, scale = ndimage.gaussian_filter(disc(80, 25), 3), np.iinfo(dtype).max // 255
    figure = figure_of(alpha.round(3))
    front, back = np.array([220, 200, 190]), np.linspace([0, 160, 30], [40, 200, 90], 80)
    image = np.rint(scale * (back + alpha[..., None] * (front - back))).astype(dtype)
    rgba = closure.cutout(image, figure)
    assert np.abs(rgba[figure.alpha > 0, :3] / scale - front).max() < 4
    on_red = closure.cutout(image, figure, background="#f00") / scale
    np.testing.assert_allclose(on_red[..., :3], [255, 0, 0] + alpha[..., None] * (front - [255, 0, 0]), atol=4)
    assert (on_red[..., 3] == 255).all()


def test_an_images_own_soft_edge_keeps_its_colours_and_is_not_softened_twice():
    alpha = disc(20, 6)
    image = np.dstack([np.where(alpha[..., None] > 0, [200, 30, 30], [0, 255, 0]), 255 * alpha]).astype(np.uint8)
    np.testing.assert_array_equal(closure.cutout(image, figure_of(alpha)), image * (image[..., 3:] > 0))


@pytest.mark.parametrize("colour", ["no such colour", "#ff000080", (1, 2), (0.5, 0.5, 0.5), (0, 0, 256)])
def test_a_bad_background_is_named(colour):
    with pytest.raises(ValueError, match="background is"):
        closure.cutout(np.zeros((20, 20)), figure_of(disc(20, 6)), background=colour)
