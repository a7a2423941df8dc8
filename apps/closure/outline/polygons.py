"""Sub-pixel polygons, with their holes, from a figure's opacity."""

import numpy as np

from sspx import Polygon, assemble_polygons
from sspx.apps.saliency import Box

OPAQUE = 128  # the least opacity of a pixel in the mask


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
    return assemble_polygons(rings.values())
