"""The upsampling and restoration filters beside plain versions."""

import numpy as np
import pytest
from PIL import Image

from sspx.apps.compression.format.restoration import network
from sspx.apps.compression.format.restoration.inputs import N_INPUTS, SideInformation, fill_inputs
from sspx.apps.compression.format.upsampling import upsample
from tests.compression.format import reference


def test_upsampling_is_bicubic():
    plane = np.random.default_rng(0).uniform(0, 255, (1, 9, 11)).astype(np.float32)
    expected = np.asarray(Image.fromarray(plane[0]).resize((33, 27), Image.Resampling.BICUBIC))
    assert np.allclose(upsample(plane, 3, (27, 33), 0)[0, 6:-6, 6:-6], expected[6:-6, 6:-6], atol=1e-3)


@pytest.mark.parametrize("tile", [512, 16])
def test_the_restoration_network_matches_plain_convolutions_whole_or_in_tiles(tile, monkeypatch):
    monkeypatch.setattr(network, "_TILE", tile)
    rng = np.random.default_rng(0)
    picture, result = rng.normal(0, 9, (3, 101, 139)).astype(np.float32), np.zeros((3, 101, 139), np.float32)
    outlines, block_map = rng.integers(0, 2, (51, 70), np.uint8), rng.integers(0, 2, (26, 35), np.int32)
    side = SideInformation(30.0, picture[0] / 2, outlines, block_map, *np.eye(2, dtype=np.float32))
    inputs = np.empty((54, N_INPUTS, 74), np.float32)
    fill_inputs(picture, side, -1, -1, inputs, 0, 74)
    network.restore(picture, side, 0.5, result)
    assert np.allclose(
        result, 15 / 4 * reference.network(inputs.swapaxes(0, 1).astype(float))[:, :101, :139], atol=1e-3
    )
