"""One answer of contour closure, and the forms that its outline takes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sspx.apps.closure.hints import Box, scale_box
from sspx.apps.closure.polygons import OPAQUE, Polygon, trace_polygons
from sspx.apps.saliency import resize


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
    _window: Box = field(repr=False)  # the part of the image that was looked at
    _sketch: np.ndarray = field(repr=False)  # the opacity in that window, at the working size
    _finish: Callable[[np.ndarray], np.ndarray] = field(repr=False)  # brings the sketch to the window's size

    @cached_property
    def alpha(self) -> np.ndarray:
        """(H, W) uint8: how much of each pixel the figure covers, from 0 to 255."""
        return _placed(self._finish(self._sketch), self._window, self.shape)

    def preview(self, shape: tuple[int, ...]) -> np.ndarray:
        """`alpha` at a smaller (rows, cols), without the cost of the full-size outline."""
        top, left, bottom, right = window = scale_box(self._window, self.shape, shape)
        return _placed(resize(self._sketch, (bottom - top, right - left)), window, shape)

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


def _placed(alpha: np.ndarray, window: Box, shape: tuple[int, ...]) -> np.ndarray:
    top, left, bottom, right = window
    return np.pad(alpha, ((top, shape[0] - bottom), (left, shape[1] - right)))
