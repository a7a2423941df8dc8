"""The terms of SSIMULACRA2 that the encoder models (see encoder/perception.py), in PyTorch, to train with."""

from functools import cache

import numpy as np
import torch
from scipy import ndimage
from torch.nn.functional import avg_pool2d, relu

from sspx.apps.compression.encoder.distortion import N_SCALES, WINDOW_SIGMA
from sspx.apps.compression.encoder.perception import METRIC_UNITS, STABILISER, TERMS
from sspx.apps.compression.format.colour import XYB_CENTRE, XYB_SCALES


@cache
def _window(side: int) -> torch.Tensor:
    return torch.from_numpy(ndimage.gaussian_filter1d(np.eye(side, dtype=np.float32), WINDOW_SIGMA, 0))


def _blur(planes: torch.Tensor) -> torch.Tensor:
    return _window(planes.shape[-2]) @ planes @ _window(planes.shape[-1]).T


def _pyramid(planes: torch.Tensor) -> list[list[torch.Tensor]]:
    """Y, X and B at each scale, shrunk in linear light."""
    y, x, b = (plane / scale for plane, scale in zip(planes.unbind(1), XYB_SCALES, strict=True))
    levels, light = [[y]], (torch.stack([y + x, y - x, y + b], 1) + XYB_CENTRE).clamp(min=0.1) ** 3
    for _ in range(1, N_SCALES):
        light = avg_pool2d(light, 2)
        long, medium, short = ((light.log() / 3).exp() - XYB_CENTRE).unbind(1)
        y = (long + medium) / 2
        levels.append([y, (long - y) * float(METRIC_UNITS[1] * XYB_SCALES[1]), short - y])
    return levels


def ssimulacra_loss(original: torch.Tensor, decoded: torch.Tensor) -> torch.Tensor:
    """The weighted sum of terms from which the score is made, for each of a batch of XYB pictures (n, 3, H, W)."""
    total, firsts, seconds = torch.zeros(len(original)), _pyramid(original), _pyramid(decoded)
    for (plane, scale), weights in TERMS.items():
        x, y = firsts[scale][plane], seconds[scale][plane]
        x_mean, y_mean = _blur(x), _blur(y)
        variances = _blur(x * x + y * y) - x_mean.square() - y_mean.square()
        dissimilarity = relu(_blur((y - x).square()) - (y_mean - x_mean).square()) / (variances + STABILISER)
        sharpening = (y - y_mean).abs() - (x - x_mean).abs()
        for values, sign, (mean_weight, norm_weight) in zip(
            (dissimilarity, sharpening, sharpening), (0, 1, -1), weights, strict=True
        ):
            if mean_weight or norm_weight:
                values = relu(sign * values) if sign else values
                norm = (values.square().square().mean((1, 2)) + 1e-18) ** 0.25
                total = total + norm_weight * norm + (mean_weight * values.mean((1, 2)) if mean_weight else 0)
    return total
