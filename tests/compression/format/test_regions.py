"""The region layer: its kernels beside slow, obvious versions, and round trips through its writer."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage
from skimage import measure

from sspx.apps.compression.encoder.regions.choice import RegionSettings, write_region_layer
from sspx.apps.compression.encoder.regions.labels import connected_regions
from sspx.apps.compression.encoder.regions.search import PartitionSearch
from sspx.apps.compression.encoder.writer import finish, open_writer
from sspx.apps.compression.format.entropy.reader import open_reader
from sspx.apps.compression.format.lossy_header import LossyHeader
from sspx.apps.compression.format.regions.cracks import list_cracks
from sspx.apps.compression.format.regions.layer import measure_partition, paint_grid, read_region_layer
from sspx.apps.compression.format.regions.softness import RADII, add_stamps, measure_cracks

LABELS = arrays(np.int32, array_shapes(min_dims=2, max_dims=2, max_side=14), elements=st.integers(0, 2))


@given(LABELS)
def test_regions_are_connected_components_in_raster_order(labels):
    assert np.array_equal(connected_regions(labels), measure.label(labels + 1, connectivity=1) - 1)


@given(LABELS)
def test_every_crack_is_listed_under_its_later_region(labels):
    regions = connected_regions(labels)
    starts, cracks, borders, sides, lengths = list_cracks(regions, regions.max() + 1)
    later = np.repeat(np.arange(regions.max() + 1), np.diff(starts))
    expected = [
        (max(pair), min(pair), 2 * row + down, 2 * col + 1 - down)
        for down in (0, 1)
        for row, col in np.ndindex(regions.shape[0] - down, regions.shape[1] - 1 + down)
        if len(pair := {regions[row, col], regions[row + down, col + 1 - down]}) == 2
    ]
    assert list(map(tuple, np.column_stack([later, cracks]))) == sorted(expected, key=lambda crack: crack[0])
    assert np.array_equal(sides[borders], np.column_stack([cracks[:, 0], later]))
    assert list(Counter(map(tuple, sides[borders])).items()) == list(zip(map(tuple, sides), lengths, strict=True))


@given(LABELS, st.sampled_from([1, 3]), st.booleans())
def test_any_partition_and_its_quadratics_are_read_as_written(labels, n_planes, is_adaptive):
    header, rng = LossyHeader(labels.shape, n_planes, is_adaptive=is_adaptive), np.random.default_rng(0)
    planes, weights = rng.normal(0, 30, (n_planes, *labels.shape)), rng.lognormal(0, 2, labels.shape)
    search, writer = PartitionSearch(planes.astype("f4"), weights.astype("f4"), 1, 8, 1), open_writer(labels.size)
    header, written = write_region_layer(writer, header, search, RegionSettings(1, 1), labels, 3.0)
    read = read_region_layer(open_reader(finish(writer)), header)
    assert np.array_equal(read.partition.regions, measure.label(labels + 1, connectivity=1) - 1)
    assert all(np.array_equal(*pair) for pair in zip(read[1:], written[1:], strict=True))


def flat_regions(labels):
    partition = measure_partition(connected_regions(labels))
    polynomials = np.zeros((partition.regions.max() + 1, 1, 6))
    polynomials[partition.regions, 0, 0] = 50 * labels
    return partition, polynomials


@given(LABELS, st.integers(1, 5))
def test_stamps_that_do_not_lean_add_up_to_a_blur(labels, softness):
    (regions, (boxes, _), cracks), polynomials = flat_regions(labels)
    jumps, leans = measure_cracks(polynomials, regions, boxes, cracks)
    grid = blurred = 50 * labels[None].astype(np.float32)
    radius = RADII[softness]
    taps = ((2 * radius + 1) ** 2 - 4.0 * np.arange(-radius, radius + 1) ** 2) ** 2
    for axis in (1, 2):
        blurred = np.pad(blurred, [(radius * (k == axis),) * 2 for k in range(3)], "symmetric")
        blurred = np.apply_along_axis(np.convolve, axis, blurred, taps / taps.sum(), "valid")
    add_stamps(cracks.cracks, np.full(len(leans), softness, np.uint8), jumps, 0 * leans, grid)
    assert np.allclose(grid, blurred, atol=1e-3)


@pytest.mark.parametrize("turns", range(4))
def test_a_staircase_becomes_a_slope_and_a_rectangle_stays(turns):
    rows, cols = np.mgrid[:12, :64]
    covered = (rows + 0.5 - (cols + 0.5) / 8 - 1.5).clip(-0.5, 0.5) + 0.5
    for truth, inside in ((covered, np.s_[:, 8:-8]), ((abs(rows - 5) < 3) & (abs(cols - 30) < 9), np.s_[:])):
        partition, polynomials = flat_regions(np.rot90(truth > 0.5, turns).astype(np.int32))
        painted = paint_grid(partition, np.ones(1, np.uint8), polynomials)[0]
        assert np.allclose(np.rot90(painted, -turns)[inside], 50 * truth[inside], atol=1e-3)


def test_each_border_gets_the_softness_of_its_own_edge():
    labels = np.arange(90)[None].repeat(40, 0).astype(np.int32) // 30
    planes = 80 * (labels > 0) + ndimage.gaussian_filter(80.0 * (labels > 1), 2.1)
    search = PartitionSearch(planes[None].astype(np.float32), None, 1, 8, 1)
    _, layer = write_region_layer(open_writer(0), LossyHeader((40, 90), 1), search, RegionSettings(1, 1), labels, 20.0)
    assert layer.softness[0] <= 1
    assert layer.softness[1] in (3, 4)
