"""Stored files keep their pixels, bad ones are refused, and the specification's example decodes as it says."""

import gzip
import re
from unittest import mock

import numpy as np
import pytest

from sspx.apps import compression
from sspx.apps.compression.decoding import open_file
from sspx.apps.compression.format.container.file_header import DTYPES, Coding
from sspx.apps.compression.format.container.framing import unpack
from sspx.apps.compression.format.entropy.network import NETWORKS
from sspx.apps.compression.format.entropy.reader import open_reader, read_bypass
from sspx.apps.compression.format.samples import stream
from tests.compression.agreement import assert_same_pixels
from tests.compression.conformance import sections
from tests.compression.conformance.check import HERE, manifest, sha256
from tests.compression.conformance.fuzz import fuzz

ROOT = HERE.parents[2]
REFUSALS = {
    "foreign": "not an .sspx file",
    "cut": "cut short",
    "damaged": "is damaged: ",
    "newer": "newer",
    "malformed": "malformed",
    "limits": "outside the limits|max_pixels",
}


def each_file(folder):
    entries = manifest(folder)
    return pytest.mark.parametrize(("path", "facts"), entries.items(), ids=[path.stem for path in entries])


@each_file("version-1")
def test_version_1_keeps_its_pixels_and_labels(path, facts):
    file, raw = path.read_bytes(), gzip.decompress(path.with_name(facts["pixels"]).read_bytes())
    expected = np.frombuffer(raw, np.dtype(facts["dtype"]).newbyteorder("<")).reshape(facts["shape"])
    pixels = compression.decompress(file)
    assert pixels.dtype == facts["dtype"]
    assert_same_pixels(pixels, expected, facts["inexact_bands"])
    assert sha256(compression.read_model(file).labels.astype(np.int64)) == facts["labels_sha256"]
    assert sum(compression.describe(file).sizes.values()) == len(file)


@each_file("version-2")
def test_version_2_keeps_its_pixels_and_labels_exactly(path, facts):
    file = path.read_bytes()
    pixels, about = compression.decompress(file), compression.describe(file)
    assert (list(pixels.shape), pixels.dtype, sha256(pixels)) == (facts["shape"], facts["dtype"], facts["sha256"])
    assert sha256(compression.read_model(file).labels.astype(np.int64)) == facts["labels_sha256"]
    assert {name: value.hex() for name, value in about.metadata.items()} == facts["metadata"]
    assert sum(about.sizes.values()) == len(file)


@each_file("sections")
def test_sections_keep_their_meaning_and_their_picture(path, facts):
    found = sections.expectations(path.read_bytes())
    assert found | {"srgb": ""} == facts | {"srgb": ""}
    shown, expected = (np.int16(list(bytes.fromhex(said.get("srgb", "00")))) for said in (found, facts))
    assert np.abs(shown - expected).max() <= 3


@each_file("damaged")
def test_a_damaged_file_is_refused_for_its_reason(path, facts):
    with pytest.raises(compression.FormatError, match=REFUSALS[facts["refusal"]]):
        compression.decompress(path.read_bytes())


def test_the_files_use_every_tool_of_the_container():
    headers = [unpack(open_file(path.read_bytes()))[0] for path in manifest("version-2")]
    assert {header.dtype for header in headers} == set(DTYPES)
    assert {header.coding for header in headers} == set(Coding)
    for field, value in vars(headers[0]).items():
        assert any(vars(header)[field] != value for header in headers), field
    assert any(header.shrink and header.overlap for header in headers)
    for coding in (Coding.LOSSY, Coding.LEVELS):
        assert any(header.coding == coding and header.has_exceptions and header.no_data for header in headers)


def test_the_files_use_every_form_and_kind_of_decision_of_streams_of_samples():
    forms, decisions, read_form = set(), set(), stream.read_form

    def traced(reader, *arguments):
        forms.add(read_bypass(open_reader(reader.data.tobytes()), stream.FORM_BITS))
        samples = read_form(reader := open_reader(reader.data.tobytes(), 100_000), *arguments)
        decisions.update(map(tuple, np.unique(reader.trace[: reader.coder.n_traced, -3:].view(np.uint8), axis=0)))
        return samples

    with mock.patch.object(stream, "read_form", traced):
        for path in manifest("version-2"):
            compression.decompress(path.read_bytes())
    assert forms == set(stream.Form)
    runs, candidates = [0, 1, 2, 4], [23, 29, 30, 37]
    for network, outputs in {"copies": runs + candidates, "samples": [2, 3, 4, 24, 43, 44, 45, 86, 87, 88]}.items():
        assert decisions >= {(output, bit, NETWORKS.index(network)) for output in outputs for bit in (0, 1)}


def test_the_specifications_example_is_a_file():
    example = (
        (ROOT / "docs" / "format.md").read_text(encoding="utf-8").split("## A worked example")[1].split("\n## ")[0]
    )
    file = bytes.fromhex(" ".join(re.findall(r"^\| `([0-9a-f ]+)` \|", example, re.M)))
    about = compression.describe(file)
    assert (about.no_data, about.metadata) == (-9999, {"unit": b"m"})
    assert np.array_equal(compression.decompress(file), np.full((200, 3), 1000, np.int16))


def test_fuzzing_finds_nothing():
    """`check.py` does the same with bounds checks, for which the decoder is compiled anew."""
    assert min(fuzz(300)) > 30
