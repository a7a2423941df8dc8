"""The last step of every method: exactly the count that was asked for."""

import numpy as np

from sspx.errors import ArgumentError
from sspx.regions.connectivity import claim_strays
from sspx.regions.merging import colour_cost, merge, rename
from sspx.regions.tally import tally
from sspx.request import Request


def make_exact(request: Request, labels: np.ndarray, count: int) -> np.ndarray | None:
    """Label the islands of the mask that were missed and merge away any surplus, in place; return any renaming."""
    if request.level.mask is not None:
        count = claim_strays(labels, count, islands=True)
    if count > request.n_segments:
        graph = tally(request.level.planes[:, 1:-1, 1:-1], labels, count, None, workers=request.workers)
        graph, renamed = merge(graph, request.n_segments, colour_cost)
        refuse_islands(len(graph.regions), request.n_segments)
        rename(labels, renamed, request.workers)
        return renamed
    return None


def refuse_islands(count: int, n_segments: int) -> None:
    """Merging stops short only where no regions touch."""
    if count > n_segments:
        raise ArgumentError(
            "mask",
            f"has {count} separate islands, and each needs a superpixel; "
            f"raise `n_segments` from {n_segments} or remove the smallest islands",
        )
