"""A figure's rings with fewer points, as polygons or as Bézier curves, in the (x, y) of SVG and COCO."""

from collections.abc import Iterator, Sequence

import numpy as np

import sspx
from sspx.apps.closure.figure import Figure

POLYGON_TOLERANCE = 0.1  # pixels: so little that the polygon gives back the mask
CURVE_TOLERANCE = 0.5


def common_shape(figures: Sequence[Figure]) -> tuple[int, int]:
    """The shape of the one image that all the figures belong to."""
    shapes = {figure.shape for figure in figures}
    if len(shapes) != 1:
        raise sspx.ArgumentError("figures", f"have the shapes {sorted(shapes)}; pass one or more figures of one image")
    return shapes.pop()


def vertices(ring: np.ndarray, tolerance: float) -> np.ndarray:
    """At least three points of a closed ring, by Douglas and Peucker's method. The first is not repeated."""
    from skimage.measure import approximate_polygon

    while len(simple := approximate_polygon(ring, tolerance)) < 4 and tolerance > 1e-3:
        tolerance /= 2
    return _as_xy(simple[:-1])


def curves(ring: np.ndarray, tolerance: float) -> np.ndarray:
    """(k, 4, 2) control points of cubic Bézier curves that follow a closed ring.

    As in Schneider's method (Graphics Gems, 1990), a least-squares curve that strays too far is split in two, here
    at the point furthest from its chord. That puts the joints on the corners.
    """
    start = np.linalg.norm(ring - ring.mean(0), axis=1)[:-1].argmax()  # a corner, if there is any
    ring = np.vstack([ring[start:-1], ring[: start + 1]])
    far = int(np.linalg.norm(ring - ring[0], axis=1).argmax())
    return _as_xy(np.array([*_fitted(ring[: far + 1], tolerance), *_fitted(ring[far:], tolerance)]))


def _fitted(run: np.ndarray, tolerance: float) -> Iterator[np.ndarray]:
    pending = [run]
    while pending:
        points = pending.pop()
        along = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
        t = along[:, None] / along[-1]
        basis = [1, 3, 3, 1] * t ** np.arange(4) * (1 - t) ** np.arange(4)[::-1]
        controls = np.linspace(points[0], points[-1], 4)
        if len(points) > 5:  # fewer would leave the curve free between them
            controls[1:3] += np.linalg.lstsq(basis[:, 1:3], points - basis @ controls)[0]
        if len(points) == 2 or np.linalg.norm(points - basis @ controls, axis=1).max() <= tolerance:
            yield controls
        else:
            split = 1 + int(np.linalg.norm(points - np.outer(1 - t, points[0]) - t * points[-1], axis=1)[1:-1].argmax())
            pending += [points[split:], points[: split + 1]]


def _as_xy(points: np.ndarray) -> np.ndarray:
    """SVG and COCO measure from the image's corner."""
    return np.round(points[..., ::-1] + 0.5, 2)
