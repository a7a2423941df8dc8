"""A figure's rings with fewer points, as polygons or as Bézier curves, in the (x, y) of SVG and COCO.

Both are found top down: a run of points that its line or curve does not follow closely is split in two. All runs of
all rings take each such step together, so a figure with thousands of holes needs no more Python than a disc.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

import sspx
from sspx.apps.closure.figure import Figure

POLYGON_TOLERANCE = 0.1  # pixels: so little that the polygon gives back the mask
CURVE_TOLERANCE = 0.5
LEAST_CURVED = 6  # points in a run
FORCED_SPLITS = 2  # of every ring, so that none falls flat
BALANCED_DEPTH = 16  # deeper splits are near the middle; a comb would lose one tooth at a time, in quadratic time


def common_shape(figures: Sequence[Figure]) -> tuple[int, int]:
    """The shape of the one image that all the figures belong to."""
    if isinstance(figures, Figure):
        raise sspx.ArgumentError("figures", "is one figure; pass a list, such as [figure]")
    shapes = {figure.shape for figure in figures}
    if len(shapes) != 1:
        raise sspx.ArgumentError("figures", f"have the shapes {sorted(shapes)}; pass one or more figures of one image")
    return shapes.pop()


class Runs(NamedTuple):
    """Stretches of rings, laid end to end. Each has both its ends, and its points are measured from the first."""

    points: np.ndarray  # (P, 2)
    run: np.ndarray  # (P,) the run that each point belongs to
    starts: np.ndarray  # (R,) each run's first place in `points`
    chords: np.ndarray  # (R, 2) each run's last point

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts)

    def max(self, values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values, self.starts)


# From some runs to the two inner control points of each, (R, 2, 2), and the distance of each point from that curve.
Fit = Callable[[Runs], tuple[np.ndarray, np.ndarray]]


def vertices(rings: Sequence[np.ndarray], tolerance: float) -> list[np.ndarray]:
    """At least three points of each closed ring, by Douglas and Peucker's method. The first is not repeated.

    Examples
    --------
    >>> triangle = np.array([[0, 0], [2, 0], [4, 0], [0, 3], [0, 0]]) - 0.5
    >>> vertices([triangle], 0.1)[0].tolist()
    [[0.0, 4.0], [3.0, 0.0], [0.0, 0.0]]
    """
    return [controls[:, 0] for controls in _approximate(rings, tolerance, _fit_lines)]


def curves(rings: Sequence[np.ndarray], tolerance: float) -> list[np.ndarray]:
    """For each closed ring, the (k, 4, 2) control points of cubic Bézier curves that follow it.

    The curves are fitted by least squares, as in Schneider's method (Graphics Gems, 1990).
    """
    return _approximate(rings, tolerance, _fit_cubics)


def _approximate(rings: Sequence[np.ndarray], tolerance: float, fit: Fit) -> list[np.ndarray]:
    """A run is split at the point furthest from its chord, which puts the joints on the corners."""
    if not rings:
        return []
    points = np.vstack([_from_a_corner(ring) for ring in rings])
    ring_ends = np.cumsum([len(ring) for ring in rings])
    first, last = np.append(0, ring_ends[:-1]), ring_ends - 1
    controls, is_joint = np.empty((len(points), 4, 2)), np.zeros(len(points), bool)
    depth = 0
    while len(first):
        lengths = last - first + 1
        run, starts = np.repeat(np.arange(len(first)), lengths), lengths.cumsum() - lengths
        steps = np.arange(len(run)) - starts[run]
        runs = Runs(points[first[run] + steps] - points[first][run], run, starts, points[last] - points[first])
        inner, errors = fit(runs)
        controls[first] = np.hstack([points[first, None], points[first, None] + inner, points[last, None]])
        is_joint[first] = True

        # Ties go to the middle, which halves a long staircase. Neither end can win.
        centrality = steps * (lengths[run] - 1 - steps) / (lengths[run] - 1) ** 2
        deviation = _fit_lines(runs)[1] if fit is not _fit_lines else errors
        merit = (deviation + 1e-6 * centrality) * (centrality > (0 if depth < BALANCED_DEPTH else 0.15))
        split = first + runs.max(steps * (merit == runs.max(merit)[run]))
        strays = ((runs.max(errors) > tolerance) | (depth < FORCED_SPLITS)) & (lengths > 2)
        first, last = np.append(first[strays], split[strays]), np.append(split[strays], last[strays])
        depth += 1
    as_xy = np.round(controls[is_joint][..., ::-1] + 0.5, 2)  # SVG and COCO measure from the image's corner
    return np.split(as_xy, is_joint.cumsum()[ring_ends[:-1] - 1])


def _from_a_corner(ring: np.ndarray) -> np.ndarray:
    """The same closed ring, starting at the point furthest from its centre."""
    start = np.hypot(*(ring - ring.mean(0))[:-1].T).argmax()
    return np.concatenate([ring[start:-1], ring[: start + 1]])


def _fit_lines(runs: Runs) -> tuple[np.ndarray, np.ndarray]:
    (down, across), (rows, cols) = runs.chords[runs.run].T, runs.points.T
    along = ((rows * down + cols * across) / (down**2 + across**2 + 1e-30)).clip(0, 1)
    return runs.chords[:, None] * [[1 / 3], [2 / 3]], _length(rows - along * down, cols - along * across)


def _fit_cubics(runs: Runs) -> tuple[np.ndarray, np.ndarray]:
    """Each curve is its chord, plus a shift of either inner control point. Its parameter t is by arc length."""
    arc = np.append(0, _length(*np.diff(runs.points, axis=0).T).cumsum())
    arc -= arc[runs.starts][runs.run]
    t = (arc / runs.max(arc)[runs.run])[:, None]
    offsets = runs.points - t * runs.chords[runs.run]
    early, late = 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t)  # the Bernstein weights of those two points
    # The normal equations, by Cramer's rule. A run of few points stays straight, or its curve would be free to wander.
    a, b, c, u, v = map(runs.sum, (early * early, early * late, late * late, early * offsets, late * offsets))
    determinant = np.where(np.bincount(runs.run)[:, None] >= LEAST_CURVED, a * c - b * b, np.inf)
    shifts = np.stack([c * u - b * v, a * v - b * u], axis=1) / determinant[:, None]
    errors = _length(*(offsets - early * shifts[runs.run, 0] - late * shifts[runs.run, 1]).T)
    return runs.chords[:, None] * [[1 / 3], [2 / 3]] + shifts, errors


def _length(down: np.ndarray, across: np.ndarray) -> np.ndarray:
    return np.sqrt(down * down + across * across)
