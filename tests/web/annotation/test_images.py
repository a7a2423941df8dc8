import gc
import io
import os
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
from annotating import Tab
from PIL import Image
from shapes import COLS, LEFT, RIGHT, iou, picture

import sspx
from sspx.apps import closure
from sspx.apps.saliency import as_picture
from sspx.apps.web.annotation import editing, photos

COLOUR = picture(LEFT, RIGHT)


def turned(path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(COLOUR)).save(path, exif=exif, quality=95)


FILES = {
    "turned.jpg": turned,
    "cmyk.jpg": lambda path: Image.fromarray(COLOUR).convert("CMYK").save(path, quality=95),
    "deep.png": lambda path: sspx.write_image(path, COLOUR * np.uint16(16)),
    "grey.png": lambda path: sspx.write_image(path, COLOUR[..., 0]),
    "clear.png": lambda path: sspx.write_image(path, np.dstack([COLOUR, np.uint8(255) * (COLS < 140)])),
    "float.tif": lambda path: sspx.write_image(path, COLOUR / np.float32(7)),
    "bands.tif": lambda path: tifffile.imwrite(
        path, np.dstack([COLOUR, COLOUR[..., :2]]), photometric="minisblack", planarconfig="contig"
    ),
    os.fsdecode(b"caf\xe9 <b>&%2F#?.png"): lambda path: sspx.write_image(path, COLOUR),
}


def shown(tab):
    image = Image.open(io.BytesIO(tab.get("picture").data))
    assert not image.getexif() and "icc_profile" not in image.info  # the browser would apply them again
    return np.atleast_3d(image)


@pytest.mark.parametrize("name", FILES, ids=ascii)
def test_the_page_shows_what_closure_sees_and_clicks_land_on_it(tmp_path, name):
    FILES[name](tmp_path / name)
    tab = Tab.of(tmp_path)
    np.testing.assert_array_equal(shown(tab), as_picture(sspx.read_image(tmp_path / name)).pixels[..., :3])
    tab.edit("add", (50, 40))
    assert iou(tab.mask(), LEFT) > 0.9 and tab.get("downloads/cutout").mimetype == "image/png"
    assert tab.coco()[0]["images"] == [{"id": 1, "file_name": name, "height": 100, "width": 150}]


def test_a_colour_profile_is_applied():
    path = Path(__file__).parents[2] / "files/pinned/display-p3.jxl"
    assert not np.array_equal(sspx.read_image(path), sspx.files.read_raster(path).samples)
    data, _ = photos.Photo(path, "light").for_browser()
    np.testing.assert_array_equal(Image.open(io.BytesIO(data)), as_picture(sspx.read_image(path)).pixels)


def test_a_picture_too_large_for_a_browser_is_shown_smaller_and_keeps_its_coordinates(tab, monkeypatch):
    monkeypatch.setattr(photos, "SHOWN_PIXELS", 50 * 75)
    monkeypatch.setattr(photos, "LOSSLESS_PIXELS", 100)
    assert np.abs(shown(tab) - sspx.resize(COLOUR, (50, 75)).astype(int)).mean() < 3
    assert tab.state["shape"] == [100, 150]


def test_an_unreadable_image_gets_a_message_and_the_rest_go_on(tmp_path):
    (tmp_path / "a.png").write_text("<html>")
    (tmp_path / "b.png").symlink_to("nowhere")
    os.mkfifo(tmp_path / "c.png")
    sspx.write_image(tmp_path / "d.png", COLOUR)
    tab = Tab.of(tmp_path, 3)
    for index, cause in enumerate(["a.png is an SVG drawing or a web page", "No such file", "not a regular file"]):
        assert cause in Tab(tab.app, index).state["error"]
    assert tab.edit("accept") is None


def test_a_large_folder_is_listed_unread_and_few_images_stay_in_memory(tmp_path, monkeypatch):
    sspx.write_image(tmp_path / "0.png", COLOUR)
    for number in range(1, 2000):
        os.link(tmp_path / "0.png", tmp_path / f"{number}.png")
    read, read_picture = [], photos.read_picture
    monkeypatch.setattr(photos, "read_picture", lambda path: read.append(path.name) or read_picture(path))
    tab = Tab.of(tmp_path)
    assert tab.client.get(tab.root + "folder/images").json["names"] == [f"{number}.png" for number in range(2000)]
    assert read == ["0.png"]
    for index in range(12):
        Tab(tab.app, index).edit("accept")
    alive = [each for each in gc.get_objects() if type(each) is photos.Photo and each.path.parent == tmp_path]
    assert len(read) == 12 and len(alive) == editing.KEPT_PHOTOS


def ratings(tab, count):
    for _ in range(2400):
        if len(found := tab.client.get(tab.root + "folder/ratings").json["ratings"]) == count:
            return [confidence for _, confidence in found]
        time.sleep(0.05)


def test_images_are_rated_once_across_restarts(tmp_path, monkeypatch):
    sspx.write_image(tmp_path / "a.png", COLOUR)
    (tmp_path / "b.png").touch()
    shutil.copy(tmp_path / "a.png", tmp_path / "c.png")
    tab = Tab.of(tmp_path, 2)
    tab.edit("accept")
    expected = [closure.extract(COLOUR, model="light")[0].confidence, None, None]
    assert ratings(Tab.of(tmp_path), 3) == expected
    monkeypatch.setattr(closure, "Selection", None)
    assert ratings(Tab.of(tmp_path), 3) == expected


def test_only_the_images_of_the_list_are_served(tab, tmp_path):
    sspx.write_image(tmp_path / "photos/later.png", COLOUR)
    for address in ("images/2/picture", "images/-1/picture", "images/later.png/picture", "a.png", "routes.py"):
        assert tab.client.get(tab.root + address).status_code == 404
