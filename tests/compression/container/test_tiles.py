"""Tiles, windows, threads and cut files. Tiles are made small here, so that small images have several."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data, measure

import sspx
from sspx.apps.compression import FormatError, compress, decompress, describe, read_model
from sspx.apps.compression.encoder.container import tiles
from sspx.apps.compression.format.container.enlargement import enlarge
from sspx.apps.compression.format.container.fields import Fields
from sspx.apps.compression.format.container.file_header import Coding, FileHeader, pack_header, read_header
from sspx.apps.compression.format.container.tiling import Box
from tests.compression.conformance.check import HERE
from tests.compression.pictures import COLS, PHOTO, ROWS, SOFT_ALPHA

STORED = ("tiles", "tiles-floats", "tiles-lossless", "tiles-shrunk", "preview", "../version-1/alpha")


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(tiles, "TILE_SIDE", 56)


def stored(name):
    return (HERE / "version-2" / f"{name}.sspx").read_bytes()


@given(st.integers(1, 2**20), st.integers(1, 20_000), st.sampled_from([1, 3, 200]), st.integers(0, 60), st.booleans())
def test_the_tiles_of_any_image_are_legal_and_reach_its_end(height, width, n_bands, shrink, is_lossy):
    shape, coding = (height, width, n_bands), Coding.LOSSY if is_lossy else Coding.BITS
    header = tiles.tiled(FileHeader(shape, coding=coding, shrink=shrink * is_lossy))
    assert read_header(Fields(pack_header(header))) == header
    assert header.tiling.boxes()[-1][2:] == (height, width)


@given(st.sampled_from(STORED), st.lists(st.floats(0, 0.999), min_size=4, max_size=4), st.integers(1, 3))
def test_a_window_has_the_pixels_of_the_whole(name, fractions, workers):
    whole = decompress(stored(name))
    (top, bottom), (left, right) = np.sort(np.reshape(fractions, (2, 2)) * np.c_[list(whole.shape[:2])]).astype(int)
    window = decompress(stored(name), box=(top, left, bottom + 1, right + 1), workers=workers)
    assert np.array_equal(window, whole[top : bottom + 1, left : right + 1], equal_nan=True)


def test_a_window_reads_only_its_tiles():
    file = stored("tiles")
    damaged = file[:-5] + bytes(5)
    assert np.array_equal(decompress(damaged, box=(0, 0, 20, 20)), decompress(file)[:20, :20])
    with pytest.raises(FormatError, match="checksum of the tile"):
        decompress(damaged)


@pytest.mark.parametrize("options", [{}, {"max_bytes": 1500}, {"psnr": 30}, {"max_error": 2}], ids=str)
def test_workers_change_no_byte_and_targets_hold_across_tiles(small_tiles, options):
    image = np.dstack([PHOTO[:90, :110], SOFT_ALPHA])
    file = compress(image, effort=0, **options)
    assert describe(file).n_tiles > 3
    assert compress(image, effort=0, workers=3, **options) == file
    if "max_bytes" in options:
        assert 0.9 * 1500 <= len(file) <= 1500
    if "psnr" in options:
        assert 30 <= sspx.metrics.psnr(image, decompress(file)) < 30.6


def test_lossy_tiles_fade_into_each_other(small_tiles, monkeypatch):
    rows, cols = np.mgrid[:150, :150]
    sky = (120 + 40 * np.sin(rows / 13) * np.cos(cols / 17) + np.random.default_rng(0).normal(0, 2, rows.shape)).round()

    def largest_step():
        return np.abs(np.diff(decompress(compress(sky.astype(np.uint8), quality=0)).astype(int))).max()

    faded = largest_step()
    monkeypatch.setattr(tiles, "_OVERLAP", 0)
    assert faded < 0.7 * largest_step()


@pytest.mark.parametrize("options", [{"quality": 40}, {"max_error": 0}], ids=str)
def test_labels_and_the_model_span_the_tiles(small_tiles, options):
    labels = np.array([-1, 7, 2**40])[(np.hypot(ROWS - 45, COLS - 50) // 22).astype(int) % 3]
    image = (20 + labels % 5 * 40 + ROWS / 2 + COLS**2 / 400).astype(np.uint8)
    model = read_model(compress(image, labels=labels, **options))
    assert np.array_equal(model.labels, labels)
    assert np.array_equal(model.regions, measure.label(model.regions + 1, connectivity=1) - 1)
    assert np.abs(model.render()[..., 0] - image).mean() < 3


@pytest.mark.parametrize("name", ["tiles", "tiles-lossless", "soft-alpha", "bounded-no-data", "labels", "looks"])
def test_a_cut_file_is_drawn_only_on_request(name):
    file, errors = stored(name), []
    whole = decompress(file)
    for length in np.linspace(len(file) // 4, len(file) - 1, 12).astype(int):
        with pytest.raises(FormatError, match="cut short"):
            decompress(file[:length])
        errors.append(np.abs(decompress(file[:length], partial=True) - whole.astype(int)).mean())
        assert describe(file[:length], partial=True).shape == whole.shape
    assert errors[-1] < errors[0]
    assert np.array_equal(decompress(file, partial=True), whole)


@pytest.mark.parametrize("is_soft", [False, True])
def test_enlarging_keeps_a_ramp_in_its_place(is_soft):
    rows, cols = np.mgrid[:12, :15].astype(np.float32) + 0.5
    large = enlarge(rows / 12 + 2 * cols / 15, (100, 70), Box(30, 20, 70, 50), is_soft)
    rows, cols = np.mgrid[30:70, 20:50] + 0.5
    assert np.allclose(large, rows / 100 + 2 * cols / 70, atol=1e-5)


def test_a_small_budget_does_as_well_as_shrinking_first():
    large = data.astronaut().repeat(3, 0).repeat(3, 1)
    direct, first = (
        sspx.resize(decompress(compress(image, max_bytes=400, tune="psnr")), (128, 128))
        for image in (large, sspx.resize(large, (170, 170)))
    )
    small = sspx.resize(large, (128, 128))
    assert sspx.metrics.psnr(small, direct) > sspx.metrics.psnr(small, first) - 0.4


@pytest.mark.parametrize("budget", [30, 45, 60])
def test_a_preview_has_no_hard_edge(budget):
    file = compress(data.astronaut(), max_bytes=budget)
    preview = decompress(file).astype(int)
    assert len(file) <= budget
    assert np.ptp(preview) > 60
    assert max(np.abs(np.diff(preview, axis=axis)).max() for axis in (0, 1)) <= 12
