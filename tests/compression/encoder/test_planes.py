"""From samples to planes."""

import numpy as np
import pytest

from sspx.apps.compression.encoder.colour import to_cones, to_planes
from sspx.apps.compression.encoder.planes import downsample
from sspx.apps.compression.format.colour import to_samples


def test_downsampling_is_the_mean():
    plane = np.random.default_rng(0).uniform(0, 255, (1, 9, 11)).astype(np.float32)
    means = [[plane[0, y : y + 4, x : x + 4].mean() for x in range(0, 11, 4)] for y in range(0, 9, 4)]
    assert np.allclose(downsample(plane, 4)[0], means)


@pytest.mark.parametrize(("n_planes", "is_perceptual"), [(1, False), (3, False), (1, True), (3, True)])
def test_the_colour_transforms_are_inverted(n_planes, is_perceptual):
    samples = np.random.default_rng(0).choice([0, 1, 17.5, 128, 254, 255], (n_planes, 300, 5)).astype(np.float32)
    back = to_samples(to_planes(samples, is_perceptual), is_perceptual)
    assert np.abs(back - samples).max() < (0.02 if is_perceptual else 0.001)


def test_the_transfer_curve_is_nearly_that_of_srgb():
    samples = np.arange(256, dtype=np.float32).reshape(1, 1, -1)
    light = to_cones(samples) - to_cones(samples).min()
    srgb = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    assert np.abs(255 * srgb - samples).max() < 2.55
