import multiprocessing
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file
from scipy.special import erf, softmax
from skimage import data

from sspx.apps.saliency.dinov2 import backbone, weights

PICTURE = data.chelsea()[50:120, 130:228].copy()  # 5 × 7 patches


def published_transformer(picture):
    """The last block's tokens, as the paper defines them, in floating point and with nothing folded."""
    stored = load_file(weights.locate())

    def standard(x):
        return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)

    def layer(x, name):
        matrix = stored[f"{name}.weight"]
        return (standard(x) * matrix if matrix.ndim == 1 else x @ matrix.reshape(len(matrix), -1).T) + stored[
            f"{name}.bias"
        ]

    pixels = (picture / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    patches = [
        pixels[r : r + 14, c : c + 14].transpose(2, 0, 1).ravel() for r in range(0, 70, 14) for c in range(0, 98, 14)
    ]
    table = stored["embeddings.position_embeddings"][0]
    places = (
        np.array([Image.fromarray(plane.reshape(37, 37)).resize((7, 5)) for plane in table[1:].T]).reshape(384, -1).T
    )
    tokens = layer(np.array(patches), "embeddings.patch_embeddings.projection") + places
    tokens = np.vstack([stored["embeddings.cls_token"][0] + table[0], tokens])
    for block in (f"encoder.layer.{k}" for k in range(12)):
        query, key, value = (
            layer(layer(tokens, f"{block}.norm1"), f"{block}.attention.attention.{role}").reshape(-1, 6, 64)
            for role in ("query", "key", "value")
        )
        attended = np.einsum("hij,jhc->ihc", softmax(np.einsum("ihc,jhc->hij", query, key) / 8, -1), value)
        tokens += stored[f"{block}.layer_scale1.lambda1"] * layer(
            attended.reshape(-1, 384), f"{block}.attention.output.dense"
        )
        hidden = layer(layer(tokens, f"{block}.norm2"), f"{block}.mlp.fc1")
        tokens += stored[f"{block}.layer_scale2.lambda1"] * layer(
            hidden * (1 + erf(hidden / 2**0.5)) / 2, f"{block}.mlp.fc2"
        )
    return standard(tokens[1:]).reshape(5, 7, 384)


def test_the_quantised_graph_follows_the_published_transformer():
    cosines = (backbone.patch_tokens(PICTURE, (5, 7))[..., -384:] * published_transformer(PICTURE)).mean(-1)
    assert cosines.mean() > 0.98 and cosines.min() > 0.9


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
def test_threads_and_forked_children_get_the_same_tokens():
    expected = backbone.patch_tokens(PICTURE, (5, 7))
    with ThreadPoolExecutor(3) as threads:
        found = list(threads.map(backbone.patch_tokens, [PICTURE] * 6, [(5, 7)] * 6))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        found.append(pool.apply_async(backbone.patch_tokens, (PICTURE, (5, 7))).get(60))
    np.testing.assert_array_equal(found, [expected] * 7)


def test_the_graph_is_built_once_and_again_if_its_file_is_damaged_or_cannot_be_written(tmp_path, monkeypatch):
    built, stored = [], tmp_path / "sspx" / backbone.GRAPH_FILE
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / name)
    monkeypatch.setattr(backbone.transformer, "build_graph", lambda _: built.append(1) or b"a graph")

    def builds():
        assert backbone.cached_graph(weights.locate()) == b"a graph"
        return len(built)

    assert [builds(), builds()] == [1, 1]
    stored.write_bytes(stored.read_bytes()[:-1])
    assert [builds(), builds()] == [2, 2]
    shutil.rmtree(stored.parent)
    stored.parent.touch()
    assert [builds(), builds()] == [3, 4]
