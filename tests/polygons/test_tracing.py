import numpy as np
import pytest
import shapely
import skimage.data
from coverages import assert_coverage, label_images
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import sspx


def shapes_of(labels, tolerance=0):
    traced = sspx.trace_polygons(labels, tolerance=tolerance)
    return {label: shapely.MultiPolygon([shapely.Polygon(*piece) for piece in traced[label]]) for label in traced}


@given(label_images())
def test_polygons_are_the_pixels(labels):
    shapes = shapes_of(labels)
    assert list(shapes) == np.unique(labels[labels >= 0]).tolist()
    assert_coverage(list(shapes.values()))
    for label, shape in shapes.items():
        assert np.array_equal(shapely.contains_xy(shape, *np.indices(labels.shape)), labels == label)
        assert shape.area == (labels == label).sum() and len(shape.geoms) == ndimage.label(labels == label)[1]
        assert all(p.exterior.is_ccw and not any(hole.is_ccw for hole in p.interiors) for p in shape.geoms)


@given(label_images(), st.sampled_from([0.5, 0.8, 1, 2.5, 1e30]))
@settings(max_examples=100)
def test_simplifying_keeps_the_topology_and_the_tolerance(labels, tolerance):
    exact, simple = (list(shapes_of(labels, distance).values()) for distance in (0, tolerance))
    assert_coverage(simple)
    for before, after in zip(exact, simple, strict=True):
        assert sorted(len(p.interiors) for p in before.geoms) == sorted(len(p.interiors) for p in after.geoms)
        assert shapely.hausdorff_distance(before.boundary, after.boundary) <= tolerance + 1e-9
        assert [before.relate(other) for other in exact] == [after.relate(other) for other in simple]
    if labels.min() >= 0:
        assert sum(shapely.area(simple)) == labels.size


def test_simplifying_superpixels_leaves_few_vertices():
    labels = sspx.segment(skimage.data.chelsea(), 100, method="flic")
    exact, simple = (shapely.get_num_coordinates(list(shapes_of(labels, t).values())).sum() for t in (0, 1.5))
    assert simple < exact / 3


def test_a_staircase_becomes_one_edge():
    assert len(sspx.trace_polygons(np.tri(50, dtype=int), tolerance=1)[0][0].outline) == 4


@pytest.mark.parametrize(
    ("labels", "tolerance", "name"),
    [([[0]], -1, "tolerance"), ([[0]], np.nan, "tolerance"), ([[[0]]], 0, "labels"), ([[0.5]], 0, "labels")],
)
def test_bad_arguments_are_named(labels, tolerance, name):
    with pytest.raises(sspx.ArgumentError, match=name):
        sspx.trace_polygons(labels, tolerance=tolerance)
