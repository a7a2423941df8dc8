import numpy as np
import pytest
import skimage.data
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import label

import sspx

PHOTO = skimage.data.coffee()
SMALL = PHOTO[:120, 200:370].copy()


def assert_exact(labels, count, first=0):
    assert labels.dtype == np.int32
    np.testing.assert_array_equal(np.unique(labels[labels >= first]), first + np.arange(count))
    assert label(labels, background=first - 1, connectivity=1).max() == count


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


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from([0.05, 0.3, 0.9]), st.sampled_from([1, 2, 30]))
def test_the_count_is_exact_under_any_mask(tiled, seed, share, pixels_each):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=SMALL.shape[:2]), 6)
    mask = smooth < np.quantile(smooth, share)
    count = int(mask.sum()) // pixels_each
    labels = tiled(SMALL, count, mask=mask)
    np.testing.assert_array_equal(labels >= 0, mask)
    assert_exact(labels, count)


@pytest.mark.parametrize("count", [60, 150])
def test_the_count_is_exact_where_the_last_tiles_are_masked(tiled, count):
    mask = np.zeros(SMALL.shape[:2], bool)
    mask[62:, 20:] = True
    mask[2:50:6, 60:80:6] = count > 100  # specks, each of which takes a whole superpixel
    assert_exact(tiled(SMALL, count, mask=mask), count)


def test_progress_rises_to_one(tiled):
    shares = []
    tiled(SMALL, progress=shares.append)
    assert shares == sorted(shares)
    assert shares[-1] == 1


@pytest.mark.parametrize(
    ("image", "options", "named"),
    [
        (np.full((99, 99), np.nan), {}, "NaN"),
        (SMALL, {"n_segments": 3}, "raise `n_segments`"),
        (SMALL, {"n_segments": 10**6}, "unmasked pixels"),
        (SMALL, {"mask": np.ones((3, 3))}, "mask must"),
        (SMALL, {"importance": np.ones((3, 3))}, "importance"),
        (SMALL.transpose(2, 0, 1), {}, "channels first"),
        (np.zeros((2, 2, 2, 2)), {}, "image must"),
        (SMALL[None].astype(complex), {}, "real numbers"),
        (SMALL, {"level": 1}, "not a pyramid"),
        (SMALL, {"mask": np.ones((119, 169))}, "mask must"),
        (SMALL, {"mask": (np.indices(SMALL.shape[:2]) % 6 == 0).all(0)}, "580 islands"),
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


def test_a_second_run_on_the_same_output_gives_way(tiled):
    def start_another(share):
        if share > 0.5:
            with pytest.raises(FileExistsError, match="another run"):
                tiled(SMALL, 300)

    assert_exact(tiled(SMALL, progress=start_another), 200)


def test_labels_that_are_an_input_are_not_replaced(tiled, tmp_path):
    before = tiled(SMALL)
    with pytest.raises(ValueError, match="is an input"):
        tiled(SMALL, mask=tmp_path / "labels.zarr")
    np.testing.assert_array_equal(zarr.open(tmp_path / "labels.zarr"), before)
