"""From carried labels to superpixels that fit the new frame.

The frame is cut into fragments as for a still image, and these are cut again along the carried borders. Merging then
prefers to put each old superpixel together again. So a border stays where the picture says nothing, and moves to an
edge where there is one; and births and deaths happen where they pay, at the same exact count.
"""

from typing import NamedTuple

import numpy as np

from sspx.compiling import kernel
from sspx.geodesic.tuned import Evidence, fragments, weighed_tally
from sspx.inputs.pyramid import LAB_STEP
from sspx.regions.merging import merge_round, rename
from sspx.regions.pieces import find_pieces, leaders
from sspx.regions.tally import Tally, colour_variances, mean_colours
from sspx.request import Request
from sspx.video.flow import UNKNOWN

# What a merge costs beside one across a carried border. Lower holds identity longer and fits outlines less well.
_REUNION, _UNCOVERED = 0.003, 0.4
_SLIP = 2.0  # two superpixels whose motions differ by this many pixels cost twice as much to merge
# A piece has slid off its superpixel if its colour is further from that one's than this, in CIELAB units ...
_DRIFT = 20.0
_SPREAD = 1.0  # ... with so many of the superpixel's variances added


class Carried(NamedTuple):
    """The last frame's superpixels, moved into this one."""

    labels: np.ndarray  # bordered; `UNKNOWN` where none arrived
    regions: np.ndarray  # their tally in the last frame
    motion: np.ndarray  # (n, 2)


def regroup(request: Request, evidence: Evidence, carried: Carried | None) -> tuple[np.ndarray, Tally, np.ndarray]:
    """Bordered labels on the working level, their tally, and the carried label that each inherits or `UNKNOWN`."""
    fresh = fragments(request, evidence)[0]
    pieces = find_pieces(fresh, fresh if carried is None else carried.labels)
    graph = weighed_tally(request, evidence.levels[-1], pieces.labels, len(pieces.area), evidence.strength)
    parent = np.full(len(pieces.area), UNKNOWN) if carried is None else _parents(carried, pieces.first, graph)
    share, renamed = pieces.area * (parent != UNKNOWN), np.arange(len(parent), dtype=np.int32)
    while len(parent) > request.n_segments and len(graph.pairs):
        costs = evidence.model.cost(graph, request.workers)
        if carried is not None:
            _favour_reunions(graph.pairs, parent, carried.motion, costs)
        graph, step = merge_round(graph, request.n_segments, costs)
        parent, share = _main_parents(parent, share, step, len(graph.regions))
        renamed = step[renamed]
    rename(pieces.labels, renamed, request.workers)
    return pieces.labels, graph, np.where(leaders(parent + 1, share, request.n_segments + 1), parent, UNKNOWN)


def _parents(carried: Carried, pixels: np.ndarray, graph: Tally) -> np.ndarray:
    """The carried label at a pixel of each piece, unless the piece looks nothing like it."""
    parent = carried.labels.reshape(-1)[pixels].astype(np.int64)
    change = ((mean_colours(graph.regions)[:, :3] - mean_colours(carried.regions)[parent, :3]) ** 2).sum(1)
    parent[change > (_DRIFT / LAB_STEP) ** 2 + _SPREAD * colour_variances(carried.regions)[parent]] = UNKNOWN
    return parent


@kernel
def _favour_reunions(pairs: np.ndarray, parent: np.ndarray, motion: np.ndarray, costs: np.ndarray) -> None:
    for border in range(len(pairs)):
        a, b = parent[pairs[border, 0]], parent[pairs[border, 1]]
        apart = 1 + ((motion[a, 0] - motion[b, 0]) ** 2 + (motion[a, 1] - motion[b, 1]) ** 2) / _SLIP**2
        costs[border] *= _UNCOVERED if min(a, b) == UNKNOWN else _REUNION if a == b else apart


def _main_parents(parent: np.ndarray, share: np.ndarray, step: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """After a round of merging: each region's main carried label, and how many of its pixels carried that."""
    main, lead = np.empty(count, parent.dtype), leaders(step, share, count)
    main[step[lead]] = parent[lead]
    return main, np.bincount(step, share * (parent == main[step]), count).astype(np.int64)
