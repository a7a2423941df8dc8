import json
import sys

import numpy as np
import pytest
import rasterio
import rasterio.warp
import shapely
from coverages import assert_coverage, label_images
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.control import GroundControlPoint

import sspx
from sspx.files import Georeference, Meaning
from sspx.files.exif import turn_upright
from sspx.files.projections import georeference_of

# For images of up to 24 pixels a side.
PLACES = {
    "UTM": ((3000, 0, 500_000, 0, -3000, 4_600_000), "EPSG:32618"),
    "a drone's centimetres": ((0.01, 0, 500_000, 0, -0.01, 4_600_000), "EPSG:32660"),
    "south up and turned": ((30, 9, 500_000, -9, 30, 4_600_000), "EPSG:32618"),
    "no EPSG code": ((1e4, 0, 0, 0, -1e4, 0), "+proj=laea +lat_0=48 +lon_0=9 +ellps=WGS84"),
    "Fiji": ((1000, 0, 811_000, 0, -1000, 8_150_000), "EPSG:32760"),
    "degrees across 180": ((1, 0, 175.5, 0, -1, 30), "EPSG:4326"),
    "the globe": ((15, 0, -180, 0, -7.5, 90), "EPSG:4326"),
    "degrees from 0": ((14, 0, 0, 0, -7.5, 90), "EPSG:4326"),
    "a pole in a pixel": ((25_000, 0, -110_000, 0, -25_000, 130_000), "EPSG:3413"),
    "a pole on a corner": ((25_000, 0, -100_000, 0, -25_000, 125_000), "EPSG:3031"),
}


def features_of(folder, labels, **options):
    sspx.write_geojson(folder / "a.geojson", labels, **options)
    features = json.loads((folder / "a.geojson").read_text(), parse_constant=pytest.fail)["features"]
    shapes = [shapely.geometry.shape(feature["geometry"]) for feature in features]
    for polygon in shapely.get_parts(shapes):
        assert polygon.exterior.is_ccw and not any(hole.is_ccw for hole in polygon.interiors)
    return [feature["properties"] for feature in features], shapes


def assert_holds_its_pixels(properties, shapes, labels, x, y):
    for facts, shape in zip(properties, shapes, strict=True):
        assert np.array_equal(shapely.contains_xy(shape, x, y), labels.ravel() == facts["label"])
        assert facts["area"] == (labels == facts["label"]).sum()


@given(labels=label_images())
def test_pixels_count_from_the_corner(labels, tmp_path):
    rows, cols = np.indices(labels.shape).reshape(2, -1)
    assert_holds_its_pixels(*features_of(tmp_path, labels, like=Meaning()), labels, cols + 0.5, rows + 0.5)


@pytest.mark.parametrize("place", PLACES)
@given(labels=label_images(), tolerance=st.sampled_from([0, 0, 3]))
@settings(max_examples=8)
def test_polygons_lie_on_the_map(place, labels, tolerance, tmp_path):
    (a, b, c, d, e, f), crs = PLACES[place]
    like = Meaning(georeference=georeference_of(*PLACES[place]))
    properties, shapes = features_of(tmp_path, labels, like=like, tolerance=tolerance)
    assert_coverage(shapes)
    assert (np.abs(shapely.get_coordinates(shapes)) <= (180, 90)).all()
    if not tolerance:
        rows, cols = np.indices(labels.shape).reshape(2, -1) + np.array([[0.4], [0.3]])
        x, y = np.array(rasterio.warp.transform(crs, "EPSG:4326", a * cols + b * rows + c, d * cols + e * rows + f))
        assert_holds_its_pixels(properties, shapes, labels, (x + 180) % 360 - 180, y)


@pytest.mark.parametrize("west", [-180, 0])
def test_one_region_covers_the_globe(west, tmp_path):
    like = Meaning(georeference=georeference_of((15, 0, west, 0, -7.5, 90), "EPSG:4326"))
    _, (shape,) = features_of(tmp_path, np.ones((24, 24), int), like=like)
    assert shape.equals(shapely.box(-180, -90, 180, 90))


