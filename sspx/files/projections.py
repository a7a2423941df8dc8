"""Between GeoTIFF's tags and coordinate systems. GDAL knows how, so it is shown a TIFF of one pixel."""

import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tifffile

from sspx.extras import require
from sspx.files.georeference import Georeference

_LONGITUDE_LATITUDE = "EPSG:4326"  # rasterio always puts longitude first
# Polar grids often have the pole on a corner of pixels, where a vertex would have no longitude. So in these projections
# all points move by a ten-thousandth of a pixel, in a direction that no edge has.
_AZIMUTHAL, _OFF_THE_POLE = ("stere", "ups", "laea", "aeqd"), np.array([np.cos(1), np.sin(1)]) * 1e-4


class NowhereError(ValueError):
    """A georeference gives no place on the Earth."""


def locator(place: Georeference) -> Callable[[np.ndarray], np.ndarray]:
    """A function from (n, 2) (x, y), in pixels from the image's corner, to longitude and latitude on WGS 84.

    The place is its affine transform or, failing that, its control points, or its rational polynomials at sea level.
    """
    rasterio = require("rasterio", "maps", purpose="longitude and latitude")
    from rasterio import transform, warp

    file = io.BytesIO()
    tifffile.imwrite(file, np.zeros((1, 1), np.uint8), extratags=place.tiff_tags())
    with rasterio.MemoryFile(file.getvalue()) as memory, memory.open() as tiff:
        by_points = tiff.gcps if tiff.gcps[0] else (tiff.rpcs, _LONGITUDE_LATITUDE)
        model, crs = (tiff.transform, tiff.crs) if place.transform() else by_points
    if not crs:
        raise NowhereError("the georeference names no coordinate system")
    shift = _OFF_THE_POLE * (rasterio.CRS.from_user_input(crs).to_dict().get("proj") in _AZIMUTHAL)

    def locate(points: np.ndarray) -> np.ndarray:
        try:
            with rasterio.Env(), warnings.catch_warnings(action="ignore"):
                projected = transform.xy(model, points[:, 1] + shift[1], points[:, 0] + shift[0], offset="ul")
                located = np.column_stack(warp.transform(crs, _LONGITUDE_LATITUDE, *projected))
        except Exception as error:  # GDAL's errors have no public class
            raise NowhereError(f"the georeference gives no longitude and latitude ({str(error)[:80]})") from error
        if not np.isfinite(located).all():
            raise NowhereError("the georeference puts some pixels off the Earth")
        return located

    return locate


def georeference_of(transform: Sequence[float], crs: Any) -> Georeference | None:
    """The tags for an affine transform in the order of `Georeference.transform`, and a system's code, WKT or None."""
    rasterio = require("rasterio", "maps", purpose="a GeoTIFF of this Zarr array")
    place = {"transform": rasterio.Affine(*transform[:6]), "crs": crs and rasterio.CRS.from_user_input(crs)}
    with rasterio.MemoryFile() as memory:
        memory.open(driver="GTiff", width=1, height=1, count=1, dtype="uint8", **place).close()
        with tifffile.TiffFile(io.BytesIO(memory.read())) as tiff:
            return Georeference.from_tiff(tiff.pages.first.tags)
