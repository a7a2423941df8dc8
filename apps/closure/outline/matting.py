"""From a hard mask to a matte, by a small network that was trained on generated hair and on plain edges.

On a small copy, the network predicts each pixel's opacity as an affine function of its colour. Applied to the
full-size colours, that function recovers strands which the small copy only hints at.
"""

from pathlib import Path

import numpy as np

import sspx
from sspx.apps.closure.outline.extrapolation import extrapolate, interpolate
from sspx.apps.closure.outline.morphology import coordinates, dilated, outline_band, pieces_touching
from sspx.apps.saliency import Box, Picture, run_network, sample

NETWORK = Path(__file__).with_name("matting.onnx")  # made by training/saliency/matting_network.py
REACH = 0.05  # of the picture's size: how far hair may stand out from the mask, or the background show through it
STRIDE = 16  # the network's coarsest level
EDGE = (2, 6)  # pixels from the outline: any edge may move this far, and beyond it only hair counts
CONTRAST = (25, 70)  # levels of 255 between the two sides, over which colour becomes evidence of hair
TEXTURE = 1.5  # standard deviations of the background's colour, which a strand must exceed
STRANDS = (0.004, 0.025)  # mean opacity just outside the mask, over which an outline comes to count as hairy
FAINTEST = 0.03  # opacities this near to 0 or 1 are noise, and are rounded off


def matte(mask: np.ndarray, picture: Picture) -> np.ndarray:
    """The uint8 opacity, at a photographic picture's size, of a mask of at most `WORKING_PIXELS`."""
    reach = max(int(REACH * max(mask.shape)), 2 * EDGE[1])
    band = outline_band(mask, reach)
    if not band.any():
        return sample(mask, picture.shape) * np.uint8(255)
    window = Box.around(band)
    colours = picture.rgb(mask.shape)[window.slices]
    coefficients = _predict(colours, mask[window.slices], reach)

    opacity = mask.astype(np.float32)
    points = coordinates(band[window.slices])
    opacity[window.slices][points] = _opacity(interpolate(coefficients, points, (2, 2)), colours[points])
    opacity *= pieces_touching(opacity > 0, mask)
    if mask.shape == picture.shape:
        return (255 * opacity + 0.5).astype(np.uint8)

    alpha = sample(opacity > 0.5, picture.shape) * np.uint8(255)
    points = coordinates(sample(dilated(opacity > 0, 1) & dilated(opacity < 1, 1) & band, picture.shape))
    scale = np.divide(picture.shape, mask.shape)
    in_window = tuple(each - corner for each, corner in zip(points, scale * window[:2], strict=True))
    alpha[points] = 255 * _opacity(interpolate(coefficients, in_window, 2 * scale), picture.pixels[points][:, :3]) + 0.5
    return alpha


def _predict(colours: np.ndarray, mask: np.ndarray, reach: int) -> np.ndarray:
    """Three gains and an offset for each 2 × 2 pixels, faded into the mask's own 0 or 1 where they are not trusted."""
    padding = [(0, -side % STRIDE) for side in mask.shape]
    colours, mask = np.pad(colours, [*padding, (0, 0)], "edge"), np.pad(mask, padding, "edge")
    coefficients = run_network(NETWORK, picture=colours, mask=mask * np.uint8(255))[0]
    colours, mask = sspx.resize(colours, coefficients.shape), mask[::2, ::2]
    opacity = _opacity(coefficients.reshape(-1, 4), colours.reshape(-1, 3)).reshape(mask.shape)
    trust, floor = _trust(opacity, colours, mask, reach)
    coefficients[..., 3] -= floor
    coefficients *= (trust / (1 - floor))[..., None]
    coefficients[..., 3] += (1 - trust) * mask
    return coefficients


def _trust(opacity: np.ndarray, colours: np.ndarray, mask: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """How far to believe the network at each cell, from 0 to 1, and the opacity below which a strand is texture.

    It can mistake a highlight for a gap in hair, and the grain of a table for strands. So away from the outline it is
    believed only where the two sides differ in colour, and within the mask only where strands stand out nearby.
    """
    from scipy import ndimage

    sides = mask & (opacity == 1), ~mask & (opacity == 0)
    if not all(side.any() for side in sides):
        return np.ones(mask.shape, np.float32), np.zeros(mask.shape, np.float32)
    distance = 2 * ndimage.distance_transform_edt(~outline_band(mask, 1)).astype(np.float32) + 1
    points = coordinates(distance < reach)
    (front, _), (back, variance) = (extrapolate(colours, side, points) for side in sides)
    contrast, floor = np.zeros((2, *mask.shape), np.float32)
    contrast[points] = np.linalg.norm(front - back, axis=1)
    floor[points] = np.minimum(TEXTURE * np.sqrt(variance) / (contrast[points] + 1), 0.6)
    floor *= ~mask * _ramp(distance, (1, 3))

    fringe = (~mask & (distance > 2) & (distance < reach / 3 + 2)).astype(np.float32)
    strands, total = (ndimage.uniform_filter(f, 3 * reach // 2) for f in (opacity * fringe, fringe))
    hairy = np.where(mask, _ramp(strands / (total + 0.02), STRANDS), 1)
    hairy *= _ramp(distance, (reach, reach / 2)) * _ramp(contrast, CONTRAST)
    return np.maximum(hairy, _ramp(distance, EDGE[::-1])), floor


def _ramp(values: np.ndarray, ends: tuple[float, ...]) -> np.ndarray:
    """0 up to the first end, and 1 from the second on."""
    return np.asarray(np.clip((values - ends[0]) / (ends[1] - ends[0]), 0, 1), np.float32)


def _opacity(coefficients: np.ndarray, colours: np.ndarray) -> np.ndarray:
    raw = np.einsum("nc,nc->n", coefficients[:, :3], np.broadcast_to(colours, (len(colours), 3))) + coefficients[:, 3]
    return np.asarray(np.clip((raw - FAINTEST) / (1 - 2 * FAINTEST), 0, 1))
