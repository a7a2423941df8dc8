"""From a figure's mask at the working size to its opacity at the image's size."""

import numpy as np

import sspx
from sspx.apps.closure.evidence import Evidence
from sspx.apps.closure.hints import Hints
from sspx.apps.closure.outline.matting import matte
from sspx.apps.closure.outline.morphology import outline_band
from sspx.apps.closure.outline.polygons import OPAQUE
from sspx.apps.closure.outline.snapping import antialias, enlarge, snap
from sspx.apps.closure.outline.unmixing import opacity_from_colours
from sspx.apps.saliency import WORKING_PIXELS, fit_shape, sample


class Finisher:
    """Refines the outlines of one picture's figures: at once at the working size, and at full size on demand.

    Parameters
    ----------
    refine
        If not, outlines stay on the superpixels' borders.
    allowed : (H, W) bool, optional
        The only pixels that a figure may have.
    """

    def __init__(
        self, evidence: Evidence, hints: Hints, refine: bool = True, allowed: np.ndarray | None = None
    ) -> None:
        self.picture, self.working_shape, self.key = evidence.analysis.picture, evidence.analysis.shape, evidence.key
        self.hints, self.refine, self.allowed = hints, refine, allowed

    def sketch(self, mask: np.ndarray, is_precise: bool) -> np.ndarray:
        """A mask as uint8 opacity of the same size. Unless it is precise, its outline moves to a change of colour."""
        hints = self.hints.scaled(mask.shape)
        alpha = hints.impose(mask * np.uint8(255))
        if self.refine and not is_precise and not (self.key and self.key.explains(mask)):
            snapped = hints.impose(snap(alpha, self._working_pixels))
            if snapped.max() >= OPAQUE:  # a figure of a few pixels can be outvoted; it then stays as it was
                return snapped
        return alpha

    def finish(self, sketch: np.ndarray) -> np.ndarray:
        """A sketch at the image's size."""
        alpha = self._obeying(self._refined(sketch)) if self.refine else None
        if alpha is None or alpha.max() < OPAQUE:
            alpha = self._obeying(sample(sketch, self.picture.shape).copy())
        return alpha

    @sspx.cached_property
    def _working_pixels(self) -> np.ndarray:
        return self.picture.resized(self.working_shape)

    def _refined(self, sketch: np.ndarray) -> np.ndarray:
        pixels = self.picture.pixels
        if self.key and self.key.explains(sketch >= OPAQUE):
            exact = self.key.exact_mask(sketch >= OPAQUE)
            alpha = antialias(exact * np.uint8(255), pixels)
            alpha = opacity_from_colours(alpha, pixels, outline_band(exact, self.key.edge_width))
            return np.where(exact, np.maximum(alpha, OPAQUE), np.minimum(alpha, OPAQUE - 1))
        if not self.picture.is_photographic:
            return enlarge(sketch, pixels)
        shape = fit_shape(self.picture.shape, WORKING_PIXELS)
        if sketch.shape != shape:
            sketch = enlarge(sketch, self.picture.resized(shape))
        return matte(sketch >= OPAQUE, self.picture)

    def _obeying(self, alpha: np.ndarray) -> np.ndarray:
        alpha = self.hints.impose(alpha)
        if self.allowed is not None:
            alpha *= self.allowed
        return self.picture.zero_hidden(alpha)
