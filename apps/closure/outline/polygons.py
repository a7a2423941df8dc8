"""Sub-pixel polygons, with their holes, from a figure's opacity."""

from typing import NamedTuple

import numpy as np

from sspx.apps.saliency import Box

OPAQUE = 128  # the least opacity of a pixel in the mask


class Polygon(NamedTuple):
    """One 4-connected piece of a figure.

    Each ring is a float (k, 2) array of (row, col) whose last point repeats its first. Pixel centres are whole numbers,
    so the frame lies at −0.5. On the screen, rows running down, the figure is to the left of every ring: the outline
    runs anticlockwise and the holes clockwise.
    """

    outline: np.ndarray
    holes: list[np.ndarray]


def trace_polygons(alpha: np.ndarray) -> list[Polygon]:
    """The level lines at half opacity of a uint8 (H, W) array, grouped by piece, the largest outline first."""
    from scipy import ndimage
    from skimage.measure import find_contours

    if not alpha.any():
        return []
    top, left, bottom, right = Box.around(alpha)
    window = np.pad(alpha[top:bottom, left:right], 1)
    pieces = ndimage.label(window >= OPAQUE)[0]
    rings: dict[int, list[np.ndarray]] = {}
    for ring in find_contours(window, OPAQUE - 0.5, positive_orientation="high"):
        # A point of the ring lies between a pixel of its piece and one of the background.
        piece = max(pieces[tuple(rounded(ring[0]).astype(int))] for rounded in (np.floor, np.ceil))
        rings.setdefault(piece, []).append(ring + np.array([top - 1, left - 1]))
    ordered = (sorted(group, key=signed_area, reverse=True) for group in rings.values())
    return sorted((Polygon(group[0], group[1:]) for group in ordered), key=lambda p: -signed_area(p.outline))


def signed_area(ring: np.ndarray) -> float:
    """The area that a ring encloses: positive for an outline, negative for a hole."""
    return float(ring[:-1, 0] @ ring[1:, 1] - ring[1:, 0] @ ring[:-1, 1]) / 2
