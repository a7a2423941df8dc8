"""Labels, masks, maps and no-data values are the stored numbers, whatever a file says about their display."""

import h5py
import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.io import savemat

import sspx

NUMBERS = np.arange(32 * 32).reshape(32, 32)
NIBBLES = (NUMBERS % 16).astype(np.uint8)
TWELVE_BITS = (NUMBERS * 4 + 3).astype(np.uint16)
GAMMA = imagecodecs.cms_profile("gray", gamma=1.0)
COLOUR_MAP = np.random.default_rng(0).integers(1, 65536, (3, 65536), np.uint16)


def four_bit_png(path, values):
    packed = np.insert(values[:, ::2] << 4 | values[:, 1::2], 0, 0, axis=1)
    chunks = [b"IHDR" + np.array(values.shape[::-1], ">u4").tobytes() + bytes([4, 0, 0, 0, 0])]
    chunks += [b"IDAT" + imagecodecs.zlib_encode(packed.tobytes()), b"IEND"]
    framed = [(len(chunk) - 4).to_bytes(4) + chunk + imagecodecs.zlib_crc32(chunk).to_bytes(4) for chunk in chunks]
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def four_bit_tiff(path, values):
    tifffile.imwrite(path, values[:, ::2] << 4 | values[:, 1::2], metadata=None)
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages.first.tags["BitsPerSample"].overwrite(4)
        file.pages.first.tags["ImageWidth"].overwrite(values.shape[1])


def tiff(**options):
    return lambda path, values: tifffile.imwrite(path, values, **options)


STORED = {
    "profile in TIFF": (TWELVE_BITS, tiff(iccprofile=GAMMA)),
    "profile in PNG": (NIBBLES, lambda path, values: Image.fromarray(values).save(path, "PNG", icc_profile=GAMMA)),
    "transparent grey": (NIBBLES, lambda path, values: Image.fromarray(values).save(path, "PNG", transparency=0)),
    "4-bit PNG": (NIBBLES, four_bit_png),
    "4-bit TIFF": (NIBBLES, four_bit_tiff),
    "white is zero": (NIBBLES, tiff(photometric="miniswhite")),
    "booleans": (NIBBLES > 7, tiff()),
    "palette TIFF": (NIBBLES, tiff(photometric="palette", colormap=COLOUR_MAP[:, :256])),
    "16-bit palette TIFF": (TWELVE_BITS, tiff(photometric="palette", colormap=COLOUR_MAP)),
    "PGM to 15": (NIBBLES, lambda path, values: path.write_bytes(b"P5 32 32 15\n" + values.tobytes())),
    "plain PGM": (
        TWELVE_BITS,
        lambda path, values: path.write_text("P2 32 32 4095\n# note\n" + " ".join(map(str, values.flat))),
    ),
    "JPEG XL": (TWELVE_BITS, lambda path, values: path.write_bytes(imagecodecs.jpegxl_encode(values, lossless=True))),
}


@pytest.mark.parametrize("kind", STORED)
def test_data_is_read_as_stored(tmp_path, kind):
    values, write = STORED[kind]
    write(tmp_path / "a", values)
    np.testing.assert_array_equal(sspx.read_labels(tmp_path / "a"), values)
    np.testing.assert_array_equal(sspx.read_map(tmp_path / "a"), values)
    np.testing.assert_array_equal(sspx.read_mask(tmp_path / "a"), values != 0)


def test_the_picture_of_the_same_files_is_displayed_as_they_say(tmp_path):
    expected = {"4-bit PNG": NIBBLES * 17, "PGM to 15": NIBBLES * 17, "white is zero": 255 - NIBBLES}
    expected["16-bit palette TIFF"] = COLOUR_MAP.T[TWELVE_BITS]
    for kind, picture in expected.items():
        STORED[kind][1](tmp_path / "a", STORED[kind][0])
        np.testing.assert_array_equal(sspx.read_image(tmp_path / "a"), picture, strict=True)


