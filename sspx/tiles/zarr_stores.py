"""What a Zarr store declares: its axes, its no-data value, its place and, in OME-Zarr, its pyramid."""

import base64
import contextlib
import numbers
import struct
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from sspx.errors import ArgumentError
from sspx.files import Georeference, Meaning
from sspx.files.projections import georeference_of
from sspx.files.readers.decoding import RefusalError, decoding
from sspx.tiles.samples import Samples, file_samples, guess_axes

_AXES = dict.fromkeys(("y", "lat", "latitude"), "Y") | dict.fromkeys(("x", "lon", "longitude"), "X")
_AXES |= dict.fromkeys(("c", "s", "band", "bands", "channel", "channels"), "C")
_FIRST_OME_AXES = "tczyx"  # before version 0.3, OME-Zarr named none
# Our own attribute, those of the "spatial" and "proj" conventions, and GDAL's.
_PLACE_PREFIXES = ("geotiff", "spatial:transform", "spatial:registration", "proj:", "_CRS", "crs", "transform")
_CRS_KEYS = ("proj:wkt2", "proj:code", "proj:projjson", "_CRS", "crs_wkt", "crs")
_SAME_PLACE = 0.25  # in pixels: coordinates are often stored as float32


def open_store(path: Path, name: str, level: int, channel_axis: int | None) -> tuple[Samples, Meaning, dict[str, Any]]:
    """The samples of an array, or of a level of an OME-Zarr image, with their `meaning_of` and `place_of`."""
    with decoding(path):
        if not _is_store(path):
            raise RefusalError("it is a folder, but not a Zarr store")
        node: Any = zarr.open(path, mode="r")
        if "bioformats2raw.layout" in _ome_attributes(node):  # the slide, then its label and its overview
            path, node = path / "0", node["0"]
        if isinstance(node, zarr.Group) and not _pyramid(node):
            raise RefusalError(f"it is a Zarr group; name one of its arrays: {', '.join(sorted(node.keys()))}")
        group: Any = node
        if _pyramid(node):
            folder, levels = path, [entry["path"] for entry in _pyramid(node)["datasets"]]
            members = [node[entry] for entry in levels]
        else:
            group = zarr.open(path.parent, mode="r") if _is_store(path.parent) else None
            folder, levels, members = path.parent, [path.name], [node]
    check_level(level, len(levels))
    array, place = members[level], place_of(members[level], group)
    pyramid = _pyramid(group)
    entry = next((entry for entry in pyramid.get("datasets", ()) if entry["path"] == levels[level]), None)
    declared = pyramid.get("axes", _FIRST_OME_AXES[-array.ndim :]) if entry else ()
    names = [axis["name"] if isinstance(axis, Mapping) else axis for axis in declared]
    axes = axes_of(array, name, channel_axis, names)
    if entry and names:
        place |= _ome_place(pyramid, entry, declared, axes)
    samples = file_samples(path, partial(zarr.open_array, folder / levels[level], mode="r"), axes)
    return samples, meaning_of(array, group), place


def check_level(level: int, n_levels: int) -> None:
    """Refuse a level that a pyramid does not have."""
    if level >= n_levels:
        wanted = f"from 0 to {n_levels - 1}" if n_levels > 1 else "0, because the image is not a pyramid"
        raise ArgumentError("level", f"must be {wanted}, got {level}")


def axes_of(array: Any, name: str, channel_axis: int | None, names: Any = None) -> str:
    """The axes by the names given, by the array's own or, where neither tells, by its shape."""
    names = names or _dimension_names(array)
    axes = "".join(_AXES.get(str(axis).lower(), ".") for axis in names)
    if len(axes) != array.ndim or not axes.count("Y") == axes.count("X") == 1 or not array.size:
        return guess_axes(array.shape, name, channel_axis)
    if channel_axis is not None and -len(axes) <= channel_axis < len(axes) and axes[channel_axis] == ".":
        axes = "".join("C" if axis == channel_axis % len(axes) else letter for axis, letter in enumerate(axes))
    others = [axis for axis, letter in enumerate(axes) if letter == "." and array.shape[axis] > 1]
    if others == [2] and array.ndim == 3:
        return axes[:2] + "C"
    if others:
        raise ArgumentError(name, f"has {array.shape[others[0]]} planes along {names[others[0]]}; save one alone")
    return axes


def _dimension_names(array: Any) -> Any:
    return getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS") or ()


def meaning_of(array: Any, group: Any = None) -> Meaning:
    """An array's no-data value, and the names that OME-Zarr or rioxarray gives to its bands."""
    names = array.attrs.get("long_name")
    with contextlib.suppress(AttributeError, KeyError, TypeError):
        names = [channel.get("label") for channel in _ome_attributes(group)["omero"]["channels"]]
    band_names = tuple(str(name or "") for name in names) if isinstance(names, list | tuple) else None
    return Meaning(no_data=_no_data_of(array), band_names=band_names)


