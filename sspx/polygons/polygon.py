"""A polygon with holes, which stands for a superpixel or for a piece of a figure."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sspx.summaries import summarise


class Polygon(NamedTuple):
    """One 4-connected piece of a region or of a figure.

    Each ring is a float (k, 2) array of (row, col) whose last point repeats its first. Pixel centres are whole numbers,
    so the frame lies at −0.5. On the screen, rows running down, the piece is to the left of every ring: the outline
    runs anticlockwise and the holes clockwise.
    """

    outline: np.ndarray
    holes: list[np.ndarray]

    def __repr__(self) -> str:
        return summarise(self)


def assemble_polygons(pieces: Iterable[Iterable[np.ndarray]]) -> list[Polygon]:
    """A `Polygon` from the rings of each piece, given in any order. The largest outline comes first.

    Examples
    --------
    >>> triangle = np.array([[0, 0], [9, 0], [0, 9], [0, 0]])
    >>> (polygon,) = assemble_polygons([[1 + triangle[::-1] / 3, triangle]])
    >>> polygon.outline is triangle, len(polygon.holes)
    (True, 1)
    """
    ordered = (sorted(rings, key=signed_area, reverse=True) for rings in pieces)
    return sorted((Polygon(rings[0], rings[1:]) for rings in ordered), key=lambda p: -signed_area(p.outline))


def signed_area(ring: np.ndarray) -> float:
    """The area that a ring encloses: positive for an outline, negative for a hole."""
    points = ring - ring[0]  # a small ring far from the origin would lose its area to rounding
    return float(points[:-1, 0] @ points[1:, 1] - points[1:, 0] @ points[:-1, 1]) / 2
