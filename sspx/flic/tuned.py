"""FLIC on a pyramid: most moves are made while they are few and each shifts a whole block."""

import numpy as np

from sspx.edges.gradient import gradient
from sspx.flic.descent import Plan, descend
from sspx.flic.grid import first_cells
from sspx.flic.move import measure_seeds
from sspx.inputs import pyramid
from sspx.request import Request

_CELL_PIXELS = 6  # the least size of a superpixel on the coarsest level
_PLAN = Plan(m=4, tension=(120, 25, 5), sweeps=(1, 1, 4))
_COLOUR = 0.5  # of the velocity, where cells are grown and not cut
_EVEN_SHARE = 0.5  # mass that every pixel has, beside the mean gradient: less crowds the cells onto structure


def flic(request: Request) -> tuple[np.ndarray, int]:
    """Bordered labels and their count."""
    levels = pyramid.build(request.level, _CELL_PIXELS * request.n_segments, request.workers)
    mass = gradient(levels[-1], request.workers)
    mass += np.float32(_EVEN_SHARE * max(request.compactness, 1) ** 2 * float(mass.sum()) / levels[-1].area + 1e-4)
    labels, count = first_cells(request, levels[-1], mass, _COLOUR / max(request.compactness, 1) ** 4)
    seeds = measure_seeds(levels[-1], labels, count, request.workers)
    return descend(levels, labels, seeds, _PLAN.at(request.compactness), request.workers), count
