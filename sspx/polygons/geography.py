"""Rings in longitude and latitude: bent as the projection bends them, and cut at the antimeridian (RFC 7946, 3.1.9).

Every new vertex is computed from its edge's two ends alone, in either order alike, so neighbours still share borders.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sspx.extras import require

Locate = Callable[[np.ndarray], np.ndarray]

# How far an edge may stray from its true course, as a share of its least possible distance to another vertex. That
# distance is a pixel for an edge along the pixels' sides.
_SAG = 0.05
_MOST_HALVINGS = 32  # only an edge that grazes a pole needs so many
_DEGREE_STEP = 2.0**-40  # coordinates are multiples of this, so that adding 360 rounds nothing


def locate_rings(rings: Sequence[np.ndarray], locate: Locate) -> list[np.ndarray]:
    """Closed rings of whole (x, y) as longitude and latitude, with longitudes that run on past ±180 and never jump.

    GeoJSON's edges are straight in degrees, so an edge is halved until it stays close to its course on the image.
    """
    points = np.concatenate(rings)
    is_last = np.zeros(len(points), bool)
    is_last[np.cumsum([len(ring) for ring in rings]) - 1] = True
    steps = np.diff(points, axis=0, append=points[-1:]).astype(np.int64)
    allowed = _SAG * np.gcd(*steps.T) / np.maximum(np.hypot(*steps.T), 1)
    degrees, doubtful = _snapped(locate(points)), np.flatnonzero(~is_last)
    for _ in range(_MOST_HALVINGS):
        middle = (points[doubtful] + points[doubtful + 1]) / 2
        start, true, end = degrees[doubtful], _snapped(locate(middle)), degrees[doubtful + 1]
        drawn = (start + end) / 2 + np.round((end - start) / 360) * (180, 0)  # the short way round
        pixel = (_apart(start, true) + _apart(true, end)) / np.hypot(*(points[doubtful + 1] - points[doubtful]).T)
        to_pole = np.cos(np.radians(true[:, 1])) / 2
        bent = _apart(drawn, true) > allowed[doubtful] * np.minimum(pixel, to_pole)
        if not bent.any():
            break
        at = doubtful[bent] + 1
        points, degrees = np.insert(points, at, middle[bent], 0), np.insert(degrees, at, true[bent], 0)
        allowed, is_last = np.insert(allowed, at, allowed[at - 1]), np.insert(is_last, at, False)
        doubtful = ((at + np.arange(len(at)))[:, None] - [1, 0]).ravel()
    jumps = np.round(np.diff(degrees[:, 0], prepend=0) / 360)
    jumps[1:][is_last[:-1]] = 0
    turns = np.split(np.cumsum(jumps), np.flatnonzero(is_last)[:-1] + 1)
    located = np.split(degrees, np.flatnonzero(is_last)[:-1] + 1)
    return [ring - np.outer(turn - turn[0], (360, 0)) for ring, turn in zip(located, turns, strict=True)]


def cut_at_antimeridian(polygons: list[list[np.ndarray]]) -> list[list[np.ndarray]]:
    """One region's polygons, each an outline and then its holes from `locate_rings`, within ±180."""
    rings = list(itertools.chain(*polygons))
    if all(np.abs(ring[:, 0]).max() <= 180 and ring[0, 0] == ring[-1, 0] for ring in rings):
        return polygons
    shapely = require("shapely", "maps", purpose="a polygon across the antimeridian")
    areas = [[_enclosed(shapely, ring) for ring in polygon] for polygon in polygons]
    whole = shapely.union_all([outline.difference(shapely.union_all(holes)) for outline, *holes in areas])
    return [[np.array(ring.coords) for ring in shapely.get_rings(part)] for part in _surfaces(shapely, whole)]


def _enclosed(shapely: Any, ring: np.ndarray) -> Any:
    """What a ring encloses, cut into turns of 360 degrees that are then laid on each other."""
    ring = _with_crossings(ring)
    if turn := ring[-1, 0] - ring[0, 0]:  # it goes round a pole, and is closed through it from its nearest vertex
        pole = np.copysign(90, ring[:, 1].mean())
        nearest = np.argmax(ring[:-1, 1] * pole)
        ring = np.vstack([ring[nearest:-1], ring[: nearest + 1] + np.array([turn, 0])])
        ring = np.vstack([ring, (ring[-1, 0], pole), (ring[0, 0], pole)])
    turns = range(int((ring[:, 0].min() + 180) // 360), int((ring[:, 0].max() + 180) // 360) + 1)
    shifted = [shapely.make_valid(shapely.Polygon(ring - (360 * turn, 0))) for turn in turns]
    parts = shapely.intersection(_surfaces(shapely, shifted), shapely.box(-180, -90, 180, 90))
    return shapely.union_all(_surfaces(shapely, parts))


def _with_crossings(ring: np.ndarray) -> np.ndarray:
    """The ring with a vertex wherever it crosses the antimeridian."""
    eastward = ring[:-1, :1] < ring[1:, :1]
    west, east = np.where(eastward, ring[:-1], ring[1:]), np.where(eastward, ring[1:], ring[:-1])
    meridian = (west[:, 0] + 180) // 360 * 360 + 180
    at = np.flatnonzero(meridian < east[:, 0])
    share = (meridian[at] - west[at, 0]) / (east[at, 0] - west[at, 0])
    return np.insert(ring, at + 1, np.column_stack([meridian[at], west[at, 1] + share * (east - west)[at, 1]]), 0)


def _surfaces(shapely: Any, geometries: Any) -> list[Any]:
    """The polygons among the results of a cut, without its lines and points."""
    return [part for part in shapely.get_parts(shapely.get_parts(geometries)) if part.area]


def _snapped(degrees: np.ndarray) -> np.ndarray:
    """A grid whose outer pixels are centred on a pole reaches past it."""
    return np.round(degrees.clip((-np.inf, -90), (np.inf, 90)) / _DEGREE_STEP) * _DEGREE_STEP


def _apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Half the chord between points on the unit sphere, by the haversine formula."""
    east, north = np.sin(np.radians(np.abs(second - first)) / 2).T
    return np.sqrt(north**2 + np.cos(np.radians(first[:, 1])) * np.cos(np.radians(second[:, 1])) * east**2)
