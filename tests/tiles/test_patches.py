"""Tiles leave out the same pixels as `segment`."""

import dask.array
import numpy as np
import pytest
import skimage.data
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import sspx

SMALL = skimage.data.coffee()[:120, 200:370].copy()
KEEP = np.hypot(*np.indices((120, 170)) - 30) < 95  # some tiles lie wholly inside, and some wholly outside
WHITE, OPAQUE = 255 * KEEP.astype(np.uint8), np.full(KEEP.shape, 255, np.uint8)
TILED = {"tile": (32, 32), "compression": "zlib"}
MASKS = {
    "booleans": (KEEP, TILED),
    "opaque white on black": (np.dstack([WHITE] * 3 + [OPAQUE]), TILED),
    "black on a transparent background": (np.dstack([0 * SMALL, WHITE]), TILED),
    "JPEG": (WHITE, TILED | {"compression": "jpeg"}),
    "a palette without black": (KEEP.astype(np.uint8), TILED | {"colormap": np.full((3, 256), 999, np.uint16)}),
    "NaN": (np.where(KEEP, 0.5, np.nan), {}),
    "no data": (np.where(KEEP, 1, -9999).astype(np.int16), {"extratags": [(42113, "s", 0, "-9999")]}),
}


@pytest.mark.parametrize("kind", MASKS)
def test_mask_files(tiled, tmp_path, kind):
    tifffile.imwrite(tmp_path / "mask.tif", MASKS[kind][0], **MASKS[kind][1])
    assert_array_equal(sspx.read_mask(tmp_path / "mask.tif"), KEEP)
    assert_array_equal(tiled(SMALL, 400, 40, mask=tmp_path / "mask.tif") >= 0, KEEP)


def test_a_palette_png_with_one_colour_in_most_tiles(tiled, tmp_path):
    picture = Image.fromarray(KEEP.astype(np.uint8))
    picture.putpalette([0, 0, 255, 255, 0, 0])
    picture.save(tmp_path / "mask.png")
    assert_array_equal(tiled(SMALL, 400, 40, mask=tmp_path / "mask.png") >= 0, KEEP)


def test_no_data_is_a_stored_value(tiled, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", KEEP * (SMALL[..., 0] // 2 + 1), photometric="miniswhite", **TILED)
    assert_array_equal(tiled(tmp_path / "a.tif", no_data=0) >= 0, KEEP)


def test_a_tile_may_have_more_bands_than_rows(tiled):
    cube = np.random.default_rng(0).random((12, 90, 40)) * KEEP[110:111, :90, None]
    assert_array_equal(tiled(cube, 30, no_data=0, channel_axis=-1) >= 0, cube.any(2))


def test_masked_arrays(tiled):
    image = np.ma.masked_array(np.where(KEEP[..., None], SMALL, np.nan), np.dstack([~KEEP, ~KEEP, 0 * KEEP]))
    expected = tiled(SMALL / 1, mask=KEEP)
    assert_array_equal(tiled(image), expected)
    assert_array_equal(tiled(dask.array.from_array(image, 50, asarray=False)), expected)
    assert_array_equal(tiled(image.transpose(2, 0, 1), channel_axis=0), expected)
    assert_array_equal(tiled(SMALL / 1, mask=np.ma.masked_array(OPAQUE, ~KEEP)), expected)


@pytest.mark.parametrize("size", [(17, 12), (43, 30), (42, 30), (680, 480)])
def test_a_mask_of_another_scale_is_stretched_over_the_image(tiled, size):
    mask = Image.fromarray(WHITE).resize(size, Image.Resampling.NEAREST)
    rows, cols = (((np.arange(side) + 0.5) * own / side).astype(int) for side, own in [(120, size[1]), (170, size[0])])
    assert_array_equal(tiled(SMALL, mask=np.array(mask)) >= 0, np.array(mask)[rows][:, cols] > 0)
