"""What `segment` promises, for every method."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from samples import CROP, METHODS
from scipy import ndimage
from skimage import data

import sspx

VARIANTS = [{"method": method} for method in METHODS] + [
    {"edges": "learned"},
    {"method": sspx.FlicPaper(neighbours=8)},
    {"method": sspx.GeodesicPaper(merging=True, seeding="lattice", max_rounds=6)},
]
PHOTO = data.astronaut()[:320:2, 100:420:2]
DISC = np.hypot(*(np.mgrid[:90, :110] - [[[43]], [[51]]])) < 29


@st.composite
def pictures(draw):
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    shape = draw(st.integers(1, 48)), draw(st.integers(1, 48))
    noise = rng.integers(0, 256, (*shape, draw(st.sampled_from([1, 3, 4]))), dtype=np.uint8)
    return draw(st.sampled_from([noise, noise * 0, noise // 250 * 255, PHOTO[: shape[0], : shape[1]]])), rng


@pytest.mark.parametrize("options", VARIANTS, ids=str)
@given(pictures(), st.floats(0, 1), st.sampled_from([0, 10, 100]))
def test_count_is_exact_and_labels_are_connected(options, picture, share, compactness):
    image = picture[0]
    count = max(1, round(share**3 * image.shape[0] * image.shape[1]))
    naive.assert_exact(sspx.segment(image, count, compactness=compactness, start_label=1, **options), count, start=1)


@pytest.mark.parametrize("options", VARIANTS, ids=str)
@given(pictures(), st.floats(0, 1), st.sampled_from([0, 1, 4]), st.booleans())
def test_masks_seeds_and_importance_keep_the_count(options, picture, share, blur, guided):
    image, rng = picture
    field = ndimage.gaussian_filter(rng.random(image.shape[:2]), blur)
    mask = field >= np.quantile(field, rng.random() ** 2)
    islands = ndimage.label(mask)[1]
    count = islands + int(share**4 * (mask.sum() - islands))
    if guided:
        options = options | {"seeds": rng.permutation(np.argwhere(mask))[:9], "importance": rng.random((3, 4)) ** 6}
    labels = sspx.segment(image / 255, count, mask=mask, **options)
    naive.assert_exact(labels, count, mask)
    with_nan = np.where(mask[..., None], image / 255, np.nan)
    assert np.array_equal(sspx.segment(with_nan, count, mask=mask, **options), labels)
    if islands > 1:
        with pytest.raises(ValueError, match=f"{islands} separate islands"):
            sspx.segment(image, islands - 1, mask=mask, **options)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("channels", [(), (2,), (3,), (4,), (7,), (60,)])
def test_a_noisy_disc_is_found_with_any_channels(method, channels):
    shape = DISC.shape + channels
    image = DISC.reshape(DISC.shape + (1,) * len(channels)) * 500 + np.random.default_rng(0).normal(9000, 20, shape)
    assert naive.accuracy(sspx.segment(image, 24, method=method), DISC) > 0.985


@pytest.mark.parametrize("options", VARIANTS[:2] + VARIANTS[4:5], ids=str)
def test_a_fourth_channel_counts_unless_it_is_constant(options):
    assert naive.accuracy(sspx.segment(np.dstack([0 * DISC] * 3 + [DISC]), 24, **options), DISC) > 0.99
    with_alpha = np.dstack([PHOTO / 255, np.full(PHOTO.shape[:2], 255)])
    assert np.array_equal(sspx.segment(with_alpha, 50, **options), sspx.segment(PHOTO / 255, 50, **options))


def test_hot_pixels_do_not_flatten_the_picture():
    image = (DISC * 200 + np.random.default_rng(0).normal(500, 5, DISC.shape)).astype(np.uint16)
    image[4, 4] = 65535
    assert naive.accuracy(sspx.segment(image, 24), DISC) > 0.99


@pytest.mark.parametrize(
    "convert",
    [np.asfortranarray, Image.fromarray, np.ndarray.tolist, lambda x: (x * np.uint16(257)).astype(">u2"), np.float16],
)
def test_the_form_of_an_array_hardly_matters(convert):
    assert naive.accuracy(sspx.segment(convert(PHOTO), 60), sspx.segment(PHOTO, 60)) > 0.85


def test_a_palette_image_is_read_by_its_colours():
    palette = Image.fromarray(PHOTO).quantize(32)
    assert np.array_equal(sspx.segment(palette, 30), sspx.segment(palette.convert("RGB"), 30))


@pytest.mark.parametrize("options", VARIANTS[:2] + VARIANTS[4:5], ids=str)
def test_workers_change_nothing(options):
    image = np.tile(data.astronaut(), (2, 3, 1))
    labels = sspx.segment(image, 9000, workers=3, **options)
    naive.assert_exact(labels, 9000)
    assert np.array_equal(labels, sspx.segment(image, 9000, **options))


def test_a_large_mask_with_specks_too_small_for_the_working_level():
    image, mask = np.tile(data.astronaut(), (2, 2, 1)), np.zeros((1024, 1024), bool)
    mask[3:900, 5:901] = mask[1001, 7:40:3] = True
    naive.assert_exact(sspx.segment(image, 40, mask=mask), 40, mask)


def labels_as_bytes(method):
    image = data.astronaut() if method in ("flic", "geodesic") else PHOTO  # large enough for bands
    return sspx.segment(image, 50, method=method, workers=2).tobytes()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_and_fork():
    expected = list(map(labels_as_bytes, METHODS))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(labels_as_bytes, METHODS)) == expected
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    context.Process(target=lambda: results.put(list(map(labels_as_bytes, METHODS)))).start()
    assert results.get(timeout=60) == expected


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"n_segments": 0}, "n_segments"),
        ({"n_segments": 2.5}, "n_segments"),
        ({"n_segments": 10**6}, "only 25600 pixels"),
        ({"image": PHOTO[0, :, 0]}, "shape"),
        ({"image": PHOTO[:0]}, "empty"),
        ({"image": "photo.png"}, "read_image"),
        ({"image": np.where(PHOTO > 9, 1, np.nan)}, "`mask`"),
        ({"image": np.broadcast_to(0, (30_000, 30_000))}, "segment_tiled"),
        ({"image": np.zeros((9, 9, 6)), "edges": "learned"}, "6 bands"),
        ({"mask": np.zeros((160, 160))}, "False everywhere"),
        ({"mask": np.ones((2, 2))}, "mask"),
        ({"method": "slic"}, "geodesic"),
        ({"method": "flic", "edges": "learned"}, "edges"),
        ({"edges": "canny"}, "gradient"),
        ({"edges": np.ones((2, 2))}, "shape"),
        ({"compactness": float("nan")}, "compactness"),
        ({"importance": [[-1, 1]]}, "negative"),
        ({"seeds": [(5, 160)]}, "seeds"),
        ({"value_range": (1, 1)}, "value_range"),
        ({"start_label": 2**31 - 1}, "int32"),
        ({"workers": 0}, "workers"),
        ({"channel_axis": None}, "volumes"),
    ],
)
def test_mistakes_are_named(changes, named):
    with pytest.raises(sspx.ArgumentError, match=named) as caught:
        sspx.segment(**({"image": PHOTO, "n_segments": 5} | changes))
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.argument, str(error)) == (list(changes)[-1], str(caught.value))


@pytest.mark.parametrize(("method", "side", "least"), [("geodesic", 28, 3), ("geodesic", 32, 3), ("flic", 32, 2)])
def test_small_pictures_get_no_specks(method, side, least):
    for top in range(4):
        labels = sspx.segment(CROP[top::3, top::4][:side, :side], 75, method=method)
        assert np.bincount(labels.ravel()).min() >= least
