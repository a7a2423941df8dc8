"""FLIC on a pyramid: most moves are made on coarse levels, where each shifts a whole block of pixels."""

import numpy as np

from sspx.edges.gradient import gradient
from sspx.flic.coarse_to_fine import SweepSchedule, refine_coarse_to_fine
from sspx.flic.grid import initial_cells
from sspx.flic.move import measure_clusters
from sspx.inputs import pyramid
from sspx.regions.connectivity import fill_unlabelled
from sspx.regions.exact_count import merge_surplus
from sspx.request import Request

_MIN_CELL_AREA = 6  # the least mean size of a superpixel on the coarsest level
_SCHEDULE = SweepSchedule(m=4, smoothness=(120, 25, 5), sweeps=(1, 1, 4))
_CELL_COLOUR_WEIGHT = 0.5  # in the velocity, where the first cells are grown from seeds
_UNIFORM_MASS = 0.5  # added to every pixel, relative to the mean gradient: less crowds the cells onto structure
_CHOICES_PER_MERGE = 200  # superpixels looked at for each that must go: fewer is quicker, and merges less alike pairs


def flic(request: Request) -> tuple[np.ndarray, int]:
    """Bordered labels and their count."""
    levels = pyramid.build(request.level, _MIN_CELL_AREA * request.n_segments, request.workers)
    mass = gradient(levels[-1], request.workers)
    mass += np.float32(_UNIFORM_MASS * max(request.compactness, 1) ** 2 * float(mass.sum()) / levels[-1].area + 1e-4)
    labels, count = initial_cells(request, levels[-1], mass, _CELL_COLOUR_WEIGHT / max(request.compactness, 1) ** 4)
    clusters = measure_clusters(levels[-1], labels, count, request.workers)
    schedule = _SCHEDULE.at(request.compactness, request.least_area)
    labels = refine_coarse_to_fine(levels, labels, clusters, schedule, request.workers)
    return labels, count if request.level.mask is None else add_islands(request, request.level.mask, labels, count)


def add_islands(request: Request, mask: np.ndarray, labels: np.ndarray, count: int) -> int:
    """Label the islands that no cell reached, merge as many pairs of superpixels, and return the count.

    The pairs come from the top of the image, since measuring every border would take longer than all of FLIC.
    """
    count = fill_unlabelled(labels, count, islands=True)
    share = _CHOICES_PER_MERGE * (count - request.n_segments) / count
    if not 0 < share < 1:
        return count
    areas = np.count_nonzero(mask.reshape(len(mask), -1), 1).cumsum()
    height = int(areas.searchsorted(share * areas[-1])) + 1
    return int(merge_surplus(request, labels, count, height).max()) + 1
