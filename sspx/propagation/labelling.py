"""`propagate`: from a few marks, or many unreliable ones, to a class for every pixel."""

from __future__ import annotations

import numbers

import numpy as np
from numpy.typing import ArrayLike

from sspx.errors import ArgumentError
from sspx.inputs import gate
from sspx.inputs.labelled import as_pixels, as_spacing
from sspx.propagation import random_walker
from sspx.propagation.graphs import image_graph, scan_graph
from sspx.propagation.marks import Scribbles, as_marks, check_probabilities, find_scribbles
from sspx.regions.pooling import pool
from sspx.request import make_request

# The default number of superpixels, by the number of axes. Scribbles spread better over few, large ones.
_COUNT_FOR_SCRIBBLES, _COUNT_FOR_PROBABILITIES = {2: 350, 3: 3000}, {2: 1200, 3: 8000}
_COUNT_PER_STROKE = 4  # more for each separate mark, since many marks mean small objects
_MAX_COUNT = {2: 100_000, 3: 20_000}  # beyond this, solving would take longer than segmenting
_MIN_CELL_AREA = 4
_PROBABILITY_WEIGHT = 2.0  # of a probability map's evidence against the conductances, at a smoothness of 1


def propagate(
    image: ArrayLike,
    marks: ArrayLike,
    *,
    n_segments: int | None = None,
    smoothness: float | None = None,
    edges: str | ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    value_range: tuple[float, float] | None = None,
    channel_axis: gate.ChannelAxis = "last",
    workers: int = 1,
) -> np.ndarray:
    """Give every pixel a class, from a few scribbles or from a noisy map of probabilities.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array; or a volume, (D, H, W) or (D, H, W, C)
    marks : (H, W) or (D, H, W) integers; or (H, W, K) or (D, H, W, K) floats
        Integers are scribbles: a positive class on the marked pixels, and 0 on the others. Floats with a last axis of
        classes are probabilities, which need not sum to one; all zeros mean that nothing is known.
    n_segments
        The number of superpixels, which limits the detail. By default it follows from the kind and number of marks.
    smoothness
        For probabilities: how far they are averaged, relative to the default of 1. Raise it where the errors come in
        large patches, and lower it to keep small objects.
    edges : "gradient", "learned", "blended" or (H, W) array
        For images: where classes may end. By default "learned", or "gradient" for more than four channels.
    spacing : three numbers, optional
        For volumes: the size of a voxel.
    mask, value_range, channel_axis, workers
        As for `segment`. Marks on masked pixels are ignored, and `channel_axis` is that of the image alone.

    Returns
    -------
    (H, W) or (D, H, W) integers
        For scribbles, their classes in their own integer type. A marked pixel keeps its class, and a masked one gets 0.
        For probabilities, int32 from 0 to K − 1, like their `argmax`. A masked pixel gets −1.

    Examples
    --------
    >>> image = np.repeat([[0, 0, 0, 0, 9, 9]], 2, axis=0)
    >>> propagate(image, [[3, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 7]]).tolist()
    [[3, 3, 3, 3, 7, 7], [3, 3, 3, 3, 7, 7]]
    """
    marks = as_marks(marks, image, spacing)
    shape = marks.shape[:-1] if marks.dtype.kind == "f" else marks.shape
    array, mask = as_pixels(image, shape, "marks", mask, channel_axis)
    scribbles = None if marks.dtype.kind == "f" else find_scribbles(marks, mask)
    if scribbles is None:
        check_probabilities(marks, mask)
    weight = _PROBABILITY_WEIGHT / _as_smoothness(smoothness, scribbles)
    count = _default_count(shape, mask, scribbles) if n_segments is None else n_segments

    if len(shape) == 3:
        if edges is not None:
            raise ArgumentError("edges", "is for images; a volume's borders are judged by their intensities")
        labels, graph = scan_graph(array, count, scribbles, as_spacing(spacing, 3), mask, value_range, workers)
    else:
        if spacing is not None:
            raise ArgumentError("spacing", "is for volumes, whose `marks` are (D, H, W) or (D, H, W, K)")
        edges = ("learned" if array.shape[2] <= 4 else "gradient") if edges is None else edges
        request = make_request(
            array, count, edges=edges, mask=mask, value_range=value_range, channel_axis=-1, workers=workers
        )
        labels, graph = image_graph(request, scribbles)

    if scribbles is None:
        evidence = random_walker.evidence_of_probabilities(graph, pool(marks, labels, channel_axis=-1), weight)
        return np.append(random_walker.likeliest_classes(graph, evidence), -1).astype(np.int32)[labels]
    known = np.full(len(graph.share), -1)
    known[labels[scribbles.pixels]] = scribbles.ranks
    evidence = random_walker.evidence_of_marks(graph, np.flatnonzero(known >= 0), known[known >= 0])
    found = np.where(known >= 0, known, random_walker.likeliest_classes(graph, evidence))
    return np.append(scribbles.classes[found], np.zeros(1, marks.dtype))[labels]


def _as_smoothness(smoothness: float | None, scribbles: Scribbles | None) -> float:
    if smoothness is None:
        return 1.0
    if scribbles is not None:
        raise ArgumentError("smoothness", "is for probabilities; it is of no use where `marks` are scribbles")
    if not (isinstance(smoothness, numbers.Real) and smoothness >= 0):
        raise ArgumentError("smoothness", f"must be a number from 0 up, got {smoothness!r}")
    return float(np.clip(float(smoothness), 1e-9, 1e4))  # the result no longer changes beyond these


def _default_count(shape: tuple[int, ...], mask: np.ndarray | None, scribbles: Scribbles | None) -> int:
    from scipy import ndimage

    count = _COUNT_FOR_PROBABILITIES[len(shape)]
    if scribbles is not None:
        marked = np.zeros(shape, bool)
        marked[scribbles.pixels] = True
        strokes = max(ndimage.label(marked, np.ones((3,) * len(shape)))[1], len(scribbles.classes))
        count = min(_COUNT_FOR_SCRIBBLES[len(shape)] + _COUNT_PER_STROKE * strokes, _MAX_COUNT[len(shape)])
    area = int(np.prod(shape) if mask is None else np.count_nonzero(mask))
    islands = 1 if mask is None else ndimage.label(mask)[1]  # each needs a superpixel of its own
    return min(min(count, max(area // _MIN_CELL_AREA, 16)) + islands - 1, area)
