import dask.array
import numpy as np
import pytest
import skimage.data
import tifffile
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import label

import sspx
from sspx.tiles.grid import lay_grid

PHOTO = skimage.data.coffee()
SMALL = PHOTO[:120, 200:370].copy()


@pytest.fixture
def tiled(tmp_path):
    def run(image, n_segments=200, tile_size=64, method="flic", **options):
        options |= {"tile_size": tile_size, "method": method, "overwrite": True}
        return sspx.segment_tiled(image, n_segments, tmp_path / "labels.zarr", **options)[:]

    return run


def assert_exact(labels, count, first=0):
    assert labels.dtype == np.int32
    np.testing.assert_array_equal(np.unique(labels[labels >= first]), first + np.arange(count))
    assert label(labels, background=first - 1, connectivity=1).max() == count


@given(st.integers(1, 400), st.integers(1, 400), st.integers(32, 150))
def test_cores_cover_the_image_once_and_windows_of_a_phase_never_meet(height, width, tile_size):
    grid = lay_grid((height, width), 2, tile_size)
    cores = np.zeros((height, width), int)
    for phase in grid.phases():
        windows = np.zeros_like(cores)
        for tile in phase:
            cores[grid.core(tile)] += 1
            windows[grid.window(tile)] += 1
        assert windows.max() == 1
    assert (cores == 1).all()


@settings(max_examples=8)
@given(st.integers(1, 130), st.integers(1, 130), st.sampled_from([4, 40]), st.sampled_from([0, 255]))
def test_labels_are_exact_on_any_shape(tiled, height, width, pixels_each, noise):
    image = np.random.default_rng(0).integers(0, noise + 1, (height, width, 3), np.uint8)
    count = max(height * width // pixels_each, 1)
    assert_exact(tiled(image, count), count)


@pytest.mark.parametrize("method", ["flic", "geodesic"])
def test_no_seam_and_no_loss_of_accuracy(tiled, method):
    """Borders are no likelier along the tiles' edges than elsewhere."""
    rng = np.random.default_rng(0)
    seeds = np.zeros((480, 480), int)
    seeds[tuple(rng.integers(0, 480, (2, 150)))] = np.arange(1, 151)
    truth = seeds[tuple(ndimage.distance_transform_edt(seeds == 0, return_indices=True)[1])]
    image = (rng.integers(60, 200, (151, 3))[truth] + rng.normal(0, 10, (480, 480, 3))).clip(0, 255).astype(np.uint8)
    labels, whole = tiled(image, 1300, 120, method), sspx.segment(image, 1300, method=method)
    assert_exact(labels, 1300)
    borders = (np.diff(labels, axis=0) != 0).mean(1) + (np.diff(labels, axis=1) != 0).mean(0)
    assert borders[119::120].mean() < 1.3 * borders.mean()
    accuracy = sspx.metrics.achievable_accuracy
    assert accuracy(labels, truth) > accuracy(whole, truth) - {"flic": 0.006, "geodesic": 0.002}[method]


def test_plain_tiles_get_fewer_superpixels_than_busy_ones(tiled):
    image = PHOTO[:200].copy()
    image[:, :300] = 128
    shares = [
        len(np.unique(found[:, :290])) / 800 for found in (tiled(image, 800, 100, "geodesic"), sspx.segment(image, 800))
    ]
    assert shares[0] == pytest.approx(shares[1], abs=0.08)


def test_every_kind_of_source_gives_the_same_labels(tiled, tmp_path):
    image = SMALL.astype(np.uint16) * 16
    np.save(tmp_path / "a.npy", image)
    sspx.write_image(tmp_path / "a.png", image)
    tifffile.imwrite(tmp_path / "tiles.tif", image, tile=(32, 32), compression="zlib")
    tifffile.imwrite(
        tmp_path / "planes.tif", image.transpose(2, 0, 1), photometric="rgb", planarconfig="separate", byteorder=">"
    )
    stored = zarr.create_array(tmp_path / "a.zarr", data=image, chunks=(50, 50, 3))
    files = [tmp_path / name for name in ("a.npy", "a.png", "tiles.tif", "planes.tif", "a.zarr")]
    expected = tiled(image)
    for source in (*files, stored, np.load(files[0], mmap_mode="r"), dask.array.from_array(image, 50)):
        np.testing.assert_array_equal(tiled(source), expected)
    np.testing.assert_array_equal(tiled(image.transpose(2, 0, 1), channel_axis=0, jobs=2), expected)


def test_one_value_range_holds_throughout(tiled):
    image = SMALL / 255
    image[:, :90] /= 50
    np.testing.assert_array_equal(tiled(image), tiled(image, value_range=(image.min(), image.max())))


def test_masks_and_no_data(tiled):
    rows, cols = np.indices(SMALL.shape[:2])
    mask = (np.hypot(rows - 60, cols - 70) < 55) | (np.hypot(rows - 10, cols - 160) < 3)
    labels = tiled(SMALL / 255, mask=mask, start_label=1)
    np.testing.assert_array_equal(labels > 0, mask)
    assert_exact(labels, 200, first=1)
    holed = np.where(mask[..., None], SMALL / 255, np.nan)
    np.testing.assert_array_equal(tiled(holed, no_data=np.nan, start_label=1), labels)


def test_progress_rises_to_one(tiled):
    shares = []
    tiled(SMALL, progress=shares.append)
    assert shares == sorted(shares)
    assert shares[-1] == 1


@pytest.mark.parametrize(
    ("image", "options", "named"),
    [
        (np.full((99, 99), np.nan), {}, "NaN"),
        (SMALL, {"n_segments": 3}, "raise n_segments"),
        (SMALL, {"n_segments": 10**6}, "unmasked pixels"),
        (SMALL, {"mask": np.ones((3, 3))}, "mask must"),
        (SMALL, {"importance": np.ones((3, 3))}, "importance"),
        (SMALL.transpose(2, 0, 1), {}, "channels first"),
        (np.zeros((2, 2, 2, 2)), {}, "image must"),
    ],
)
def test_refusals_leave_nothing(tiled, tmp_path, image, options, named):
    with pytest.raises(ValueError, match=named):
        tiled(image, **options)
    assert not list(tmp_path.iterdir())


def test_a_failure_midway_keeps_the_earlier_result(tiled, tmp_path):
    def give_up(share):
        if share > 0.5:
            raise KeyboardInterrupt

    before = tiled(SMALL)
    with pytest.raises(KeyboardInterrupt):
        tiled(SMALL, 300, progress=give_up, jobs=2)
    assert [path.name for path in tmp_path.iterdir()] == ["labels.zarr"]
    np.testing.assert_array_equal(zarr.open(tmp_path / "labels.zarr"), before)


def test_only_sspxs_own_labels_are_ever_replaced(tiled, tmp_path):
    zarr.create_array(tmp_path / "labels.zarr", data=SMALL)
    with pytest.raises(FileExistsError):
        tiled(SMALL)
