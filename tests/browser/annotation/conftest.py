import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect
from shapes import LEFT, RIGHT, picture

import sspx


class User:
    """Works one tab with the mouse and the keyboard. Places are (row, col) in an image of `shape`."""

    def __init__(self, page, server, shape=LEFT.shape):
        self.page, self.server, self.shape = page, server, shape
        page.goto(server.address)
        self.wait()

    def wait(self):
        expect(self.page.locator("#stage")).to_have_attribute("aria-busy", "false")

    def on_screen(self, point):
        box = self.page.locator("#picture img").bounding_box()
        down, across = (np.add(point, 0.5) / self.shape).tolist()
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def click(self, point, **options):
        self.page.mouse.click(*self.on_screen(point), **options)
        self.wait()

    def drag(self, start, end, **options):
        start, end = self.on_screen(start), self.on_screen(end)
        self.page.mouse.move(*start)
        self.page.mouse.down(**options)
        self.page.mouse.move(*end, steps=4)
        self.page.mouse.up(**options)
        self.wait()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.wait()

    def name(self, category):
        self.press("c")
        self.page.keyboard.type(category)
        self.press("Enter")

    def download(self, item):
        self.page.get_by_role("button", name="Download").click()
        with self.page.expect_download() as download:
            self.page.locator("#downloads").get_by_role("button", name=item).first.click()
        return download.value

    def mask(self):
        return sspx.read_mask(Path(self.download("Mask").path()))

    def is_tinted(self, point):
        """Whether anything is drawn over this place of the picture."""
        return self.page.locator("canvas").evaluate(
            """(canvas, [x, y]) => {
                const { left, top } = canvas.getBoundingClientRect();
                return canvas.getContext("2d").getImageData(x - left, y - top, 1, 1).data[3] > 0;
            }""",
            list(self.on_screen(point)),
        )

    @property
    def categories(self):
        return self.page.locator("#objects bdi").all_text_contents()


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for number in (1, 2, 3):
        sspx.write_image(tmp_path / f"photos/{number}.png", np.roll(picture(LEFT, RIGHT), number, axis=2))
    return tmp_path / "photos"


@pytest.fixture
def start(photos, context):
    """Runs `sspx annotate photos/` and gives a user on a new tab of it, or on one of a `server` that already runs."""
    servers = []

    def user(*options, server=None, model="light"):
        if server is None:
            line = [sys.executable, "-m", "sspx.apps.cli", "annotate", photos, "--no-browser", "--model", model]
            servers.append(server := subprocess.Popen([*line, *options], stdout=subprocess.PIPE, text=True))
            server.address = server.stdout.readline().strip()
        return User(context.new_page(), server)

    yield user
    for server in servers:
        server.kill()
        server.communicate()
