"""The density D of Eq. 2: what it costs a front to cross a pixel. The velocity is its reciprocal (Eq. 9)."""

import numpy as np
from numpy.typing import ArrayLike

from sspx.edges import detect, is_gradient
from sspx.edges.gradient import gradient_edges
from sspx.request import Request, make_request

NU = 0.12  # the paper gives no value; lower stops fronts harder at edges and makes superpixels less compact
_SLOWEST = 4.5  # our cap on the exponent: without one, a few strong edges hold most of the area and draw every centre


def density(
    image: ArrayLike, n_segments: int = 400, *, edges: str | ArrayLike = "gradient", importance: ArrayLike | None = None
) -> np.ndarray:
    """The density that ``method="geodesic-paper"`` marches through. The arguments are those of `segment`.

    Returns
    -------
    (H, W) float32
        exp(E / ν), times the importance scaled to a mean of 1 (Eq. 30). It is 1 on flat ground.

    Examples
    --------
    >>> density(np.zeros((2, 2)), 1).tolist()
    [[1.0, 1.0], [1.0, 1.0]]
    """
    request = make_request(image, 1, edges=edges, importance=importance)
    return density_for(request._replace(n_segments=n_segments))


def density_for(request: Request) -> np.ndarray:
    """The density of a checked request. Compactness scales ν."""
    if is_gradient(request.edges):
        strength = gradient_edges(request.level, request.n_segments, request.workers)
    else:
        strength = detect(request.level, request.edges, request.n_segments, request.workers)
    found = np.exp(np.minimum(strength / np.float32(NU * (0.2 + 0.8 * request.compactness)), _SLOWEST))
    return found if request.importance is None else found * request.importance
