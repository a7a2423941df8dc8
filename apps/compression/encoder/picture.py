"""Encoding one rectangle as a lossy stream: learn the weights, choose the region settings, and meet the target."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from sspx.apps.compression.encoder.encodings import Encoding, RateTarget
from sspx.apps.compression.encoder.lossy import LossyEncoder
from sspx.apps.compression.encoder.rate_control import (
    MAX_LAMBDA,
    RateModel,
    Secant,
    coarse_search,
    fine_search,
    rd_cost_at,
)
from sspx.apps.compression.encoder.regions.choice import RegionSettings
from sspx.apps.compression.encoder.strategy import (
    NO_OUTLINES,
    PRESETS,
    Preset,
    has_drawn_edges,
    settings_to_try,
)

# For each tune, qualities and the binary logarithms of their lambdas.
_QUALITY_SCALES = {
    "psnr": ((0, 75, 90, 100), (13.3, 5.5, 3.4, 0.5)),  # about 25, 37, 41 and 48 dB on photographs
    "looks": ((0, 30, 50, 75, 90, 100), (11, 7, 5.7, 3.5, 1.5, -1.8)),  # SSIMULACRA2 of about 50, 65, 80, 88 and 95
}
_SLOPES = {"psnr": 0.7, "looks": 0.5}  # size falls about as lambda to this power
_USUAL_LOSS, _LOSS_SLOPE = 0.32, 0.61  # the perceptual model's loss on a photograph at a lambda of 1, and its power
_MAX_LAMBDA_CUT = 4  # a picture with more than the usual loss gets a lambda that is smaller by up to this
# Past this lambda SSIMULACRA2 is under about 10, and favours blotches over clean edges. Plain squared error takes over.
COARSEST_FOR_LOOKS, _PSNR_LAMBDA_PER_LOOKS = 800, 3  # the second keeps the size about the same
# So it does for an icon and for a thin strip, in which the metric's coarse scales hardly exist.
_ICON_SIDE, _STRIP_SIDE = 64, 8
_SMALLEST_STREAM = 4  # bytes
_NEARBY = 0.6  # the logarithm of how far apart two lambdas can be for streams to be compared
_PASSES_AT_HALF_WAY = 3  # for reporting progress


def encode_lossy(
    samples: np.ndarray,
    target: RateTarget | float,
    *,
    tune: str,
    preset: Preset,
    regions: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    progress: Callable[[float], object] | None = None,
) -> Encoding:
    """The best stream found for float32 (C, H, W) samples from 0 to 255, for a target or at a lambda.

    `regions` is a partition to code exactly, and `weights` (H, W), up to 1, multiply the pixels' squared errors.
    """
    encoder, rd_lambda = _start(samples, target, tune, preset, regions, weights)
    for_looks, n_done = encoder.header.is_perceptual, 0
    slope, flat = _SLOPES["looks" if for_looks else "psnr"], encoder.is_flat
    drawn = for_looks and not flat and has_drawn_edges(samples)

    def encode(settings: RegionSettings, rd_lambda: float, base_lambda: float, margin: float = 0) -> Encoding:
        nonlocal n_done
        if progress:
            progress(n_done / (n_done + _PASSES_AT_HALF_WAY))
        n_done += 1
        return encoder.encode(settings, rd_lambda, base_lambda, margin)

    def candidates(rd_lambda: float) -> list[RegionSettings]:
        if regions is not None:
            return [RegionSettings(1, 1)]
        return settings_to_try(preset, flat, drawn, for_looks, rd_lambda)

    if isinstance(target, RateTarget) and target.is_size and target.limit <= _SMALLEST_STREAM:
        return encode(NO_OUTLINES if regions is None else RegionSettings(1, 1), MAX_LAMBDA, MAX_LAMBDA)
    if for_looks:
        rd_lambda = _learn_weights(encoder, target, rd_lambda, preset.n_drafts)
    encodings = {}
    if isinstance(target, RateTarget):
        first = candidates(rd_lambda)[0]
        following, encoding, slope = coarse_search(partial(encode, first), target, rd_lambda, slope)
        rd_lambda = following if abs(math.log(following / encoding.rd_lambda)) > _NEARBY / 3 else encoding.rd_lambda
        if abs(math.log(rd_lambda / encoding.rd_lambda)) < _NEARBY:
            encodings[first] = encoding
    encodings |= {each: encode(each, rd_lambda, rd_lambda) for each in candidates(rd_lambda) if each not in encodings}
    settings = min(encodings, key=lambda settings: rd_cost_at(rd_lambda, encodings[settings], slope))
    best, final = encodings[settings], partial(encode, settings, margin=preset.margins[for_looks])
    if preset.margins[for_looks]:
        best = final(best.rd_lambda, best.rd_lambda)
    if not isinstance(target, RateTarget):
        return best
    tolerance, n_passes = preset.tolerance * (1 if target.is_size else 0.5), preset.n_passes * (1 + flat)
    return fine_search(final, target, best, tolerance, n_passes, slope)


def lambda_for_quality(quality: float, tune: str) -> float:
    """The lambda for a quality from 0 to 100."""
    return 2 ** float(np.interp(quality, *_QUALITY_SCALES[tune]))


def estimate_lambda(samples: np.ndarray, target: RateTarget, tune: str) -> float:
    """Quickly and roughly, the lambda that meets a target."""
    return _guess_lambda(LossyEncoder(samples, None, tune == "looks", None, PRESETS[0]), target)


def _guess_lambda(encoder: LossyEncoder, target: RateTarget) -> float:
    return RateModel(encoder.planes, encoder.weighting.maps).lambda_for(target)


def _start(
    samples: np.ndarray,
    target: RateTarget | float,
    tune: str,
    preset: Preset,
    regions: np.ndarray | None,
    weights: np.ndarray | None,
) -> tuple[LossyEncoder, float]:
    """The encoder and the first lambda. Where the perceptual model does not apply, they are for plain squared error."""
    has_all_scales = max(samples.shape[1:]) > _ICON_SIDE and min(samples.shape[1:]) >= _STRIP_SIDE
    if tune == "looks" and has_all_scales and (isinstance(target, RateTarget) or target <= COARSEST_FOR_LOOKS):
        encoder = LossyEncoder(samples, weights, True, regions, preset)
        rd_lambda = _guess_lambda(encoder, target) if isinstance(target, RateTarget) else target
        if rd_lambda <= COARSEST_FOR_LOOKS:
            return encoder, rd_lambda
    encoder = LossyEncoder(samples, weights, False, regions, preset)
    if isinstance(target, RateTarget):
        return encoder, _guess_lambda(encoder, target)
    return encoder, target * _PSNR_LAMBDA_PER_LOOKS if tune == "looks" else target


def _learn_weights(encoder: LossyEncoder, target: RateTarget | float, rd_lambda: float, n_drafts: int) -> float:
    """Code drafts for the perceptual model to learn from. Returns the lambda to go on with.

    Under a budget the drafts also home in on it. Otherwise they keep a hard picture from looking worse than its
    quality promises.
    """
    settings = NO_OUTLINES if encoder.regions is None else RegionSettings(1, 1)
    encoder.weigh(rd_lambda)
    for _ in range(n_drafts):
        encoding, loss = encoder.draft(settings, rd_lambda)
        if isinstance(target, RateTarget):
            rd_lambda = Secant(target, _SLOPES["looks"]).next_lambda(encoding, 0)
        else:
            excess = (loss + 1e-9) / (_USUAL_LOSS * target**_LOSS_SLOPE)
            rd_lambda = float(np.clip(rd_lambda / excess ** (1 / _LOSS_SLOPE), target / _MAX_LAMBDA_CUT, target))
        encoder.weigh(rd_lambda)
    return rd_lambda
