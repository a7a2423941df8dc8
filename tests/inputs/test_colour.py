"""The working copy of an image."""

from itertools import product

import numpy as np
from samples import CROP
from skimage import color

import sspx
from sspx.inputs import pyramid
from sspx.request import make_request


def test_lab_is_cielab():
    colours = np.array(list(product(range(0, 256, 15), repeat=3)), np.uint8)[None]
    errors = np.linalg.norm(sspx.to_lab(colours) - color.rgb2lab(colours), axis=-1)
    assert errors.mean() < 1
    assert errors.max() < 4


def test_halving_takes_means():
    fine, coarse = pyramid.build(make_request(CROP[:95, :127], 1).level, 2000)
    assert np.abs(coarse.planes[:, 1:-1, 1:-1] - fine.planes[:, 1:, 1:].reshape(3, 48, 2, 64, 2).mean((2, 4))).max() < 1
