"""The Pillow plug-in."""

import numpy as np
import pytest
from PIL import Image

import sspx.apps.compression.pillow  # noqa: F401
from tests.compression.pictures import DEPTH, PHOTO


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "I;16", "P", "1"])
def test_pillow_saves_and_opens(mode, tmp_path):
    picture = (
        Image.fromarray(DEPTH * np.uint16(200)) if mode == "I;16" else Image.fromarray(PHOTO[:30, :40]).convert(mode)
    )
    exif = Image.Exif()
    exif[270] = "title"
    picture.save(tmp_path / "a.sspx", max_error=0, exif=exif)
    with Image.open(tmp_path / "a.sspx") as opened:
        assert (opened.format, opened.getexif()[270]) == ("SSPX", "title")
        assert np.array_equal(opened, picture.convert({"P": "RGB", "1": "L"}.get(mode, mode)))
