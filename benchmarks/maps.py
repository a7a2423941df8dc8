"""Processor time of polygons and region tables, beside rasterio, shapely and scikit-image.

python benchmarks/maps.py [SCENE.tif]

With no scene, it makes a georeferenced mosaic of 16 megapixels from photographs.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rasterio
import rasterio.features
import rasterio.warp
import shapely
import skimage.data
from skimage.measure import regionprops_table

import sspx

PIXELS_PER_SEGMENT = 1000
TOLERANCE = 1.5


def write_mosaic(path: Path, side: int = 4000) -> None:
    photos = [getattr(skimage.data, name)()[:300, :400] for name in ("astronaut", "chelsea", "coffee", "rocket")]
    mosaic = np.pad(np.hstack(photos), ((0, side - 300), (0, side - 1600), (0, 0)), "symmetric")
    place = {"crs": "EPSG:32618", "transform": rasterio.Affine(10, 0, 400_000, 0, -10, 4_600_000)}
    with rasterio.open(path, "w", width=side, height=side, count=3, dtype="uint8", **place) as file:
        file.write(np.moveaxis(mosaic, 2, 0))


def timed(name: str, call, check) -> None:
    """Print the second call's processor time, since the first may compile, and what `check` says of its result."""
    verdict = check(call())
    start = time.process_time()
    call()
    print(f"{name:58}{time.process_time() - start:7.2f} s  {verdict}", flush=True)


def rasterio_shapes(labels, **options):
    return list(rasterio.features.shapes(labels, mask=labels >= 0, **options))


def rasterio_geojson(path, labels, scene):
    shapes, numbers = zip(*rasterio_shapes(labels, transform=scene.transform), strict=True)
    shapes = rasterio.warp.transform_geom(scene.crs, "EPSG:4326", shapes)
    features = [
        {"type": "Feature", "properties": {"label": int(number)}, "geometry": shape}
        for shape, number in zip(shapes, numbers, strict=True)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def shapely_simplified(labels):
    shapes = [shapely.geometry.shape(shape) for shape, _ in rasterio_shapes(labels)]
    return shapely.coverage_simplify(shapes, TOLERANCE, simplify_boundary=False)


def coverage(shapes) -> str:
    shared = "shared borders" if shapely.coverage_is_valid(shapes) else "UNMATCHED borders"
    vertices = shapely.get_num_coordinates(shapes).sum()
    return f"{vertices:,} vertices, {(~shapely.is_valid(shapes)).sum()} invalid, {shared}"


def median(mask, values):
    return np.median(values[mask])


def main(folder: Path, source: Path) -> None:
    raster, scene, path = sspx.files.read_raster(source), rasterio.open(source), folder / "a.geojson"
    labels = sspx.segment(raster.image(), scene.width * scene.height // PIXELS_PER_SEGMENT)
    print(f"{scene.width} × {scene.height}, {scene.count} bands, {labels.max() + 1:,} superpixels")

    def ours(traced):
        return coverage([shapely.Polygon(*polygon) for (polygon,) in traced.values()])

    def theirs(shapes):
        return coverage([shapely.geometry.shape(shape) for shape, _ in shapes])

    def written(_):
        return coverage(shapely.get_parts(shapely.from_geojson(path.read_text())))

    timed("trace_polygons", lambda: sspx.trace_polygons(labels), ours)
    timed("  rasterio.features.shapes", lambda: rasterio_shapes(labels), theirs)
    timed(f"trace_polygons, tolerance {TOLERANCE}", lambda: sspx.trace_polygons(labels, tolerance=TOLERANCE), ours)
    timed("  rasterio.features.shapes, shapely.coverage_simplify", lambda: shapely_simplified(labels), coverage)
    timed("write_geojson", lambda: sspx.write_geojson(path, labels, like=raster.meaning), written)
    timed("  rasterio.features.shapes, transform_geom, json", lambda: rasterio_geojson(path, labels, scene), written)

    names = ["area", "centroid", *(f"intensity_{name}" for name in ("mean", "std", "min", "max"))]
    timed(
        "region_table",
        lambda: sspx.region_table(raster, labels),
        lambda table: f"mean median {table['median_1'].mean():.4f}",
    )
    timed(
        "  skimage.measure.regionprops_table",
        lambda: regionprops_table(labels + 1, raster.samples, names, extra_properties=[median]),
        lambda table: f"mean median {table['median-0'].mean():.4f}",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        if len(sys.argv) < 2:
            write_mosaic(Path(name, "mosaic.tif"))
        main(Path(name), Path(sys.argv[1]) if sys.argv[1:] else Path(name, "mosaic.tif"))