@pytest.mark.parametrize("tolerance", [0, 9])
@given(labels=label_images(most=8))
@settings(max_examples=20)
def test_borders_may_meet_at_a_pole(labels, tolerance, tmp_path):
    like = Meaning(georeference=georeference_of((25_000, 0, -50_000, 0, -25_000, 50_000), "EPSG:3031"))
    assert_coverage(features_of(tmp_path, labels, like=like, tolerance=tolerance)[1])


def test_a_long_edge_bends_with_the_projection(tmp_path):
    like = Meaning(georeference=georeference_of((300, 0, 200_000, 0, -300, 7_000_000), "EPSG:32618"))
    _, (shape,) = features_of(tmp_path, np.ones((1, 2000), int), like=like)
    centres = rasterio.warp.transform("EPSG:32618", "EPSG:4326", 200_150 + 300 * np.arange(2000), [6_999_850] * 2000)
    assert shapely.contains_xy(shape, *centres).all()


@pytest.mark.parametrize("orientation", [2, 6, 7])
def test_a_turned_file_lies_as_it_was_stored(orientation, tmp_path):
    stored, place = np.arange(6).reshape(2, 3), georeference_of(*PLACES["UTM"])
    turned = Meaning(georeference=place, orientation=orientation)
    expected = features_of(tmp_path, stored, like=Meaning(georeference=place))
    assert features_of(tmp_path, turn_upright(stored, orientation), like=turned) == expected


def test_control_points_give_the_place(tmp_path):
    points = [GroundControlPoint(row, col, 10 + col / 8, 50 - row / 8) for row in (0, 4) for col in (0, 4)]
    size = {"width": 4, "height": 4, "count": 1, "dtype": "uint8"}
    rasterio.open(tmp_path / "a.tif", "w", gcps=points, crs="EPSG:4326", **size).close()
    _, (shape,) = features_of(tmp_path, np.ones((4, 4), int), like=sspx.files.read_meaning(tmp_path / "a.tif"))
    assert shape.bounds == pytest.approx((10, 49.5, 10.5, 50))


@pytest.mark.parametrize(
    "place",
    [
        Georeference(pixel_scale=(30, 30, 0), tie_points=(0, 0, 0, 5, 5, 0)),
        georeference_of((1e7, 0, 0, 0, -1e7, 0), "+proj=ortho +ellps=WGS84"),
    ],
)
def test_a_place_that_is_nowhere_is_refused(place, tmp_path):
    with pytest.raises(sspx.ArgumentError, match=r"like.*georeference"):
        sspx.write_geojson(tmp_path / "a.geojson", [[0, 1]], like=Meaning(georeference=place))
    assert not list(tmp_path.iterdir())


def test_only_a_georeference_needs_the_extra(tmp_path, monkeypatch):
    like = Meaning(georeference=georeference_of(*PLACES["UTM"]))
    monkeypatch.setitem(sys.modules, "rasterio", None)
    assert features_of(tmp_path, [[-1, -1]]) == ([], [])
    with pytest.raises(ModuleNotFoundError, match=r"sspx\[maps\]"):
        sspx.write_geojson(tmp_path / "a.geojson", [[0]], like=like)


def test_properties_go_by_ascending_label(tmp_path):
    properties, _ = features_of(tmp_path, [[9, 2]], properties={"mean": [np.nan, 1.5], "name": ['"Å"', "b"]})
    assert [(p["label"], p["mean"], p["name"]) for p in properties] == [(2, None, '"Å"'), (9, 1.5, "b")]
    with pytest.raises(sspx.ArgumentError, match="each of the 2 labels"):
        features_of(tmp_path, [[9, 2]], properties={"mean": [1]})
