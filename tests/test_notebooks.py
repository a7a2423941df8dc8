"""Results show as a picture or a short summary, and `help` reads well."""

import inspect
import pydoc
import re
import subprocess
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import skimage.data

import sspx
from sspx.apps import closure, compression, saliency, web
from sspx.evaluation.evaluate import Score

IMAGE = skimage.data.coffee()[::4, ::4]
LABELS = np.arange(IMAGE[..., 0].size).reshape(IMAGE.shape[:2]) // 50


def public_names(module):
    own = [name for name, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
    return [name for name in getattr(module, "__all__", own) if not name.startswith("_")]


@pytest.mark.parametrize("module", [sspx, sspx.files, sspx.metrics, sspx.plots, closure, compression, saliency, web])
def test_help_has_a_docstring_and_no_typing_internals(module):
    """The remedy is ``from __future__ import annotations`` or, beside a named tuple, annotations in quotes."""
    internals = re.compile(r"\._typing|_Supports|ForwardRef\('np")
    values = {name: getattr(module, name) for name in public_names(module)}
    values = {name: value for name, value in values.items() if inspect.isroutine(value) or inspect.isclass(value)}
    assert values
    assert [name for name, value in values.items() if not value.__doc__] == []
    assert [name for name, value in values.items() if internals.search(pydoc.render_doc(value))] == []


def test_a_figure_shows_itself_without_pyplot():
    code = (
        "import sys, sspx; print(sspx.plots.blank_figure(2, 1)._repr_png_()[1:4], 'pyplot' in str(list(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["b'PNG'", "False"]


def test_every_figure_is_made_by_blank_figure():
    sources = [path for top in ("sspx", "apps") for path in Path(__file__).parents[1].glob(f"{top}/**/*.py")]
    assert {path.name for path in sources if "figsize=" in path.read_text(encoding="utf-8")} == {"figures.py"}


def test_a_selection_and_its_figure_show_the_object():
    image = np.pad(np.full((20, 20), 200, np.uint8), 20)
    selection = closure.Selection(image, model="light")
    assert np.array_equal(imagecodecs.png_decode(selection.figure._repr_png_()) >= 128, image > 0)
    picture = imagecodecs.png_decode(selection._repr_png_())
    assert picture[30, 30].tolist() == [200] * 3
    assert picture[0, 0].min() > 150  # the black background is faded
    assert max(len(repr(selection)), len(repr(selection.figure))) < 80


def test_an_evaluation_shows_its_means():
    scores = [Score("flic", "100", f"{k}.png", 100, 0.25, 0.5, 0.75 + k % 2 / 10, 0, 0, 0) for k in range(200)]
    assert repr(sspx.Evaluation(scores)).splitlines()[1:] == [f"flic{100:15}{0.25:20.4f}{0.5:17.4f}  0.8000"]


def compressed():
    return compression.compress(IMAGE[:8, :8], max_error=0, metadata={"exif": bytes(5000)})


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: sspx.measure_regions(IMAGE, LABELS), "centroid=<float64 array of shape (300, 2)>"),
        (lambda: sspx.trace_polygons(LABELS)[7][0], "outline=<float64 array of shape (5, 2)>"),
        (lambda: compression.describe(compressed()), "'exif': <5,000 bytes>"),
        (lambda: compression.read_model(compressed()), "coefficients=<float64 array of shape (1, 3, 6)>"),
        (lambda: saliency.survey(IMAGE), "edge_kind='learned'"),
    ],
)
def test_a_result_has_a_short_repr(make, expected):
    text = repr(make())
    assert expected in text
    assert len(text) < 1000
