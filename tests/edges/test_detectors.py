"""The edge detectors against slow oracles."""

import naive
import numpy as np
from samples import CROP
from scipy import ndimage
from skimage import data

import sspx
from sspx.edges import gradient, learned
from sspx.request import make_request


def test_gradient_is_sobels():
    lab = sspx.to_lab(CROP) / 100
    squares = sum(ndimage.sobel(lab[..., c], axis, mode="nearest") ** 2 for c in range(3) for axis in range(2))
    assert np.allclose(gradient.gradient(make_request(CROP, 1).level), np.sqrt(squares) / 8, atol=1e-5)


def test_network_is_the_unet():
    logits = naive.unet(
        sspx.load_weights(learned.WEIGHTS), (sspx.to_lab(CROP).transpose(2, 0, 1) - [[[50]], [[0]], [[0]]]) / 25
    )
    assert np.allclose(sspx.edge_map(CROP, "learned"), 1 / (1 + np.exp(-logits)), atol=1e-4)


def test_network_leaves_no_seam_between_tiles(monkeypatch):
    whole = sspx.edge_map(data.chelsea(), "learned")
    monkeypatch.setattr(learned, "_TILE", 160)
    assert np.abs(sspx.edge_map(data.chelsea(), "learned") - whole).max() < 0.05
