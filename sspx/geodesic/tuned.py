"""The default method: march with colour in the velocity, overshoot the count, merge, and refine the borders.

It takes the paper's splitting-merging scheme (section 4.1) to its limit. Splitting everything first and merging once
needs one march in place of thirty, and what is merged can be decided with whole regions in view.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from sspx import edges
from sspx.edges.gradient import gradient
from sspx.flic.descent import Plan, descend
from sspx.flic.move import measure_seeds, seeds_of_tally
from sspx.fronts.marching import Velocity
from sspx.fronts.start import first_centres, grow
from sspx.geodesic.affinity import Perceptron, perceptron
from sspx.inputs import maps, pyramid
from sspx.inputs.pyramid import Level
from sspx.regions.merging import merge, rename
from sspx.regions.tally import MASS, Tally, tally
from sspx.request import Request

# Merging is done on the coarsest level that has this many pixels, in all and for each superpixel.
_WORKING_AREA, _WORKING_CELL = 100_000, 256
_OVERSHOOT = 6  # fragments per superpixel: more is slower and a little more accurate ...
_FRAGMENT_AREAS = (32, 50)  # ... while their mean area on a small image stays between these
_MARCHING_CELL = 8  # the least mean area of a fragment on the level where fronts march
_COLOUR = 0.3  # of the velocity: more makes fronts keep to one colour, however far that takes them
_FRAGMENTS = Plan(m=2, tension=(15, 5), sweeps=(1,))  # the sweeps before merging
_IMPORTANCE_POWER = 1.5  # makes the density after merging about proportional to the importance


class Recipe(NamedTuple):
    """What depends on the kind of edge map."""

    nu: float  # of Eq. 2
    even_mass: float  # what flat ground weighs beside the edge map when seeds are placed
    superpixels: Plan  # the sweeps after merging; more tension trusts the merged borders over colour


_GRADIENT = Recipe(nu=0.08, even_mass=0.05, superpixels=Plan(m=1.5, tension=(150,), sweeps=(1, 2)))
_LEARNED = Recipe(nu=0.1, even_mass=0.03, superpixels=Plan(m=1.5, tension=(400,), sweeps=(1, 2)))


class Evidence(NamedTuple):
    """The image as the merging sees it."""

    levels: list[Level]  # from the full size to the working level
    strength: np.ndarray  # the edge map at the working level
    recipe: Recipe
    model: Perceptron


def geodesic(request: Request, evidence: Evidence | None = None) -> tuple[np.ndarray, int]:
    """Bordered labels and their count."""
    evidence = evidence or gather_evidence(request)
    labels, count = fragments(request, evidence)
    graph = weighed_tally(request, evidence.levels[-1], labels, count, evidence.strength)
    graph, renamed = merge(graph, request.n_segments, partial(evidence.model.cost, workers=request.workers))
    rename(labels, renamed, request.workers)
    return refine(request, evidence, labels, graph), len(graph.regions)


def gather_evidence(request: Request, cell: int = _WORKING_CELL) -> Evidence:
    """Build the pyramid and detect edges. The gradient is left raw, since the perceptron does Eq. 2's normalising."""
    least_area = max(_WORKING_AREA, cell * request.n_segments)
    levels = pyramid.build(request.level, least_area, request.workers)
    if edges.is_gradient(request.edges):
        return Evidence(levels, gradient(levels[-1], request.workers), _GRADIENT, perceptron("gradient"))
    strength = edges.detect(levels[-1], request.edges, request.n_segments, request.workers)
    return Evidence(levels, strength, _LEARNED, perceptron("learned"))


def fragments(request: Request, evidence: Evidence) -> tuple[np.ndarray, int]:
    """Far too many superpixels on the working level, and their count."""
    level, recipe, workers = evidence.levels[-1], evidence.recipe, request.workers
    regularity = max(request.compactness, 1) ** 2  # above the default, the image has less and less of a say
    count = _fragment_count(request.n_segments, level.area, regularity)
    if request.seeds is not None:  # among thousands of ours, the user's would count for nothing
        count = max(request.n_segments, len(request.seeds))
    levels = pyramid.build(level, _MARCHING_CELL * count, workers)
    strength = pyramid.shrink(evidence.strength, levels[-1].shape, np.maximum) / np.float32(regularity)
    centres = first_centres(request, levels[-1], strength + np.float32(recipe.even_mass), min(count, levels[-1].area))
    density = np.exp(strength / np.float32(recipe.nu))
    labels = grow(levels[-1], density, centres, Velocity(_COLOUR / regularity**2), workers)
    seeds = measure_seeds(levels[-1], labels, len(centres), workers)
    labels = descend(levels, labels, seeds, _FRAGMENTS.at(request.compactness), workers)
    return labels, len(centres)


def _fragment_count(n_segments: int, area: int, regularity: float) -> int:
    most, least = area / _FRAGMENT_AREAS[0], min(area, 2 * _WORKING_AREA) / _FRAGMENT_AREAS[1]
    count = min(max(min(_OVERSHOOT * n_segments, most), least, 2 * n_segments), area / 2)
    return max(n_segments, int(n_segments * (count / n_segments) ** (1 / regularity)))


def weighed_tally(request: Request, level: Level, labels: np.ndarray, count: int, strength: np.ndarray) -> Tally:
    """A tally in which important regions weigh more, or merging would undo the importance."""
    graph = tally(level.planes[:, 1:-1, 1:-1], labels, count, strength, workers=request.workers)
    if request.importance is not None:
        weight = maps.resize(request.importance, level.shape) ** _IMPORTANCE_POWER
        graph.regions[:, MASS] = np.bincount(np.maximum(labels[1:-1, 1:-1], -1).ravel() + 1, weight.ravel())[1:]
    return graph


def refine(request: Request, evidence: Evidence, labels: np.ndarray, graph: Tally) -> np.ndarray:
    """Smooth merged labels and bring them from the working level to full size."""
    plan = evidence.recipe.superpixels.at(request.compactness)
    return descend(list(evidence.levels), labels, seeds_of_tally(graph.regions), plan, request.workers)
