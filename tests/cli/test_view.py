"""`sspx view -o`. What the page does is tested in tests/browser/viewer/."""

import base64
import json
import re
from pathlib import Path

import pytest

from sspx.apps import web
from tests.compression.conformance.check import HERE

PHOTO = (HERE / "version-2/psnr.sspx").read_bytes()


def test_the_saved_page_holds_the_file_and_only_its_weights_and_is_not_replaced_unasked(command):
    Path("<b>.sspx").write_bytes(PHOTO)
    command("view <b>.sspx -o page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    file = json.loads(re.search(r'id="file">(.*?)</script>', page)[1])
    assert (file["name"], base64.b64decode(file["base64"])) == ("<b>.sspx", PHOTO)
    assert "<b>" not in page
    assert re.findall(r'([\w-]+)\.npz\\": \\"data:', page) == ["priors-2", "restoration-2-psnr"]
    assert "--force" in command("view <b>.sspx -o page.html", status=1).complaints[0]


@pytest.mark.parametrize(
    ("name", "message"), [("png", "not an .sspx"), ("cut-in-tiles", "cut short"), ("flipped-tile", "damaged")]
)
def test_a_bad_file_is_named_and_nothing_is_written(command, listing, name, message):
    Path("bad.sspx").write_bytes((HERE / f"damaged/{name}.sspx").read_bytes())
    [complaint] = command("view bad.sspx -o page.html", status=1).complaints
    assert re.search(f"bad.sspx: .*{message}", complaint)
    assert listing(".") == ["bad.sspx", "photo.png"]


def test_the_server_gives_the_page_below_its_token_and_nothing_else():
    app = web.viewer_app(page := web.viewer_page(PHOTO, "photo.sspx"))
    client, root = app.test_client(), f"/{app.config['TOKEN']}/"
    assert client.get(root).text == page
    assert [client.get(path).status_code for path in ("/", f"{root}main.js")] == [403, 404]
