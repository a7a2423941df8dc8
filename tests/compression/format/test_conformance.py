"""Stored files keep their pixels, and the specification describes the decoder.

Each file in pinned/ has its decoded pixels beside it. Never regenerate them: if they fail, the decoder has changed.
"""

import hashlib
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from sspx.apps import compression
from sspx.apps.compression.decoding import open_file
from sspx.apps.compression.format.entropy.network import PROBABILITY_WEIGHTS
from sspx.apps.compression.format.header import Method
from sspx.apps.compression.format.regions.coefficients import COEFFICIENT_FEATURES
from sspx.apps.compression.format.regions.outlines import CORNER_FEATURES, START_FEATURES
from sspx.apps.compression.format.residual.blocks import BLOCK_FEATURES
from sspx.apps.compression.format.residual.levels import LEVEL_FEATURES
from sspx.apps.compression.format.residual.partition import PARTITION_FEATURES
from sspx.apps.compression.format.restoration import inputs
from sspx.apps.compression.format.restoration.network import RESTORATION_WEIGHTS
from sspx.apps.compression.format.samples.predictor import SAMPLE_FEATURES
from sspx.apps.compression.format.version1 import unpack_version1
from tests.compression.agreement import assert_same_pixels
from tests.compression.format import reference

HERE = Path(__file__).parent
FILES = sorted((HERE / "pinned").glob("*.sspx"))
SPECIFICATION = (HERE.parents[2] / "docs" / "format.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_pinned_files_keep_their_pixels_and_labels(path):
    file, expected = path.read_bytes(), np.load(path.with_suffix(".npz"))
    pixels = compression.decompress(file)
    assert pixels.dtype == expected["pixels"].dtype
    assert_same_pixels(file, pixels, expected["pixels"])
    assert np.array_equal(compression.read_model(file).labels, expected["labels"])


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_the_reference_decoder_agrees_on_pinned_files(path):
    file = path.read_bytes()
    assert_same_pixels(file, reference.decode(file), np.load(path.with_suffix(".npz"))["pixels"])


def test_pinned_files_cover_the_format():
    headers = [unpack_version1(open_file(path.read_bytes())).header for path in FILES]
    assert {header.method for header in headers} == set(Method)
    assert {header.cell for header in headers} >= {1, 2, 4}
    for field in ("has_alpha", "has_aq_map", "depth", "metadata", "max_error", "strength"):
        assert any(getattr(header, field) for header in headers)
    assert any(header.downscale > 1 for header in headers)


@pytest.mark.parametrize("path", [PROBABILITY_WEIGHTS, RESTORATION_WEIGHTS], ids=lambda path: path.stem)
def test_the_weights_are_those_that_the_specification_names(path):
    assert f"{path.name}` | `{hashlib.sha256(path.read_bytes()).hexdigest()}`" in SPECIFICATION


def specified_tables(kind):
    """The specification's tables of network inputs, each as {name: (first, last)}."""
    tables = re.findall(rf"^\| {kind} \| name \|.*\n((?:\|.*\n)+)", SPECIFICATION, re.M)
    rows = (re.findall(r"^\| (\d+)(?:–(\d+))? \| `(\w+)` \|", table, re.M) for table in tables)
    return [{name: (int(first), int(last or first)) for first, last, name in table} for table in rows]


def test_features_have_the_names_and_places_that_the_specification_gives():
    def fields(layout, start=0):
        return {
            name: (start + at // 2, start + (at + kind.itemsize) // 2 - 1) for name, (kind, at) in layout.fields.items()
        }

    layouts = START_FEATURES, CORNER_FEATURES, COEFFICIENT_FEATURES, PARTITION_FEATURES, BLOCK_FEATURES
    levels = fields(LEVEL_FEATURES, fields(BLOCK_FEATURES)["level"][0])
    assert specified_tables("feature") == [*map(fields, layouts), levels, fields(SAMPLE_FEATURES)]


def test_restoration_inputs_have_the_names_and_places_that_the_specification_gives():
    (table,) = specified_tables("input")
    assert [getattr(inputs, name.upper()) for name in table] == [first for first, _ in table.values()]
    assert sum(last - first + 1 for first, last in table.values()) == inputs.N_INPUTS


def test_fuzzing_with_bounds_checks_finds_nothing():
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    done = subprocess.run(
        [sys.executable, HERE / "fuzz.py", "250"], env=environment, capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stderr
    n_decoded, n_refused = map(int, re.findall(r"\d+", done.stdout))
    assert min(n_decoded, n_refused) > 30
