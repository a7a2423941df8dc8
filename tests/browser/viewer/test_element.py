"""<sspx-image> on a plain web site, to which `copy_decoder` has brought it."""

import shutil
import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect

from sspx.apps import web
from sspx.apps.compression import decompress
from tests.compression.conformance.check import HERE, manifest

SCRIPT = '<script type="module" src="{}"></script><style>sspx-image {{ display: grid; width: fit-content }}</style>'


def pixels(name):
    return decompress((HERE / name).read_bytes())


@pytest.fixture
def show(page, site, tmp_path):
    """Opens a page with an element for each conformance file, and gives the elements."""
    web.copy_decoder(tmp_path / "sspx")
    shutil.copytree(HERE, tmp_path, dirs_exist_ok=True)

    def show(*sources):
        elements = "".join(f'<sspx-image src="{source}" alt="A &lt;b&gt;cat"></sspx-image>' for source in sources)
        (tmp_path / "index.html").write_text("<!doctype html>" + SCRIPT.format("sspx/sspx-image.js") + elements)
        page.goto(site)
        return page.locator("sspx-image").all()

    return show


def wait_for(element, state):
    expect(element).to_have_attribute("state", state)


def test_a_photograph_shows_its_pixels_and_fetches_only_its_own_weights(show, seen, context):
    requests = []
    context.on("request", lambda request: requests.append(request.url.rpartition("/")[2]))
    [element] = show("version-2/psnr.sspx")
    wait_for(element, "ready")
    assert np.array_equal(seen(element.get_by_role("img", name="A <b>cat")), pixels("version-2/psnr.sspx"))
    assert {name for name in requests if name.endswith(".npz")} == {"priors-2.npz", "restoration-2-psnr.npz"}


def test_alpha_and_colour_spaces_are_honoured(show, seen):
    files = {path: facts for path, facts in manifest("sections").items() if "no_data" not in facts["meaning"]}
    for element, (path, facts) in zip(show(*(f"sections/{path.name}" for path in files)), files.items(), strict=True):
        wait_for(element, "ready")
        rgba = np.frombuffer(bytes.fromhex(facts.get("srgb", facts["picture"])), np.uint8)
        colour, alpha = np.split(rgba.reshape(*facts["picture_shape"], 4).astype(float), [3], axis=2)
        assert np.abs(seen(element) - (255 + (colour - 255) * alpha / 255)).max() <= 3, path.name


def test_a_file_is_drawn_as_it_arrives(show, seen, resume):
    whole = pixels("version-2/looks.sspx")
    [element] = show(f"version-2/looks.sspx?{(HERE / 'version-2/looks.sspx').stat().st_size // 2}")
    expect(element.get_by_role("img")).to_have_js_property("naturalWidth", whole.shape[1])
    wait_for(element, "loading")
    assert 0 < np.abs(seen(element) - whole).mean() < np.abs(whole - whole.mean((0, 1))).mean() / 2
    resume()
    wait_for(element, "ready")
    assert np.array_equal(seen(element), whole)


def test_a_bad_file_gets_a_message_and_a_cut_one_keeps_what_arrived(show):
    messages = {
        "damaged/flipped-tile.sspx": "A <b>cat — The file is damaged",
        "damaged/png.sspx": "not an .sspx file",
        "damaged/too-many-pixels.sspx": "outside the limits",
        "missing.sspx": "could not be fetched (404)",
        "damaged/cut-in-tiles.sspx": "cut short",
    }
    for element, message in zip(show(*messages), messages.values(), strict=True):
        wait_for(element, "error")
        expect(element.locator("p")).to_contain_text(message)
        assert element.get_by_role("img").is_visible() == (message == "cut short")


def test_a_new_source_replaces_one_that_is_still_loading(show, seen, resume):
    [element] = show("version-2/looks.sspx?900")
    expect(element.get_by_role("img")).to_be_visible()
    element.evaluate("(it) => new Promise((done) => { it.onload = done; it.src = 'version-2/psnr.sspx'; })")
    resume()
    assert np.array_equal(seen(element), pixels("version-2/psnr.sspx"))


def test_the_modules_run_as_they_lie_in_the_package(page, checkout):
    page.goto(f"{checkout}/tests/compression/conformance/version-1/")
    page.set_content(SCRIPT.format("/apps/web/element/sspx-image.js") + '<sspx-image src="photo.sspx"></sspx-image>')
    wait_for(page.locator("sspx-image"), "ready")
    expect(page.locator("img")).to_have_js_property("naturalWidth", pixels("version-1/photo.sspx").shape[1])


def test_the_copy_decodes_in_node(tmp_path):
    web.copy_decoder(tmp_path)
    program = """import { readFileSync } from "node:fs"; import { decode } from "./sspx.mjs";
        process.stdout.write((await decode(readFileSync(0))).samples);"""
    data = (HERE / "version-2/soft-alpha.sspx").read_bytes()
    done = subprocess.run(["node", "--input-type=module", "-e", program], input=data, cwd=tmp_path, capture_output=True)
    assert (done.stdout, done.stderr) == (decompress(data).tobytes(), b"")
