"""The upsampling and restoration filters beside plain versions."""

import numpy as np
import pytest
from PIL import Image

from sspx.apps.compression.format.lossy_header import WEIGHTS, LossyHeader
from sspx.apps.compression.format.restoration import network
from sspx.apps.compression.format.restoration.inputs import SideInformation, gather_inputs
from sspx.apps.compression.format.upsampling import upsample


def test_upsampling_is_bicubic():
    plane = np.random.default_rng(0).uniform(0, 255, (1, 9, 11)).astype(np.float32)
    expected = np.asarray(Image.fromarray(plane[0]).resize((33, 27), Image.Resampling.BICUBIC))
    assert np.allclose(upsample(plane, 3, (27, 33), 0)[0, 6:-6, 6:-6], expected[6:-6, 6:-6], atol=1e-3)


def plain_network(inputs, weights):
    """The specification's arithmetic, on (channels, rows, columns)."""

    def layer(name, source, padding=0, stride=1):
        weight, source = weights[f"{name}.weight"].astype(float), np.pad(source, [(0, 0), *[(padding, padding)] * 2])
        windows = np.lib.stride_tricks.sliding_window_view(source, weight.shape[2:], (1, 2))[:, ::stride, ::stride]
        return (
            np.einsum("oiyx,irsyx->ors", weight, windows, optimize=True) + weights[f"{name}.bias"][:, None, None]
        ) // 1024

    def shuffle(tensor):
        n, height, width = tensor.shape
        return tensor.reshape(-1, 2, 2, height, width).transpose(0, 3, 1, 4, 2).reshape(n // 4, 2 * height, 2 * width)

    fine = layer("entry", np.floor(inputs * 256 + np.float32(0.5))).clip(-512, 512)
    middle = layer("down1", fine, 0, 2).clip(0, 32767)
    middle = (middle + layer("middle1", middle, 1)).clip(0, 32767)
    coarse = layer("down2", middle, 0, 2).clip(0, 32767)
    coarse = (coarse + layer("coarse2", layer("coarse1", coarse, 1).clip(0, 32767), 1)).clip(0, 32767)
    middle = (middle + shuffle(layer("up2", coarse))).clip(0, 32767)
    out = layer("exit", ((fine * shuffle(layer("up1", middle)) + 512) // 1024).clip(-32767, 32767), 1)
    return np.concatenate([shuffle(out[:4]), shuffle(out[4:].repeat(4, 0)) / 2])


@pytest.mark.parametrize(("tile", "tune"), [(512, "psnr"), (16, "looks")])
def test_the_restoration_network_matches_plain_convolutions_whole_or_in_tiles(tile, tune, monkeypatch):
    monkeypatch.setattr(network, "_TILE", tile)
    rng = np.random.default_rng(0)
    picture, result = rng.normal(0, 9, (3, 101, 139)).astype(np.float32), np.zeros((3, 101, 139), np.float32)
    outlines, block_map = rng.integers(0, 2, (51, 70), np.uint8), rng.integers(0, 2, (26, 35), np.int32)
    side = SideInformation(32.0, picture[0] / 2, outlines, block_map, np.eye(2, 3, dtype=np.float32))
    header = LossyHeader((101, 139), 3, is_perceptual=tune == "looks", strengths=(4, 4))
    network.restore(header, picture, side, result)
    inputs = gather_inputs(picture, side, -1, -1, (54, 74)).swapaxes(0, 1)
    expected = plain_network(inputs, np.load(WEIGHTS / f"restoration-2-{tune}.npz"))[:, :101, :139]
    assert expected.std() > 1
    assert np.array_equal(result, expected / 256)
