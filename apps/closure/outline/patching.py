"""Correcting a finished outline, such as a saved or hand-painted one, without redrawing the rest of it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx.apps.closure.outline.finishing import Finisher
from sspx.apps.closure.outline.matting import REACH
from sspx.apps.closure.outline.morphology import dilated, pieces_touching
from sspx.apps.closure.outline.polygons import OPAQUE
from sspx.apps.saliency import sample

MARGIN = 3  # working pixels round a change that are redrawn with it, so that none of the old edge is left


def as_alpha(values: ArrayLike, name: str) -> np.ndarray:
    """A mask or a uint8 opacity, as a new uint8 opacity. An array of only 0 and 1 is a mask, whatever its type."""
    array = np.asarray(values)
    if array.ndim == 2 and array.size and array.dtype.kind in "biuf":
        if array.dtype == np.uint8 and array.max() > 1:
            return np.array(array, order="C")
        if (array == (mask := array == 1)).all():
            return np.ascontiguousarray(mask * np.uint8(255))
    problem = f"is {array.dtype} of shape {array.shape}; pass an (H, W) mask, or uint8 opacities from 0 to 255"
    raise sspx.ArgumentError(name, problem)


class Original(NamedTuple):
    """The outline that corrections start from."""

    alpha: np.ndarray  # at the image's size
    small: np.ndarray  # at the working size

    def patched(self, finisher: Finisher, mask: np.ndarray, sketch: np.ndarray) -> np.ndarray:
        """The finished sketch where its working `mask` or a hint differs from the original, and that elsewhere."""
        alpha, hints = finisher.finish(sketch), finisher.hints
        before, small_hints = self.small >= OPAQUE, hints.scaled(mask.shape)
        changed = mask != before
        changed[tuple(small_hints.inside[self.alpha[tuple(hints.inside.T)] < OPAQUE].T)] = True
        changed[tuple(small_hints.outside[self.alpha[tuple(hints.outside.T)] >= OPAQUE].T)] = True
        redrawn = dilated(changed | self._fringe_of(before & ~mask), MARGIN)
        return hints.impose(np.where(sample(redrawn, alpha.shape), alpha, self.alpha))

    def _fringe_of(self, part: np.ndarray) -> np.ndarray:
        """A part of the original's mask, with the strands and the soft edge that hang on it."""
        from scipy import ndimage

        if not part.any():
            return part
        distance, nearest = ndimage.distance_transform_edt(self.small < OPAQUE, return_indices=True)
        return pieces_touching((self.small > 0) & part[tuple(nearest)] & (distance < REACH * max(part.shape)), part)
