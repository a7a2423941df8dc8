"""A pixel on the outline is α·foreground + (1 − α)·background. Here we solve that for α, or for the foreground.

The two colours are continued into the unknown band from the pixels on either side of it.
"""

import numpy as np

from sspx.apps.closure.outline.extrapolation import extrapolate
from sspx.apps.closure.outline.morphology import coordinates
from sspx.apps.closure.outline.polygons import OPAQUE
from sspx.apps.saliency import Box

CONTEXT = 16  # pixels round the band that its colours are taken from
NOISE = 3.0  # levels of 255, in each channel
DEAD_ZONE = 1.5  # standard deviations of either side's colour, within which a pixel is wholly of that side
TOLERANCE = 0.15  # the error in α at which the colours and the hard outline count equally


def opacity_from_colours(alpha: np.ndarray, pixels: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """A uint8 opacity map, with the unknown pixels read from their colours wherever those can tell.

    Where the two sides look alike, or either is cluttered, the given opacity stands.
    """
    if not unknown.any():
        return alpha
    window, solved = Box.around(unknown).grown(CONTEXT, alpha.shape).slices, alpha.copy()
    alpha, pixels, unknown = alpha[window], np.ascontiguousarray(pixels[window]), unknown[window]
    sides = (alpha >= OPAQUE) & ~unknown, (alpha < OPAQUE) & ~unknown
    if not all(side.any() for side in sides):
        return solved
    band = coordinates(unknown)
    (front, front_variance), (back, back_variance) = (extrapolate(pixels, side, band) for side in sides)
    step, offset = front - back, pixels[band] - back
    contrast = _dot(step, step) + 1
    share = _dot(offset, step) / contrast
    misfit = offset - share.clip(0, 1)[:, None] * step

    noise = NOISE**2 * pixels.shape[2]
    low, high = (np.minimum(DEAD_ZONE * np.sqrt(v / contrast), 0.3) for v in (back_variance, front_variance))
    share = ((share - low) / (1 - low - high)).clip(0, 1)
    error = (noise + _dot(misfit, misfit) + share**2 * front_variance + (1 - share) ** 2 * back_variance) / contrast
    trust = 1 / (1 + (error / TOLERANCE**2) ** 2)
    solved[window][band] = 255 * trust * share + (1 - trust) * alpha[band] + 0.5
    return solved


def foreground_colours(image: np.ndarray, alpha: np.ndarray, usable: np.ndarray | None = None) -> np.ndarray:
    """A copy of a uint8 or uint16 image in which the partly covered pixels have lost the background's colour.

    Each takes the least change from the two continued colours that explains what it shows, much as in Forte and
    Pitié's blur fusion (ICIP 2021). Pixels that are not `usable` are neither read nor changed.
    """
    image = image.copy()
    regions = [(alpha > 0) & (alpha < 255), alpha == 255, alpha == 0]
    mixed, *sides = regions if usable is None else (region & usable for region in regions)
    if not mixed.any():
        return image
    window = Box.around(mixed).grown(CONTEXT, alpha.shape).slices
    if not all(side[window].any() for side in sides):
        return image
    band = coordinates(mixed[window])
    front, back = (extrapolate(image[window], side[window], band)[0] for side in sides)
    share = alpha[window][band][:, None] / np.float32(255)
    misfit = image[window][band] - share * front - (1 - share) * back
    front += share / (share**2 + (1 - share) ** 2) * misfit
    image[window][band] = np.clip(front + 0.5, 0, np.iinfo(image.dtype).max)
    return image


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("nc,nc->n", first, second))
