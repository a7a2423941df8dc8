"""FLIC's starting cells."""

import numpy as np

from sspx import pyramid
from sspx.compiling import kernel
from sspx.pyramid import Level
from sspx.request import Request


def first_cells(request: Request, level: Level) -> tuple[np.ndarray, int]:
    """Bordered labels and their count: a grid, or Voronoi cells where a mask, seeds or importance rule one out."""
    count = request.n_segments
    if level.mask is None and request.seeds is None and request.importance is None:
        labels = pyramid.blank_labels(level)
        _fill_grid(labels, count)
        return labels, count
    from sspx.geodesic.marching import Velocity
    from sspx.geodesic.start import first_centres, grow

    even = np.ones(level.shape, np.float32)
    centres = first_centres(request, level, even, count)
    return grow(level, even, centres, Velocity(), request.workers), len(centres)


@kernel
def _fill_grid(labels: np.ndarray, count: int) -> None:
    """Each band of rows has its own number of cells, so any count is met exactly."""
    height, width = labels.shape[0] - 2, labels.shape[1] - 2
    bands = min(max(int(np.sqrt(count * height / width) + 0.5), -(-count // width)), height, count)
    for band in range(bands):
        first, cells = count * band // bands, count * (band + 1) // bands - count * band // bands
        top, bottom = height * band // bands + 1, height * (band + 1) // bands + 1
        for col in range(width):
            labels[top, col + 1] = first + col * cells // width
        for row in range(top + 1, bottom):
            for col in range(width):
                labels[row, col + 1] = labels[top, col + 1]
