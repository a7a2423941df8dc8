"""From pixels to planes."""

import numpy as np
import pytest

from sspx.apps.compression.encoder.planes import downsample, to_planes
from sspx.apps.compression.format.colour import to_pixels


def test_downsampling_is_the_mean():
    plane = np.random.default_rng(0).uniform(0, 255, (1, 9, 11)).astype(np.float32)
    means = [[plane[0, y : y + 4, x : x + 4].mean() for x in range(0, 11, 4)] for y in range(0, 9, 4)]
    assert np.allclose(downsample(plane, 4)[0], means)


@pytest.mark.parametrize(("n_planes", "peak"), [(1, 255), (3, 255), (3, 65535)])
def test_the_colour_transform_is_inverted_exactly(n_planes, peak):
    pixels = np.random.default_rng(0).integers(0, peak + 1, (300, 5, n_planes), np.uint16)
    assert np.array_equal(to_pixels(to_planes(pixels, peak), peak), pixels)
