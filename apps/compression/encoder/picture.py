"""Encoding one rectangle as a lossy stream."""

from collections.abc import Callable

import numpy as np

from sspx.apps.compression.encoder import strategy
from sspx.apps.compression.encoder.encodings import Encoding, RateTarget
from sspx.apps.compression.encoder.planes import to_planes
from sspx.apps.compression.encoder.rate_control import MAX_LAMBDA, RateModel
from sspx.apps.compression.format.header import Header

_QUALITIES, _LOG2_LAMBDAS = (0, 75, 90, 100), (13.3, 5.5, 3.4, 0.5)  # about 25, 37, 41 and 48 dB on photographs


def encode_lossy(
    samples: np.ndarray,
    target: RateTarget | float,
    *,
    tune: str,
    effort: int,
    regions: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    progress: Callable[[float], object] | None = None,
) -> Encoding:
    """The best stream found for float32 (C, H, W) samples from 0 to 255, for a target or at a lambda."""
    image = np.moveaxis(samples, 0, -1)
    saliency = None if weights is None else 1 + np.log2(np.maximum(weights, 1 / 8)) / 3
    if isinstance(target, RateTarget) and target.is_size and target.limit <= 4:
        target = MAX_LAMBDA
    return strategy.encode_lossy(
        image, Header(image.shape, 0), target, regions, saliency, strategy.PRESETS[effort], progress or float
    )


def lambda_for_quality(quality: float, tune: str) -> float:
    """The lambda for a quality from 0 to 100."""
    return 2 ** float(np.interp(quality, _QUALITIES, _LOG2_LAMBDAS))


def estimate_lambda(samples: np.ndarray, target: RateTarget, tune: str) -> float:
    """Quickly and roughly, the lambda that meets a target."""
    return RateModel(to_planes(np.moveaxis(samples, 0, -1), 255)).lambda_for(target)


def is_flat(samples: np.ndarray) -> bool:
    """Whether a picture looks like a depth map, a drawing or a screenshot."""
    image = np.moveaxis(samples, 0, -1)
    return strategy.is_flat(image, Header(image.shape, 0))
