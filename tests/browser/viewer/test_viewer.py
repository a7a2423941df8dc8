"""`sspx view`, with real clicks."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from sspx.apps import web
from sspx.apps.compression import compress, decompress, read_model
from tests.compression.conformance.check import HERE

PHOTO = HERE / "version-2/looks.sspx"
NAME = "<img src=x onerror=alert(1)> <!--<script> $name é.sspx"


def settle(page):
    expect(page.locator("#stage")).to_have_attribute("aria-busy", "false")


def fact(page, name):
    return page.locator(f"dt:text-is('{name}') + dd")


def point_at(page, row, col):
    picture = page.locator("#picture img")
    box, width = picture.bounding_box(), picture.evaluate("(image) => image.naturalWidth")
    page.mouse.move(box["x"] + (col + 0.5) * box["width"] / width, box["y"] + (row + 0.5) * box["width"] / width)
    expect(fact(page, "Row")).to_have_text(str(row))


@pytest.fixture
def open_file(page, tmp_path):
    """Opens the saved page of some bytes."""

    def open_file(data, **options):
        (tmp_path / "page.html").write_text(web.viewer_page(data, "file.sspx", **options), encoding="utf-8")
        page.goto((tmp_path / "page.html").as_uri())
        settle(page)

    return open_file


def test_the_command_serves_a_page_that_saves_itself_for_use_offline(page, context, tmp_path):
    shutil.copy(PHOTO, tmp_path / NAME)
    line = [sys.executable, "-m", "sspx.apps.cli", "view", tmp_path / NAME, "--no-browser"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(server.stdout.readline().strip())
            settle(page)
            with page.expect_download() as download:
                page.get_by_role("button", name="Save as HTML").click()
            download.value.save_as(tmp_path / "saved.html")
        finally:
            server.kill()
    context.set_offline(True)
    page.goto((tmp_path / "saved.html").as_uri())
    settle(page)
    expect(page.locator("#name")).to_have_text(NAME)
    point_at(page, 20, 30)
    expect(fact(page, "Value")).to_have_text(", ".join(map(str, decompress(PHOTO.read_bytes())[20, 30])))
    with page.expect_download() as download:
        page.get_by_role("button", name="Save .sspx").click()
    assert Path(download.value.path()).read_bytes() == PHOTO.read_bytes()


def test_the_three_views_show_the_picture_its_outlines_and_its_quadratics(page, open_file, seen):
    data = (HERE / "version-2/labels.sspx").read_bytes()
    image, model = decompress(data), read_model(data)
    open_file(data)
    expect(fact(page, "Regions")).to_have_text(str(len(model.coefficients)))
    point_at(page, 50, 60)
    expect(fact(page, "Label")).to_have_text(str(model.labels[50, 60]))

    def view(name):
        page.get_by_role("button", name=name).first.click()
        settle(page)
        shot = seen(page.locator("#picture"))
        rows, cols = ((np.arange(n) + 0.5) * side / n for n, side in zip(image.shape, shot.shape, strict=False))
        return shot, shot[rows.astype(int)][:, cols.astype(int), 0]

    (plain, picture), (outlined, _), (_, quadratics) = map(view, ["Picture", "Regions", "Quadratics"])
    assert np.array_equal(picture, image)
    assert np.abs(quadratics - model.render()[..., 0]).mean() < np.abs(quadratics - image).mean() / 2
    n_cracks = sum(np.count_nonzero(np.diff(model.regions, axis=axis)) for axis in (0, 1))
    assert (outlined != plain).any(2).sum() == pytest.approx(n_cracks * len(plain) / len(image), rel=0.05)


def test_the_wheel_zooms_about_the_pointer_and_dragging_pans(page, open_file):
    open_file(PHOTO.read_bytes())
    picture, zoom = page.locator("#picture"), page.locator("#fit")
    fitted, percentage = picture.bounding_box(), zoom.text_content()
    point_at(page, 20, 30)
    page.mouse.wheel(0, -300)
    expect(zoom).not_to_have_text(percentage)
    before = picture.bounding_box()
    assert before["width"] > 1.5 * fitted["width"]
    for side, length, index in [("x", "width", 30.5), ("y", "height", 20.5)]:
        share = index / decompress(PHOTO.read_bytes()).shape[side == "x"]
        assert before[side] + share * before[length] == pytest.approx(fitted[side] + share * fitted[length], abs=2)
    page.mouse.move(400, 400)
    page.mouse.down()
    page.mouse.move(360, 425, steps=2)
    page.mouse.up()
    page.evaluate("() => new Promise(requestAnimationFrame)")
    after = picture.bounding_box()
    assert (after["x"] - before["x"], after["y"] - before["y"]) == pytest.approx((-40, 25), abs=0.1)
    page.mouse.dblclick(400, 400)
    expect(zoom).to_have_text("100%")
    page.keyboard.press("f")
    expect(zoom).to_have_text(percentage)


def test_measurements_are_stretched_and_can_be_seen_band_by_band(page, open_file):
    open_file(compress(np.arange(-500, 0, 5, np.int16).reshape(4, 5, 5), max_error=0))
    expect(page.get_by_role("button", name="Regions")).to_be_disabled()
    expect(page.get_by_label("Stretch the contrast")).to_be_checked()
    page.get_by_label("Show").select_option("band 4 alone")
    expect(page.locator("#range")).to_have_text("Black is -480, and white is -5.")
    point_at(page, 3, 4)
    expect(fact(page, "Value")).to_have_text("-25, -20, -15, -10, -5")


@pytest.mark.parametrize("name", ["version-1/photo", "version-1/packed", "version-2/rim-alpha", "version-2/class-map"])
def test_a_saved_page_has_the_weights_that_its_file_needs(page, open_file, name):
    open_file((HERE / f"{name}.sspx").read_bytes())
    expect(page.locator("#picture img")).to_be_visible()


def test_what_cannot_be_decoded_gets_a_message(page, open_file):
    open_file(PHOTO.read_bytes(), max_pixels=100)
    expect(page.get_by_role("alert")).to_contain_text("larger than --max-pixels (100) allows")
