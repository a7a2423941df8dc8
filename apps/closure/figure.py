"""One answer of contour closure, and the forms that its outline takes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sspx.apps.closure.polygons import OPAQUE, Polygon, trace_polygons


@dataclass(frozen=True, eq=False)
class Figure:
    """A candidate for the foreground.

    The arrays of the image's size are made on first use, so that ten figures of a large photograph cost no more than
    the ones you look at.

    Attributes
    ----------
    superpixels : 1-D array
        The nodes of the gap graph that make up the figure.
    cost
        Their gap over their area, as the graph has them.
    score
        From 0 to 1: the F-measure that the figure can expect, given the saliency and the hints.
    shape
        The image's (H, W).
    """

    superpixels: np.ndarray = field(repr=False)
    cost: float
    score: float
    shape: tuple[int, int]
    _draw: Callable[[], np.ndarray] = field(repr=False)

    @cached_property
    def alpha(self) -> np.ndarray:
        """(H, W) uint8: how much of each pixel the figure covers, from 0 to 255."""
        return self._draw()

    @cached_property
    def mask(self) -> np.ndarray:
        """(H, W) bool: the pixels that are at least half covered."""
        return self.alpha >= OPAQUE

    @cached_property
    def polygons(self) -> list[Polygon]:
        """The pieces of the mask with their holes, to a fraction of a pixel, the largest first."""
        return trace_polygons(self.alpha)

    @property
    def contours(self) -> list[np.ndarray]:
        """Every ring of `polygons`, as closed (k, 2) arrays of (row, col): outlines anticlockwise, holes clockwise."""
        return [ring for polygon in self.polygons for ring in (polygon.outline, *polygon.holes)]
