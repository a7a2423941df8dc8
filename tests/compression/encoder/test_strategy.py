"""How much work the lossy encoder spends, counted in the streams that it makes."""

import numpy as np
import pytest
from skimage import data

from sspx.apps.compression import compress, decompress, describe
from sspx.apps.compression.encoder import lossy, strategy
from sspx.apps.compression.encoder.container import tiles
from tests.compression.pictures import PHOTO


def calls_of(name, monkeypatch):
    """The list that gains an item whenever `lossy` calls this function."""
    calls, function = [], getattr(lossy, name)
    monkeypatch.setattr(lossy, name, lambda *arguments: calls.append(name) or function(*arguments))
    return calls


def test_the_tiles_of_a_large_picture_get_one_draft_whose_blocks_they_keep(monkeypatch):
    image = data.astronaut()[:128, 100:330]
    monkeypatch.setattr(tiles, "TILE_SIDE", 100)
    monkeypatch.setattr(strategy, "_LARGE", 20_000)  # more than a tile has
    monkeypatch.setattr("sspx.apps.compression.encoder.picture.has_drawn_edges", lambda _: False)
    monkeypatch.setattr(lossy, "_PLAN_REACH", 10)
    streams, plans = calls_of("write_residual", monkeypatch), calls_of("plan_residual", monkeypatch)
    file = compress(image)
    assert len(streams) == 2 * len(plans) == 2 * describe(file).n_tiles > 2
    assert np.abs(decompress(file) - image.astype(int)).mean() < 5


@pytest.mark.parametrize("image", [PHOTO[::2, ::2], PHOTO[:5]], ids=["icon", "strip"])
def test_no_perceptual_model_is_built_where_it_does_not_apply(image, monkeypatch):
    models = calls_of("PerceptualModel", monkeypatch)
    assert describe(compress(image, quality=40)).max_error is None
    assert not models


def test_noise_meets_a_small_budget_in_few_streams(monkeypatch):
    streams = calls_of("write_residual", monkeypatch)
    file = compress(np.random.default_rng(0).integers(256, size=(160, 160, 3), dtype=np.uint8), max_bytes=700, effort=1)
    assert 600 < len(file) <= 700
    assert len(streams) <= 12
