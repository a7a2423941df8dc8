"""FLIC for volumes: cells grow from seeds on a coarse level, and sweeps bring them to full size."""

import numpy as np

from sspx.flic.coarse_to_fine import SweepSchedule, refine_coarse_to_fine
from sspx.flic.tuned import add_islands
from sspx.fronts.growing import grow
from sspx.fronts.marching import Velocity
from sspx.inputs.pyramid import Level
from sspx.request import Request
from sspx.volumes.contrast import gradient, in_units, typical_step
from sspx.volumes.seeds import place_seeds
from sspx.volumes.sweep import VOXEL_MOVES, measure_clusters
from sspx.volumes.working_copy import build_pyramid

# Differences of intensity are in units of `typical_step`.
_MIN_CELL_VOXELS = 6  # the least mean size of a cell on the level where fronts march
_SATURATION = 4.0  # the gradient at which a voxel has half the most mass, so that bone does not draw every seed
_UNIFORM_MASS = 0.12  # added to every voxel, so that flat areas get some seeds
_COLOUR_WEIGHT = 4.0  # in the velocity: more keeps a front to one intensity, at the cost of its compactness
_SCHEDULE = SweepSchedule(m=1.6, smoothness=(10, 3), sweeps=(1, 3))

f32 = np.float32


def flic(request: Request) -> tuple[np.ndarray, int]:
    """Bordered labels and their count."""
    level = request.level
    labels, count = grow_cells(request, level, request.n_segments, typical_step(level), _SCHEDULE)
    return labels, count if level.mask is None else add_islands(request, level.mask, labels, count)


def grow_cells(
    request: Request, level: Level, count: int, unit: float, schedule: SweepSchedule
) -> tuple[np.ndarray, int]:
    """Bordered labels of a level and their count, with the smallest cells where the volume has most structure."""
    levels = build_pyramid(level, _MIN_CELL_VOXELS * count)
    coarse, regularity = levels[-1], max(request.compactness, 1) ** 2  # above the default, the volume counts ever less
    strength = gradient(coarse, unit * regularity**2)
    mass = strength / (strength + f32(_SATURATION)) + f32(_UNIFORM_MASS)
    if coarse.mask is not None:
        mass *= coarse.mask
    seeds = place_seeds(mass, coarse.spacing, min(count, coarse.area))
    del mass
    strength += 1
    labels = grow(coarse, strength, seeds, Velocity(_COLOUR_WEIGHT / (unit * regularity**2) ** 2), request.workers)
    clusters = measure_clusters(coarse, labels, len(seeds))
    del coarse, strength
    schedule = in_units(schedule, [unit]).at(request.compactness)
    return refine_coarse_to_fine(levels, labels, clusters, schedule, request.workers, VOXEL_MOVES), len(seeds)
