import numpy as np
import pytest

from sspx import plots

LABELS = np.array([[0, 0, 7, 7], [0, 0, 7, -1]])


@pytest.mark.parametrize("channels", [(), (1,), (2,), (3,), (4,), (9,)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_any_image_can_be_drawn(channels, dtype):
    image = np.random.default_rng(0).integers(1, 200, (2, 4, *channels)).astype(dtype)
    before = image.copy()
    lines, means = plots.draw_boundaries(image, LABELS), plots.draw_mean_colours(image, LABELS)
    assert (lines == plots.YELLOW).all(axis=2).tolist() == [[False, True, False, True], [False, True, True, False]]
    assert (means[:, :2] == means[0, 0]).all()
    assert not means[1, 3].any()
    np.testing.assert_array_equal(image, before)


def test_clear_pixels_are_white_and_nan_is_black():
    assert plots.as_rgb(np.uint8([[[9, 0], [9, 255]]]))[0, :, 0].tolist() == [255, 9]
    assert plots.as_rgb([[np.nan, 2, 4]])[0, :, 0].tolist() == [0, 0, 255]


def test_pixels_left_out_do_not_set_the_contrast():
    assert plots.draw_mean_colours([[-9999.0, 2, 4]], [[-1, 0, 1]])[0, :, 0].tolist() == [0, 0, 255]


def test_the_graph_links_centroids(tmp_path):
    figure, axes = plots.panels(1, 1, LABELS.shape)
    plots.graph(np.eye(2, 4), LABELS, ax=axes[0, 0], title=r"$\not_math$")
    np.testing.assert_allclose(axes[0, 0].collections[0].get_segments(), [[[0.5, 0.5], [7 / 3, 1 / 3]]], rtol=1e-6)
    plots.save(figure, tmp_path / "graph.png")
    assert (tmp_path / "graph.png").read_bytes().startswith(b"\x89PNG")


def test_values_far_from_zero_keep_their_contrast():
    assert plots.as_rgb(1e9 + np.array([[1, 2, 6]]))[0, :, 0].tolist() == [0, 51, 255]


def test_a_large_image_is_reduced_but_keeps_its_coordinates():
    ax = plots.show(np.zeros((10, 4001), np.uint8), ax=plots.blank_figure(4, 1).subplots())
    assert ax.images[0].get_array().shape == (5, 2001, 3)
    assert (ax.get_xlim(), ax.get_ylim()) == ((-0.5, 4000.5), (9.5, -0.5))
