import csv
import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.features
import rasterio.warp


@pytest.fixture
def scene(command, photo):
    """Sixteen bits with named bands, and a corner with no data."""
    bands = np.moveaxis(photo, 2, 0).astype("i2") * 40
    bands[:, :20, :30] = -9999
    place = {"crs": "EPSG:32618", "transform": rasterio.Affine(30, 0, 500_000, 0, -30, 4_600_000), "nodata": -9999}
    with rasterio.open("scene.tif", "w", "GTiff", *photo.shape[1::-1], 3, dtype="int16", **place) as file:
        file.write(bands)
        file.descriptions = ("red", "green", "nir")
    return bands


def features_in(name):
    return json.loads(Path(name).read_text())["features"]


def assert_table_fits(name, labels, scene):
    rows = list(csv.DictReader(Path(name).read_text().splitlines()))
    assert [int(row["label"]) for row in rows] == list(range(1, labels.max() + 1))
    for row in rows:
        inside = labels == int(row["label"])
        assert (int(row["area"]), float(row["median_nir"])) == (inside.sum(), np.median(scene[2, inside]))
        assert [float(row["row"]), float(row["col"])] == pytest.approx(np.argwhere(inside).mean(0))


def test_labels_polygons_and_table_agree(command, scene):
    command("segment scene.tif -n 30 --start-label 1 -o a.tif --polygons a.geojson --regions a.csv")
    with rasterio.open("a.tif") as file:
        shapes = [
            (rasterio.warp.transform_geom("EPSG:4326", file.crs, feature["geometry"]), feature["properties"]["label"])
            for feature in features_in("a.geojson")
        ]
        assert np.array_equal(rasterio.features.rasterize(shapes, file.shape, transform=file.transform), file.read(1))
        assert_table_fits("a.csv", file.read(1), scene)


def test_tiles_write_a_geotiff_and_a_table(command, scene):
    line = "tiles scene.tif -n 150 --tile-size 50 --method flic --start-label 1 -o a.tif --regions a.csv"
    command(line)
    with rasterio.open("a.tif") as file, rasterio.open("scene.tif") as source:
        assert (file.crs, file.transform, file.block_shapes) == (source.crs, source.transform, [(512, 512)])
        assert np.array_equal(file.read_masks(1), source.read_masks(1))
        assert_table_fits("a.csv", file.read(1), scene)
    Path("a.tif").unlink()
    assert "a.csv" in command(line, 1).complaints[0] and not Path("a.tif").exists()
    command(f"{line} --force")


def test_folders_get_polygons_and_tables(command, scene, listing):
    command(
        "segment scene.tif photo.png -n 1 --polygons out --regions out --regions-format csv --in-pixels --tolerance 1"
    )
    assert listing("out") == ["photo-regions.csv", "photo.geojson", "scene-regions.csv", "scene.geojson"]
    assert [30, 20] in features_in("out/scene.geojson")[0]["geometry"]["coordinates"][0]


def test_mistakes_name_the_option(command, scene):
    assert "needs --polygons" in command("segment scene.tif --tolerance 1", 1).complaints[0]
    with rasterio.open("local.tif", "w", "GTiff", 4, 4, 1, dtype="uint8", transform=rasterio.Affine.scale(2)):
        pass
    (complaint,) = command("segment local.tif -n 2 -o a.tif --polygons a.geojson", 1).complaints
    assert "no coordinate system; --in-pixels" in complaint and not Path("a.tif").exists()
