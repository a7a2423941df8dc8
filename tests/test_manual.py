"""The examples and the Python in the manual run."""

import re
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import skimage.data

import sspx

ROOT = Path(__file__).parent.parent

pytestmark = pytest.mark.usefixtures("few_tokens")


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/**/*.py")), ids=lambda path: path.stem)
def test_example_draws_its_figure(example, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", [str(example), str(tmp_path / "figure.png")])
    runpy.run_path(str(example), run_name="__main__")
    assert sspx.read_image(tmp_path / "figure.png").std() > 10


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda path: path.stem)
def test_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(skimage.data.data_dir, "rocket.jpg"), "photo.jpg")
    names = {}
    exec("\n".join(blocks(page)), names)
    assert any(isinstance(value, np.ndarray | bytes) for value in names.values())


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_gallery_has_every_example():
    gallery = (ROOT / "docs/gallery.md").read_text(encoding="utf-8")
    scripts = [path.relative_to(ROOT).as_posix() for path in ROOT.glob("examples/**/*.py")]
    assert [script for script in scripts if f"(../{script})" not in gallery] == []
