"""Edge maps: the paper's gradient measure, a learned detector, a blend of the two, or the user's own."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from sspx.edges.gradient import gradient_edges
from sspx.edges.learned import learned_edges
from sspx.errors import ArgumentError
from sspx.inputs import gate, maps, pyramid
from sspx.inputs.colour import choose_conversion, full_size_level
from sspx.inputs.pyramid import Level

DETECTORS = ("gradient", "learned", "blended")
GRADIENT_SHARE = 0.15  # of the blend (the paper's Fig. 20); more follows texture, less follows objects only
_TYPICAL_COUNT = 400  # sets σ of Eq. 2 where no count is given
_LEARNED_AREA = 250_000  # the detector sees a larger image halved, down to no fewer pixels than this


def edge_map(
    image: ArrayLike,
    edges: str | ArrayLike = "gradient",
    *,
    mask: ArrayLike | None = None,
    value_range: tuple[float, float] | None = None,
    channel_axis: gate.ChannelAxis = "last",
) -> np.ndarray:
    """How strong an edge runs through each pixel.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
    edges : "gradient", "learned", "blended" or (H, W) array
        The gradient is tanh of the paper's Eq. 2. The learned detector takes grey or colour, with or without
        alpha, and sees an image of over a megapixel at a reduced size. An array is only checked and scaled.
    mask, value_range, channel_axis
        As for `segment`.

    Returns
    -------
    (H, W) float32 in [0, 1]
        Masked pixels are zero.

    Examples
    --------
    >>> step = np.repeat([[0, 0, 0, 1, 1, 1]], 6, axis=0)
    >>> (edge_map(step)[0] > 0.5).tolist()
    [False, False, True, True, False, False]
    """
    array, mask = gate.as_masked_image(image, mask, channel_axis)
    strength = as_edges(edges, array.shape, mask)
    if isinstance(strength, str):
        level = full_size_level(array, mask, choose_conversion(array, mask, value_range))
        if strength != "gradient":
            level = pyramid.build(level, _LEARNED_AREA)[-1]
        strength = maps.resize(detect(level, strength, _TYPICAL_COUNT), array.shape)
    return strength if mask is None else strength * mask


def as_edges(edges: str | ArrayLike, shape: tuple[int, ...], mask: np.ndarray | None) -> str | np.ndarray:
    """Check a detector's name against an (H, W, C) shape, or bring a user's map into [0, 1]."""
    if isinstance(edges, str):
        if edges not in DETECTORS:
            raise ArgumentError("edges", f"must be one of {', '.join(DETECTORS)} or an array, got {edges!r}")
        if edges != "gradient" and shape[2] > 4:
            raise ArgumentError("edges", f"{edges!r} takes grey or colour images, got {shape[2]} bands; use 'gradient'")
        return edges
    plane = maps.as_plane(edges, "edges", mask)
    if plane.shape != shape[:2]:
        raise ArgumentError("edges", f"must have the image's shape {shape[:2]}, got {plane.shape}")
    if plane.min() < 0:
        raise ArgumentError("edges", f"must not be negative, got {plane.min()}; pass the magnitude")
    return plane / max(plane.max(), 1)


def is_gradient(edges: object) -> bool:
    """Whether `edges` names the gradient. Comparing an array with the name would compare each element."""
    return isinstance(edges, str) and edges == "gradient"


def detect(level: Level, edges: str | np.ndarray, n_segments: int, workers: int = 1) -> np.ndarray:
    """An edge map in [0, 1] at a level's size."""
    if not isinstance(edges, str):
        return pyramid.shrink(edges, level.shape, np.maximum)  # a mean would fade thin lines
    if edges == "gradient":
        return np.tanh(gradient_edges(level, n_segments, workers))
    found = learned_edges(level, workers)
    if len(level.planes) > 3:  # the detector does not see a fourth channel, so its gradient is added
        np.maximum(found, detect(Level(level.planes[3:], level.mask), "gradient", n_segments, workers), out=found)
    if edges == "blended":
        found += GRADIENT_SHARE * (detect(level, "gradient", n_segments, workers) - found)
    return found
