"""The encoder of samples finds the structure that makes a picture cheap."""

import zlib

import numpy as np
import pytest
from skimage import data

from sspx.apps.compression.encoder.samples.stream import encode_samples, estimate_samples_size

RNG = np.random.default_rng(0)
PHOTO = data.astronaut()[60:188, 160:288]
ROWS, COLS = np.indices((300, 400))
GRID = np.where(((ROWS % 16 == 0) | (COLS % 16 == 0))[..., None], np.uint8([40, 50, 60]), np.uint8(255))
GLYPHS = data.text()[20:116:2, :384:2].reshape(4, 12, 24, 8).swapaxes(1, 2).reshape(-1, 12, 8)[:12]
LETTERS = RNG.integers(0, 12, (20, 40))
PAGE = np.hstack(np.hstack(np.pad(GLYPHS, ((0, 0), (3, 3), (1, 1)))[LETTERS]))[..., None]
MASK = data.horse()[..., None] * np.uint8(255)


def size(samples, max_error=0, **options):
    return len(encode_samples(samples, max_error, **options)[0])


def test_a_tiled_texture_costs_little_more_than_its_tile():
    assert size(np.tile(PHOTO[:31, :37], (9, 9, 1))) < 1.15 * size(PHOTO[:31, :37])


def test_a_page_costs_little_more_than_its_glyphs_and_letters():
    assert size(PAGE) < size(np.hstack(GLYPHS)[..., None]) + 2 * LETTERS.size


def test_flat_pictures_grids_and_masks_are_tiny():
    assert size(np.full((500, 500, 3), 200, np.uint8)) <= 3
    assert size(GRID) < 50
    assert size(MASK) < 300


def test_gaps_between_values_cost_only_their_table():
    values = RNG.integers(1, 2**20, 256).cumsum().astype(np.uint32)
    assert size(values[PHOTO]) < size(PHOTO) + 3 * len(values)
    assert size(PHOTO * np.uint16(257)) <= size(PHOTO) + 3


def test_skipped_pixels_cost_nothing_whatever_they_hold():
    valid = COLS[:128, :128] < 64
    noisy = np.where(valid[..., None], PHOTO, RNG.integers(0, 2**32, PHOTO.shape, np.uint32))
    assert size(noisy, valid=valid) == size(PHOTO, valid=valid) < 1.02 * size(PHOTO[:, :64])


@pytest.mark.parametrize("samples", [PHOTO, PAGE, GRID, MASK], ids=["photo", "page", "grid", "mask"])
def test_sizes_are_foreseen_and_limited_and_fall_with_the_bound(samples):
    exact, fractions = size(samples), []
    assert exact / 6 < estimate_samples_size(samples) < 3 * exact
    assert exact < len(zlib.compress(samples.tobytes()))
    assert encode_samples(samples, 0, limit=exact - 1) is None
    assert size(samples, limit=exact) == exact
    assert size(samples, 3, progress=fractions.append) <= exact
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


@pytest.mark.parametrize(
    "samples",
    [
        np.dstack([ROWS * 0.6, COLS * 0.5, (ROWS + COLS) / 4])[:100].astype(np.uint8),
        (ROWS * 37 + COLS * 91)[:100, :, None].astype(np.uint16),
        RNG.integers(0, 256, (4, 3), np.uint8)[RNG.integers(0, 4, (90, 90))],
        RNG.integers(1, 2**20, 256).cumsum().astype(np.uint32)[PHOTO],
        PHOTO * np.uint16(257),
    ],
    ids=["gradient", "slope", "palette", "gaps", "scaled"],
)
def test_an_estimate_does_not_rule_out_a_cheap_picture(samples):
    assert estimate_samples_size(samples) < 1.5 * size(samples)


def test_a_background_stays_exact_under_a_bound():
    page = 255 - PAGE // 2 * (PAGE % 3 == 0) - PAGE % 7
    assert (encode_samples(page, 3)[1][page == 255] == 255).all()
