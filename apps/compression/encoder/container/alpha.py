"""The two ways to store alpha in a lossy file.

Soft alpha is a lossy plane, whose clear and opaque samples are exceptions. But where it is soft only along a rim, too
steep to show bands, it is cheaper rounded to a few steps and stored as exceptions altogether.
"""

import math
from typing import NamedTuple

import numpy as np

from sspx.apps.compression.format.container.values import LOSSY_PEAK

_STEP_SCALE = 0.9  # times the square root of lambda
_MIN_STEPS = 2
_RIM_WIDTH, _RIM_SHARE = 5, 0.1  # alpha is a mere rim if at most this share of its soft pixels lie in wider areas
_SPECK_WIDTH = 5


class AlphaRule(NamedTuple):
    """How finely alpha is kept."""

    n_steps: int  # from clear to opaque
    is_always_stepped: bool = False  # for a budget that cannot pay for the outlines of both clear and opaque

    @classmethod
    def for_lambda(cls, rd_lambda: float) -> "AlphaRule":
        return cls(int(np.clip(LOSSY_PEAK / (_STEP_SCALE * math.sqrt(rd_lambda)), _MIN_STEPS, LOSSY_PEAK)))

    def coarser(self) -> "AlphaRule":
        return AlphaRule(self.n_steps // 2 if self.is_always_stepped else self.n_steps, is_always_stepped=True)

    def apply(self, alpha: np.ndarray, opaque: float) -> tuple[np.ndarray, np.ndarray]:
        """A tile's unsigned alpha as it is to be stored, and where it is an exception."""
        from scipy import ndimage

        step, alpha = opaque / self.n_steps, alpha.copy()
        if not self.is_always_stepped:
            for end in (0, opaque):  # faint specks in a clear or opaque area would make its outline dear
                is_near = (alpha >= end - step) & (alpha <= end + step)
                alpha[is_near & ndimage.grey_closing(alpha == end, _SPECK_WIDTH)] = end
            is_soft = (alpha != 0) & (alpha != opaque)
            if ndimage.minimum_filter(is_soft, _RIM_WIDTH).sum() > _RIM_SHARE * is_soft.sum():
                return alpha, ~is_soft
        return np.rint(np.rint(alpha / (step or 1)) * step).astype(alpha.dtype), np.ones(alpha.shape, bool)


CLEAR_OR_OPAQUE = AlphaRule(1, is_always_stepped=True)
