"""What a file declares is honoured, and written again: no-data, bands, the place on the map and the colour space."""

import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import sspx
from sspx.files import Georeference, Meaning, Raster, read_meaning, read_raster, write_raster

PINNED = Path(__file__).with_name("pinned")  # 32 × 16 cards, red on the left half and black on the right
RED = np.array([200, 40, 40])
UTM_33 = (1, 1, 0, 3, 1024, 0, 1, 1, 1025, 0, 1, 1, 3072, 0, 1, 32633)
PLACE = Georeference((30.0, 30.0, 0.0), (0.0, 0.0, 0.0, 500000.0, 4600000.0, 0.0), keys=UTM_33, key_text="Zoné 33|")


@pytest.mark.parametrize(
    ("dtype", "value", "text"),
    [
        ("u1", 0, "0"),
        ("i2", -9999, "-9999"),
        ("u2", 65535, "65535.0"),
        ("f4", np.nan, "nan"),
        ("f4", -9999.9, "-9999.9"),
        ("f4", np.finfo("f4").min, "-3.40282e+38"),
        ("f8", np.finfo("f8").min, "-1.7976931348623157e+308"),
    ],
)
def test_no_data_is_masked_and_survives_a_copy(tmp_path, dtype, value, text):
    stored = np.array([[value, 10, 20]], dtype)
    tifffile.imwrite(tmp_path / "a.tif", stored, extratags=[(42113, "s", 0, text)])
    image = sspx.read_image(tmp_path / "a.tif")
    sspx.write_image(tmp_path / "b.tif", image)
    assert image.tolist() == sspx.read_image(tmp_path / "b.tif").tolist() == [[None, 10, 20]]
    np.testing.assert_array_equal(image.data, stored, strict=True)
    assert sspx.plots.as_rgb(image)[0, :, 0].tolist() == ([0, 10, 20] if dtype == "u1" else [0, 0, 255])


@pytest.mark.parametrize("text", ["-9999", "none", ""])
def test_a_no_data_tag_that_marks_nothing_gives_a_plain_array(tmp_path, text):
    tifffile.imwrite(tmp_path / "a.tif", np.uint8([[0, 241]]), extratags=[(42113, "s", 0, text)])
    assert type(sspx.read_image(tmp_path / "a.tif")) is np.ndarray


@given(
    values=arrays(st.sampled_from(["u1", "i1", "u2", "f4"]), (3, 4), elements=st.sampled_from([0, 1, 127])),
    missing=arrays(bool, (3, 4)),
    invert=st.booleans(),
)
def test_a_masked_array_gets_a_no_data_value_that_no_other_pixel_has(tmp_path, values, missing, invert):
    if invert and values.dtype.kind != "f":
        values[0] = ~values[0]
    sspx.write_image(tmp_path / "a.tif", np.ma.masked_array(values, missing))
    assert sspx.read_image(tmp_path / "a.tif").tolist() == np.ma.masked_array(values, missing).tolist()


def test_a_fourth_band_stays_a_band(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.uint8([[[10, 20, 30, 0], [10, 20, 30, 9]]]), extrasamples=["unspecified"])
    raster = read_raster(tmp_path / "a.tif")
    assert sspx.plots.as_rgb(raster).tolist() == [[[10, 20, 30]] * 2]
    write_raster(tmp_path / "b.tif", raster)
    assert read_meaning(tmp_path / "b.tif").alpha is None
    with pytest.raises(ValueError, match="band 4 into alpha"):
        write_raster(tmp_path / "b.png", raster)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_outputs_lie_on_their_input_pixel_for_pixel(tmp_path, orientation):
    stored = np.arange(6, dtype=np.int32).reshape(2, 3)
    tifffile.imwrite(tmp_path / "a.tif", stored, extratags=[*PLACE.tiff_tags(), (274, "H", 1, orientation)])
    raster = read_raster(tmp_path / "a.tif")
    sspx.write_image(tmp_path / "image.tif", raster.image(), like=raster.meaning)
    sspx.write_labels(tmp_path / "labels.tif", raster.labels(), like=raster.meaning)
    with sspx.label_stack_writer(tmp_path / "stack.tif", like=raster.meaning, no_data=-2) as append:
        append(raster.labels())
    for name, no_data in (("image.tif", None), ("labels.tif", -1), ("stack.tif", -2)):
        np.testing.assert_array_equal(tifffile.imread(tmp_path / name), stored)
        found = read_raster(tmp_path / name)
        np.testing.assert_array_equal(found.samples, raster.samples)
        assert (found.meaning.georeference, found.meaning.no_data) == (PLACE, no_data)


