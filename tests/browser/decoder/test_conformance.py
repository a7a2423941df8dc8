"""The conformance files, in Node.js and in Chromium."""

import gzip

import numpy as np

from tests.compression.agreement import assert_same_pixels
from tests.compression.conformance.check import sha256
from tests.compression.conformance.test_files import each_file


@each_file("version-1")
def test_version_1_is_within_its_tolerance(ask, path, facts):
    image = ask("decode", path.read_bytes())
    expected = np.frombuffer(gzip.decompress(path.with_name(facts["pixels"]).read_bytes()), facts["dtype"])
    assert image.dtype == facts["dtype"]
    assert_same_pixels(image.array, expected.reshape(facts["shape"]), facts["inexact_bands"])
    assert sha256(ask("labels", path.read_bytes()).array) == facts["labels_sha256"]


@each_file("version-2")
def test_version_2_is_exact(ask, path, facts):
    image = ask("decode", path.read_bytes())
    assert (image.shape, image.dtype, sha256(image.array)) == (facts["shape"], facts["dtype"], facts["sha256"])
    assert {name: bytes(data).hex() for name, data in image.metadata} == facts["metadata"]
    assert sha256(ask("labels", path.read_bytes()).array) == facts["labels_sha256"]


@each_file("sections")
def test_the_sections_give_the_picture(ask, path, facts):
    image, picture = ask("decode", path.read_bytes()), ask("picture", path.read_bytes(), stretch=False).array
    assert sha256(image.array) == facts["sha256"]
    expected = np.frombuffer(bytes.fromhex(facts["picture"]), np.uint8).reshape(*facts["picture_shape"], 4)
    if image.noData is not None:
        expected = expected * (image.array != image.noData)[..., None]
    assert picture.shape == expected.shape
    assert np.abs(picture * (255 / np.iinfo(picture.dtype).max) - expected).max() <= 1


@each_file("damaged")
def test_a_damaged_file_is_refused_for_its_reason(ask, path, facts):
    assert ask("picture", path.read_bytes()).refusal == facts["refusal"]
