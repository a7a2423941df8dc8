"""Turning chosen superpixels into pixels that obey the hints."""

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

    def sketch(self, rows: np.ndarray) -> np.ndarray:
        """The uint8 opacity of these superpixels at the working size; all zero if the hints leave none of them."""
        opacity = np.zeros(len(self.source.rows) + 1, np.uint8)
        opacity[rows] = 255
        alpha = self.small_hints.impose(opacity.take(self.labels))
        if self.refine:
            snapped = self.small_hints.impose(snap(alpha, self.small_guide))
            if snapped.max() >= OPAQUE:  # a figure of a few pixels can be outvoted; it then stays as it was
                return snapped
        return alpha

    def finish(self, sketch: np.ndarray) -> np.ndarray:
        """A sketch at the image's size."""
        alpha = self.hints.impose(enlarge(sketch, self.source.guide)) if self.refine else None
        if alpha is None or alpha.max() < OPAQUE:
            alpha = self.hints.impose(sample(sketch, self.hints.shape))
        if self.source.labels.shape == alpha.shape:
            alpha[self.source.labels < 0] = 0
        return alpha
