"""The regions as a networkx graph."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sspx.inputs import gate
from sspx.inputs.labelled import as_spacing
from sspx.regions.measure import measure_regions

if TYPE_CHECKING:
    import networkx


def adjacency_graph(
    image: ArrayLike,
    labels: ArrayLike,
    *,
    spacing: ArrayLike | None = None,
    edges: str | ArrayLike | None = None,
    mask: ArrayLike | None = None,
    channel_axis: gate.ChannelAxis = "last",
) -> networkx.Graph:
    """The graph of adjacent regions, as a `skimage.graph.RAG`. The arguments are those of `measure_regions`.

    Nodes are the labels, with ``area``, ``centroid``, ``mean``, ``box`` and ``frame_length``. Edges have ``length``,
    ``strength`` and ``weight``, the distance between the two means. For scikit-image's cuts and merges, nodes also
    have ``labels``, ``pixel count``, ``total color`` and ``mean color``.

    Examples
    --------
    >>> adjacency_graph([[1, 3, 9]], [[4, 4, 6]]).edges[4, 6]
    {'length': 1, 'strength': 6.0, 'weight': 7.0}
    """
    from skimage.graph import RAG

    regions = measure_regions(image, labels, spacing=spacing, edges=edges, mask=mask, channel_axis=channel_axis)
    nodes, areas = regions.label.tolist(), regions.area.tolist()
    counts = np.rint(regions.area / as_spacing(spacing, regions.centroid.shape[1]).prod()).astype(np.int64)
    node_columns = {
        "area": areas,
        "centroid": map(tuple, regions.centroid.tolist()),
        "mean": regions.mean.copy(),
        "box": map(tuple, regions.box.tolist()),
        "frame_length": regions.frame_length.tolist(),
        "labels": ([node] for node in nodes),
        "pixel count": counts.tolist(),
        "total color": np.nan_to_num(regions.mean) * counts[:, None],
        "mean color": regions.mean,
    }
    graph = RAG()
    rows = zip(*node_columns.values(), strict=True)
    graph.add_nodes_from(zip(nodes, (dict(zip(node_columns, row, strict=True)) for row in rows), strict=True))
    first, second = regions.edge_index
    weights = np.linalg.norm(regions.mean[first] - regions.mean[second], axis=1)
    columns = regions.label[first], regions.label[second], regions.border_length, regions.border_strength, weights
    graph.add_edges_from(
        (a, b, {"length": length, "strength": strength, "weight": weight})
        for a, b, length, strength, weight in zip(*(column.tolist() for column in columns), strict=True)
    )
    graph.max_id = max(nodes, default=0)
    return graph
