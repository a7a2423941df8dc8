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
    if level.mask is not None:
        mass = mass * level.mask
    if request.seeds is None:
        return place_seeds(mass, count)
    given = np.unique(request.seeds >> pyramid.halvings(request.level, level), axis=0)
    given, mass = given[mass[tuple(given.T)] > 0], mass.copy()
    mass[tuple(given.T)] = 0
    return np.concatenate([given, place_seeds(mass, count - len(given))]) if len(given) < count else given


def grow(level: Level, density: np.ndarray, centres: np.ndarray, velocity: Velocity, workers: int) -> np.ndarray:
    """Bordered labels, numbered as the centres are. Bands march separately; later sweeps remove the seams."""
    labels, bands = pyramid.blank_labels(level), level.bands()
    bordered = np.zeros(labels.shape, np.float32)
    bordered[pyramid.interior(labels.ndim)] = density
    parallel.run(march, [(level, bordered, centres, labels, velocity, band) for band in bands], workers)
    if len(bands) > 1 or level.mask is not None:
        fill_unlabelled(labels, len(centres), islands=False)
    return labels
