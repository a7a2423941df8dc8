"""What counts as an edge in this volume.

Scans have no standard scale: soft tissues differ by a fiftieth of a CT's range, and a nucleus from its background by
little more than the noise. So differences are measured in the volume's own typical step between neighbours.
"""

from collections.abc import Sequence

import numpy as np

from sspx.flic.coarse_to_fine import SweepSchedule
from sspx.inputs.pyramid import LAB_STEP, Level
from sspx.volumes.working_copy import INTERIOR

_RUNS, _RUN_LENGTH = 4096, 8  # the sample: short runs of voxels
_MIN_STEP = 0.05  # in CIELAB units; about what rounding leaves


def typical_step(level: Level) -> float:
    """The usual difference between neighbours, in CIELAB units. Constant stretches, such as padding, do not count."""
    shape, rng, steps = np.array(level.shape), np.random.default_rng(0), []
    for axis in np.flatnonzero((np.array(level.spacing) < 1.5) & (shape > 1)):
        length = min(_RUN_LENGTH, shape[axis])
        along = np.eye(3, dtype=int)[axis, :, None, None]
        starts = rng.integers(shape[:, None, None] - along * (length - 1), size=(3, _RUNS, 1))
        voxels = tuple(starts + along * np.arange(length))
        found = np.linalg.norm(np.diff(level.planes[:, *INTERIOR][:, *voxels].astype(np.float32)), axis=0)
        used = np.ones(found.shape, bool)
        if level.mask is not None:
            used = level.mask[voxels][:, 1:] & level.mask[voxels][:, :-1]
        steps.append(found[used & (found * used).any(1, keepdims=True)])
    sample = np.concatenate([np.empty(0), *steps])
    return max(float(np.sqrt(sample).sum() / max(len(sample), 1)) ** 2 * LAB_STEP, _MIN_STEP)


def in_units(schedule: SweepSchedule, units: list[float]) -> SweepSchedule:
    """A schedule in CIELAB units, from one in typical steps and the typical step of each level, finest first."""
    depths = range(max(len(units), len(schedule.smoothness)))
    smoothness = [_at(schedule.smoothness, depth) * _at(units, depth) ** 2 for depth in depths]
    return SweepSchedule(schedule.m * units[-1], smoothness, schedule.sweeps)


def _at(values: Sequence[float], depth: int) -> float:
    return values[min(depth, len(values) - 1)]


def gradient(level: Level, unit: float) -> np.ndarray:
    """The root of the summed squared steps to a voxel's six neighbours, in units, as (D, H, W) float32."""
    total = np.zeros(level.shape, np.float32)
    for axis, side in enumerate(level.spacing):
        low, high = (*[slice(None)] * axis, slice(-1)), (*[slice(None)] * axis, slice(1, None))
        for plane in level.planes[:, *INTERIOR]:
            step = np.multiply(plane[high] - plane[low], np.float32(LAB_STEP / unit / side))
            step *= step
            if level.mask is not None:  # the mask's outline is no edge
                step *= level.mask[high] & level.mask[low]
            total[low] += step
            total[high] += step
    return np.sqrt(total, out=total)
