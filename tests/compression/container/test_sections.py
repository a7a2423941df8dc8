"""What a file's samples mean: the sections, and the choices that `compress_raster` makes."""

import contextlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sspx.apps import compression
from sspx.apps.compression import compress_raster, decompress, decompress_raster, read_meaning
from sspx.apps.compression.format.container.file_header import FileHeader
from sspx.apps.compression.format.container.sections import pack_meaning, unpack_meaning
from sspx.files import Cicp, Georeference, Meaning, Raster, read_raster
from tests.compression.pictures import PHOTO

SMALL = PHOTO[:48, :64]
SRGB = read_raster(Path(skimage.data.data_dir, "astronaut.png")).meaning.profile
ADOBE_RGB, P3 = imagecodecs.cms_profile("adobergb"), Raster(SMALL, Meaning(cicp=Cicp(12, 13))).profile()
EXAMPLES = {  # those of the specification
    ".model": (Meaning(model="white-is-zero", peak=1), "01 00 01"),
    ".icc": (Meaning(profile=bytes.fromhex("410005000e001a")), "07 01 01 03 73 64 60 65 60 61 60 06 00"),
    ".cicp": (Meaning(cicp=Cicp(12, 13)), "0c 0d"),
    ".orientation": (Meaning(orientation=6), "06"),
    ".palette": (Meaning(palette=np.uint8([[255, 0, 0], [0, 0, 255]])), "00 02 fb cf 00 04 ff 01"),
    ".place": (
        Meaning(georeference=Georeference((30, 30, 0), (0, 0, 0, 500, 0.5, 0))),
        "03 78 78 00 06 00 00 00 d0 0f 01 3f e0 00 00 00 00 00 00 00 00 00 00 00 00",
    ),
}


def unpacked(sections):
    return unpack_meaning(FileHeader((1, 1), sections=sections))


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_specifications_examples(name):
    meaning, written = EXAMPLES[name]
    assert f"Example: `{written}`" in (Path(__file__).parents[3] / "docs/format/sections.md").read_text("utf-8")
    assert repr(unpacked({name: bytes.fromhex(written)})).replace(".0", "") == repr(meaning)
    assert repr(unpacked(pack_meaning(meaning))).replace(".0", "") == repr(meaning)


@given(st.lists(st.binary(max_size=80) | st.sampled_from([b"curv\0\0\0\0\0\0\0\x10", b"curv\0\0\0\0\0\0\0\x21"])))
def test_any_profile_comes_back(parts):
    profile = b"".join([b"icc", *parts])
    assert unpacked(pack_meaning(Meaning(profile=profile))).profile == profile


@given(st.sampled_from([*EXAMPLES, ".gAMA", ".gdal"]), st.binary(max_size=12))
def test_any_section_is_read_or_refused(name, data):
    with contextlib.suppress(compression.FormatError):
        assert isinstance(unpacked({name: data}), Meaning)


def test_a_profile_cannot_inflate_past_its_stated_size():
    section = pack_meaning(Meaning(profile=bytes(200)))[".icc"]
    with pytest.raises(compression.FormatError, match=r"malformed \.icc"):
        unpacked({".icc": b"\x09" + section[2:]})


def test_srgb_costs_nothing_in_a_lossy_file_and_little_in_a_lossless_one():
    raster = Raster(SMALL, Meaning(profile=SRGB))
    assert compress_raster(raster, quality=30) == compression.compress(SMALL, quality=30)
    data = compress_raster(raster, max_error=0)
    assert read_meaning(data).profile == SRGB
    assert compression.describe(data).sizes["meaning"] < len(SRGB) / 3


@pytest.mark.parametrize(
    ("profile", "max_bytes", "kept"),
    [(ADOBE_RGB, 3000, "profile"), (ADOBE_RGB, 200, None), (P3, 200, "cicp"), (P3, 50, None)],
    ids=["profile", "converted", "code points", "preview"],
)
def test_a_budget_keeps_what_it_can_afford_and_the_colours_stay_right(profile, max_bytes, kept):
    raster = Raster(SMALL, Meaning(profile=profile))
    data = compress_raster(raster, max_bytes=max_bytes)
    assert len(data) <= max_bytes
    assert [name for name in ("profile", "cicp") if getattr(read_meaning(data), name)] == [kept] * bool(kept)
    assert_allclose(decompress(data).mean((0, 1)), raster.image().mean((0, 1)), atol=4 if max_bytes > 50 else 8)


@pytest.mark.parametrize("options", [{}, {"max_error": 3}, {"max_error": np.uint8(3)}, {"max_bytes": 9000}])
def test_indices_are_exact_wherever_they_can_be(options):
    raster = Raster(SMALL[..., :1], Meaning(palette=np.random.default_rng(0).integers(256, size=(256, 3), dtype="u1")))
    assert_array_equal(decompress_raster(compress_raster(raster, **options)).samples, raster.samples)


def test_a_palette_does_not_leak_what_is_beneath_clear_pixels():
    palette = np.uint8([[9, 9, 9, 0], [200, 0, 0, 0], [5, 6, 7, 255]])
    data = compress_raster(Raster(SMALL[..., :1] % 3, Meaning(palette=palette)), max_bytes=9000)
    assert not decompress(data)[SMALL[..., 0] % 3 < 2].any()


def test_a_rounded_no_data_value_still_marks_its_pixels():
    samples = np.where(SMALL[..., :1] < 99, np.finfo("f4").min, SMALL[..., :1] / np.float32(3))
    raster = Raster(samples, Meaning(no_data=-3.40282e38))
    back = decompress_raster(compress_raster(raster, quality=80))
    assert_array_equal(back.valid(), raster.valid())
    assert np.abs(back.samples - samples)[raster.valid()].mean() < 3


def test_the_metadata_of_an_array_describes_it_but_does_not_change_it():
    exif = b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0"  # orientation 6
    data = compression.compress(SMALL, max_error=0, metadata={"icc_profile": ADOBE_RGB, "exif": exif})
    assert_array_equal(decompress(data), SMALL)
    expected = Raster(np.rot90(SMALL, -1), Meaning(profile=ADOBE_RGB))
    assert_array_equal(decompress_raster(data).image(), expected.image())


def test_version_1_metadata_is_honoured(monkeypatch):
    data = (Path(__file__).parents[1] / "conformance/version-1/photo.sspx").read_bytes()
    file = compression.decoding.unpack_version1(compression.decoding.open_file(data))
    monkeypatch.setitem(file.header.metadata, "icc_profile", ADOBE_RGB)
    monkeypatch.setattr(compression.decoding, "unpack_version1", lambda _: file)
    assert decompress_raster(data).meaning.profile == ADOBE_RGB
