"""Where people look: Graph-Based Visual Saliency (Harel, Koch and Perona, NIPS 2006)."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx import ChannelAxis
from sspx.apps.saliency.pictures import Picture, as_picture

# Longer sides of the feature pyramid: 1/4, 1/8 and 1/16 of the authors' images. Fixed, so resolution changes nothing.
PYRAMID_SIDES = (200, 100, 50)
MAP_SIDE = 32  # cells along the longer side; a chain costs its fourth power
ACTIVATION_REACH = 0.15  # σ of the first chain over the map's mean side: how far a cell is compared
NORMALISATION_REACH = 0.06  # the same for the second chain: how far peaks gather mass
FADED_CELLS = 4  # the margin of the map, where people seldom look
BLUR = 0.02  # σ over the longer side: the inaccuracy of a fixation
LEAST_CONTRAST = 0.05  # CIELAB units; what varies less is rounding noise
GABOR_SIGMAS = (2.0, 4.0)  # pixels, along the wave and across it
GABOR_FREQUENCY = 2.0  # radians per pixel: a period of π pixels


def gbvs(image: ArrayLike | Picture, *, channel_axis: ChannelAxis = "last") -> np.ndarray:
    """Predict where people look, by Graph-Based Visual Saliency.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
    channel_axis
        As for `sspx.segment`.

    Returns
    -------
    (H, W) float32 array in [0, 1]. It is zero for a flat image, and where the image is clear or masked.

    Examples
    --------
    >>> image = np.zeros((90, 120), np.uint8)
    >>> image[30:40, 70:80] = 255
    >>> attention = gbvs(image)
    >>> bool(attention[35, 75] > 0.9 > 0.1 > attention[70, 20])
    True
    """
    from scipy.ndimage import gaussian_filter

    picture = as_picture(image, channel_axis)
    grid = _with_longer_side(picture.shape, MAP_SIDE)
    far, near = (_proximity(grid, reach * sum(grid) / 2) for reach in (ACTIVATION_REACH, NORMALISATION_REACH))
    total = np.zeros(grid)
    for feature in _features(picture.pixels):
        cells = sspx.resize(feature, grid).ravel()
        if np.ptp(cells) > LEAST_CONTRAST:
            total += normalise(activate(cells, far), near).reshape(grid)
    total = gaussian_filter(total * np.outer(*map(_fade, grid)), BLUR * MAP_SIDE)
    attention = sspx.resize(total, picture.shape).astype(np.float32, copy=False)
    attention -= attention.min()
    attention /= attention.max() or 1
    return picture.zero_hidden(attention)


def activate(feature: np.ndarray, proximity: np.ndarray) -> np.ndarray:
    """Equilibrium of the first chain, which steps from p to q with weight |M(p) − M(q)| F(p, q).

    The weights are symmetric, so a cell's share of the time is its share of the weights: no iteration is needed.
    """
    weights = np.einsum("pq,pq->p", np.abs(feature[:, None] - feature), proximity)
    return weights / weights.sum()


@sspx.serial_blas()
def normalise(activation: np.ndarray, proximity: np.ndarray) -> np.ndarray:
    """Equilibrium of the second chain, with weights A(q) F(p, q). Multiplied by A(p), they too are symmetric."""
    weights = activation * (proximity @ activation)
    return weights / weights.sum()


def _features(image: np.ndarray) -> Iterator[np.ndarray]:
    """Lightness, opponent colours and four orientation energies, at each level of the pyramid."""
    from scipy import fft

    lab = sspx.to_lab(sspx.resize(image, _with_longer_side(image.shape, PYRAMID_SIDES[0])), channel_axis=-1)
    margin = int(3 * max(GABOR_SIGMAS))
    for side in PYRAMID_SIDES:
        lab = sspx.resize(lab, _with_longer_side(image.shape, side))
        yield from np.moveaxis(lab[..., :4], -1, 0)
        yield np.hypot(lab[..., 1], lab[..., 2])
        spectrum = fft.fft2(np.pad(lab[..., 0] - lab[..., 0].mean(), margin, "symmetric"))
        for angle in np.radians([0, 45, 90, 135]):
            yield np.abs(fft.ifft2(spectrum * _gabor(spectrum.shape, angle)))[margin:-margin, margin:-margin]


def _gabor(shape: tuple[int, ...], angle: float) -> np.ndarray:
    """The spectrum of a complex Gabor filter: a Gaussian round its frequency."""
    rows, cols = np.ix_(*(2 * np.pi * np.fft.fftfreq(side) for side in shape))
    along = rows * np.sin(angle) + cols * np.cos(angle) - GABOR_FREQUENCY
    across = rows * np.cos(angle) - cols * np.sin(angle)
    exponent = (GABOR_SIGMAS[0] * along) ** 2 + (GABOR_SIGMAS[1] * across) ** 2
    return np.exp(-np.minimum(exponent, 60).astype(np.float32) / 2)  # the cap keeps slow subnormal numbers away


def _proximity(grid: tuple[int, int], sigma: float) -> np.ndarray:
    """F(p, q): a Gaussian of the distance between every two cells."""
    steps = (np.subtract.outer(np.arange(side), np.arange(side)) / sigma for side in grid)
    return np.kron(*(np.exp(-np.minimum(step**2, 60) / 2).astype(np.float32) for step in steps))


def _fade(side: int) -> np.ndarray:
    from_margin = np.minimum(np.arange(side), np.arange(side)[::-1]) + 1
    return np.minimum(from_margin / FADED_CELLS, 1)


def _with_longer_side(shape: tuple[int, ...], length: int) -> tuple[int, int]:
    rows, cols = (max(round(side * length / max(shape[:2])), 1) for side in shape[:2])
    return rows, cols
