"""The two decoders agree beyond the conformance files: on mutants of them, and on large and odd images.

FUZZ_ROUNDS=20000 FUZZ_SEED=1 .ci/check-web tests/browser/decoder/test_agreement.py    tries more mutants
"""

import math
import os
from collections import Counter

import numpy as np
import pytest
import skimage.data

from sspx.apps.compression import FormatError, compress, decompress, read_model
from tests.compression.conformance.check import manifest
from tests.compression.conformance.fuzz import mutated_file
from tests.compression.sample_streams import CASES, written

LARGEST = 100_000  # pixels; larger mutants are refused by both decoders, which tests that guard too


def python(read, data):
    try:
        return read(data, max_pixels=LARGEST)
    except FormatError:
        return None


def test_mutants_are_refused_by_both_decoders_or_give_the_same_samples(node, tmp_path):
    rng, outcomes = np.random.default_rng(int(os.environ.get("FUZZ_SEED", 0))), Counter()
    files = [path.read_bytes() for path in (*manifest("version-1"), *manifest("version-2"))]
    for index in range(int(os.environ.get("FUZZ_ROUNDS", 400))):
        data = mutated_file(files[index % len(files)], rng)
        (tmp_path / "latest.sspx").write_bytes(data)
        expected, found = python(decompress, data), node("decode", data, maxPixels=LARGEST)
        assert (found.refusal is None) == (expected is not None), index
        outcomes[found.refusal] += 1
        if found.refusal:
            continue
        assert (found.array.shape, found.array.dtype) == (expected.shape, expected.dtype), index
        if found.version == 1 and found.coding == "lossy":  # its rounding is free, and mutants have huge values
            assert np.mean(np.abs(found.array.astype(int) - expected) > 2 ** (found.depth - 8)) < 0.02, index
        else:
            assert found.array.tobytes() == expected.tobytes(), index
        model, labels = python(read_model, data), node("labels", data, maxPixels=LARGEST)
        assert (labels.refusal is None) == (model is not None), index
        assert model is None or np.array_equal(labels.array, model.labels.ravel()), index
    assert min(outcomes[None], outcomes["malformed"]) > 40


@pytest.mark.parametrize("case", CASES)
def test_every_form_of_a_stream_of_samples(node, case):
    stream, shape, valid, expected = written(case)
    valid = np.ones(shape[:2], bool) if valid is None else valid
    found = node("samples", stream, shape=shape, valid=valid.ravel().tolist()).array
    assert np.array_equal(found[valid], expected[valid])


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((801, 803), {"tune": "psnr"}),  # the restoration filter takes it in four windows
        ((9, 4001), {"labels": np.arange(4001) // 3500 + np.zeros((9, 1), int)}),  # moments beyond 53 bits
        ((1, 1), {}),
        ((301, 2), {}),
    ],
    ids=["large", "wide", "dot", "narrow"],
)
def test_shapes_that_no_conformance_file_has(node, shape, options):
    image = np.pad(skimage.data.astronaut(), [(0, max(side - 512, 0)) for side in (*shape, 3)], "reflect")
    data = compress(image[: shape[0], : shape[1]], quality=20, effort=0, **options)
    assert np.array_equal(node("decode", data).array, decompress(data))


@pytest.mark.parametrize("image", [np.zeros((10, 10, 3), np.uint8), np.zeros((10, 10, 3))], ids=["3 bytes", "24 bytes"])
def test_max_pixels_counts_wide_pixels_in_proportion(node, image):
    data, limit = compress(image), max(100, math.ceil(image.nbytes / 8))
    assert node("decode", data, maxPixels=limit).array.shape == decompress(data, max_pixels=limit).shape
    assert node("decode", data, maxPixels=limit - 1).refusal == "limits"
    with pytest.raises(FormatError, match="max_pixels"):
        decompress(data, max_pixels=limit - 1)