def _no_data_of(array: Any) -> float | None:
    """The value that an array's attributes declare or, where that is meant as one, its fill value."""
    for key in ("_FillValue", "nodata"):
        with contextlib.suppress(KeyError, TypeError, ValueError):
            return float(array.attrs[key])
        with contextlib.suppress(KeyError, TypeError, ValueError, struct.error):  # xarray's floats in Zarr 3
            return struct.unpack("<d", base64.b64decode(array.attrs[key], validate=True))[0]
    fill = array.metadata.fill_value
    # In Zarr 2, xarray and GDAL put the value there. Elsewhere a fill value is only the default, usually 0.
    is_declared = "_ARRAY_DIMENSIONS" in array.attrs and (fill or {"grid_mapping", "_CRS"} & array.attrs.keys())
    return float(fill) if isinstance(fill, numbers.Real) and (is_declared or fill != fill) else None


def place_of(array: Any, group: Any = None) -> dict[str, Any]:
    """The attributes that put an array on the map: its own, its group's, or those of its CF grid mapping."""
    attributes = {**(group.attrs if group is not None and not _pyramid(group) else {}), **array.attrs}
    place = {key: value for key, value in attributes.items() if key.startswith(_PLACE_PREFIXES)}
    with contextlib.suppress(KeyError, TypeError, ValueError):
        mapping = group[array.attrs.get("grid_mapping", "spatial_ref")].attrs
        place["proj:wkt2"] = mapping["crs_wkt"]
        x, x_per_col, x_per_row, y, y_per_col, y_per_row = map(float, mapping["GeoTransform"].split())
        place["spatial:transform"] = [x_per_col, x_per_row, x, y_per_col, y_per_row, y]
    if any(key in place for key in _CRS_KEYS):
        with contextlib.suppress(KeyError, TypeError, ValueError):
            _follow_coordinates(place, array, group)
    return place


def _follow_coordinates(place: dict[str, Any], array: Any, group: Any) -> None:
    """Take the transform from the coordinates of the pixels' centres. After a crop, xarray keeps the old transform."""
    names = {_AXES.get(str(name).lower()): name for name in _dimension_names(array)}
    x, y = (np.asarray(group[names[axis]][:], float) for axis in "XY")
    if min(x.size, y.size) < 2 or max(x.ndim, y.ndim) > 1:
        return
    width, height = (float(along[-1] - along[0]) / (len(along) - 1) for along in (x, y))
    measured = (width, 0.0, float(x[0]) - width / 2, 0.0, height, float(y[0]) - height / 2)
    a, b, c, d, e, f = place.get("spatial:transform", [np.nan, 0, 0, 0, 0, 0])[:6]
    if b or d or (_are_centres(x, c, a) and _are_centres(y, f, e)):
        return
    place.pop("spatial:transform", None)
    place.pop("spatial:registration", None)
    if _are_centres(x, measured[2], width) and _are_centres(y, measured[5], height):  # they are evenly spaced
        place["spatial:transform"] = list(measured)


def _are_centres(coordinates: np.ndarray, edge: float, step: float) -> bool:
    centres = edge + step * (np.arange(len(coordinates)) + 0.5)
    return bool(np.abs(coordinates - centres).max() <= _SAME_PLACE * abs(step))


def tiff_meaning(place: Mapping[str, Any]) -> Meaning:
    """The same place for a TIFF. GeoTIFF's own tags are kept as they are; any other place needs the ``maps`` extra."""
    if tags := dict(place.get("geotiff", {})):
        return Meaning(orientation=tags.pop("orientation", 1), georeference=Georeference(**tags))
    if not (transform := place.get("spatial:transform") or place.get("transform")):
        return Meaning()
    crs = next((place[key] for key in _CRS_KEYS if place.get(key)), None)
    try:
        a, b, c, d, e, f = map(float, transform[:6])
        if place.get("spatial:registration") == "node":  # the transform is of the pixels' centres
            c, f = c - (a + b) / 2, f - (d + e) / 2
        crs = crs.get("wkt", crs) if isinstance(crs, dict) else crs
        return Meaning(georeference=georeference_of((a, b, c, d, e, f), crs))
    except (TypeError, ValueError) as error:
        problem = f"has a place that a GeoTIFF cannot hold ({str(error)[:80]}); write the labels as .zarr"
        raise ArgumentError("image", problem) from error


def _is_store(path: Path) -> bool:
    return any((path / name).exists() for name in ("zarr.json", ".zarray", ".zgroup"))


def _ome_attributes(node: Any) -> Mapping[str, Any]:
    attributes: Any = node.attrs if isinstance(node, zarr.Group) else {}
    return attributes.get("ome", attributes)


def _pyramid(group: Any) -> Mapping[str, Any]:
    multiscales = _ome_attributes(group).get("multiscales")
    return multiscales[0] if isinstance(multiscales, list) and multiscales else {}


def _ome_place(pyramid: Mapping[str, Any], level: Mapping[str, Any], declared: Any, axes: str) -> dict[str, Any]:
    """OME's axes, scale and translation, for the rows and columns alone."""
    kept = (axes.index("Y"), axes.index("X"))
    steps = [*level.get("coordinateTransformations", ()), *pyramid.get("coordinateTransformations", ())]
    return {
        "axes": [declared[axis] for axis in kept],
        "coordinateTransformations": [
            {"type": step["type"], step["type"]: [step[step["type"]][axis] for axis in kept]}
            for step in steps
            if step["type"] in step
        ],
    }
