"""Douglas and Peucker's simplification of shared borders, such that none comes to cross or touch another.

An arc runs from one junction to the next. It is simplified once, for the pieces on both its sides. As in Saalfeld's
variant (1999), a chord replaces a run of vertices only if no other vertex lies between the two. The test is against
the original vertices, so the order of the arcs does not matter.
"""

import math
import numbers

import numpy as np

from sspx.compiling import kernel
from sspx.errors import ArgumentError
from sspx.polygons.rings import Rings


def as_tolerance(tolerance: float) -> float:
    """Check how far, in pixels, a simplified outline may stray.

    Examples
    --------
    >>> as_tolerance(2)
    2.0
    """
    if not (isinstance(tolerance, numbers.Real) and 0 <= tolerance < np.inf):
        raise ArgumentError("tolerance", f"is {tolerance!r}; pass a distance in pixels, from 0 up")
    return float(tolerance)


def simplify(rings: Rings, tolerance: float) -> np.ndarray:
    """Which of the rings' vertices to keep, as (V,) booleans."""
    corners, shape = rings.corners, rings.is_junction.shape
    kept = rings.is_junction.flatten()
    kept[corners[rings.is_last]] = True
    is_ours = (rings.left > rings.right) & ~rings.is_last  # one of the two sides does the work
    ends = np.flatnonzero(kept[corners])
    first, last = ends[:-1][is_ours[ends[:-1]]], ends[1:][is_ours[ends[:-1]]]

    # Arcs with the same two ends would fall on one chord, so they are split at least once, and a loop twice.
    low, high = np.sort([corners[first], corners[last]], axis=0).astype(np.int64)
    _, which, n_parallel = np.unique(low * kept.size + high, return_inverse=True, return_counts=True)
    arcs = np.column_stack([first, last, np.where(low == high, 2, n_parallel[which] > 1)])

    vertex_at = np.full(kept.size, -1, np.int32)
    vertex_at[corners] = 0
    vertex_at[corners[is_ours]] = np.flatnonzero(is_ours)
    points, keep = np.column_stack(np.divmod(corners.astype(np.int64), shape[1])), np.zeros(len(corners), bool)
    pending = np.empty(((last - first).max(initial=0) + 1, 3), np.int64)
    _split_arcs(points, arcs, tolerance, vertex_at.reshape(shape), pending, keep)
    kept[corners[keep]] = True
    return kept[corners]


@kernel
def _split_arcs(
    points: np.ndarray, arcs: np.ndarray, tolerance: float, vertex_at: np.ndarray, pending: np.ndarray, keep: np.ndarray
) -> None:
    """Rows of `arcs` and of the stack `pending` are a first vertex, a last, and how many splits are owed."""
    for arc in arcs:
        pending[0, 0], pending[0, 1], pending[0, 2] = arc[0], arc[1], arc[2]
        size = 1
        while size:
            size -= 1
            first, last, owed = pending[size, 0], pending[size, 1], pending[size, 2]
            if last - first < 2:
                continue
            split, distance = _furthest(points, first, last)
            if owed > 0 or distance > tolerance or _sweeps_a_vertex(points, first, last, distance, vertex_at):
                keep[split] = True
                pending[size, 1], pending[size, 2] = split, owed - 1
                pending[size + 1, 0], pending[size + 1, 1], pending[size + 1, 2] = split, last, owed - 1
                size += 2


@kernel
def _furthest(points: np.ndarray, first: int, last: int) -> tuple[int, float]:
    """The vertex furthest from the chord, and its distance. Ties go to the middle, which halves a long staircase."""
    down, across = float(points[last, 0] - points[first, 0]), float(points[last, 1] - points[first, 1])
    length_squared = max(down**2 + across**2, 1.0)
    found, most = first, -1.0
    for vertex in range(first + 1, last):
        row, col = float(points[vertex, 0] - points[first, 0]), float(points[vertex, 1] - points[first, 1])
        along = row * down + col * across
        if along <= 0:
            squared = row**2 + col**2
        elif along >= length_squared:
            squared = (row - down) ** 2 + (col - across) ** 2
        else:
            squared = (row * across - col * down) ** 2 / length_squared
        if squared > most or (squared == most and 2 * vertex <= first + last):
            found, most = vertex, squared
    return found, math.sqrt(most)


@kernel
def _sweeps_a_vertex(points: np.ndarray, first: int, last: int, reach: float, vertex_at: np.ndarray) -> bool:
    """Whether another vertex lies on the chord, or between it and the run, which is within `reach` of it."""
    row0, col0, row1, col1 = points[first, 0], points[first, 1], points[last, 0], points[last, 1]
    margin, (height, width) = int(reach), vertex_at.shape
    for row in range(max(min(row0, row1) - margin, 0), min(max(row0, row1) + margin + 1, height)):
        low, high = min(col0, col1) - margin, max(col0, col1) + margin
        if row0 != row1:
            slope = (col1 - col0) / (row1 - row0)
            middle, half = col0 + slope * (row - row0), reach * math.hypot(1, slope)
            low, high = max(low, math.floor(middle - half)), min(high, math.ceil(middle + half))
        for col in range(max(low, 0), min(high + 1, width)):
            vertex, is_end = vertex_at[row, col], (row == row0 and col == col0) or (row == row1 and col == col1)
            if vertex >= 0 and not (first < vertex < last or is_end) and _encloses(points, first, last, row, col):
                return True
    return False


@kernel
def _encloses(points: np.ndarray, first: int, last: int, row: int, col: int) -> bool:
    """Whether the run, closed by its chord, passes through a point or winds round it."""
    winding = 0
    for vertex in range(first, last + 1):
        following = vertex + 1 if vertex < last else first
        row0, col0 = points[vertex, 0] - row, points[vertex, 1] - col
        row1, col1 = points[following, 0] - row, points[following, 1] - col
        side = row0 * col1 - row1 * col0
        if side == 0 and row0 * row1 + col0 * col1 <= 0:
            return True
        if row0 <= 0 < row1 and side > 0:
            winding += 1
        elif row1 <= 0 < row0 and side < 0:
            winding -= 1
    return winding != 0
