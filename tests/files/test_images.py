import imagecodecs
import numpy as np
import pytest
import skimage.data
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageOps
from scipy.io import savemat

import sspx
from sspx.files.formats import list_files

PHOTO = skimage.data.coffee()[100:140, 200:260]
DEEP = PHOTO.astype(np.uint16) * 256 + PHOTO[::-1]
shapes = st.tuples(st.integers(1, 6), st.integers(1, 6)).flatmap(
    lambda size: st.sampled_from([size, (*size, 2), (*size, 3), (*size, 4)])
)


@given(image=arrays(st.sampled_from([np.uint8, np.uint16]), shapes), suffix=st.sampled_from([".png", ".TIF", ".NPY"]))
def test_lossless_formats_give_back_every_bit(tmp_path, image, suffix):
    sspx.write_image(tmp_path / f"a{suffix}", image)
    found = sspx.read_image(tmp_path / f"a{suffix}")
    np.testing.assert_array_equal(found, image, strict=True)
    assert found.flags.writeable


@pytest.mark.parametrize("suffix", [".jpg", ".webp", ".avif", ".bmp", ".ppm"])
def test_eight_bit_formats_whatever_their_name(tmp_path, suffix):
    sspx.write_image(tmp_path / f"a{suffix}", PHOTO)
    misnamed = (tmp_path / f"a{suffix}").rename(tmp_path / "a.tif")
    assert np.abs(sspx.read_image(misnamed) - PHOTO.astype(int)).mean() < 3


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("mode", ["RGB", "P"])
def test_orientation(tmp_path, suffix, orientation, mode):
    picture = Image.fromarray(PHOTO).convert(mode)
    picture.getexif()[274] = orientation
    picture.save(tmp_path / f"a{suffix}", exif=picture.getexif(), lossless=True)
    expected = ImageOps.exif_transpose(picture).convert("RGB")
    np.testing.assert_array_equal(sspx.read_image(tmp_path / f"a{suffix}"), expected)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".webp"])
def test_exif_travels_without_its_orientation(tmp_path, suffix):
    exif = Image.Exif()
    exif.update({274: 6, 315: "A. Maker"})
    Image.fromarray(PHOTO).save(tmp_path / "a.jpg", exif=exif)
    sspx.write_image(tmp_path / f"b{suffix}", PHOTO, exif=sspx.read_exif(tmp_path / "a.jpg"))
    with Image.open(tmp_path / f"b{suffix}") as picture:
        assert dict(picture.getexif()) == {315: "A. Maker"}


@pytest.mark.parametrize("suffix", [".png", ".gif"])
def test_a_transparent_palette_entry_becomes_alpha(tmp_path, suffix):
    picture = Image.fromarray(np.uint8([[0, 1]]), "P")
    picture.putpalette([9, 8, 7, 200, 100, 50])
    picture.save(tmp_path / f"a{suffix}", transparency=0)
    for image in (sspx.read_image(tmp_path / f"a{suffix}"), sspx.files.read_raster(tmp_path / f"a{suffix}").image()):
        assert image.tolist() == [[[9, 8, 7, 0], [200, 100, 50, 255]]]


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_cmyk(tmp_path, suffix):
    Image.fromarray(PHOTO).convert("CMYK").save(tmp_path / f"a{suffix}", **{"quality": 98} if suffix == ".jpg" else {})
    assert np.abs(sspx.read_image(tmp_path / f"a{suffix}") - PHOTO.astype(int)).mean() < 2


def test_profiles_are_applied_at_sixteen_bits_and_spare_alpha(tmp_path):
    d65, primaries = [0.3127, 0.329, 1], [0.64, 0.33, 1, 0.3, 0.6, 1, 0.15, 0.06, 1]
    linear = imagecodecs.cms_profile("rgb", whitepoint=d65, primaries=primaries, gamma=1.0)
    tifffile.imwrite(tmp_path / "a.tif", np.full((2, 2, 4), 14146, np.uint16), photometric="rgb", iccprofile=linear)
    np.testing.assert_allclose(sspx.read_image(tmp_path / "a.tif")[0, 0], [128 * 257] * 3 + [14146], atol=40)


def test_a_grey_profile_is_applied(tmp_path):
    linear = imagecodecs.cms_profile("gray", gamma=1.0)
    Image.new("L", (2, 1), 55).save(tmp_path / "a.png", icc_profile=linear)
    assert sspx.read_image(tmp_path / "a.png").tolist() == [[128, 128]]


@pytest.mark.parametrize("profile", [imagecodecs.cms_profile("srgb"), imagecodecs.cms_profile("gray"), b"broken"])
def test_srgb_and_unfit_profiles_change_nothing(tmp_path, profile):
    tifffile.imwrite(tmp_path / "a.tif", DEEP, iccprofile=profile)
    np.testing.assert_array_equal(sspx.read_image(tmp_path / "a.tif"), DEEP)


