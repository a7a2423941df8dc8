"""What `compress` promises its users."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from skimage import data

import sspx
from sspx.apps.compression import compress, decompress, describe, read_metadata, read_model
from tests.compression.pictures import COLS, DEPTH, PHOTO, ROWS, SOFT_ALPHA

GRID = np.where(np.any(np.indices((300, 300)) % 7 == 0, 0)[..., None], np.uint8([200, 30, 30]), np.uint8(255))
IMAGES = arrays(
    st.sampled_from([np.uint8, np.uint16]),
    st.tuples(st.integers(1, 20), st.integers(1, 20), st.integers(0, 4)).map(
        lambda shape: shape if shape[2] else shape[:2]
    ),
)


def psnr(image, decoded):
    peak = 2 ** max(8, int(image.max()).bit_length()) - 1
    return 10 * np.log10(peak**2 / max(np.mean((image.astype(float) - decoded) ** 2), 1e-20))


def saved_by_pillow(image, name, **options):
    file = io.BytesIO()
    Image.fromarray(image).save(file, name, **options)
    return file.getvalue()


@settings(max_examples=25)
@given(IMAGES, st.sampled_from([5, 25, 40, 60, 110]))
def test_any_image_comes_back_with_its_shape_dtype_and_psnr(image, target):
    decoded = decompress(compress(image, psnr=target, effort=0))
    assert (decoded.shape, decoded.dtype) == (image.shape, image.dtype)
    assert psnr(image, decoded) >= target


@pytest.mark.parametrize("budget", [40, 200, 1000, 6000])
def test_a_budget_is_kept_and_used(budget):
    assert 0.85 * budget <= len(compress(PHOTO, max_bytes=budget)) <= budget


@pytest.mark.parametrize(
    ("image", "options"),
    [
        (PHOTO, {}),
        (PHOTO, {"labels": PHOTO[..., 0] // 90}),
        (PHOTO, {"metadata": {"note": bytes(500)}}),
        (np.dstack([DEPTH, SOFT_ALPHA]), {}),
        (np.where(DEPTH > 100, np.nan, DEPTH), {}),
        (DEPTH > 100, {}),
        (np.zeros((3, 3), np.uint8), {}),
    ],
    ids=range(7),
)
def test_an_impossible_budget_names_a_possible_one(image, options):
    with pytest.raises(sspx.ArgumentError, match=r"max_bytes is 10, .* has \d+ bytes") as error:
        compress(image, max_bytes=10, **options)
    smallest = int(str(error.value).split(" has ")[1].split()[0])
    for budget in (smallest, smallest + 1, smallest + 9):
        assert len(compress(image, max_bytes=budget, **options)) <= budget


@pytest.mark.parametrize("image", [GRID, np.tile(PHOTO[40:56, 40:56], (16, 16, 1))], ids=["grid", "tiles"])
def test_the_lossless_file_is_returned_where_it_wins(image):
    lossless = compress(image, max_error=0)
    for target in ({"quality": 75}, {"psnr": 35}, {"max_bytes": len(lossless)}):
        assert compress(image, **target) == lossless


def test_a_large_budget_is_lossless():
    assert np.array_equal(decompress(compress(PHOTO, max_bytes=10**9)), PHOTO)


def test_quality_rises_and_the_default_is_better_than_jpeg():
    files = [compress(PHOTO, quality=quality) for quality in (0, 40, 75, 100)]
    scores = [psnr(PHOTO, decompress(file)) for file in files]
    assert np.diff(scores).min() > 3
    assert compress(PHOTO) == files[2]
    assert scores[2] > psnr(PHOTO, np.asarray(Image.open(io.BytesIO(saved_by_pillow(PHOTO, "JPEG")))))


def test_files_are_far_smaller_than_webp():
    theirs = saved_by_pillow(PHOTO, "WebP", quality=10, method=6)
    assert len(compress(PHOTO, psnr=psnr(PHOTO, np.asarray(Image.open(io.BytesIO(theirs)))))) < 0.75 * len(theirs)


def test_more_effort_gives_a_smaller_file():
    assert len(compress(PHOTO, psnr=24, effort=3)) < len(compress(PHOTO, psnr=24, effort=0))


def test_a_depth_map_takes_two_regions_and_a_hundred_bytes():
    file = compress(DEPTH, psnr=48)
    model = read_model(file)
    assert len(file) < 100
    assert model.regions.max() == 1
    assert psnr(DEPTH, model.render()[..., 0]) > 45


@pytest.mark.parametrize(
    "image", [PHOTO, DEPTH, np.tile(PHOTO[:9, :13], (20, 20, 1)), data.text(), PHOTO[..., 1] * np.uint16(257)]
)
def test_lossless_is_smaller_than_png(image):
    file = compress(image, max_error=0)
    assert np.array_equal(decompress(file), image)
    assert len(file) < len(saved_by_pillow(image, "PNG", optimize=True))


@pytest.mark.parametrize("options", [{}, {"max_bytes": 2000}, {"max_error": 0}])
def test_labels_come_back_exactly_with_gaps_disconnected_parts_and_negatives(options):
    labels = np.array([-1, 7, 2**40, 7, 0])[(ROWS // 20 + COLS // 30) % 5]
    assert np.array_equal(read_model(compress(PHOTO[:90, :110], labels=labels, **options)).labels, labels)


def test_the_model_is_in_the_images_own_units_at_any_scale():
    rows, cols = np.mgrid[:400, :500]
    image = np.dstack([1000 + 5 * rows, 4000 - cols**2 / 100, 2000 + rows * cols / 200])
    image = (image + np.random.default_rng(0).normal(0, 20, image.shape)).astype(np.uint16)
    assert np.abs(read_model(compress(image, max_bytes=60, tune="psnr")).render() - image).mean() < 25


def test_saliency_moves_the_bytes():
    saliency = np.zeros((4, 4))
    saliency[:2, 1:3] = 5
    plain, weighted = (decompress(compress(PHOTO, max_bytes=700, saliency=weights)) for weights in (None, saliency))
    face = np.s_[:60, 32:84]
    assert psnr(PHOTO[face], weighted[face]) > psnr(PHOTO[face], plain[face]) + 1


def test_describe_accounts_for_every_byte_and_progress_runs_to_one():
    fractions, metadata = [], {"exif": b"Exif\0\0", "é": b""}
    file = compress(PHOTO, max_bytes=900, tune="psnr", metadata=metadata, progress=fractions.append)
    description = describe(file)
    assert list(description.sizes) == ["header", "metadata", "outlines", "quadratics", "residual"]
    assert sum(description.sizes.values()) == len(file)
    # The header is the remainder, so a byte that another part failed to count would show here.
    assert description.sizes["header"] == 10 + 8 + 13  # signature to checksum, fields, metadata's names
    assert description.metadata == read_metadata(file) == metadata
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"image": np.zeros((1, 2**20 + 1), np.uint8)}, "outside the limits"),
        ({"max_bytes": 500, "psnr": 30}, "only one of"),
        ({"max_bytes": 0.5}, "max_bytes must"),
        ({"psnr": np.nan}, "psnr must"),
        ({"quality": 101}, "quality must"),
        ({"max_error": -1}, "max_error must"),
        ({"tune": "ssim"}, "tune must"),
        ({"tune": "looks", "psnr": 30}, "tune cannot"),
        ({"tune": "psnr", "max_error": 1}, "tune cannot"),
        ({"no_data": -9999}, "no_data must"),
        ({"no_data": 0.5}, "no_data must"),
        ({"depth": 4}, "depth must"),
        ({"depth": 12}, "depth must"),
        ({"alpha": True, "image": DEPTH}, "alpha must"),
        ({"workers": 0}, "workers must"),
        ({"effort": 9}, "effort must"),
        ({"labels": np.zeros((2, 2), int)}, "labels must"),
        ({"saliency": np.eye(2), "max_error": 1}, "saliency cannot"),
        ({"metadata": {"title": "text"}}, "metadata must"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(sspx.ArgumentError, match=message) as error:
        compress(**{"image": PHOTO} | options)
    assert error.value.argument == next(iter(options))
