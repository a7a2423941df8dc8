"""The last step of every method: exactly the count that was asked for."""

from functools import partial

import numpy as np

from sspx.errors import ArgumentError
from sspx.inputs.pyramid import OUTSIDE
from sspx.regions.connectivity import fill_unlabelled
from sspx.regions.merging import colour_cost, merge, relabel
from sspx.regions.scanning import region_graph
from sspx.regions.volume_statistics import volume_graph
from sspx.request import Request


def enforce_count(request: Request, labels: np.ndarray, count: int) -> np.ndarray | None:
    """Label the mask's missed islands and merge away any surplus, in place; return any relabelling."""
    if request.level.mask is not None:
        count = fill_unlabelled(labels, count, islands=True)
    if count <= request.n_segments:
        return None
    mapping = merge_surplus(request, labels, count, request.level.shape[0])
    refuse_islands(int(mapping.max()) + 1, request.n_segments)
    return mapping


def merge_surplus(request: Request, labels: np.ndarray, count: int, height: int) -> np.ndarray:
    """Merge towards the count among the superpixels in the first `height` rows, in place; return the relabelling."""
    level, workers = request.level, request.workers
    if labels.ndim == 3:
        window = slice(1, height + 1), slice(1, -1), slice(1, -1)
        graph = volume_graph(level.planes[:, *window], labels[window], count, None, workers=workers)
    else:
        rows = labels
        if height < level.shape[0]:
            rows = np.pad(labels[: height + 1], ((0, 1), (0, 0)), constant_values=OUTSIDE)
        graph = region_graph(level.planes, rows, count, None, workers=workers)
    mapping = merge(graph, request.n_segments, partial(colour_cost, ndim=labels.ndim))[1]
    relabel(labels, mapping, workers)
    return mapping


def refuse_islands(count: int, n_segments: int) -> None:
    """Merging ends above the count only where no two regions touch."""
    if count > n_segments:
        raise ArgumentError(
            "mask",
            f"has {count} separate islands, and each needs a superpixel; "
            f"raise `n_segments` from {n_segments} or remove the smallest islands",
        )
