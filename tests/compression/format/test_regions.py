"""The region layer: its kernels beside slow, obvious versions, and round trips through its writer."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from skimage import measure

from sspx.apps.compression.encoder.regions.labels import connected_regions
from sspx.apps.compression.encoder.regions.layer import write_region_layer
from sspx.apps.compression.encoder.writer import finish, open_writer
from sspx.apps.compression.format.entropy.reader import open_reader
from sspx.apps.compression.format.header import Header
from sspx.apps.compression.format.regions.cracks import list_cracks
from sspx.apps.compression.format.regions.layer import read_region_layer

LABELS = arrays(np.int32, array_shapes(min_dims=2, max_dims=2, max_side=14), elements=st.integers(0, 2))


@given(LABELS)
def test_regions_are_connected_components_in_raster_order(labels):
    assert np.array_equal(connected_regions(labels), measure.label(labels + 1, connectivity=1) - 1)


@given(LABELS)
def test_every_crack_is_listed_under_its_later_region(labels):
    regions = connected_regions(labels)
    starts, cracks = list_cracks(regions, regions.max() + 1)
    later = np.repeat(np.arange(regions.max() + 1), np.diff(starts))
    expected = [
        (max(pair), min(pair), 2 * row + down, 2 * col + 1 - down)
        for down in (0, 1)
        for row, col in np.ndindex(regions.shape[0] - down, regions.shape[1] - 1 + down)
        if len(pair := {regions[row, col], regions[row + down, col + 1 - down]}) == 2
    ]
    assert list(map(tuple, np.column_stack([later, cracks]))) == sorted(expected, key=lambda crack: crack[0])


@given(LABELS, st.sampled_from([1, 3]))
def test_any_partition_and_its_quadratics_are_read_as_written(labels, n_planes):
    header, writer = Header((*labels.shape, n_planes), 0, cell=1, region_qp=120), open_writer(labels.size)
    grid = np.random.default_rng(0).normal(0, 30, (n_planes, *labels.shape)).astype(np.float32)
    written = write_region_layer(writer, header, None, labels, grid)
    read = read_region_layer(open_reader(finish(writer)), header, None)
    assert np.array_equal(read.regions, measure.label(labels + 1, connectivity=1) - 1)
    assert np.array_equal(read.polynomials, written.polynomials)
