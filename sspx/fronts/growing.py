"""A first partition: seeds, and one march from them."""

import numpy as np

from sspx import parallel
from sspx.fronts.marching import Velocity, march
from sspx.fronts.seeds import place_seeds
from sspx.inputs import maps, pyramid
from sspx.inputs.pyramid import Level
from sspx.regions.connectivity import fill_unlabelled
from sspx.request import Request


def initial_centres(request: Request, level: Level, mass: np.ndarray, count: int) -> np.ndarray:
    """The user's seeds on a level, topped up to `count` by seeds with equal shares of the mass, as (K, 2) pixels."""
    if request.importance is not None:
        mass = mass * maps.resize(request.importance, level.shape)
    mass = mass * (True if level.mask is None else level.mask)
    given = np.empty((0, 2), np.int64)
    if request.seeds is not None:
        given = np.unique(request.seeds >> pyramid.halvings(request.level, level), axis=0)
        given = given[mass[tuple(given.T)] > 0]
        mass[tuple(given.T)] = 0
    return np.concatenate([given, place_seeds(mass, count - len(given))]) if len(given) < count else given


def grow(level: Level, density: np.ndarray, centres: np.ndarray, velocity: Velocity, workers: int) -> np.ndarray:
    """Bordered labels, numbered as the centres are. Bands march separately; later sweeps remove the seams."""
    labels, density = pyramid.blank_labels(level), np.pad(density, 1)

    def band(top: int, bottom: int) -> None:
        in_band = np.flatnonzero((centres[:, 0] >= top) & (centres[:, 0] < bottom)).astype(np.int32)
        march(level.planes, density, centres[in_band], in_band, labels, velocity, (top, bottom), level.spacing)

    parallel.run(band, level.bands(), workers)
    fill_unlabelled(labels, len(centres), islands=False)
    return labels
