"""From a label image to polygons that cover it, with no gap and no overlap."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
from numpy.typing import ArrayLike

from sspx.errors import ArgumentError
from sspx.inputs import gate
from sspx.polygons.polygon import Polygon, assemble_polygons
from sspx.polygons.rings import BEYOND_THE_FRAME, trace_rings
from sspx.polygons.simplification import as_tolerance, simplify
from sspx.regions.components import connected_components


def trace_polygons(labels: ArrayLike, *, tolerance: float = 0) -> dict[int, list[Polygon]]:
    """The outline of every region, with its holes.

    Polygons are valid by the OGC's rules, and neighbours have the same vertices along their border.

    Parameters
    ----------
    labels : (H, W) integers
        Any numbering. Negative labels are skipped.
    tolerance
        How many pixels a border may stray, for fewer vertices. At 0 it follows the pixels' sides. At any tolerance,
        junctions and the frame stay where they are, no border crosses another, and no piece or hole is lost.

    Returns
    -------
    dict
        For each label, ascending, a `Polygon` for each of its 4-connected pieces. A superpixel has one.

    Examples
    --------
    >>> trace_polygons([[4, 4, 6]])[6][0].outline.tolist()
    [[-0.5, 1.5], [0.5, 1.5], [0.5, 2.5], [-0.5, 2.5], [-0.5, 1.5]]
    """
    tolerance, (indices, label) = as_tolerance(tolerance), gate.as_labels(labels)
    if indices.ndim != 2 or indices.size > gate.MAX_PIXELS:
        raise ArgumentError("labels", f"must be (H, W) with at most {gate.MAX_PIXELS:,} pixels, got {indices.shape}")
    bordered = np.ascontiguousarray(np.pad(indices, 1, constant_values=BEYOND_THE_FRAME))
    pieces = connected_components(bordered, bordered)
    rings = trace_rings(pieces.labels)
    kept = simplify(rings, tolerance) if tolerance else slice(None)
    points = np.column_stack(np.divmod(rings.corners[kept], bordered.shape[1])) - 0.5
    closed = np.split(points, np.flatnonzero(rings.is_last[kept]) + 1)[:-1]

    label_of_piece = label[bordered.reshape(-1)[pieces.first]].tolist()
    grouped: dict[int, dict[int, list[np.ndarray]]] = {number: defaultdict(list) for number in label.tolist()}
    for piece, ring in zip(rings.left[rings.is_last].tolist(), closed, strict=True):
        grouped[label_of_piece[piece]][piece].append(ring)
    return {number: assemble_polygons(by_piece.values()) for number, by_piece in grouped.items()}
