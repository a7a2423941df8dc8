"""The weighted distortion, and the perceptual model that supplies its weights."""

import numpy as np
import pytest
from scipy import fft, ndimage
from skimage import data

from sspx.apps.compression import compress, decompress
from sspx.apps.compression.encoder.colour import to_planes
from sspx.apps.compression.encoder.distortion import BASIS_GAINS, WINDOW_SIGMA, distortion, plain_maps
from sspx.apps.compression.encoder.perception import PerceptualModel, _blur
from sspx.apps.compression.encoder.strategy import has_drawn_edges, is_flat


def loss(original, decoded):
    original, decoded = (np.moveaxis(np.atleast_3d(image), 2, 0).astype(np.float32) for image in (original, decoded))
    return PerceptualModel(original).update(decoded, to_planes(decoded, True))


@pytest.mark.parametrize("shape", [(1, 1), (2, 9), (30, 17)])
def test_the_window_is_a_gaussian(shape):
    plane = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    assert np.allclose(_blur(plane), ndimage.gaussian_filter(plane, WINDOW_SIGMA, radius=4), atol=1e-5)


def test_plain_maps_give_squared_error():
    error = np.random.default_rng(0).normal(size=(3, 40, 72)).astype(np.float32)
    assert np.allclose(distortion(plain_maps(error.shape), error), (error**2).sum((1, 2)), rtol=1e-4)


@pytest.mark.parametrize(("u", "v"), [(0, 0), (1, 0), (3, 2), (15, 15)])
def test_a_basis_function_passes_the_finest_filter_as_the_table_says(u, v):
    coefficients = np.zeros((16, 16))
    coefficients[u, v] = 1
    error = np.pad(fft.idctn(coefficients, norm="ortho"), 16)
    local_variance = (error**2 - ndimage.gaussian_filter(error, WINDOW_SIGMA) ** 2).sum()
    assert BASIS_GAINS[1, 16 + u, 16 + v] == pytest.approx(local_variance, abs=0.01)


def test_texture_hides_noise():
    rng = np.random.default_rng(0)
    noise, smooth, grass = rng.normal(0, 4, (128, 128)), np.full((128, 128), 120.0), data.grass()[:128, :128]
    assert loss(smooth, smooth) == pytest.approx(0, abs=1e-3)
    assert loss(smooth, smooth + noise) > 4 * loss(grass, grass + noise) > 0


def test_a_checkerboard_that_is_lost_is_aimed_at_its_brightness_from_afar():
    board = (np.indices((1, 32, 32)).sum(0) % 2 * 255).astype(np.float32)
    model = PerceptualModel(board)
    mean = np.full_like(board, model.planes.mean())
    model.update(np.full_like(board, 106), mean)
    assert model.planes.mean() > mean.mean() + 50


def test_each_tune_wins_by_its_own_measure():
    image = data.astronaut()[:192, 128:320]
    looks, psnr = (decompress(compress(image, max_bytes=2000, tune=tune)) for tune in ("looks", "psnr"))
    assert loss(image, looks) < 0.85 * loss(image, psnr)
    assert np.square(psnr - image.astype(float)).mean() < np.square(looks - image.astype(float)).mean()


def test_errors_that_nobody_sees_change_nothing():
    original, rng = data.camera()[None, :128, 128:256].astype(np.float32), np.random.default_rng(0)
    seen = (np.indices((128, 128))[1] < 64).astype(np.float32)
    decoded, results = original + rng.normal(0, 3, original.shape).astype(np.float32), []
    for picture in (decoded, decoded * seen):
        model = PerceptualModel(original, seen)
        results.append((model.update(picture, to_planes(picture, True)), model.weights(10).sum()))
    assert results[0] == pytest.approx(results[1])


def test_an_icon_keeps_its_pixels_by_default():
    icon = data.astronaut()[::8, ::8]
    assert np.square(decompress(compress(icon)) - icon.astype(float)).mean() < 255**2 / 10**3.2  # 32 dB


def test_drawn_parts_are_told_from_a_smooth_sky():
    photo = np.moveaxis(data.coffee(), 2, 0).astype(np.float32)
    sky, caption = photo.copy(), photo.copy()
    sky[:, :150], caption[:, 300:] = 200, 255
    caption[:, 330:360, 50:550:20] = 0
    assert [has_drawn_edges(samples) for samples in (photo, sky, caption)] == [False, False, True]
    assert [is_flat(samples) for samples in (photo, sky, caption, caption[:, 280:])] == [False, False, False, True]
