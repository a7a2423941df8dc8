"""Outlines as SVG paths."""

from collections.abc import Sequence

import numpy as np

from sspx import as_tolerance
from sspx.apps.closure.exports import simplification
from sspx.apps.closure.figure import Figure


def to_svg(figures: Sequence[Figure], *, smooth: bool = False, tolerance: float | None = None) -> str:
    """An SVG document of the image's size, with one path per figure, ``figure-1`` first.

    Parameters
    ----------
    smooth
        Draw Bézier curves in place of straight lines. Corners stay sharp.
    tolerance
        How many pixels a path may stray from the outline, for fewer points: by default 0.1, or 0.5 for curves.

    Examples
    --------
    >>> from sspx.apps import closure
    >>> to_svg(closure.extract(np.pad(np.ones((20, 20)), 20), n_figures=1)).count("<path")
    1
    """
    rows, cols = simplification.common_shape(figures)
    default = simplification.CURVE_TOLERANCE if smooth else simplification.POLYGON_TOLERANCE
    tolerance = as_tolerance(default if tolerance is None else tolerance)
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{cols}" height="{rows}" viewBox="0 0 {cols} {rows}">']
    for rank, figure in enumerate(figures, 1):
        rings = (simplification.curves if smooth else simplification.vertices)(figure.contours, tolerance)
        path = " ".join(map(_curved if smooth else _straight, rings))
        lines.append(f'<path id="figure-{rank}" fill-opacity="{1 / len(figures):.3g}" d="{path}"/>')
    return "\n".join([*lines, "</svg>\n"])


def _straight(vertices: np.ndarray) -> str:
    return f"M{_listed(vertices)}Z"


def _curved(controls: np.ndarray) -> str:
    return f"M{_listed(controls[0, :1])}C{_listed(controls[:, 1:].reshape(-1, 2))}Z"


def _listed(points: np.ndarray) -> str:
    return " ".join(f"{x},{y}" for x, y in points.tolist())
