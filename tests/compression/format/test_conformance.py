"""The specification names the weights and the networks' inputs as the code does."""

import hashlib
import re
from pathlib import Path

import pytest

from sspx.apps.compression.format.entropy.reader import open_reader
from sspx.apps.compression.format.lossy import decode_lossy, read_layers
from sspx.apps.compression.format.lossy_header import WEIGHTS, split_lossy_stream
from sspx.apps.compression.format.regions.coefficients import COEFFICIENT_FEATURES
from sspx.apps.compression.format.regions.layer import paint_region_layer
from sspx.apps.compression.format.regions.outlines import CORNER_FEATURES, START_FEATURES
from sspx.apps.compression.format.regions.softness import BORDER_FEATURES
from sspx.apps.compression.format.residual.blocks import BLOCK_FEATURES
from sspx.apps.compression.format.residual.levels import LEVEL_FEATURES
from sspx.apps.compression.format.residual.partition import PARTITION_FEATURES
from sspx.apps.compression.format.restoration import inputs

HERE = Path(__file__).parent
SPECIFICATION = (HERE.parents[2] / "docs" / "format" / "lossy.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "path", sorted([*WEIGHTS.glob("priors-*"), *WEIGHTS.glob("restoration-*")]), ids=lambda path: path.stem
)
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

    layouts = START_FEATURES, CORNER_FEATURES, BORDER_FEATURES, COEFFICIENT_FEATURES, PARTITION_FEATURES, BLOCK_FEATURES
    levels = fields(LEVEL_FEATURES, fields(BLOCK_FEATURES)["level"][0])
    assert specified_tables("feature") == [*map(fields, layouts), levels]


def test_restoration_inputs_have_the_names_and_places_that_the_specification_gives():
    (table,) = specified_tables("input")
    assert [getattr(inputs, name.upper()) for name in table] == [first for first, _ in table.values()]
    assert sum(last - first + 1 for first, last in table.values()) == inputs.N_INPUTS


def test_the_worked_example_decodes_as_it_says():
    example = SPECIFICATION.split("## A worked example")[1].split("\n## ")[0]
    stream = bytes.fromhex(re.search(r"^    ([0-9a-f ]+)$", example, re.M)[1])
    header, coded = split_lossy_stream(stream, (1, 8, 8))
    layers = read_layers(open_reader(coded), header)
    planes = paint_region_layer(header, layers.regions), layers.residual.planes, decode_lossy(stream, (1, 8, 8))
    for name, plane in zip(("region layer", "residual", "samples"), planes, strict=True):
        row = re.search(rf"^\| {name} \|(.*)\|$", example, re.M)[1].replace("−", "-").split("|")
        assert plane[0, 3].tolist() == pytest.approx([float(value) for value in row], abs=0.006)
