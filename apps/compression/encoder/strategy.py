"""The lossy encoder's strategy: how hard to search at each effort, and which region settings to try."""

import math
from typing import NamedTuple

import numpy as np

from sspx.apps.compression.encoder.regions.choice import RegionSettings
from sspx.apps.compression.format.residual.transform import MIN_SIDE


class Preset(NamedTuple):
    """The settings for one value of `effort`."""

    is_coarse: bool  # whether the outlines of photographs always run on cells of 2 x 2
    search_level: int  # 0 to 2: how often borders are refined, and how many modes blocks try
    lambda_scales: tuple[float, ...]  # of the outlines, to try on a photograph
    n_drafts: int  # from which the perceptual model learns
    margins: tuple[float, float]  # of `residual/refinement.py`, for PSNR and for looks
    tolerance: float  # how much of a budget may go unused
    n_passes: int  # spent on getting within that
    is_large: bool = False  # whether the whole picture is, of which a stream may be one tile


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
_LARGE = 1_500_000  # pixels from which less is tried: edges are soft, and time matters
_SMOOTH, _SHARP = 2.99, 16.99  # second differences, on the scale of 8-bit samples
_FLAT_FRACTION = 0.55  # of pixels on a straight ramp with their neighbours; a photograph has fewer, or few sharp edges
_DRAWN_FRACTION, _RAMP_LENGTH = 2e-4, 5  # of pixels on a sharp edge, beside an exact ramp of this many
_DRAWN_LAMBDA_SCALE = 0.7
_FLAT_LAMBDA_SCALES = (1.6, 1, 3, 6, 0.7)


def choose_preset(effort: int, shape: tuple[int, int]) -> Preset:
    """The settings for a whole picture of this coded size. A strip thinner than a block is slow for its pixels."""
    preset = PRESETS[max(effort - (min(shape) < MIN_SIDE), 0)]
    return preset._replace(is_large=True, n_drafts=(preset.n_drafts + 1) // 2) if math.prod(shape) > _LARGE else preset


def is_flat(samples: np.ndarray) -> bool:
    """Whether samples (C, H, W) are like a depth map, a drawing or a screenshot, and unlike a photograph."""
    curvature = _curvature(samples)
    smooth, gentle, sharp = np.histogram(curvature, (0, _SMOOTH, _SHARP, np.inf))[0]
    return bool(smooth >= _FLAT_FRACTION * curvature.size and 2 * sharp >= gentle)


def has_drawn_edges(samples: np.ndarray) -> bool:
    """Whether a photograph has drawn parts, such as a caption, a plain ground or a cut-out's shadow."""
    from scipy import ndimage

    curvature = _curvature(samples)
    is_ramp = ndimage.maximum_filter1d(curvature, _RAMP_LENGTH) < 0.5
    is_drawn = (curvature >= _SHARP) & ndimage.maximum_filter1d(is_ramp, 2 * _RAMP_LENGTH + 1)
    return bool(is_drawn.sum() >= _DRAWN_FRACTION * curvature.size)


def _curvature(samples: np.ndarray) -> np.ndarray:
    """The size of the second differences along up to 200 rows."""
    return np.abs(np.diff(samples[:, :: samples.shape[1] // 200 + 1], 2)).max(0)


def settings_to_try(preset: Preset, flat: bool, drawn: bool, for_looks: bool, rd_lambda: float) -> list[RegionSettings]:
    """The region settings that may be best at about this lambda, the quickest first."""
    is_thorough, factor = len(preset.lambda_scales) > 1, _LOOKS_SCALE if for_looks else 1
    if flat:
        is_brief = preset.is_large or (for_looks and not is_thorough)
        scales = _FLAT_LAMBDA_SCALES[: 1 if is_brief else 2 + 2 * preset.search_level]
        return [*(RegionSettings(1, factor * scale) for scale in scales), NO_OUTLINES]
    coarse, fine = (
        [RegionSettings(cell, factor * scale, _SOFTNESS[cell], is_photo=True) for scale in preset.lambda_scales]
        for cell in (2, 1)
    )
    is_high_rate = rd_lambda < _HIGH_RATE_LAMBDA
    for_drawn = [fine[0]._replace(lambda_scale=_DRAWN_LAMBDA_SCALE)] * drawn
    if is_thorough:
        return [NO_OUTLINES, *coarse, *fine * (not preset.is_large), *for_drawn]
    quickest = [NO_OUTLINES] if is_high_rate else coarse
    if preset.is_coarse:
        return quickest
    if for_looks or preset.is_large:
        return quickest + for_drawn
    return [NO_OUTLINES, *fine] if is_high_rate else coarse + fine