def test_sixteen_bit_colour_survives_in_ppm_and_jpeg_2000(tmp_path):
    (tmp_path / "a.ppm").write_bytes(b"P6 60 40 65535\n" + DEEP.astype(">u2").tobytes())
    (tmp_path / "a.jp2").write_bytes(imagecodecs.jpeg2k_encode(DEEP, level=0))
    for name in ("a.ppm", "a.jp2"):
        np.testing.assert_array_equal(sspx.read_image(tmp_path / name), DEEP, strict=True)


BANDS = np.random.default_rng(0).random((40, 60, 7), dtype=np.float32)
TIFFS = {
    "big-endian planes": (
        DEEP.transpose(2, 0, 1),
        {"planarconfig": "separate", "photometric": "rgb", "byteorder": ">"},
        DEEP,
    ),
    "bands": (BANDS, {"planarconfig": "contig", "photometric": "minisblack"}, BANDS),
    "bands, as tifffile saves them unasked": (BANDS, {}, BANDS),
    "ImageJ channels": (BANDS.transpose(2, 0, 1), {"imagej": True, "metadata": {"axes": "CYX"}}, BANDS),
    "white is zero": (255 - PHOTO[..., 0], {"photometric": "miniswhite"}, PHOTO[..., 0]),
    "fax": (np.array([[True, False]]), {"photometric": "miniswhite"}, np.uint8([[0, 255]])),
    "premultiplied": (
        np.uint8([[[10, 20, 51, 51]]]),
        {"extrasamples": ["assocalpha"]},
        np.uint8([[[50, 100, 255, 51]]]),
    ),
    "tiles": (PHOTO, {"tile": (16, 16), "compression": "lzw"}, PHOTO),
}


@pytest.mark.parametrize("kind", TIFFS)
def test_tiff_layouts(tmp_path, kind):
    stored, options, expected = TIFFS[kind]
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    np.testing.assert_array_equal(sspx.read_image(tmp_path / "a.tif"), expected, strict=True)


@pytest.mark.parametrize("shape", [(3, 40, 60), (13, 32, 32), (200, 45, 45)])
def test_an_array_with_its_channels_first_is_not_taken_for_rows(tmp_path, shape):
    np.save(tmp_path / "a.npy", np.zeros(shape, np.uint8))
    with pytest.raises(ValueError, match="channels first"):
        sspx.read_image(tmp_path / "a.npy")
    np.save(tmp_path / "a.npy", np.zeros((1, *shape), np.uint8))
    assert sspx.read_image(tmp_path / "a.npy").shape == shape


def test_a_tiffs_thumbnail_is_not_a_frame(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(PHOTO[:7, :9], subfiletype=1, metadata=None)
        tiff.write(PHOTO, metadata=None)
    np.testing.assert_array_equal(sspx.read_image(tmp_path / "a.tif"), PHOTO)


@pytest.mark.parametrize("suffix", [".gif", ".png", ".tif", ".webp"])
def test_several_frames_need_a_choice(tmp_path, suffix):
    first, *rest = (Image.new("RGB", (8, 6), (level,) * 3) for level in (0, 100, 200))
    first.save(tmp_path / f"a{suffix}", save_all=True, append_images=rest, lossless=True)
    with pytest.raises(ValueError, match="holds 3 frames"):
        sspx.read_image(tmp_path / f"a{suffix}")
    assert sspx.read_image(tmp_path / f"a{suffix}", frame=2)[0, 0, 0] == 200


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".webp", ".avif", ".bmp", ".npy"])
@pytest.mark.parametrize("share", [0, 0.005, 0.5, 0.9])
def test_cut_files_are_refused_by_name(tmp_path, suffix, share):
    path = tmp_path / f"cut{suffix}"
    sspx.write_image(path, PHOTO)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=path.name):
        sspx.read_image(path)


@pytest.mark.parametrize(
    ("head", "named"),
    [(b"v/1\x01", "OpenEXR"), (b"%PDF-1.7", "PDF"), (b"<svg ", "SVG"), (b"plain words", "not an image")],
)
def test_other_formats_are_named(tmp_path, head, named):
    (tmp_path / "a.jpg").write_bytes(head)
    with pytest.raises(ValueError, match=named):
        sspx.read_image(tmp_path / "a.jpg")


@pytest.mark.parametrize("suffix", [".png", ".tif", ".npy"])
def test_the_size_limit(tmp_path, monkeypatch, suffix):
    sspx.write_image(tmp_path / f"a{suffix}", PHOTO)
    monkeypatch.setattr("sspx.inputs.gate.MAX_PIXELS", 2399)
    with pytest.raises(ValueError, match="limit of 2,399 pixels"):
        sspx.read_image(tmp_path / f"a{suffix}")


