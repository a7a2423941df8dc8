"""The lossy encoder's strategy: how hard to search at each effort, and which region settings to try."""

import math
from enum import Enum
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from sspx.apps.compression.encoder.regions.choice import RegionSettings


class Content(Enum):
    """What kind of picture it is."""

    PHOTOGRAPH = 0
    MIXED = 1  # a photograph with drawn parts, such as a caption, a plain ground or a cut-out's shadow
    FLAT = 2  # a depth map, a drawing or a screenshot


class Preset(NamedTuple):
    """The settings for one value of `effort`."""

    is_coarse: bool  # whether the outlines of photographs always run on cells of 2 x 2
    search_level: int  # 0 to 2: how often borders are refined, and how many modes blocks try
    lambda_scales: tuple[float, ...]  # of the outlines, to try on a photograph
    n_drafts: int  # from which the perceptual model learns
    margins: tuple[float, float]  # of `residual/refinement.py`, for PSNR and for looks
    tolerance: float  # how much of a budget may go unused
    n_passes: int  # spent on getting within that


PRESETS = (
    Preset(True, 0, (1,), 0, (0, 0), 0.08, 3),
    Preset(True, 1, (1,), 1, (0, 0), 0.05, 4),
    Preset(False, 1, (1,), 2, (0.3, 0), 0.04, 4),
    Preset(False, 2, (0.7, 1.4, 1), 3, (0.5, 0.3), 0.015, 8),
    Preset(False, 2, (0.5, 3, 2, 0.7, 1.4, 0.85, 1.2, 1), 5, (1, 0.6), 0.005, 14),
)
NO_OUTLINES = RegionSettings(4, math.inf)
_HIGH_RATE_LAMBDA = 200  # below this, a photograph gains little from outlines
_LOOKS_SCALE = 2  # under the perceptual weights, edges hide errors, so outlines must save this much more
_SOFTNESS = {1: 2, 2: 1}  # of a photograph's edges, by cell
_LARGE = 1_500_000  # pixels from which fewer settings are tried: edges are soft, and time matters
_FLAT_FRACTION = 0.55  # of pixels on a straight ramp with their neighbours; a photograph has fewer, or few sharp edges
_DRAWN_FRACTION, _RAMP_LENGTH = 2e-4, 5  # of pixels on a sharp edge, beside an exact ramp of this many
_MIXED_LAMBDA_SCALE = 0.7
_FLAT_LAMBDA_SCALES = (1.6, 1, 3, 6, 0.7)


def classify(samples: np.ndarray) -> Content:
    """The content of samples (C, H, W), judging by up to 200 rows."""
    curvature = np.abs(np.diff(samples[:, :: samples.shape[1] // 200 + 1], 2)).max(0)
    smooth, gentle, sharp = np.histogram(curvature, (0, 2.99, 16.99, np.inf))[0]
    if smooth >= _FLAT_FRACTION * curvature.size and 2 * sharp >= gentle:
        return Content.FLAT
    is_ramp = ndimage.maximum_filter1d(curvature, _RAMP_LENGTH) < 0.5
    is_drawn = (curvature >= 17) & ndimage.maximum_filter1d(is_ramp, 2 * _RAMP_LENGTH + 1)
    return Content.MIXED if is_drawn.sum() >= _DRAWN_FRACTION * curvature.size else Content.PHOTOGRAPH


def settings_to_try(
    preset: Preset, n_pixels: int, content: Content, for_looks: bool, rd_lambda: float
) -> list[RegionSettings]:
    """The region settings that may be best at about this lambda, the quickest first."""
    is_thorough, factor = len(preset.lambda_scales) > 1, _LOOKS_SCALE if for_looks else 1
    if content is Content.FLAT:
        is_brief = n_pixels > _LARGE or (for_looks and not is_thorough)
        scales = _FLAT_LAMBDA_SCALES[: 1 if is_brief else 2 + 2 * preset.search_level]
        return [*(RegionSettings(1, factor * scale) for scale in scales), NO_OUTLINES]
    coarse, fine = (
        [RegionSettings(cell, factor * scale, _SOFTNESS[cell], is_photo=True) for scale in preset.lambda_scales]
        for cell in (2, 1)
    )
    is_high_rate = rd_lambda < _HIGH_RATE_LAMBDA
    drawn = [fine[0]._replace(lambda_scale=_MIXED_LAMBDA_SCALE)] * (for_looks and content is Content.MIXED)
    if is_thorough:
        return [NO_OUTLINES, *coarse, *(fine + drawn) * (n_pixels <= _LARGE)]
    quickest = [NO_OUTLINES] if is_high_rate else coarse
    if preset.is_coarse or n_pixels > _LARGE:
        return quickest
    if for_looks:
        return quickest + drawn
    return [NO_OUTLINES, *fine] if is_high_rate else coarse + fine
