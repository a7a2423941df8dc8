import numpy as np
import pytest
from skimage import data

import sspx
from sspx.apps import saliency

IMAGE = data.chelsea()[::3, ::3]
SALIENT = np.zeros(IMAGE.shape[:2], bool)
SALIENT[25:75, 50:100] = True


def density_ratio(labels, salient):
    density = (1 / np.bincount(labels.ravel()))[labels]
    return density[salient].mean() / density[~salient].mean()


@pytest.mark.parametrize("method", ["geodesic", "flic"])
def test_a_salient_object_gets_twice_the_density_at_the_same_count(method):
    plain = sspx.segment(IMAGE, 120, method=method)
    weighted = saliency.segment(IMAGE, 120, saliency=SALIENT, method=method)
    assert len(np.unique(weighted)) == 120
    assert density_ratio(weighted, SALIENT) > 2 * density_ratio(plain, SALIENT)


def test_gbvs_is_the_default():
    np.testing.assert_array_equal(
        saliency.segment(IMAGE, 50), saliency.segment(IMAGE, 50, saliency=saliency.gbvs(IMAGE))
    )


@pytest.mark.parametrize("options", [{"saliency": np.full((3, 4), 7.0)}, {"saliency": SALIENT, "strength": 0}])
def test_a_constant_map_or_no_strength_changes_nothing(options):
    np.testing.assert_array_equal(saliency.segment(IMAGE, 50, **options), sspx.segment(IMAGE, 50))


def test_a_map_may_have_any_size_and_scale():
    weights = saliency.importance(SALIENT[::5, ::5] * 1e6 - 30, IMAGE.shape)
    np.testing.assert_allclose([weights[5, 5], weights[50, 75]], [1, np.exp(saliency.STRENGTH)], rtol=1e-5)


def test_masked_values_change_nothing():
    image = IMAGE / 255
    spoiled = np.where(SALIENT[..., None], np.nan, image)
    np.testing.assert_array_equal(*(saliency.segment(i, 40, mask=~SALIENT) for i in (image, spoiled)))


@pytest.mark.parametrize("strength", [-1, np.nan, 1000])
def test_a_bad_strength_is_named(strength):
    with pytest.raises(ValueError, match="strength"):
        saliency.segment(IMAGE, 10, strength=strength)


def test_the_figure_shows_a_slower_front_on_what_is_salient():
    axes = saliency.plot_weighting(IMAGE, 30, saliency=SALIENT).axes
    before, after = (axes[k].images[0].get_array()[..., 0] for k in (1, 4))
    assert after[SALIENT].mean() < before[SALIENT].mean() / 2
    np.testing.assert_array_equal(after[~SALIENT], before[~SALIENT])


def test_a_masked_array_brings_its_mask():
    image, hidden = np.eye(40), np.tri(40, k=-9) > 0
    labels = saliency.segment(np.ma.masked_array(image, hidden), 9)
    assert np.array_equal(labels, saliency.segment(image, 9, mask=~hidden))
    assert (labels[hidden] == -1).all()


def test_an_importance_of_any_size_is_multiplied_in():
    small = np.array([[1.0, 4.0]])
    weights = saliency.importance(SALIENT, IMAGE.shape) * sspx.resize(small, IMAGE.shape)
    found = saliency.segment(IMAGE, 50, saliency=SALIENT, importance=small)
    np.testing.assert_array_equal(found, sspx.segment(IMAGE, 50, importance=weights))