@pytest.mark.parametrize(
    ("name", "image", "named"),
    [
        ("a.jpg", DEEP, r"use \.png"),
        ("a.jpg", np.zeros((2, 2, 4), np.uint8), "transparency"),
        ("a.png", BANDS, "4 channels"),
        ("a.png", [[0.5, 200.0]], "floats from 0 to 1"),
        ("a.png", [[np.nan]], "floats from 0 to 1"),
        ("a.png", [[-1, 3]], "got -1 to 3"),
        ("a.doc", PHOTO, "must end in"),
    ],
)
def test_nothing_is_silently_lost(tmp_path, name, image, named):
    with pytest.raises(ValueError, match=named):
        sspx.write_image(tmp_path / name, image)
    assert not list(tmp_path.iterdir())


@given(labels=arrays(np.int32, (3, 4), elements=st.integers(-1, 70_000)), suffix=st.sampled_from([".png", ".tif"]))
def test_labels_come_back_exactly_or_are_refused(tmp_path, labels, suffix):
    if suffix == ".png" and (labels.min() < 0 or labels.max() > 65535):
        with pytest.raises(ValueError, match="65535"):
            sspx.write_labels(tmp_path / "a.png", labels)
    else:
        sspx.write_labels(tmp_path / f"a{suffix}", labels)
        np.testing.assert_array_equal(sspx.read_labels(tmp_path / f"a{suffix}"), labels, strict=True)


def test_other_peoples_label_images(tmp_path):
    indexed = Image.fromarray(np.uint8([[0, 1, 2]]), "P")
    indexed.putpalette([5] * 9)
    indexed.save(tmp_path / "palette.png")
    indexed.convert("L").save(tmp_path / "lossy.jpg")
    sspx.write_image(tmp_path / "colours.png", np.uint8([[[1, 0, 0], [0, 0, 1], [1, 0, 0]]]))
    sspx.write_image(tmp_path / "floats.tif", np.float32([[7, 300]]))
    assert sspx.read_labels(tmp_path / "palette.png").tolist() == [[0, 1, 2]]
    assert sspx.read_labels(tmp_path / "colours.png").tolist() == [[1, 0, 1]]
    assert sspx.read_labels(tmp_path / "floats.tif").tolist() == [[7, 300]]
    with pytest.raises(ValueError, match="JPEG"):
        sspx.read_labels(tmp_path / "lossy.jpg")


def test_bsds_ground_truth(tmp_path):
    people = np.empty((1, 2), object)
    people[0] = [{"Segmentation": np.uint16([[1, 2]])}, {"Segmentation": np.uint16([[1, 1]])}]
    savemat(tmp_path / "a.mat", {"groundTruth": people})
    savemat(tmp_path / "b.mat", {"other": 1})
    assert np.array(sspx.read_ground_truth(tmp_path / "a.mat")).tolist() == [[[1, 2]], [[1, 1]]]
    with pytest.raises(ValueError, match="not a BSDS file"):
        sspx.read_ground_truth(tmp_path / "b.mat")


def test_folders_are_listed_in_counting_order_without_hidden_files(tmp_path):
    for name in ("f10.png", "f2.JPG", "._f1.png", "Thumbs.db"):
        (tmp_path / name).touch()
    assert [path.name for path in list_files(tmp_path)] == ["f2.JPG", "f10.png"]


@pytest.mark.parametrize("suffix", [".npy", ".tif"])
def test_masked_labels_are_written_as_no_data(tmp_path, suffix):
    labels, path = np.ma.masked_array(np.uint8([[7, 200], [7, 3]]), [[0, 1], [0, 0]]), tmp_path / f"a{suffix}"
    sspx.write_labels(path, labels, no_data=0)
    assert sspx.read_labels(path).tolist() == [[7, 0], [7, 3]]
    sspx.write_volume_labels(path, np.ma.stack([labels, labels]))
    assert sspx.read_volume(path).samples[1, ..., 0].tolist() == [[7, -1], [7, 3]]
    with sspx.label_stack_writer(path) as append:
        append(labels)
    assert (np.load if suffix == ".npy" else tifffile.imread)(path).ravel().tolist() == [7, -1, 7, 3]


@given(arrays(st.sampled_from([np.uint8, np.int16, np.uint32]), (3, 4, 3)))
def test_colours_are_numbered_in_ascending_order(colours):
    colours[0, 0] = 0, 1, 2
    expected = np.unique(colours.reshape(-1, 3), axis=0, return_inverse=True)[1].reshape(3, 4)
    np.testing.assert_array_equal(sspx.files.Raster(colours, sspx.files.Meaning()).labels(), expected)


def test_a_png_of_several_chunks_is_read_by_pillow(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (500, 800, 3), np.uint8)
    sspx.write_image(tmp_path / "a.png", noise[::-1])
    with Image.open(tmp_path / "a.png") as picture:
        np.testing.assert_array_equal(picture, noise[::-1])
