"""Regions as GeoJSON (RFC 7946)."""

from __future__ import annotations

import itertools
import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sspx.errors import ArgumentError
from sspx.files.atomic import PathLike, atomic_path
from sspx.files.exif import turn_back
from sspx.files.meaning import Meaning
from sspx.files.projections import NowhereError, locator
from sspx.inputs import gate
from sspx.polygons.geography import Locate, cut_at_antimeridian, locate_rings
from sspx.polygons.polygon import Polygon, signed_area
from sspx.polygons.tracing import trace_polygons

_REGIONS_AT_ONCE = 2000  # shares out the cost of a call to GDAL, and keeps the memory for coordinates small


def write_geojson(
    path: PathLike,
    labels: ArrayLike,
    *,
    like: Meaning | None = None,
    tolerance: float = 0,
    properties: Mapping[str, ArrayLike] | None = None,
) -> None:
    """Write a feature for each region atomically, with its `label` and its `area` in pixels.

    Parameters
    ----------
    labels, tolerance
        As for `trace_polygons`. A region of several pieces, or one that the antimeridian cuts, is a MultiPolygon.
    like
        The meaning of the image that was segmented. If that has a georeference, coordinates are longitude and latitude,
        which needs the ``maps`` extra. Otherwise they are (x, y) in pixels from the top left corner, as in QuPath.
    properties
        More columns, each with a value for every region in order of ascending label, like those of `region_table`.
        NaN and infinity become null.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_geojson(path := pathlib.Path(folder, "a.geojson"), [[4, 4, 6]], properties={"crop": ["rye", "oats"]})
    ...     feature = json.loads(path.read_text())["features"][1]
    >>> feature["geometry"]["coordinates"], feature["properties"]["crop"]
    ([[[2, 0], [3, 0], [3, 1], [2, 1], [2, 0]]], 'oats')
    """
    indices, label = gate.as_labels(labels)
    columns = {"label": label.tolist(), "area": np.bincount(indices[indices >= 0]).tolist()}
    place = like.georeference if like else None
    if like and place:  # a georeference is of the rows as they were stored
        indices = turn_back(indices, like.orientation)
    else:  # QuPath would make annotations of them, which it handles slowly in thousands, and shows a name only
        columns |= {"objectType": ["detection"] * len(label), "name": label.astype(str).tolist()}
    for name, values in (properties or {}).items():
        if np.shape(values) != label.shape:
            problem = f"must have a value for each of the {len(label)} labels; {name!r} has shape {np.shape(values)}"
            raise ArgumentError("properties", problem)
        columns[name] = [_plain(value) for value in np.ma.asarray(values).tolist()]

    regions = list(trace_polygons(indices, tolerance=tolerance).values())
    try:
        _write_features(path, _geometries(regions, locator(place) if place else None), columns)
    except NowhereError as error:
        raise ArgumentError("like", f"is of no use, as {error}; leave it out for coordinates in pixels") from error


def _write_features(path: PathLike, geometries: Iterator[dict[str, Any]], columns: dict[str, list[Any]]) -> None:
    with atomic_path(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        file.write('{"type":"FeatureCollection","features":[')
        for row, geometry in enumerate(geometries):
            values = {name: column[row] for name, column in columns.items()}
            feature = {"type": "Feature", "properties": values, "geometry": geometry}
            file.write((",\n" if row else "\n") + json.dumps(feature, separators=(",", ":"), allow_nan=False))
        file.write("\n]}\n")


def _plain(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _geometries(regions: list[list[Polygon]], locate: Locate | None) -> Iterator[dict[str, Any]]:
    for first in range(0, len(regions), _REGIONS_AT_ONCE):
        batch = regions[first : first + _REGIONS_AT_ONCE]
        in_pixels = [ring[:, ::-1] + 0.5 for region in batch for outline, holes in region for ring in (outline, *holes)]
        rings = iter(locate_rings(in_pixels, locate) if locate else [ring.astype(int) for ring in in_pixels])
        for region in batch:
            polygons = [list(itertools.islice(rings, 1 + len(polygon.holes))) for polygon in region]
            parts = [_right_handed(polygon) for polygon in (cut_at_antimeridian(polygons) if locate else polygons)]
            is_single = len(parts) == 1
            yield {"type": "Polygon" if is_single else "MultiPolygon", "coordinates": parts[0] if is_single else parts}


def _right_handed(rings: list[np.ndarray]) -> list[Any]:
    """The outline anticlockwise and the holes clockwise, with y upwards (section 3.1.6)."""
    return [ring[:: 1 if (signed_area(ring) > 0) == (at == 0) else -1].tolist() for at, ring in enumerate(rings)]
