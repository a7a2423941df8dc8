"""The density D of Eq. 2: what it costs a front to cross a pixel. The velocity is its reciprocal (Eq. 9)."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from sspx.edges import detect, is_gradient
from sspx.edges.gradient import gradient_edges
from sspx.inputs import gate
from sspx.request import Request, make_request

NU = 0.12  # the paper gives no value; lower stops fronts harder at edges and makes superpixels less compact
_MAX_EXPONENT = 4.5  # not in the paper; without it a few strong edges hold most of the area and draw every centre


def density(
    image: ArrayLike,
    n_segments: int = 400,
    *,
    edges: str | ArrayLike = "gradient",
    mask: ArrayLike | None = None,
    importance: ArrayLike | None = None,
    value_range: tuple[float, float] | None = None,
    channel_axis: gate.ChannelAxis = "last",
) -> np.ndarray:
    """The density that ``method="geodesic-paper"`` marches through. The arguments are those of `segment`.

    Returns
    -------
    (H, W) float32
        exp(E / ν), times the importance scaled to a mean of 1 (Eq. 30). It is 1 where the image is flat, and zero
        on masked pixels.

    Examples
    --------
    >>> density(np.zeros((2, 2)), 1).tolist()
    [[1.0, 1.0], [1.0, 1.0]]
    """
    request = make_request(
        image, 1, edges=edges, mask=mask, importance=importance, value_range=value_range, channel_axis=channel_axis
    )
    # The count only sets σ here, so it may exceed the number of pixels.
    found = density_for(request._replace(n_segments=gate.as_count(n_segments, "n_segments")))
    return found if request.level.mask is None else found * request.level.mask


def density_for(request: Request) -> np.ndarray:
    """The density of a checked request. Compactness scales ν."""
    if is_gradient(request.edges):
        strength = gradient_edges(request.level, request.n_segments, request.workers)
    else:
        strength = detect(request.level, request.edges, request.n_segments, request.workers)
    found = np.exp(np.minimum(strength / np.float32(NU * (0.2 + 0.8 * request.compactness)), _MAX_EXPONENT))
    return found if request.importance is None else found * request.importance
