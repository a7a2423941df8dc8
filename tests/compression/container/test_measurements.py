"""Images of any type: bounds in their own units, special values, and quality that follows their range."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from sspx.apps.compression import compress, decompress, describe, read_model
from sspx.apps.compression.format.container.file_header import DTYPES
from sspx.apps.compression.format.container.values import from_words, to_words
from tests.compression.pictures import COLS, PHOTO, ROWS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SHAPES = st.tuples(st.integers(1, 7), st.integers(1, 7), st.integers(0, 6)).map(
    lambda shape: shape[: 2 + bool(shape[2])]
)
IMAGES = arrays(st.sampled_from(DTYPES), SHAPES)
TARGETS = [{}, {"quality": 20}, {"psnr": 25}, {"max_bytes": 2000}, {"max_error": 3}]
SCENE = PHOTO[:90, :110, 1] / 255
HOLES = (ROWS - 60) ** 2 + (COLS - 30) ** 2 < 200


def bits(image):
    return image.view(f"u{image.itemsize}")


def is_special(image):
    return ~np.isfinite(image) | ((image == 0) & np.signbit(image))


@given(IMAGES)
def test_words_keep_the_bits_and_the_order(image):
    pixels = np.atleast_3d(image)
    words = to_words(pixels)
    assert from_words(words.astype(np.uint32), image.dtype).tobytes() == pixels.tobytes()
    keys = [tuple(key) for key in words.reshape(pixels.size, -1).tolist()]
    ordered = [value for _, value in sorted(zip(keys, pixels.ravel().tolist(), strict=True)) if not np.isnan(value)]
    assert ordered == sorted(ordered)


@settings(max_examples=150)
@given(IMAGES, st.sampled_from([0, 1e-9, 0.3, 1, 7.5, 1e6, np.inf]))
def test_max_error_holds_for_any_type(image, bound):
    file = compress(image, max_error=bound)
    decoded, special = decompress(file), is_special(image)
    assert (decoded.shape, decoded.dtype) == (image.shape, image.dtype)
    assert np.array_equal(is_special(decoded), special)
    assert np.array_equal(bits(decoded)[special], bits(image)[special])
    errors = [abs(a - b) for a, b in zip(image[~special].tolist(), decoded[~special].tolist(), strict=True)]
    assert max(errors, default=0) <= describe(file).max_error <= bound
    assert read_model(file).regions.shape == image.shape[:2]


@settings(max_examples=70)
@given(IMAGES, st.sampled_from(TARGETS), st.booleans())
def test_special_values_and_no_data_stay_where_they_were(image, target, is_declared):
    no_data = image.flat[-1].item() if is_declared and image.dtype != bool else None
    decoded = decompress(compress(image, no_data=no_data, alpha=False, effort=0, **target))
    assert (decoded.shape, decoded.dtype) == (image.shape, image.dtype)
    assert np.array_equal(is_special(decoded), is_special(image))
    assert np.array_equal(bits(decoded)[is_special(image)], bits(image)[is_special(image)])
    if no_data is not None:
        assert np.array_equal(decoded == no_data, image == no_data)


@pytest.mark.parametrize("target", TARGETS, ids=str)
@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float16, np.float32])
def test_no_sample_turns_into_a_no_data_value_in_the_middle_of_the_range(dtype, target):
    image = (40 + 20 * PHOTO[:40, :50] / 255).round().astype(dtype)
    file = compress(image, no_data=50, effort=0, **target)
    assert np.array_equal(decompress(file) == 50, image == 50)
    assert np.abs(decompress(file) - image.astype(float)).max() <= target.get("max_error", 20)
    assert describe(file).no_data == 50


@pytest.mark.parametrize("target", TARGETS, ids=str)
@pytest.mark.parametrize("dtype", [np.uint16, np.int32, np.float32])
def test_zero_is_protected_in_one_deep_band(dtype, target):
    depth = np.where(HOLES, 0, 1 + SCENE**3 * 3000).astype(dtype)
    file = compress(depth, effort=0, **target)
    assert np.array_equal(decompress(file) == 0, HOLES)
    assert describe(file).no_data is None


def test_nan_as_no_data_leaves_zero_unprotected():
    speckled = (SCENE * 3000).astype(np.uint16) * (np.random.default_rng(0).random(SCENE.shape) > 0.1)
    assert "exceptions" not in describe(compress(speckled, quality=20, no_data=np.nan)).sizes


@pytest.mark.parametrize(
    "kind", ["narrow", "offset", "hot pixel", "fill value", "opaque alpha", "tiny floats", "unequal bands"]
)
def test_quality_follows_the_range_in_use(kind):
    narrow = np.rint(1 + 400 * SCENE).astype(np.uint16)
    image, span = {
        "narrow": (narrow, 400),
        "offset": (narrow + np.uint16(29_500), 400),
        "hot pixel": (np.where((ROWS == 5) & (COLS == 7), np.uint16(65_535), narrow), 400),
        "fill value": (np.where(HOLES, np.float32(-3.4e38), narrow), 400),
        "opaque alpha": (np.dstack([narrow, np.full_like(narrow, 65_535)]), 400),
        "tiny floats": (SCENE * 1e-30, 1e-30),
        "unequal bands": (np.dstack([narrow, *[narrow * np.uint16(100)] * 4]), 400),
    }[kind]
    file = compress(image)
    error = np.atleast_3d(decompress(file) - image.astype(float))[..., 0] / span
    assert -10 * np.log10(np.mean(error**2)) > 31
    assert len(file) < image.size / 3


def test_psnr_of_floats_is_against_their_range():
    image = np.where(HOLES, np.nan, 1000 + 3 * SCENE).astype(np.float32)
    error = decompress(compress(image, psnr=35)) - image
    assert 35 <= 10 * np.log10((np.nanmax(image) - np.nanmin(image)) ** 2 / np.nanmean(error**2)) < 36


@pytest.mark.parametrize(
    "image",
    [
        Image.fromarray(PHOTO).quantize(200),
        np.random.default_rng(0).integers(0, 12, (40, 50), np.uint8),
        np.random.default_rng(0).permutation(600)[ROWS // 4 * 25 + COLS // 5],
        np.random.default_rng(0).integers(0, 256, (9, 3), np.uint8)[PHOTO[..., 0] // 30],
        PHOTO[..., 0] > 100,
    ],
    ids=["palette", "speckled classes", "superpixels", "coloured classes", "mask"],
)
def test_palette_images_and_class_maps_are_lossless_by_default(image):
    expected = np.asarray(image.convert("RGB")) if isinstance(image, Image.Image) else image
    assert np.array_equal(decompress(compress(image)), expected)


def test_a_grey_photograph_in_three_bands_is_no_class_map():
    assert describe(compress(PHOTO[..., [1, 1, 1]])).max_error is None


def test_the_file_states_depth_and_alpha_instead_of_guessing():
    dark = np.dstack([PHOTO[:8, :8], PHOTO[:8, :8, 0]]).astype(np.uint16)
    plain, stated = (describe(compress(dark, **options)) for options in ({}, {"depth": 12, "alpha": False}))
    assert (plain.depth, plain.has_alpha, stated.depth, stated.has_alpha) == (16, True, 12, False)
