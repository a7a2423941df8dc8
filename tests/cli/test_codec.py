"""From file to file: `sspx compress` and `sspx decompress` keep what a file says, or tell what they leave out."""

import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import skimage.data
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image, ImageOps, PngImagePlugin

import sspx
from sspx.apps import compression
from sspx.files import Georeference, read_raster

PLACE = Georeference((30.0, 30.0, 0.0), (0.0, 0.0, 0.0, 5e5, 4.6e6, 0.0), keys=(1, 1, 0, 1, 3072, 0, 1, 32633))
ADOBE_RGB = imagecodecs.cms_profile("adobergb")
RGB = skimage.data.coffee()[::20, ::21].copy()
GREY, RGBA = RGB[..., 1], np.dstack([RGB, RGB[::-1, :, 0]])
COLOUR_MAP = np.arange(768, dtype="u2").reshape(3, 256) * 80


def png(name, pixels, **chunks):
    """Chunks go after the header, but EXIF after the pixels."""
    data = bytes(imagecodecs.png_encode(pixels))
    for kind, content in chunks.items():
        chunk, at = kind.encode() + content, len(data) - 12 if kind == "eXIf" else 33
        data = data[:at] + len(content).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) + data[at:]
    Path(name).write_bytes(data)


def camera_exif(orientation=6):
    exif = Image.Exif()
    exif.update({271: "Maker", 274: orientation, 0x8769: {36867: "2020:01:02 03:04:05"}, 0x8825: {1: "N"}})
    return exif.tobytes()


