"""The lossy encoder's strategy: at what size to code a picture, which region settings to try, and when to stop."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sspx.apps.compression.encoder.encodings import Encoding, RateTarget
from sspx.apps.compression.encoder.lossy import LossyEncoder, RegionSettings
from sspx.apps.compression.encoder.planes import downsample, to_planes
from sspx.apps.compression.encoder.rate_control import RateModel, coarse_search, fine_search, rd_cost_at
from sspx.apps.compression.format.header import MAX_DOWNSCALE, Header


class Preset(NamedTuple):
    """The settings for one value of `effort`."""

    is_coarse: bool  # whether the outlines of photographs always run on cells of 2 x 2
    search_level: int  # 0 to 2: how often borders are refined, and how many directions blocks try
    lambda_scales: tuple[float, ...]  # of the outlines, to try on a photograph
    tolerance: float  # how much of a budget may go unused
    n_passes: int  # spent on getting within that


PRESETS = (
    Preset(True, 0, (1,), 0.08, 3),
    Preset(True, 1, (1,), 0.05, 4),
    Preset(False, 1, (1,), 0.04, 4),
    Preset(False, 2, (0.7, 1.4, 1), 0.015, 8),
    Preset(False, 2, (0.5, 3, 2, 0.7, 1.4, 0.85, 1.2, 1), 0.005, 14),
)
NO_OUTLINES = RegionSettings(4, math.inf)
_HIGH_RATE_LAMBDA = 200  # below this, a photograph gains little from outlines
_NEARBY = 0.6  # the logarithm of how far apart two lambdas can be for files to be compared
_SOFTNESS = {1: 7, 2: 3}  # of a photograph's edges, by cell
_PASSES_AT_HALF_WAY = 3  # for reporting progress
_MIN_BITS_PER_PIXEL = 0.03  # bits per coded pixel; a photograph with fewer is coded at a smaller size
_MIN_DOWNSCALED_SIDE = 64
_LARGE = 3_000_000  # pixels from which a photograph's cells are 2 wide: its edges are soft, and time matters
_FLAT_FRACTION = 0.55  # of pixels on a straight ramp with their neighbours; a photograph has fewer, or few sharp edges
_FLAT_LAMBDA_SCALES = (1.6, 1, 3, 6, 0.7)
_PHOTO_SUPERPIXEL, _FLAT_SUPERPIXEL = 60, 8  # areas; smaller finds thinner things, and takes longer


def is_flat(image: np.ndarray, header: Header) -> bool:
    """Whether a picture looks like a depth map, a drawing or a screenshot, judging by up to 200 rows."""
    rows = image[:: len(image) // 200 + 1, :, : header.n_planes].astype(np.int32)
    curvature = np.abs(np.diff(rows, 2, axis=1)).max(2) * 255 // header.peak
    smooth, gentle, sharp = np.histogram(curvature, (0, 3, 17, 1000))[0]
    return bool(smooth >= _FLAT_FRACTION * curvature.size and 2 * sharp >= gentle)


def encode_lossy(
    image: np.ndarray,
    header: Header,
    target: RateTarget | float,
    regions: np.ndarray | None,
    saliency: np.ndarray | None,
    preset: Preset,
    progress: Callable[[float], object],
) -> Encoding:
    """The best lossy file found for a target, or the file at a lambda."""
    flat = is_flat(image, header)
    downscale, rd_lambda = _choose_downscale(image, header, target, may_downscale=False)
    header = replace(header, downscale=downscale)
    encoder = LossyEncoder(
        image, header, regions, saliency, _FLAT_SUPERPIXEL if flat else _PHOTO_SUPERPIXEL, preset.search_level
    )
    is_large = math.prod(header.coded_shape) > _LARGE
    n_done = 0

    def encode(settings: RegionSettings, rd_lambda: float, base_lambda: float) -> Encoding:
        nonlocal n_done
        progress(n_done / (n_done + _PASSES_AT_HALF_WAY))
        n_done += 1
        return encoder.encode(settings, rd_lambda, base_lambda)

    def settings_at(rd_lambda: float) -> list[RegionSettings]:
        if regions is not None:
            return [RegionSettings(1, 1)]
        return _flat_settings(preset, is_large) if flat else _photo_settings(preset, is_large, rd_lambda)

    encodings = {}
    if isinstance(target, RateTarget):
        first = settings_at(rd_lambda)[0]
        rd_lambda, encoding = coarse_search(partial(encode, first), target, rd_lambda)
        if abs(math.log(rd_lambda / encoding.rd_lambda)) < _NEARBY:
            encodings[first] = encoding
    encodings |= {
        settings: encode(settings, rd_lambda, rd_lambda)
        for settings in settings_at(rd_lambda)
        if settings not in encodings
    }
    settings = min(encodings, key=lambda settings: rd_cost_at(rd_lambda, encodings[settings]))
    if not isinstance(target, RateTarget):
        return encodings[settings]
    tolerance = preset.tolerance * (1 if target.is_size else 0.5)
    n_passes = preset.n_passes * (2 if flat and not is_large else 1)
    return fine_search(partial(encode, settings), target, encodings[settings], tolerance, n_passes)


def _flat_settings(preset: Preset, is_large: bool) -> list[RegionSettings]:
    scales = _FLAT_LAMBDA_SCALES[: 1 if is_large else 2 + 2 * preset.search_level]
    return [*(RegionSettings(1, scale) for scale in scales), NO_OUTLINES]


def _photo_settings(preset: Preset, is_large: bool, rd_lambda: float) -> list[RegionSettings]:
    """The settings to try, the quickest first."""
    coarse, fine = (
        [RegionSettings(cell, scale, _SOFTNESS[cell], is_photo=True) for scale in preset.lambda_scales]
        for cell in (2, 1)
    )
    is_thorough = len(preset.lambda_scales) > 1
    if preset.is_coarse or is_large:
        return [NO_OUTLINES, *coarse] if is_thorough else [NO_OUTLINES] if rd_lambda < _HIGH_RATE_LAMBDA else coarse
    if is_thorough:
        return [NO_OUTLINES, *coarse, *fine]
    return [NO_OUTLINES, *fine] if rd_lambda < _HIGH_RATE_LAMBDA else coarse + fine


def _choose_downscale(
    image: np.ndarray, header: Header, target: RateTarget | float, may_downscale: bool
) -> tuple[int, float]:
    """By how much to downscale the picture, and the first lambda to try. Only a tight budget gives up resolution."""
    if not isinstance(target, RateTarget):
        return 1, target
    planes = to_planes(image[..., : header.n_planes], header.peak)
    rd_lambda = RateModel(planes).lambda_for(target)
    if not (may_downscale and target.is_size and rd_lambda > _HIGH_RATE_LAMBDA):
        return 1, rd_lambda
    ideal = math.sqrt(_MIN_BITS_PER_PIXEL * planes[0].size / (8 * target.limit))
    downscale = max(int(min(ideal, MAX_DOWNSCALE, min(planes.shape[1:]) / _MIN_DOWNSCALED_SIDE)), 1)
    return downscale, rd_lambda if downscale == 1 else RateModel(downsample(planes, downscale)).lambda_for(target)
