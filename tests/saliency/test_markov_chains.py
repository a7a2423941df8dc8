import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

from sspx.apps import saliency
from sspx.apps.saliency import markov_chains


def equilibrium(weights):
    """Power iteration, on the lazy chain, which has no period."""
    steps = (np.eye(len(weights)) + weights / weights.sum(1, keepdims=True)) / 2
    return np.linalg.matrix_power(steps, 4096).mean(0)


@given(st.integers(0, 10**6), st.integers(2, 5), st.integers(1, 5))
def test_both_chains_match_power_iteration(seed, rows, cols):
    feature = np.random.default_rng(seed).random(rows * cols)
    cells = np.argwhere(np.ones((rows, cols)))
    proximity = np.exp(-((cells[:, None] - cells) ** 2).sum(-1) / (2 * 1.5**2))
    np.testing.assert_allclose(markov_chains._proximity((rows, cols), 1.5), proximity, atol=1e-6)
    activation = markov_chains.activate(feature, proximity)
    np.testing.assert_allclose(activation, equilibrium(abs(feature[:, None] - feature) * proximity), atol=1e-6)
    np.testing.assert_allclose(
        markov_chains.normalise(activation, proximity), equilibrium(activation * proximity), atol=1e-6
    )


@pytest.mark.parametrize("odd_one", ["colour", "orientation"])
def test_the_odd_one_out_draws_the_eye(odd_one):
    image = np.full((200, 200, 3), 128, np.uint8)
    for row in range(12, 200, 25):
        for col in range(12, 200, 25):
            odd = (row, col) == (62, 137)
            down, across = (1, 7) if odd and odd_one == "orientation" else (7, 1)
            colour = (200, 0, 0) if odd and odd_one == "colour" else (0, 110, 0)
            image[row - down : row + down, col - across : col + across] = colour
    attention = saliency.gbvs(image)
    assert np.hypot(*np.subtract(np.unravel_index(attention.argmax(), attention.shape), (62, 137))) < 12


def test_resolution_and_type_hardly_matter():
    image = data.astronaut()
    attention = saliency.gbvs(image)
    for other in (saliency.gbvs(image.repeat(2, 0).repeat(2, 1))[::2, ::2], saliency.gbvs(image * np.float64(1e3))):
        assert np.corrcoef(attention.ravel(), other.ravel())[0, 1] > 0.98


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 1, 3), (2, 2, 4), (20, 30, 7), (3, 4000)])
@pytest.mark.parametrize("model", [saliency.gbvs, saliency.objects])
@pytest.mark.usefixtures("few_tokens")
def test_maps_have_the_size_of_any_image_and_a_flat_one_gives_zeros(model, shape):
    found = model(np.random.default_rng(0).random(shape))
    assert found.shape == shape[:2] and found.dtype == np.float32
    assert 0 <= found.min() <= found.max() <= 1
    assert not model(np.full(shape, 90, np.uint8)).any()
    assert not model(np.full(shape, 0.3)).any()
