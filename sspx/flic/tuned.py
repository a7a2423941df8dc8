"""FLIC on a pyramid: most moves are made on coarse levels, where each shifts a whole block of pixels."""

import numpy as np

from sspx.edges.gradient import gradient
from sspx.flic.coarse_to_fine import SweepSchedule, refine_coarse_to_fine
from sspx.flic.grid import initial_cells
from sspx.flic.move import measure_clusters
from sspx.inputs import pyramid
from sspx.request import Request

_MIN_CELL_AREA = 6  # the least mean size of a superpixel on the coarsest level
_SCHEDULE = SweepSchedule(m=4, smoothness=(120, 25, 5), sweeps=(1, 1, 4))
_CELL_COLOUR_WEIGHT = 0.5  # in the velocity, where the first cells are grown from seeds
_UNIFORM_MASS = 0.5  # added to every pixel, relative to the mean gradient: less crowds the cells onto structure


def flic(request: Request) -> tuple[np.ndarray, int]:
    """Bordered labels and their count."""
    levels = pyramid.build(request.level, _MIN_CELL_AREA * request.n_segments, request.workers)
    mass = gradient(levels[-1], request.workers)
    mass += np.float32(_UNIFORM_MASS * max(request.compactness, 1) ** 2 * float(mass.sum()) / levels[-1].area + 1e-4)
    labels, count = initial_cells(request, levels[-1], mass, _CELL_COLOUR_WEIGHT / max(request.compactness, 1) ** 4)
    clusters = measure_clusters(levels[-1], labels, count, request.workers)
    return refine_coarse_to_fine(levels, labels, clusters, _SCHEDULE.at(request.compactness), request.workers), count
