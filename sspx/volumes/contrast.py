"""What counts as an edge in this volume.

Scans have no standard scale: soft tissues differ by a fiftieth of a CT's range, and a nucleus from its background by
little more than the noise. So differences are measured in units of the volume's own noise.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sspx.flic.coarse_to_fine import SweepSchedule
from sspx.inputs.pyramid import LAB_STEP, Level
from sspx.volumes.working_copy import INTERIOR

_RUNS, _RUN_LENGTH = 4096, 8  # the sample: short runs of voxels
_DEVIATIONS_PER_BEND = 0.6  # for white Gaussian noise
_THIN_SIDE = 1.5  # along axes with longer voxels, neighbours differ by more than noise
_MIN_NOISE = 0.05  # in CIELAB units; about what rounding leaves


def typical_step(level: Level) -> float:
    """The step that noise and the finest texture make: about their standard deviation, in CIELAB units.

    It comes from second differences, which smooth shading leaves small. Averaging their roots keeps edges from counting
    much, and constant stretches, such as padding, do not count at all.
    """
    shape, samples = np.array(level.shape), [np.empty(0)]
    if level.mask is None:
        starts = np.random.default_rng(0).integers(shape[:, None, None], size=(3, _RUNS, 1))
    else:
        starts = _unmasked_voxels(level.mask)[..., None]
    for axis in np.flatnonzero((np.array(level.spacing) <= _THIN_SIDE) & (shape > 2)):
        length, along = min(_RUN_LENGTH, shape[axis]), np.eye(3, dtype=int)[axis, :, None, None]
        voxels = tuple(np.minimum(starts, shape[:, None, None] - 1 - along * (length - 1)) + along * np.arange(length))
        bends = np.linalg.norm(np.diff(level.planes[:, *INTERIOR][:, *voxels].astype(np.float32), 2), axis=0)
        used: Any = np.ones(bends.shape, bool)
        if level.mask is not None:
            used &= sliding_window_view(level.mask[voxels], 3, axis=1).all(-1)
        samples.append(bends[used & (bends * used).any(1, keepdims=True)])
    roots = np.sqrt(np.concatenate(samples))
    return max(float(roots.sum() / max(len(roots), 1)) ** 2 * _DEVIATIONS_PER_BEND * LAB_STEP, _MIN_NOISE)


def _unmasked_voxels(mask: np.ndarray) -> np.ndarray:
    """(3, about _RUNS), evenly spread in raster order, however small a part of the volume the mask is."""
    step, skipped, found = max(1, int(np.count_nonzero(mask)) // _RUNS), 0, []
    for index, plane in enumerate(mask):
        voxels = np.flatnonzero(plane)
        found.append(voxels[skipped::step] + index * plane.size)
        skipped = (skipped - len(voxels)) % step
    return np.array(np.unravel_index(np.concatenate(found), mask.shape))


def in_units(schedule: SweepSchedule, units: list[float]) -> SweepSchedule:
    """A schedule in CIELAB units, from one in units of noise and the noise of each level, finest first."""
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
