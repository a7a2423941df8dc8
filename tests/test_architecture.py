"""Imports point one way: the command, then the applications, then the engine's public names."""

import ast
import importlib
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from types import ModuleType

import pytest

ROOT = Path(__file__).parent.parent
# Each of these uses only itself and those before it. The rest of the engine stands above them all.
LAYERS = [
    *("errors", "summaries", "weights", "parallel", "blas", "compiling"),
    *("inputs", "edges", "request", "regions", "fronts"),
    *("flic", "geodesic", "segmentation", "video", "volumes", "propagation"),
]
OTHER_APPLICATIONS = {
    "cli": {"closure", "compression", "saliency", "web"},
    "web": {"closure", "compression", "saliency"},
    "closure": {"saliency"},
}
APPLICATIONS = sorted(path.parent.name for path in ROOT.glob("apps/*/__init__.py"))


def names_in(source):
    """The whole dotted names under sspx that code imports, or reaches as attributes of what it imports."""
    nodes, bound, names = list(ast.walk(ast.parse(source))), {}, set()
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "imports must be absolute"
            for alias in node.names:
                name = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
                names.add(name)
                bound.setdefault(alias.asname or alias.name, set()).add(name)
    bound["sspx"] = {"sspx"}  # `import sspx.files` binds this too
    for node in nodes:
        if isinstance(node, ast.Attribute) and re.fullmatch(r"[\w.]+", chain := ast.unparse(node)):
            first, _, rest = chain.partition(".")
            names.update(f"{name}.{rest}" for name in bound.get(first, ()))
    return {name for name in names if name.startswith("sspx.")}


def names_under(place):
    """(file, dotted name) for a folder or a module."""
    files = [path for path in (ROOT / place).rglob("*.py") if not path.is_relative_to(ROOT / "sspx/apps")]
    for path in files or [ROOT / f"{place}.py"]:
        yield from ((str(path.relative_to(ROOT)), name) for name in names_in(path.read_text(encoding="utf-8")))


def is_within(name, *packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


def is_public(name):
    """Whether each step is in its module's `__all__`, or without one is defined there and has no underscore."""
    steps = name.split(".")
    depth = 3 if is_within(name, "sspx.apps") else 1
    value = importlib.import_module(".".join(steps[:depth]))
    for step in steps[depth:]:
        if step.startswith("_"):
            return step == "__version__"
        if isinstance(value, ModuleType):
            if hasattr(value, "__all__"):
                is_listed = step in value.__all__
            else:
                home = getattr(getattr(value, step, None), "__module__", value.__name__)
                is_listed = hasattr(value, step) and home == value.__name__
            if not is_listed:
                return False
        value = getattr(value, step, None)
    return True


@pytest.mark.parametrize(
    ("source", "public"),
    [
        ("import sspx; sspx.segment(image).max(); sspx.metrics.psnr; sspx.__version__", True),
        ("from sspx.files import list_files; from sspx.apps.saliency import gbvs", True),
        ("from sspx.files.atomic import atomic_path", False),
        ("import sspx.inputs.gate", False),
        ("import sspx as s; s.regions.merging.merge", False),
        ("from sspx import metrics; metrics._truths", False),
        ("from sspx.metrics import as_labels", False),
        ("def f():\n from sspx.apps import compression as codec\n codec.encoder.anything", False),
    ],
)
def test_the_check_sees_whole_names_and_attributes(source, public):
    assert all(map(is_public, names_in(source))) == public


def test_the_engine_uses_no_application():
    assert [use for use in names_under("sspx") if is_within(use[1], "sspx.apps")] == []


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_of_the_engine_uses_only_those_below(layer):
    below = [f"sspx.{name}" for name in LAYERS[: LAYERS.index(layer) + 1]]
    assert [use for use in names_under(f"sspx/{layer}") if not is_within(use[1], *below)] == []


@pytest.mark.parametrize("app", APPLICATIONS)
def test_an_application_uses_only_public_names(app):
    foreign = [use for use in names_under(f"apps/{app}") if not is_within(use[1], f"sspx.apps.{app}")]
    others = {name.split(".")[2] for _, name in foreign if name.startswith("sspx.apps.")}
    assert others <= OTHER_APPLICATIONS.get(app, set())
    assert [use for use in foreign if not is_public(use[1])] == []


@pytest.mark.parametrize("app", [path.parent.name for path in ROOT.glob("apps/*/format")])
def test_a_format_uses_neither_its_encoder_nor_anything_else_of_its_application(app):
    uses = [use for use in names_under(f"apps/{app}/format") if is_within(use[1], "sspx.apps")]
    assert [use for use in uses if not is_within(use[1], f"sspx.apps.{app}.format")] == []


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = [path.parent.relative_to(ROOT) for top in ("sspx", "apps") for path in (ROOT / top).rglob("__init__.py")]
    assert set(listed) == {".".join(("sspx",) * (f.parts[0] == "apps") + f.parts) for f in folders}


def test_segmenting_imports_no_heavy_library():
    code = "import sys, sspx; sspx.segment([[0, 1]], 2); print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"matplotlib", "networkx", "skimage", "dask", "av", "torch"}.isdisjoint(loaded)
