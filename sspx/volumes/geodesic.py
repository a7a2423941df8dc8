"""The default method for volumes, as in `geodesic/tuned.py`: march, oversegment, merge, and refine the borders."""

from functools import partial

import numpy as np

from sspx.flic.coarse_to_fine import SweepSchedule, refine_coarse_to_fine
from sspx.flic.move import clusters_from_regions
from sspx.regions.merging import merge, relabel
from sspx.regions.volume_statistics import volume_graph
from sspx.request import Request
from sspx.volumes.contrast import in_units, typical_step
from sspx.volumes.flic import grow_cells
from sspx.volumes.merge_cost import merge_cost
from sspx.volumes.sweep import VOXEL_MOVES, measure_clusters
from sspx.volumes.working_copy import INTERIOR, build_pyramid

# Merging is done on the coarsest level that has this many voxels, in all and for each supervoxel.
_WORKING_VOXELS, _WORKING_CELL_VOXELS = 1_000_000, 500
_FRAGMENTS_PER_SUPERVOXEL = 8  # more is slower and a little more accurate
_FRAGMENT_VOXELS = (64, 128)  # in a small volume, the mean size of a fragment is kept between these
_GRAPH_VOXELS, _FREE_FRAGMENTS = 48, 5000  # beyond a few thousand, smaller fragments make the graph outgrow the volume
# The sweeps before and after merging, in units of `typical_step`.
_FRAGMENT_SCHEDULE = SweepSchedule(m=0.8, smoothness=(8, 3), sweeps=(2,))
_SCHEDULE = SweepSchedule(m=2, smoothness=(40,), sweeps=(2,))


def geodesic(request: Request) -> tuple[np.ndarray, int]:
    """Bordered labels and their count."""
    n_segments, workers = request.n_segments, request.workers
    levels = build_pyramid(request.level, max(_WORKING_VOXELS, _WORKING_CELL_VOXELS * n_segments))
    level, units = levels[-1], [typical_step(level) for level in levels]
    count = _fragment_count(n_segments, level.area, request.compactness)
    labels, count = grow_cells(request, level, count, units[-1], _FRAGMENT_SCHEDULE)
    if count > n_segments:
        values = level.planes[:, *INTERIOR]
        graph = volume_graph(values, labels[INTERIOR], count, None, spacing=level.spacing, workers=workers)
        graph, mapping = merge(graph, n_segments, partial(merge_cost, unit=units[-1]))
        relabel(labels, mapping, workers)
        clusters = clusters_from_regions(graph.regions, 3)
    else:
        clusters = measure_clusters(level, labels, count)
    schedule = in_units(_SCHEDULE, units).at(request.compactness)
    return refine_coarse_to_fine(levels, labels, clusters, schedule, workers, VOXEL_MOVES), len(clusters)


def _fragment_count(n_segments: int, voxels: int, compactness: float) -> int:
    most, least = voxels / _FRAGMENT_VOXELS[0], min(voxels, 2 * _WORKING_VOXELS) / _FRAGMENT_VOXELS[1]
    affordable = max(voxels / _GRAPH_VOXELS, min(voxels / 4, _FREE_FRAGMENTS))
    count = min(max(min(_FRAGMENTS_PER_SUPERVOXEL * n_segments, most), least, 2 * n_segments), affordable)
    return max(n_segments, int(n_segments * (count / n_segments) ** (1 / max(compactness, 1) ** 2)))