def test_a_pyramid_level_keeps_the_corner():
    by_points = PLACE._replace(keys=(*UTM_33[:11], 2, *UTM_33[12:]))  # coordinates are of pixels' centres
    by_matrix = Georeference(matrix=(30, 0, 0, 500000, 0, -30, 0, 4600000, *[0] * 7, 1), keys=by_points.keys)
    assert PLACE.subsampled(2, 4).zarr_attributes()["spatial:transform"] == [120, 0, 500000, 0, -60, 4600000]
    assert PLACE.zarr_attributes()["proj:code"] == "EPSG:32633"
    for place in (by_points, by_matrix):
        assert place.subsampled(2, 4).transform() == (120, 0, 499985, 0, -60, 4600015)


def test_the_meaning_of_a_tiff_past_the_size_limit(tmp_path, monkeypatch):
    write_raster(tmp_path / "a.tif", Raster(np.ones((4, 4, 1), "i2"), Meaning(no_data=-5, georeference=PLACE)))
    monkeypatch.setattr("sspx.inputs.gate.MAX_PIXELS", 1)
    meaning = read_meaning(tmp_path / "a.tif")
    assert (meaning.no_data, meaning.georeference, meaning.is_plain) == (-5, PLACE, True)


def in_bt2020(transfer):
    linear = ((RED / 255 + 0.055) / 1.055) ** 2.4
    wide = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]) @ linear
    power = (wide * 203 / 10000) ** 0.1593
    pq = ((0.8359 + 18.8516 * power) / (1 + 18.6875 * power)) ** 78.8438
    return np.broadcast_to({8: wide, 13: 1.055 * wide ** (1 / 2.4) - 0.055, 16: pq}[transfer], (8, 8, 3))


def tagged_png(path, pixels, chunk):
    data = bytes(imagecodecs.png_encode(pixels))
    framed = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    path.write_bytes(data[:33] + framed + data[33:])


@pytest.mark.parametrize("transfer", [8, 13, 16])
def test_cicp_is_converted(tmp_path, transfer):
    signal = in_bt2020(transfer)
    tagged_png(tmp_path / "a.png", np.rint(signal * 65535).astype("u2"), b"cICP" + bytes([9, transfer, 0, 1]))
    avif = bytes(imagecodecs.avif_encode(np.rint(signal * 1023).astype("u2"), level=100, bitspersample=10))
    codes = avif.index(b"nclx") + 4
    (tmp_path / "a.avif").write_bytes(avif[:codes] + struct.pack(">HH", 9, transfer) + avif[codes + 4 :])
    for name in ("a.png", "a.avif"):
        write_raster(tmp_path / "copy.png", read_raster(tmp_path / name))
        for path in (name, "copy.png"):
            np.testing.assert_allclose(sspx.read_image(tmp_path / path)[4, 4] / 257, RED, atol=3)


def test_unknown_cicp_is_refused_by_name_but_only_as_a_picture(tmp_path):
    tagged_png(tmp_path / "a.png", np.uint8([[1, 2]]), b"cICP" + bytes([1, 9, 0, 1]))
    with pytest.raises(ValueError, match=r"a\.png: .*CICP primaries 1 and transfer function 9"):
        sspx.read_image(tmp_path / "a.png")
    assert sspx.read_labels(tmp_path / "a.png").tolist() == [[1, 2]]


def test_gamma_is_not_applied(tmp_path):
    tagged_png(tmp_path / "a.png", np.uint8([[55]]), b"gAMA" + (100_000).to_bytes(4))
    assert sspx.read_image(tmp_path / "a.png").tolist() == [[55]]


@pytest.mark.parametrize("path", sorted(PINNED.iterdir()), ids=lambda path: path.name)
def test_heic_and_jpeg_xl_come_upright_and_in_srgb(path):
    image = sspx.read_image(path)
    card = np.rot90(image) if path.stem == "turned" else image
    assert (card.shape, card.dtype) == ((16, 32, 3), np.uint16 if path.stem == "ten-bits" else np.uint8)
    np.testing.assert_allclose(card[8, [4, 28]] / np.iinfo(card.dtype).max * 255, [RED, [0, 0, 0]], atol=2)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg", ".webp", ".avif", ".bmp"])
def test_a_profile_is_written_or_else_applied(tmp_path, suffix):
    raster = Raster(np.full((8, 8, 3), (172, 45, 45), np.uint8), Meaning(profile=imagecodecs.cms_profile("adobergb")))
    write_raster(tmp_path / f"a{suffix}", raster)
    assert (read_meaning(tmp_path / f"a{suffix}").profile == raster.meaning.profile) == (suffix != ".bmp")
    np.testing.assert_allclose(sspx.read_image(tmp_path / f"a{suffix}"), raster.image(), atol=3)
