"""FLIC on a pyramid: most moves are made while they are few and each shifts a whole block."""

import numpy as np

from sspx import pyramid
from sspx.flic.descent import Plan, descend
from sspx.flic.grid import first_cells
from sspx.request import Request

_CELL_PIXELS = 6  # the least size of a superpixel on the coarsest level
_PLAN = Plan(m=8, tension=(30, 10, 5), sweeps=(1, 2, 3))


def flic(request: Request) -> tuple[np.ndarray, int]:
    """Bordered labels and their count."""
    levels = pyramid.build(request.level, _CELL_PIXELS * request.n_segments, request.workers)
    labels, count = first_cells(request, levels[-1])
    return descend(levels, labels, count, _PLAN._replace(m=_PLAN.m * request.compactness), request.workers), count