@given(maxval=st.integers(256, 65535), bands=st.sampled_from([1, 3]))
def test_deep_pgm_and_ppm_keep_their_values(tmp_path, maxval, bands):
    values = np.linspace(0, maxval, 6 * bands).astype(np.uint16).reshape(2, 3, bands)
    (tmp_path / "a").write_bytes(b"P%d 3 2 %d\n" % (5 + bands // 3, maxval) + values.astype(">u2").tobytes())
    np.testing.assert_array_equal(sspx.read_image(tmp_path / "a"), values.squeeze(), strict=True)


@pytest.mark.parametrize("bands", [1, 2, 3, 4, 6])
@pytest.mark.parametrize("container", ["jp2", "j2k"])
def test_deep_jpeg_2000_keeps_its_values(tmp_path, bands, container):
    values = np.dstack([np.roll(TWELVE_BITS, band) for band in range(bands)]).squeeze()
    data = imagecodecs.jpeg2k_encode(values, level=0, bitspersample=12, planar=False, codecformat=container)
    (tmp_path / "a").write_bytes(data)
    np.testing.assert_array_equal(sspx.read_image(tmp_path / "a"), values, strict=True)


def test_deep_cmyk_and_avif_keep_their_depth(tmp_path):
    inks = np.dstack([TWELVE_BITS] * 3 + [0 * TWELVE_BITS])
    tifffile.imwrite(tmp_path / "a.tif", inks, photometric="separated")
    np.testing.assert_array_equal(sspx.read_image(tmp_path / "a.tif"), 65535 - inks[..., :3], strict=True)
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(inks[..., :3], level=100, bitspersample=12, speed=10))
    np.testing.assert_allclose(sspx.read_image(tmp_path / "a.avif"), inks[..., :3] * (65535 / 4095), atol=0.5)


def test_a_deep_animation_keeps_its_depth(tmp_path):
    frames = np.random.default_rng(0).integers(0, 65536, (3, 8, 9, 3), np.uint16)
    (tmp_path / "a.png").write_bytes(imagecodecs.apng_encode(frames))
    (tmp_path / "a.jxl").write_bytes(imagecodecs.jpegxl_encode(frames, lossless=True, effort=1))
    for name in ("a.png", "a.jxl"):
        np.testing.assert_array_equal(list(sspx.read_clip(tmp_path / name).frames), frames, strict=True)


@pytest.mark.parametrize("rle", [False, True])
def test_depth_that_pillow_would_cut_is_refused(tmp_path, rle):
    Image.fromarray(NIBBLES).save(tmp_path / "a.sgi", bpc=2)
    data = bytearray((tmp_path / "a.sgi").read_bytes())
    data[2] = rle
    (tmp_path / "a.sgi").write_bytes(data)
    with pytest.raises(ValueError, match="16-bit SGI"):
        sspx.read_image(tmp_path / "a.sgi")


def test_masks_as_people_save_them(tmp_path):
    keep = NUMBERS >= 512
    white, opaque = keep * np.uint8(255), np.full(keep.shape, 255, np.uint8)
    Image.fromarray(keep).save(tmp_path / "one-bit.png")
    Image.fromarray(keep).save(tmp_path / "one-bit.pbm")
    Image.fromarray(np.dstack([white] * 3 + [opaque])).save(tmp_path / "opaque.tif")
    Image.fromarray(np.dstack([0 * white, white])).save(tmp_path / "black on clear.png")
    Image.fromarray(white).save(tmp_path / "noisy.jpg", quality=30)
    Image.fromarray(white).save(tmp_path / "noisy.tif", compression="jpeg", quality=30)
    Image.fromarray(white).convert("CMYK").save(tmp_path / "inks.tif")
    for name, palette, indices in (("reordered", [255] * 3 + [0] * 3, ~keep), ("no black", [9, 9, 9, 200, 0, 0], keep)):
        indexed = Image.fromarray(indices.astype(np.uint8))
        indexed.putpalette(palette)
        indexed.save(tmp_path / f"{name}.png")
    np.save(tmp_path / "nan.npy", np.where(keep, 1, np.nan))
    tifffile.imwrite(tmp_path / "no-data.tif", np.where(keep, 1, 255).astype("u1"), extratags=[(42113, "s", 0, "255")])
    tifffile.imwrite(tmp_path / "bands.tif", np.dstack([white] * 3 + [0 * white]), extrasamples=["unspecified"])
    assert [path.name for path in tmp_path.iterdir() if not np.array_equal(sspx.read_mask(path), keep)] == []


def test_a_map_has_its_least_value_where_there_is_no_data(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.float32([[-9999, 2, 5]]), extratags=[(42113, "s", 0, "-9999")])
    assert sspx.read_map(tmp_path / "a.tif").tolist() == [[2, 2, 5]]
    assert sspx.read_labels(tmp_path / "a.tif").tolist() == [[-1, 2, 5]]


PEOPLE = [np.uint16([[1, 2, 3], [1, 2, 2]]), np.uint16([[1, 1, 1], [2, 2, 2]])]


def test_ground_truth_in_a_struct_array(tmp_path):
    people = np.array([[(labels,) for labels in PEOPLE]], [("Segmentation", object)])
    savemat(tmp_path / "a.mat", {"groundTruth": people})
    np.testing.assert_array_equal(sspx.read_ground_truth(tmp_path / "a.mat"), PEOPLE)


@pytest.mark.parametrize("cells", [True, False])
def test_ground_truth_of_version_7_3(tmp_path, cells):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        stored = [file.create_dataset(f"#refs#/{n}/Segmentation", data=labels.T) for n, labels in enumerate(PEOPLE)]
        references = [[(labels.parent if cells else labels).ref] for labels in stored]
        file.create_dataset(
            "groundTruth" if cells else "groundTruth/Segmentation", data=references, dtype=h5py.ref_dtype
        )
    with (tmp_path / "a.mat").open("rb+") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    np.testing.assert_array_equal(sspx.read_ground_truth(tmp_path / "a.mat"), PEOPLE)
