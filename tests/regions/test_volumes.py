"""What is particular to three dimensions and to spacing. `test_measure.py` draws volumes as well as images."""

from collections import Counter
from functools import partial

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import rngs
from scipy import ndimage
from skimage.measure import regionprops

import sspx
from sspx import metrics
from sspx.regions import merging, statistics
from sspx.regions.volume_statistics import volume_graph

CUBES = np.kron(np.arange(24).reshape(2, 3, 4), np.ones((3, 3, 3), int))
VOLUME = np.random.default_rng(0).random((*CUBES.shape, 2))


@given(rngs, st.sampled_from([(7, 8), (4, 5, 6)]))
def test_spacing_and_edges_against_loops(rng, shape):
    labels, edges, spacing = rng.integers(0, 5, shape), rng.random(shape), rng.uniform(0.2, 3, len(shape))
    regions = sspx.measure_regions(edges, labels - 1, spacing=spacing, edges=edges)
    expected = regionprops(labels, spacing=spacing)
    assert np.allclose(regions.area, [region.area for region in expected])
    assert np.allclose(regions.centroid, [region.centroid for region in expected])
    assert regions.box.tolist() == [list(region.bbox) for region in expected]
    labels, edges, lengths, strengths = np.pad(labels, 1), np.pad(edges, 1), Counter(), Counter()
    for p in np.ndindex(labels.shape):
        for q in naive.neighbours(p, labels.shape):
            face = spacing[np.equal(p, q)].prod()
            lengths[labels[p], labels[q]] += face
            strengths[labels[p], labels[q]] += face * (edges[p] + edges[q]) / 2
    pairs = list(map(tuple, regions.label[regions.edge_index.T] + 1))
    assert np.allclose(regions.frame_length, [lengths[label + 1, 0] for label in regions.label])
    assert np.allclose(regions.border_length, [lengths[pair] for pair in pairs])
    assert np.allclose(regions.border_strength, [strengths[pair] / lengths[pair] for pair in pairs])


def test_bands_and_strips_add_up_to_the_whole():
    rng = np.random.default_rng(0)
    labels = np.kron(rng.integers(0, 40, (10, 8, 8)), np.ones((7, 9, 9), int))
    volume, names = np.asfortranarray(rng.integers(-9, 9, labels.shape, "i2")), np.arange(40)
    regions = sspx.measure_regions(volume, labels)
    assert np.allclose(regions.centroid, ndimage.center_of_mass(np.ones(labels.shape), labels, names))
    assert regions.border_length.sum() == sum(np.count_nonzero(np.diff(labels, axis=axis)) for axis in range(3))
    for reduce, oracle in (("mean", ndimage.mean), ("std", ndimage.standard_deviation), ("median", ndimage.median)):
        assert np.allclose(sspx.pool(volume, labels, reduce=reduce), oracle(volume, labels, names))
    assert np.array_equal(sspx.paint(names, labels), labels)
    best = sum(np.bincount(volume[labels == name] + 9).max() for name in names)
    assert metrics.achievable_accuracy(labels, volume + 9) == pytest.approx(best / labels.size)
    assert metrics.explained_variation(volume, labels) == pytest.approx(regions.mean[labels].var() / volume.var())


def test_merged_sums_are_those_of_the_merged_volume():
    labels, values = CUBES.astype(np.int32), np.moveaxis(VOLUME, -1, 0)
    graph, mapping = merging.merge(volume_graph(values, labels, 24, None), 5, partial(merging.colour_cost, ndim=3))
    merging.relabel(labels, mapping)
    assert np.allclose(graph.regions, volume_graph(values, labels, 5, None).regions)
    assert np.array_equal(graph.regions[:, statistics.AREA], np.bincount(labels.ravel()))


def test_channels_and_masks_of_a_volume():
    mask = VOLUME[..., 0] > 0.2
    hidden = np.ma.masked_invalid(np.where(mask[..., None], VOLUME, np.nan))
    for call in (sspx.pool, sspx.measure_regions):
        expected = call(VOLUME, np.where(mask, CUBES, -1))
        np.testing.assert_equal(call(VOLUME, CUBES, mask=mask), expected)
        np.testing.assert_equal(call(hidden.transpose(3, 0, 1, 2), CUBES, channel_axis=0), expected)
    node = sspx.adjacency_graph(VOLUME[..., 0], CUBES, spacing=(2, 1, 1)).nodes[0]
    assert (node["area"], node["pixel count"], node["centroid"]) == (54, 27, (2, 1, 1))


def test_metrics_of_cubes():
    shifted = np.roll(CUBES, 1, axis=0)
    assert metrics.compactness(CUBES) == pytest.approx(np.pi / 6)
    assert metrics.compactness(CUBES[::3], spacing=(3, 1, 1)) == pytest.approx(np.pi / 6)
    assert metrics.achievable_accuracy(CUBES, [CUBES, shifted]) == pytest.approx((1 + 2 / 3) / 2)
    assert metrics.undersegmentation_error(CUBES, shifted) == 1
    slabs, truth = CUBES // 12, np.broadcast_to(np.arange(6)[:, None, None] > 3, CUBES.shape)
    assert [metrics.boundary_recall(slabs, truth, spacing=(step, 1, 1)) for step in (2, 2.1)] == [1, 0]


@pytest.mark.parametrize(
    ("image", "options", "named"),
    [
        (VOLUME.T, {}, "^labels.*channel_axis"),
        (VOLUME[0, ..., 0], {}, "^labels"),
        (VOLUME, {"spacing": (1, 1)}, "^spacing"),
        (VOLUME, {"spacing": (1, 0, 1)}, "^spacing"),
        (VOLUME, {"edges": "gradient"}, "^edges"),
        (VOLUME, {"mask": CUBES[0]}, "^mask"),
    ],
)
def test_mistakes_name_their_argument(image, options, named):
    with pytest.raises(sspx.ArgumentError, match=named):
        sspx.measure_regions(image, CUBES, **options)
