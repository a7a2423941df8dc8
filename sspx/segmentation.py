"""`segment`: one call for every method, and the promises that they all keep."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sspx.edges import is_gradient
from sspx.errors import ArgumentError
from sspx.flic.paper import FlicPaper, flic_paper
from sspx.flic.tuned import flic
from sspx.geodesic.paper import GeodesicPaper, geodesic_paper
from sspx.geodesic.tuned import final_graph, geodesic, preprocess
from sspx.inputs import gate, pyramid
from sspx.regions.exact_count import enforce_count, refuse_islands
from sspx.regions.merging import merge, relabel
from sspx.request import COMPACTNESS, make_request

METHODS = ("geodesic", "flic", "geodesic-paper", "flic-paper")


def segment(
    image: ArrayLike,
    n_segments: int,
    *,
    method: str | GeodesicPaper | FlicPaper = "geodesic",
    edges: str | ArrayLike = "gradient",
    mask: ArrayLike | None = None,
    compactness: float = COMPACTNESS,
    importance: ArrayLike | None = None,
    seeds: ArrayLike | None = None,
    value_range: tuple[float, float] | None = None,
    start_label: int = 0,
    channel_axis: gate.ChannelAxis = "last",
    workers: int = 1,
) -> np.ndarray:
    """Cut an image into exactly `n_segments` superpixels, each one 4-connected piece.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
        Any real dtype and any number of channels; three or four start with sRGB. It is never changed.
    n_segments
        From 1 to the number of unmasked pixels.
    method : "geodesic", "flic", "geodesic-paper" or "flic-paper"
        The first is the most accurate and the second the fastest. The others are as published, and take their
        settings as a `GeodesicPaper` or `FlicPaper` in place of the name.
    edges : "gradient", "learned", "blended" or (H, W) array
        What stops the fronts of the geodesic methods; see `edge_map`.
    mask : (H, W) bool, optional
        True on the pixels to segment. Others get ``start_label - 1`` and may hold anything, NaN too. So do the
        pixels that a NumPy masked array hides.
    compactness
        From 0, for outlines that hug every change of colour, to about 100, for nearly square cells.
    importance : 2-D array of any size, optional
        Not negative. Superpixels are denser where it is high, roughly in proportion.
    seeds : (K, 2) array, optional
        Starting centres, as (row, col). Superpixels are added or merged to meet the count.
    value_range : (low, high), optional
        The values of black and white. By default `content_range`: 0 to 255 for uint8, otherwise the content's.
    start_label
        The first label.
    channel_axis
        Which axis of a 3-D image holds the channels. Unless a number is given, it is the last, and a shape that
        suggests (C, H, W) is refused.
    workers
        The most threads to use. The labels do not depend on it.

    Returns
    -------
    (H, W) int32

    Raises
    ------
    ArgumentError
        For NaN in an unmasked pixel, more segments than pixels, more islands in the mask than segments, or an
        option that the method does not support.

    Examples
    --------
    >>> segment([[0, 0, 9, 9, 9], [0, 0, 9, 9, 9]], 2).tolist()
    [[0, 0, 1, 1, 1], [0, 0, 1, 1, 1]]
    """
    if not isinstance(method, GeodesicPaper | FlicPaper) and method not in METHODS:
        raise ArgumentError("method", f"must be one of {', '.join(METHODS)}, got {method!r}")
    method = FlicPaper() if method == "flic-paper" else GeodesicPaper() if method == "geodesic-paper" else method
    if (method == "flic" or isinstance(method, FlicPaper)) and not is_gradient(edges):
        raise ArgumentError("edges", "is of no use to FLIC, which compares colours; set `method` to 'geodesic'")
    request = make_request(
        image,
        n_segments,
        edges=edges,
        mask=mask,
        compactness=compactness,
        importance=importance,
        seeds=seeds,
        value_range=value_range,
        channel_axis=channel_axis,
        workers=workers,
    )
    start_label = as_start_label(start_label, request.n_segments)
    if isinstance(method, GeodesicPaper):
        labels, count = geodesic_paper(request, method)
    elif isinstance(method, FlicPaper):
        labels, count = flic_paper(request, method)
    else:
        labels, count = flic(request) if method == "flic" else geodesic(request)
    enforce_count(request, labels, count)
    return pyramid.without_border(labels, start_label)


def segment_nested(
    image: ArrayLike, counts: Iterable[int], *, start_label: int = 0, **options: Any
) -> list[np.ndarray]:
    """Geodesic superpixels at several counts from one run; each is a union of those at any higher count.

    Parameters
    ----------
    counts
        In any order. The highest gives what `segment` would.
    start_label, **options
        As for `segment`, apart from `method`.

    Returns
    -------
    list of (H, W) int32, in the order of `counts`

    Examples
    --------
    >>> [int(labels.max()) + 1 for labels in segment_nested(np.eye(20), [2, 8, 4])]
    [2, 8, 4]
    """
    counts = [gate.as_count(count, "counts") for count in counts]
    if not counts:
        raise ArgumentError("counts", "is empty; give at least one number of superpixels")
    request = make_request(image, max(counts), **options)
    start_label = as_start_label(start_label, request.n_segments)
    prepared = preprocess(request)
    labels, count = geodesic(request, prepared)
    enforce_count(request, labels, count)
    graph, found = final_graph(request, prepared, labels, request.n_segments), {}  # refining has moved the borders
    for count in sorted(set(counts), reverse=True):
        graph, mapping = merge(graph, count, prepared.network.cost)
        refuse_islands(len(graph.regions), count)
        relabel(labels, mapping, request.workers)
        found[count] = labels[1:-1, 1:-1] + np.int32(start_label)
    return [found[count] for count in counts]


def as_start_label(start_label: int, n_segments: int) -> int:
    """Check the first label, and that the last one fits."""
    start_label = gate.as_count(start_label, "start_label", least=0)
    if start_label + n_segments > 2**31:
        raise ArgumentError("start_label", f"is {start_label}, which leaves no room for {n_segments} labels in int32")
    return start_label
