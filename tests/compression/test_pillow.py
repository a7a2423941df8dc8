"""The Pillow plug-in."""

import io

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageFile

import sspx.apps.compression.pillow  # noqa: F401
from sspx.apps.compression import compress, decompress
from tests.compression.pictures import DEPTH, PHOTO

SMALL = Image.fromarray(PHOTO[:30, :41])
NUMBERS = {"I;16": DEPTH * np.uint16(200), "I": DEPTH * np.int32(-70_000), "F": DEPTH / np.float32(3)}


def reopened(picture, **options):
    picture.save(file := io.BytesIO(), "SSPX", **options)
    return Image.open(file)


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "CMYK", "P", "PA", "1", *NUMBERS])
def test_every_mode_comes_back(mode):
    picture = Image.fromarray(NUMBERS[mode]) if mode in NUMBERS else SMALL.convert(mode)
    exif = Image.Exif()
    exif.update({270: "title", 274: 6})
    opened = reopened(picture, max_error=0, exif=exif)
    assert (opened.format, opened.mode, dict(opened.getexif())) == ("SSPX", mode, dict(exif))
    assert np.array_equal(opened, picture)
    assert opened.getpalette() == picture.getpalette()


def test_a_palette_with_transparency_is_lossless_by_default():
    picture = Image.fromarray(np.dstack([SMALL, SMALL.getchannel(0)])).quantize(20)
    assert np.array_equal(reopened(picture).convert("RGBA"), picture.convert("RGBA"))


def test_the_pictures_own_profile_is_kept_unless_another_is_given():
    picture = SMALL.copy()
    picture.info["icc_profile"] = imagecodecs.cms_profile("adobergb")
    assert reopened(picture, quality=30, tune="psnr").info["icc_profile"] == picture.info["icc_profile"]
    assert "icc_profile" not in reopened(picture, quality=30, icc_profile=None).info


def test_deep_colour_opens_by_its_nominal_depth():
    data = compress(np.full((2, 2, 3), 4095, np.uint16), depth=12)
    assert Image.open(io.BytesIO(data)).getpixel((0, 0)) == (255, 255, 255)


def test_bands_that_no_mode_holds_are_refused():
    with pytest.raises(OSError, match="no mode for 5 bands"):
        Image.open(io.BytesIO(compress(np.zeros((2, 2, 5), np.uint8))))


def test_a_cut_file_loads_only_if_pillow_is_told_so(monkeypatch):
    cut = compress(SMALL, max_bytes=300)[:200]
    for check in ("load", "verify"):
        with pytest.raises(OSError, match="cut short"):
            getattr(Image.open(io.BytesIO(cut)), check)()
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    assert np.array_equal(Image.open(io.BytesIO(cut)), decompress(cut, partial=True))


def test_the_limit_is_pillows(monkeypatch):
    data = compress(np.zeros((40, 50), np.uint8))
    opened = Image.open(io.BytesIO(data))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 999)
    with pytest.raises(Image.DecompressionBombError):
        Image.open(io.BytesIO(data))
    with pytest.raises(OSError, match="1,998"):
        opened.load()
