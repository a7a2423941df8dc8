"""One answer of contour closure, and the forms that its outline takes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import imagecodecs
import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx import Polygon
from sspx.apps.closure.outline.finishing import Finisher
from sspx.apps.closure.outline.patching import as_alpha
from sspx.apps.closure.outline.polygons import OPAQUE, trace_polygons
from sspx.apps.closure.ranking import Measures
from sspx.apps.saliency import Box, fit_shape

PREVIEW_PIXELS = 200_000  # of a figure in a notebook or on a contact sheet


@dataclass(frozen=True, eq=False)
class Figure:
    """A candidate for the foreground: "figure" as in figure and ground.

    The arrays of the image's size are made on first use, so that ten figures of a large photograph cost no more than
    the ones you look at.

    Attributes
    ----------
    superpixels : 1-D array
        The nodes of the gap graph that make up the figure.
    cost
        The closure cost: the gap along their outline, divided by their area.
    score
        From 0 to 1: its F-measure against the saliency, as revised by any hints.
    confidence
        From 0 to 1: a prediction of its F-measure against a person's outline. In a batch, review the lowest first.
    shape
        The image's (H, W).
    """

    superpixels: np.ndarray = field(repr=False)
    cost: float
    score: float
    confidence: float
    shape: tuple[int, int]
    _window: Box = field(repr=False)  # the part of the image that was looked at
    _sketch: np.ndarray = field(repr=False)  # the opacity in that window, at the working size
    _finish: Callable[[np.ndarray], np.ndarray] = field(repr=False)  # brings the sketch to the window's size

    def __repr__(self) -> str:
        return f"<Figure of {len(self.superpixels)} superpixels in {self.shape}, confidence {self.confidence:.2f}>"

    def _repr_png_(self) -> bytes:
        """What a notebook shows: the matte."""
        return bytes(imagecodecs.png_encode(self.preview(fit_shape(self.shape, PREVIEW_PIXELS))))

    @classmethod
    def of(cls, superpixels: np.ndarray, measures: Measures, sketch: np.ndarray, finisher: Finisher) -> Figure:
        shape = finisher.hints.shape
        return cls(superpixels, *measures, shape, Box.whole(shape), sketch, finisher.finish)

    @classmethod
    def from_alpha(cls, alpha: ArrayLike) -> Figure:
        """A mask (booleans, or 0 and 1) or a uint8 opacity of your own, as a figure for the exports.

        It has no superpixels and no cost, and its score and confidence are 1.

        Examples
        --------
        >>> len(Figure.from_alpha(np.eye(2, dtype=bool)).polygons)
        2
        """
        checked = as_alpha(alpha, "alpha")
        rows, cols = checked.shape
        return cls(np.zeros(0, np.intp), 0.0, 1.0, 1.0, (rows, cols), Box.whole((rows, cols)), checked, np.asarray)

    @sspx.cached_property
    def alpha(self) -> np.ndarray:
        """(H, W) uint8: how much of each pixel the figure covers, from 0 to 255."""
        return _placed(self._finish(self._sketch), self._window, self.shape)

    def preview(self, shape: tuple[int, ...]) -> np.ndarray:
        """`alpha` at a smaller (rows, cols), without the cost of the full-size outline."""
        window = self._window.scaled(self.shape, shape)
        return _placed(sspx.resize(self._sketch, window.shape), window, shape)

    @sspx.cached_property
    def mask(self) -> np.ndarray:
        """(H, W) bool: the pixels that are at least half covered."""
        return self.alpha >= OPAQUE

    @sspx.cached_property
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
