"""Every entry point reads channels and masks alike, and changes no input."""

import numpy as np
import pytest
from samples import CROP, METHODS

import sspx
from sspx import metrics

IMAGE = np.ascontiguousarray(CROP[::2, ::2])
LABELS = np.arange(12, dtype=np.int32).reshape(3, 4).repeat(16, 0).repeat(16, 1)
MASK = np.hypot(*np.mgrid[-24:24, -32:32]) < 33
WITH_MASK = {
    **{m: lambda image, m=m, **options: sspx.segment(image, 12, method=m, **options) for m in METHODS},
    "segment_nested": lambda image, **options: sspx.segment_nested(image, [3, 12], **options),
    "segment_video": lambda image, **options: list(sspx.segment_video([image, image], 12, **options)),
    "edge_map": sspx.edge_map,
    "learned edges": lambda image, **options: sspx.edge_map(image, "learned", **options),
    "density": sspx.density,
    "to_lab": sspx.to_lab,
    "content_range": sspx.content_range,
    "pool": lambda image, **options: sspx.pool(image, LABELS, **options),
    "measure_regions": lambda image, **options: sspx.measure_regions(image, LABELS, edges="gradient", **options),
    "adjacency_graph": lambda image, **options: dict(sspx.adjacency_graph(image, LABELS, **options).edges),
}
ENTRY_POINTS = WITH_MASK | {
    "as_image": sspx.as_image,
    "explained_variation": lambda image, **options: metrics.explained_variation(image, LABELS, **options),
    "psnr": lambda image, **options: metrics.psnr(image, image // 2, **options),
}


def hiding(values, mask=MASK, hidden=99):
    """A masked array whose hidden values would spoil any result."""
    inside = mask if np.ndim(values) == 2 else mask[..., None]
    return np.ma.array(np.where(inside, values, hidden), mask=np.broadcast_to(~inside, np.shape(values)))


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_channels_first_is_refused_until_the_axis_is_given(name):
    call, planes = ENTRY_POINTS[name], IMAGE.transpose(2, 0, 1)
    with pytest.raises(sspx.ArgumentError, match=r"channels first.*channel_axis"):
        call(planes)
    np.testing.assert_equal(call(planes, channel_axis=0), call(IMAGE))


@pytest.mark.parametrize("shape", [(3, 32, 32), (6, 400, 600), (1, 28, 28), (3, 8, 8), (13, 64, 64), (200, 145, 145)])
def test_shapes_that_suggest_channels_first_need_a_number_or_a_mask_that_tells(shape):
    image = np.broadcast_to(np.uint8(0), shape)
    with pytest.raises(sspx.ArgumentError, match="channel_axis"):
        sspx.as_image(image)
    assert sspx.as_image(image, -1).shape == shape
    assert sspx.segment(image, 2, method="flic", mask=np.ones(shape[:2])).shape == shape[:2]
    assert sspx.pool(image, np.zeros(shape[:2], int)).shape == (1, shape[2])


@pytest.mark.parametrize(
    "shape",
    [(1, 1, 3), (3, 300, 3), (3, 4, 4), (1, 500, 4), (2, 500, 13), (9, 9, 200), (145, 145, 200), (610, 340, 103)],
)
def test_narrow_and_many_band_images_are_taken_as_they_are(shape):
    assert sspx.as_image(np.broadcast_to(0, shape)).shape == shape


def test_a_video_with_its_axis_given_is_not_refused_further_in():
    frames = np.random.default_rng(0).random((2, 3, 20, 20))
    assert [labels.shape for labels in sspx.segment_video(frames, 4, channel_axis=-1)] == [(3, 20)] * 2


@pytest.mark.parametrize("name", WITH_MASK)
def test_every_form_of_a_mask_means_the_same(name):
    call, image = WITH_MASK[name], IMAGE / np.float32(255)
    expected, one_band = call(image, mask=MASK), np.ma.array(image)
    one_band[~MASK, 1] = np.ma.masked
    top, bottom = MASK.copy(), MASK.copy()
    top[24:] = bottom[:24] = True
    for found in (
        call(hiding(image, hidden=np.nan)),
        call(one_band),
        call(hiding(image).transpose(2, 0, 1), channel_axis=0),
        call(hiding(image, top), mask=bottom),
        call(image, mask=hiding(np.ones(MASK.shape))),
        call(image, mask=np.where(MASK, 0.5, np.nan)),
        call(image, mask=MASK[..., None] * np.uint8(255)),
    ):
        np.testing.assert_equal(found, expected)


def test_masked_pixels_are_skipped_as_negative_labels_are():
    skipped, truth = np.where(MASK, LABELS, -1), LABELS.T.reshape(48, 64) // 3
    for call in (sspx.pool, sspx.measure_regions, metrics.explained_variation):
        np.testing.assert_equal(call(hiding(IMAGE), LABELS), call(IMAGE, skipped))
        np.testing.assert_equal(call(IMAGE, hiding(LABELS)), call(IMAGE, skipped))
    for call in (metrics.compactness, metrics.boundaries, lambda labels: sspx.paint(range(12), labels, fill=-7)):
        np.testing.assert_equal(call(hiding(LABELS)), call(skipped))
    for call in (metrics.achievable_accuracy, metrics.undersegmentation_error, metrics.boundary_recall):
        assert call(hiding(LABELS), truth) == call(skipped, truth)
        assert (
            call(LABELS, hiding(truth)) == call(LABELS, [hiding(truth)] * 2) == call(LABELS, np.where(MASK, truth, -1))
        )
    assert metrics.psnr(hiding(IMAGE), IMAGE // 2) == metrics.psnr(IMAGE[None, MASK], IMAGE[None, MASK] // 2)


def test_maps_are_zero_on_masked_pixels():
    for found in (sspx.edge_map(IMAGE, "learned", mask=MASK), sspx.density(IMAGE, mask=MASK)):
        assert np.array_equal(found > 0, MASK)


def test_what_a_map_hides_counts_as_its_lowest_value():
    assert sspx.as_map(np.ma.masked_invalid([[2, np.nan, 6]]), (1, 3), "saliency").tolist() == [[0, 0, 1]]


def test_a_wholly_masked_region_keeps_its_row():
    image, labels = np.ma.masked_equal([[1, 3, -9, 8]], -9), [[0, 0, 1, 2]]
    regions = sspx.measure_regions(image, labels)
    np.testing.assert_equal((regions.area, regions.mean[:, 0], regions.box[1]), ([2, 0, 1], [2, np.nan, 8], [0] * 4))
    np.testing.assert_equal(sspx.paint(sspx.pool(image, labels, reduce="max"), labels), [[3, 3, np.nan, 8]])
    assert sspx.pool(image, labels, reduce="sum").tolist() == [4, 0, 8]
    assert sspx.paint(np.ma.masked_invalid(regions.mean[:, 0]), labels, fill=-1).tolist() == [[2, 2, -1, 8]]


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
def test_no_input_is_changed(dtype):
    """These types and layouts pass the gate without a copy, so that kernels see the caller's own memory."""
    image, mask, labels = IMAGE.astype(dtype), MASK.copy(), LABELS.copy()
    plane, seeds = np.linspace(0, 1, MASK.size, dtype=np.float32).reshape(MASK.shape), np.array([[20, 30], [25, 9]])
    assert np.shares_memory(sspx.as_image(image), image)
    assert np.shares_memory(sspx.as_mask(mask, image.shape), mask)
    inputs = image, mask, labels, plane, seeds
    before = [array.copy() for array in inputs]
    for used in (None, mask):
        for call in WITH_MASK.values():
            call(image, mask=used)
        for method in METHODS:
            edges = plane if method.startswith("geodesic") else "gradient"
            sspx.segment(image, 12, method=method, mask=used, edges=edges, importance=plane, seeds=seeds)
        sspx.adjacency_graph(image, labels, edges=plane, mask=used)
        sspx.paint(sspx.pool(image, labels, mask=used), labels)
    metrics.explained_variation(image, labels)
    metrics.achievable_accuracy(labels, labels)
    np.testing.assert_equal(inputs, before)
    assert all(array.flags.writeable for array in inputs)
