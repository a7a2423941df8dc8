"""Turning chosen superpixels into pixels that obey the hints."""

from collections.abc import Callable
from functools import partial

import numpy as np

from sspx.apps.closure.gaps import Source, sample
from sspx.apps.closure.hints import Hints
from sspx.apps.closure.polygons import OPAQUE
from sspx.apps.closure.refinement import enlarge, snap
from sspx.apps.saliency import resize


class Painter:
    """Paints the figures of one solution: at once at the working size, and at full size on demand.

    Parameters
    ----------
    torn : (rows,) boolean array
        Superpixels with hints of both kinds. No cut can obey both, so each of their pixels follows its nearest hint.
    """

    def __init__(self, source: Source, hints: Hints, torn: np.ndarray, refine: bool) -> None:
        self.source, self.hints, self.refine = source, hints, refine
        self.small_guide = resize(source.guide, source.scene.labels.shape)
        self.labels = sample(source.labels, self.small_guide.shape) if refine else source.labels
        self.small_hints = hints.scaled(self.labels.shape)
        if torn.any():
            from scipy.spatial import KDTree

            pixels = np.argwhere(np.append(torn, False)[self.labels])
            inside, outside = self.small_hints.inside, self.small_hints.outside
            self.labels = self.labels.copy()
            self.labels[tuple(pixels[KDTree(outside).query(pixels)[0] < KDTree(inside).query(pixels)[0]].T)] = -1

    def prepare(self, rows: np.ndarray) -> Callable[[], np.ndarray] | None:
        """A function that draws these superpixels' opacity at full size, or None if no pixel of them is left."""
        opacity = np.zeros(len(self.source.rows) + 1, np.uint8)
        opacity[rows] = 255
        alpha = self.small_hints.impose(opacity.take(self.labels))
        if not alpha.any():
            return None
        if self.refine:
            alpha = self.small_hints.impose(_unless_lost(snap(alpha, self.small_guide), alpha))
        return partial(self._at_full_size, alpha)

    def _at_full_size(self, alpha: np.ndarray) -> np.ndarray:
        full = self.hints.impose(enlarge(alpha, self.source.guide)) if self.refine else None
        if full is None or full.max() < OPAQUE:
            full = self.hints.impose(sample(alpha, self.hints.shape))
        if self.source.labels.shape == full.shape:
            full[self.source.labels < 0] = 0
        return full


def _unless_lost(refined: np.ndarray, rough: np.ndarray) -> np.ndarray:
    """A figure of a few pixels can be outvoted; it then stays as it was."""
    return refined if refined.max() >= OPAQUE else rough