TIFFS = {
    "float map": (np.where(GREY < 30, -9999, GREY / np.float32(7)), {"extratags": [(42113, "s", 0, "-9999")]}),
    "turned map": (RGB, {"extratags": [*PLACE.tiff_tags(), (274, "H", 1, 6)]}),
    "bands": (np.tile(RGB, 4)[:3].astype("i2") - 99, {"photometric": "minisblack", "planarconfig": "contig"}),
    "infrared": (RGBA, {"photometric": "rgb", "extrasamples": ["unspecified"]}),
    "premultiplied": (np.minimum(RGBA, RGBA[..., 3:]), {"photometric": "rgb", "extrasamples": ["assocalpha"]}),
    "CMYK": (RGBA, {"photometric": "separated"}),
    "white is zero": (GREY, {"photometric": "miniswhite"}),
    "fax": (GREY > 99, {"photometric": "miniswhite"}),
    "4 bits": (GREY // 16, {"bitspersample": 4}),
    "12 bits": (GREY * np.uint16(16), {"bitspersample": 12}),
    "palette": (GREY // 16, {"photometric": "palette", "colormap": COLOUR_MAP}),
    "grey profile": (GREY * np.uint16(9), {"iccprofile": imagecodecs.cms_profile("gray", gamma=1.8)}),
}


@pytest.mark.parametrize("kind", TIFFS)
def test_a_tiff_comes_back_whole(command, kind):
    samples, options = TIFFS[kind]
    tifffile.imwrite("a.tif", samples, **options)
    made, back = command("compress a.tif --max-error 0"), command("decompress a.sspx -o b.tif")
    assert ("lossless," in made.out, made.complaints, back.complaints) == (True, [], [])
    with tifffile.TiffFile("a.tif") as first, tifffile.TiffFile("b.tif") as second:
        assert_array_equal(second.asarray(), samples, strict=True)
        for tag in (258, 262, 274, 320, 338, 33550, 33922, 34675, 34735, 42113):
            assert_array_equal(second.pages[0].tags.valueof(tag), first.pages[0].tags.valueof(tag))
    assert_array_equal(compression.decompress(Path("a.sspx").read_bytes()), np.asarray(sspx.read_image("a.tif")))


PNGS = {
    "profile": lambda: Image.fromarray(RGB).save("a.png", icc_profile=ADOBE_RGB),
    "palette": lambda: Image.fromarray(RGB).quantize(11).save("a.png", transparency=b"\xff\0\x80"),
    "1 bit": lambda: Image.fromarray(GREY > 99).save("a.png"),
    "HDR": lambda: png("a.png", RGB * np.uint16(257), cICP=bytes([9, 16, 0, 1])),
    "gamma": lambda: png("a.png", RGB, gAMA=(100_000).to_bytes(4), cHRM=struct.pack(">8I", *range(8))),
    "turned": lambda: png("a.png", RGB, eXIf=camera_exif()[6:]),
}


@pytest.mark.parametrize("kind", PNGS)
def test_a_png_comes_back_whole(command, kind):
    PNGS[kind]()
    made, back = command("compress a.png --max-error 0 --keep-exif"), command("decompress a.sspx -o b.png")
    assert ("lossless," in made.out, made.complaints, back.complaints) == (True, [], [])
    assert_array_equal(imagecodecs.imread("b.png"), imagecodecs.imread("a.png"), strict=True)
    assert read_raster("b.png").meaning.cicp == read_raster("a.png").meaning.cicp
    with Image.open("a.png") as first, Image.open("b.png") as second:
        assert_array_equal(second, first)
        assert (second.getpalette(), second.getexif().get(274)) == (first.getpalette(), first.getexif().get(274))
        for key in ("icc_profile", "transparency", "gamma", "chromaticity"):
            assert second.info.get(key) == first.info.get(key)


@pytest.mark.parametrize("peak", [3, 100, 1000])
def test_a_maxval_comes_back(command, peak):
    stored = f"P5 2 2 {peak}\n".encode() + np.array([0, 1, 2, peak], ">u2" if peak > 255 else "u1").tobytes()
    Path("a.pgm").write_bytes(stored)
    command("compress a.pgm --max-error 0")
    command("decompress a.sspx -o b.pgm")
    assert Path("b.pgm").read_bytes() == stored
    assert bool(command("decompress a.sspx -o b.png").complaints) == (peak != 3)


def test_an_array_of_floats_has_no_alpha_and_becomes_a_tiff(command):
    flow = np.dstack([GREY / np.float32(9), GREY // 99]).astype("f4")
    flow[0, 0] = np.nan
    np.save("a.npy", flow)
    (made,) = command("compress a.npy --psnr 40 --json").records
    assert float(made["psnr"]) >= 40
    command("compress a.npy --max-error 0.25 -f --workers 2")
    command("decompress a.sspx")
    assert_allclose(tifffile.imread("a.tif"), flow, rtol=0, atol=0.25)
    assert not command("info a.sspx --json").records[0]["has_alpha"]


@pytest.mark.parametrize(
    ("kind", "suffix", "lost"),
    [("turned map", "png", "place"), ("CMYK", "png", "CMYK"), ("4 bits", "webp", "range"), ("fax", "jpg", "exact")],
)
def test_what_an_output_cannot_hold_is_named(command, kind, suffix, lost):
    tifffile.imwrite("a.tif", TIFFS[kind][0], **TIFFS[kind][1])
    command("compress a.tif --max-error 0")
    assert lost in command(f"decompress a.sspx -o b.{suffix}").complaints[0]
    assert sspx.read_image(f"b.{suffix}").mean() == pytest.approx(sspx.read_image("a.tif").mean(), rel=0.02)


@pytest.mark.parametrize("suffix", ["png", "tif", "jpg", "webp", "avif", "bmp", "npy"])
def test_a_lossy_file_shows_its_colours_in_every_format(command, suffix):
    Image.fromarray(RGB).save("a.png", icc_profile=ADOBE_RGB)
    assert not command("compress a.png --quality 60").complaints
    command(f"decompress a.sspx -o b.{suffix}")
    shown = sspx.read_image(f"b.{suffix}").mean((0, 1))
    assert_allclose(shown, compression.decompress(Path("a.sspx").read_bytes()).mean((0, 1)), atol=2)
    assert_allclose(shown, sspx.read_image("a.png").mean((0, 1)), atol=3)
    assert abs(shown - RGB.mean((0, 1))).max() > 8


@pytest.mark.parametrize("kind", ["turned map", "float map"])
def test_a_window_of_a_lossy_map_lies_where_it_did(command, kind):
    samples, options = TIFFS[kind]
    tifffile.imwrite("a.tif", samples, extratags=options["extratags"] + PLACE.tiff_tags() * (kind == "float map"))
    command("compress a.tif --quality 50")
    command("decompress a.sspx --box 2,3,12,10 -o b.tif --labels c.tif")
    row, col = (len(samples) - 10, 2) if kind == "turned map" else (2, 3)
    for name in ("b.tif", "c.tif"):
        assert read_raster(name).meaning.georeference.transform() == (30, 0, 5e5 + 30 * col, 0, -30, 4.6e6 - 30 * row)
    source = sspx.read_image("a.tif")[2:12, 3:10]
    assert_array_equal(np.ma.getmaskarray(sspx.read_image("b.tif")), np.ma.getmaskarray(source))


@pytest.mark.parametrize(
    ("source", "output"), [("tif", "png"), ("png", "tif"), ("webp", "jpg"), ("avif", "webp"), ("jpg", "avif")]
)
def test_exif_is_kept_and_turns_the_picture_once(command, source, output):
    Image.fromarray(RGB).save(f"a.{source}", exif=camera_exif())
    assert "EXIF" in command(f"compress a.{source} --max-error 0").complaints[0]
    assert not command(f"compress a.{source} --max-error 0 --keep-exif -f").complaints
    command(f"decompress a.sspx -o b.{output}")
    with Path(f"b.{output}").open("rb") as file, Image.open(file) as picture:
        exif = picture.getexif()
        assert (exif[271], exif.get_ifd(ExifTags.IFD.GPSInfo)[1]) == ("Maker", "N")
        assert exif.get_ifd(ExifTags.IFD.Exif)[36867].startswith("2020")
        assert sspx.metrics.psnr(sspx.read_image(f"a.{source}"), ImageOps.exif_transpose(picture)) > 30


def test_exif_is_found_in_a_compressed_box_of_jpeg_xl(command):
    box = b"brobExif" + imagecodecs.brotli_encode(bytes(4) + camera_exif(1)[6:])
    Path("a.jxl").write_bytes(imagecodecs.jpegxl_encode(RGB, usecontainer=True) + (len(box) + 4).to_bytes(4) + box)
    command("compress a.jxl --max-error 0 --keep-exif")
    assert b"Maker" in compression.read_metadata(Path("a.sspx").read_bytes())["exif"]


def test_a_folder_run_sums_up_the_bytes_and_the_metadata_left_out(command):
    Path("in").mkdir()
    text = PngImagePlugin.PngInfo()
    text.add_text("Title", "Coffee")
    picture = Image.fromarray(RGB)
    picture.save("in/a.png", pnginfo=text)
    picture.save("in/b.webp", xmp=b"<x/>")
    picture.save("in/c.jpg", "MPO", save_all=True, append_images=[picture], xmp=b"<x/>")
    ran = command("compress in -o out --max-error 0")
    before, after = (sum(path.stat().st_size for path in Path().glob(files)) for files in ("in/*", "out/*.sspx"))
    assert f"{before:,} bytes before, {after:,} after" in ran.out
    expected = [(1, "text chunks"), (2, "XMP"), (1, "further pictures")]
    assert ran.complaints == [f"sspx: left out of {count} of the outputs: {what}" for count, what in expected]
    assert "lossless pixels" in command("compress in/a.png --max-error 0").out


def test_each_file_of_a_folder_gets_a_format_that_holds_it(command):
    Path("in").mkdir()
    Image.fromarray(RGB).save("in/photo.png")
    for kind, (samples, options) in TIFFS.items():
        tifffile.imwrite(f"in/{kind}.tif", samples, **options)
    command("compress in -o coded --max-error 0")
    assert command("decompress coded -o back").complaints == [
        "sspx: left out of 1 of the outputs: the range of 0 to 4095"
    ]
    assert Path("back/photo.png").exists()
    for path in Path("in").iterdir():
        (back,) = Path("back").glob(f"{path.stem}.*")
        assert_array_equal(read_raster(back).samples, read_raster(path).samples, strict=True)


@pytest.mark.parametrize("kind", ["turned map", "float map", "palette", "CMYK", "grey profile"])
def test_other_commands_read_a_file_as_they_read_its_source(command, kind):
    tifffile.imwrite("a.tif", TIFFS[kind][0], **TIFFS[kind][1])
    command("compress a.tif --max-error 0")
    command("segment a.tif -n 9 --method flic -o b.tif")
    command("segment a.sspx -n 9 --method flic -o c.tif")
    assert Path("c.tif").read_bytes() == Path("b.tif").read_bytes()
    assert_array_equal(sspx.read_map("a.sspx"), sspx.read_map("a.tif"))


def test_the_readers_refuse_lossy_labels_and_cut_files(command):
    data = compression.compress(skimage.data.camera()[::8, ::8], quality=20)
    Path("a.sspx").write_bytes(data)
    with pytest.raises(ValueError, match="blurs labels"):
        sspx.read_labels("a.sspx")
    Path("a.sspx").write_bytes(data[:-1])
    with pytest.raises(ValueError, match=r"a\.sspx.* cut short"):
        sspx.read_image("a.sspx")


@pytest.mark.parametrize("target", ["--max-error 0", "--quality 50"])
def test_the_bands_names_and_scales_come_back(command, target):
    items = '<Item name="SCALE" sample="0" role="scale">0.01</Item><Item name="UNITTYPE" role="unittype">°C</Item>'
    xml = f'<GDALMetadata>{items}<Item name="STATISTICS_MEAN" sample="0">3</Item></GDALMetadata>'
    tifffile.imwrite("a.tif", GREY, extratags=[(42112, "s", 0, xml.encode())])
    assert not command(f"compress a.tif {target}").complaints
    command("decompress a.sspx -o back")
    with tifffile.TiffFile("back/a.tif") as tiff:
        assert tiff.pages[0].tags.valueof(42112) == f"<GDALMetadata>{items}</GDALMetadata>"
    assert "GDAL" in command("decompress a.sspx -o b.png").complaints[0]


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_resolution_that_is_left_out_is_named(command, suffix):
    Image.fromarray(RGB).save(f"a.{suffix}", dpi=(300, 300))
    assert "the resolution" in command(f"compress a.{suffix} --max-error 0").complaints[0]


def test_a_map_keeps_a_palette_that_gdal_added_to_grey(command):
    tifffile.imwrite("a.tif", GREY // 16, extratags=PLACE.tiff_tags(), photometric="palette", colormap=COLOUR_MAP)
    with tifffile.TiffFile("a.tif", mode="r+b") as tiff:
        tiff.pages[0].tags["PhotometricInterpretation"].overwrite(1)
    command("compress a.tif")
    command("decompress a.sspx -o b.tif")
    with tifffile.TiffFile("b.tif") as tiff:
        assert_array_equal(tiff.asarray(), GREY // 16)
        assert_array_equal(tiff.pages[0].colormap, COLOUR_MAP)


def test_a_bound_on_samples_that_the_reader_converts_is_refused(command):
    Image.merge("LAB", Image.fromarray(RGB).split()).save("a.tif")
    assert "--max-error" in command("compress a.tif --max-error 0", 1).complaints[0]
    assert not Path("a.sspx").exists()


def test_cut_and_huge_files_need_their_options(command):
    command("compress photo.png --max-bytes 600 --tune psnr")
    assert "--max-pixels" in command("decompress photo.sspx -o a.png --max-pixels 99", 1).complaints[0]
    Path("cut.sspx").write_bytes(Path("photo.sspx").read_bytes()[:400])
    command("decompress cut.sspx", 1)
    command("decompress cut.sspx --partial")
    assert sspx.metrics.psnr(sspx.read_image("photo.png"), sspx.read_image("cut.png")) > 12
