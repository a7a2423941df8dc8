"""Cut files are refused, and odd but sound ones are read."""

import contextlib
import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

import sspx

STACK = np.random.default_rng(0).integers(0, 256, (5, 32, 48), np.uint8)
RGB = np.dstack(STACK[:3])


def tiff(values=STACK, **options):
    return lambda path: tifffile.imwrite(path, values, **{"photometric": "minisblack"} | options)


def pages(**options):
    first, *rest = map(Image.fromarray, STACK)
    return lambda path: first.save(path, save_all=True, append_images=rest, **options)


WRITERS = {
    "stack.tif": tiff(),
    "compressed.tif": tiff(compression="zlib"),
    "big.tif": tiff(bigtiff=True, metadata=None),
    "imagej.tif": tiff(imagej=True),
    "one-page.tif": tiff(truncate=True),
    "ome.tif": tiff(ome=True),
    "tiles.tif": tiff(STACK[0], tile=(16, 16)),
    "pages-for-rows.tif": tiff(np.dstack(STACK)),
    "libtiff.tif": pages(compression="tiff_lzw"),
    "tags-last.tif": lambda path: Image.fromarray(RGB).quantize().save(path, compression="tiff_lzw"),
    "a.gif": pages(),
    "a.png": pages(),
    "a.webp": pages(lossless=True),
    "a.pgm": lambda path: Image.fromarray(STACK[0]).save(path),
    "a.jp2": lambda path: path.write_bytes(imagecodecs.jpeg2k_encode(RGB, level=0)),
    "a.jxl": lambda path: path.write_bytes(imagecodecs.jpegxl_encode(RGB, lossless=True, effort=1)),
    "a.heic": lambda path: path.write_bytes((Path(__file__).parent / "pinned/turned.heic").read_bytes()),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", WRITERS)
def test_a_cut_file_is_refused_unless_nothing_was_lost(tmp_path, name):
    WRITERS[name](tmp_path / name)
    data, whole = (tmp_path / name).read_bytes(), list(sspx.read_clip(tmp_path / name).frames)
    for length in {*range(1, len(data), len(data) // 40), *range(len(data) - 300, len(data), 15)}:
        (tmp_path / name).write_bytes(data[:length])
        with contextlib.suppress(ValueError):
            np.testing.assert_array_equal(list(sspx.read_clip(tmp_path / name).frames), whole, f"{length} bytes")


def test_a_tiff_with_a_tile_left_empty(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", iter([STACK[0, :, :32], None]), shape=(32, 64), dtype="u1", tile=(32, 32))
    np.testing.assert_array_equal(sspx.read_image(tmp_path / "a.tif"), np.pad(STACK[0, :, :32], ((0, 0), (0, 32))))


def test_pages_come_in_order_however_each_is_compressed(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for index, page in enumerate(STACK):
            file.write(page, compression="zlib" if index % 2 else None, metadata=None)
    np.testing.assert_array_equal(list(sspx.read_clip(tmp_path / "a.tif").frames), STACK)


@pytest.mark.parametrize("tag", [(282, 2, 3, b"72\0\0"), (305, 4, 1, b"\7\0\0\0"), (34665, 2, 2, b"x\0\0\0")])
def test_one_odd_exif_tag_costs_no_other(tmp_path, tag):
    entries = [struct.pack("<HHI4s", *entry) for entry in sorted([(274, 3, 1, b"\6"), (315, 2, 3, b"Me"), tag])]
    Image.fromarray(RGB).save(tmp_path / "a.jpg", exif=b"Exif\0\0II*\0\x08\0\0\0\3\0" + b"".join(entries) + bytes(4))
    assert sspx.read_image(tmp_path / "a.jpg").shape == (48, 32, 3)
    exif = Image.Exif()
    exif.load(sspx.read_exif(tmp_path / "a.jpg"))
    assert (exif[315], exif.get(274)) == ("Me", None)


def test_exif_keeps_its_directories(tmp_path):
    exif = Image.Exif()
    exif.update({34665: {36867: "2020:01:02 03:04:05", 40965: {1: "R98"}}, 34853: {1: "N"}})
    Image.fromarray(RGB).save(tmp_path / "a.jpg", exif=exif)
    found = Image.Exif()
    found.load(sspx.read_exif(tmp_path / "a.jpg"))
    assert found.get_ifd(34665)[36867] == "2020:01:02 03:04:05"
    assert (found.get_ifd(34853), found.get_ifd(40965)) == ({1: "N"}, {1: "R98"})


@pytest.mark.parametrize("suffix", [".png", ".webp", ".jpg"])
def test_a_block_that_is_not_exif_is_passed_over(tmp_path, suffix):
    Image.fromarray(RGB).save(tmp_path / f"a{suffix}", exif=b"Exif\0\0nonsense")
    assert (sspx.read_image(tmp_path / f"a{suffix}").shape, sspx.read_exif(tmp_path / f"a{suffix}")) == (RGB.shape, b"")


def test_exif_after_the_pixels(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    data, chunk = bytes(imagecodecs.png_encode(RGB)), b"eXIf" + exif.tobytes()[6:]
    framed = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    (tmp_path / "a.png").write_bytes(data[:-12] + framed + data[-12:])
    np.testing.assert_array_equal(sspx.read_image(tmp_path / "a.png"), np.rot90(RGB, -1))


@pytest.mark.parametrize("count", [1, 4])
def test_an_animations_hidden_still_is_not_a_frame(tmp_path, count):
    still, *frames = map(Image.fromarray, STACK[: count + 1])
    still.save(tmp_path / "a.png", save_all=True, append_images=frames, default_image=True)
    np.testing.assert_array_equal(list(sspx.read_clip(tmp_path / "a.png").frames), STACK[1 : count + 1])


def test_cmyk_with_alpha_or_a_bad_profile(tmp_path):
    broken = bytes(16) + b"CMYK" + bytes(200)
    inks = np.uint8([[[255, 0, 0, 0, 9]]])
    tifffile.imwrite(
        tmp_path / "a.tif", inks, photometric="separated", planarconfig="contig", extrasamples=[2], iccprofile=broken
    )
    Image.new("CMYK", (1, 1), (255, 0, 0, 0)).save(tmp_path / "a.jpg", icc_profile=broken)
    assert sspx.read_image(tmp_path / "a.tif").tolist() == [[[0, 255, 255, 9]]]
    assert sspx.read_image(tmp_path / "a.jpg").tolist() == [[[0, 255, 255]]]


@pytest.mark.parametrize("mode", ["LAB", "YCbCr"])
def test_tiffs_in_other_colour_models(tmp_path, mode):
    Image.new("RGB", (8, 8), (200, 40, 40)).convert(mode).save(tmp_path / "a.tif", compression="tiff_lzw")
    np.testing.assert_allclose(sspx.read_image(tmp_path / "a.tif")[4, 4], [200, 40, 40], atol=3)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_png_over_a_million_pixels_wide(tmp_path, dtype):
    row = np.arange(1_000_001).astype(dtype)[None]
    sspx.write_image(tmp_path / "a.png", row)
    np.testing.assert_array_equal(sspx.read_image(tmp_path / "a.png"), row, strict=True)
