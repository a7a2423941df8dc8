import csv
import sys

import numpy as np
import pytest
import rasterio
import skimage.data
import tifffile
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import sspx
from sspx.files.projections import georeference_of
from sspx.tiles import outputs

SMALL = skimage.data.coffee()[:120, 200:370].copy()
OPTIONS = {"tile_size": 64, "method": "flic", "overwrite": True}
TRANSFORM = (30, 0, 500_000, 0, -20, 4_600_000)


@settings(max_examples=4)
@given(seed=st.integers(0, 10**6), share=st.sampled_from([0.1, 0.6, 1]), start_label=st.integers(0, 1))
def test_the_table_is_that_of_the_whole_image(seed, share, start_label, tmp_path):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=SMALL.shape[:2]), 9)
    image = np.ma.masked_array(SMALL, np.dstack([smooth > np.quantile(smooth, share)] * 3))
    options = OPTIONS | {"regions": tmp_path / "a.csv", "start_label": start_label}
    labels = np.asarray(sspx.segment_tiled(image, 200, tmp_path / "a.tif", **options))
    expected = sspx.region_table(SMALL, np.where(labels < start_label, -1, labels))
    header, *rows = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    assert header == list(expected)
    assert_allclose(np.array(rows, float).T, list(expected.values()), rtol=1e-12)


@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
def test_a_tiff_has_the_labels_that_zarr_has_and_lies_as_its_source(orientation, tmp_path, monkeypatch):
    monkeypatch.setattr(outputs, "_RUN_SHAPE", (512, 1024))
    monkeypatch.setattr(outputs, "_RUNS_AT_ONCE", 3)
    stored, place = np.tile(SMALL[..., 0], (5, 7))[:530, :1100], georeference_of(TRANSFORM, "EPSG:32618")
    tifffile.imwrite(tmp_path / "in.tif", stored, extratags=[*place.tiff_tags(), (274, "H", 1, orientation)])
    options = {"tile_size": 600, "method": "flic"}
    expected = sspx.segment_tiled(tmp_path / "in.tif", 900, tmp_path / "a.zarr", **options)
    assert_array_equal(sspx.segment_tiled(tmp_path / "in.tif", 900, tmp_path / "a.tif", **options), expected)
    raster = sspx.files.read_raster(tmp_path / "a.tif")
    assert_array_equal(raster.labels(), expected)
    assert (raster.meaning.georeference, raster.meaning.orientation, raster.meaning.no_data) == (place, orientation, -1)


@pytest.mark.parametrize(
    "attributes",
    [
        georeference_of(TRANSFORM, "EPSG:32618").zarr_attributes(),
        {"spatial:transform": TRANSFORM, "proj:wkt2": rasterio.CRS.from_epsg(32618).to_wkt()},
        {"transform": (*TRANSFORM, 0, 0, 1), "crs": "EPSG:32618"},
        {
            "spatial:transform": (30, 0, 500_015, 0, -20, 4_599_990),
            "spatial:registration": "node",
            "proj:code": "EPSG:32618",
        },
    ],
)
def test_a_zarr_arrays_place_becomes_a_geotiffs(attributes, tmp_path):
    image = zarr.create_array(tmp_path / "in.zarr", data=SMALL[:20, :30], attributes=attributes)
    sspx.segment_tiled(image, 9, tmp_path / "a.tif", **OPTIONS)
    with rasterio.open(tmp_path / "a.tif") as file:
        assert (file.transform[:6], file.crs.to_epsg()) == (TRANSFORM, 32618)


@pytest.mark.parametrize("kind", ["OME", "rioxarray"])
def test_a_zarr_arrays_bands_keep_their_names(kind, tmp_path):
    pyramid = {"datasets": [{"path": "0"}], "axes": ["c", "y", "x"]}
    ome = {"multiscales": [pyramid], "omero": {"channels": [{"label": "DAPI"}, {}]}}
    group = zarr.open_group(tmp_path / "in.zarr", mode="w", attributes={"ome": ome} if kind == "OME" else {})
    attributes = {} if kind == "OME" else {"long_name": ["DAPI", None]}
    group.create_array("0", shape=(2, 20, 30), dtype="u1", dimension_names=("c", "y", "x"), attributes=attributes)
    sspx.segment_tiled(tmp_path / "in.zarr/0", 9, tmp_path / "a.zarr", regions=tmp_path / "a.csv", **OPTIONS)
    assert (tmp_path / "a.csv").read_text().split(",")[4:10:5] == ["mean_DAPI", "mean_2"]


def test_a_place_that_would_be_lost_is_refused(tmp_path):
    image = zarr.create_array({}, data=SMALL, attributes={"spatial:transform": TRANSFORM, "proj:code": "nowhere"})
    with pytest.raises(sspx.ArgumentError, match="GeoTIFF cannot hold"):
        sspx.segment_tiled(image, 200, tmp_path / "a.tif", **OPTIONS)
    assert not list(tmp_path.iterdir())


def test_a_geotiffs_place_is_kept_without_rasterio(tmp_path, monkeypatch):
    place = georeference_of(TRANSFORM, "EPSG:32618")
    tifffile.imwrite(tmp_path / "in.tif", SMALL[:20, :30], extratags=place.tiff_tags())
    monkeypatch.setitem(sys.modules, "rasterio", None)
    sspx.segment_tiled(tmp_path / "in.tif", 9, tmp_path / "a.tif", regions=tmp_path / "a.csv", **OPTIONS)
    assert sspx.files.read_meaning(tmp_path / "a.tif").georeference == place


def test_progress_counts_both_outputs_and_a_late_failure_leaves_neither(tmp_path):
    shares = []

    def give_up_at_the_end(share):
        shares.append(share)
        if share == 1:
            raise KeyboardInterrupt

    options = OPTIONS | {"regions": tmp_path / "a.csv", "progress": give_up_at_the_end}
    with pytest.raises(KeyboardInterrupt):
        sspx.segment_tiled(SMALL, 200, tmp_path / "a.tif", **options)
    assert shares == sorted(shares) and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("output", "regions", "overwrite", "named"),
    [
        ("in.tif", "a.csv", True, "output .* is an input"),
        ("a.tif", "in.tif", True, "regions .* is an input"),
        ("a.tif", "a.tif", True, "is the labels"),
        ("a.zarr", "a.zarr/a.csv", True, "inside them"),
        ("a.tif", "old.csv", False, "old.csv exists"),
        ("folder.tif", "a.csv", True, "folder.tif exists"),
    ],
)
def test_nothing_else_is_replaced(output, regions, overwrite, named, tmp_path):
    sspx.write_image(tmp_path / "in.tif", SMALL)
    (tmp_path / "old.csv").touch()
    (tmp_path / "folder.tif").mkdir()
    with pytest.raises((ValueError, FileExistsError), match=named):
        sspx.segment_tiled(tmp_path / "in.tif", 9, tmp_path / output, regions=tmp_path / regions, overwrite=overwrite)
    assert len(list(tmp_path.iterdir())) == 3
