"""Imports point one way: the command, then the applications, then the engine's public names."""

import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import sspx

ROOT = Path(__file__).parent.parent
MAY_IMPORT = {
    "cli": {"cli", "closure", "compression", "saliency"},
    "closure": {"closure", "saliency"},
    "compression": {"compression"},
    "saliency": {"saliency"},
}


def imported(folder):
    """The dotted names below sspx that a folder's files import, split at the dots."""
    for path in folder.rglob("*.py"):
        if path.is_relative_to(ROOT / "sspx/apps"):
            continue
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names = [(prefix + alias.name).split(".") for alias in node.names]
                yield from (name[1:] for name in names if name[0] == "sspx" and len(name) > 1)


def test_the_engine_imports_no_application():
    assert [name for name in imported(ROOT / "sspx") if name[0] == "apps"] == []


@pytest.mark.parametrize("app", MAY_IMPORT)
def test_applications_import_only_what_they_may(app):
    for name in imported(ROOT / "apps" / app):
        assert name[1] in MAY_IMPORT[app] if name[0] == "apps" else name[0] in sspx.__all__, name


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = [path.parent.relative_to(ROOT) for top in ("sspx", "apps") for path in (ROOT / top).rglob("__init__.py")]
    assert set(listed) == {".".join(("sspx",) * (f.parts[0] == "apps") + f.parts) for f in folders}


def test_segmenting_imports_no_heavy_library():
    code = "import sys, sspx; sspx.segment; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"matplotlib", "networkx", "skimage", "dask", "av", "torch"}.isdisjoint(loaded)
