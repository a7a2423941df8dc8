"""The default method: march with colour in the velocity, oversegment, merge, and refine the borders.

It takes the paper's splitting-merging scheme (section 4.1) to its limit. Splitting everything first and merging once
needs one march in place of thirty, and what is merged can be decided with whole regions in view.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from sspx import edges
from sspx.edges.gradient import gradient
from sspx.flic.coarse_to_fine import SweepSchedule, refine_coarse_to_fine
from sspx.flic.move import clusters_from_regions, measure_clusters
from sspx.fronts.growing import grow, initial_centres
from sspx.fronts.marching import Velocity
from sspx.geodesic.merge_cost import MergeNetwork, load_network
from sspx.inputs import maps, pyramid
from sspx.inputs.pyramid import Level
from sspx.regions.merging import merge, relabel
from sspx.regions.scanning import region_graph
from sspx.regions.statistics import MASS, RegionGraph, scaled_down
from sspx.request import Request

# Merging is done on the coarsest level that has this many pixels, in all and for each superpixel.
_WORKING_AREA, _WORKING_CELL_AREA = 100_000, 256
_FRAGMENTS_PER_SUPERPIXEL = 6  # more is slower and a little more accurate
_FRAGMENT_AREAS = (32, 50)  # on a small image, the mean area of a fragment is kept between these
# Below this area, fewer fragments are made: a sixth less time, for 0.001 of accuracy. A user's edge map gets them all.
_THUMBNAIL_AREA, _THUMBNAIL_SHARE = 40_000, 0.6
_MARCHING_CELL_AREA = 8  # the least mean area of a fragment on the level where fronts march
_COLOUR_WEIGHT = 0.3  # in the velocity: more keeps a front to one colour, at the cost of its compactness
_FRAGMENT_SCHEDULE = SweepSchedule(m=2, smoothness=(15, 5), sweeps=(1,))  # the sweeps before merging
_IMPORTANCE_POWER = 1.5  # makes the density after merging about proportional to the importance


class EdgeSettings(NamedTuple):
    """What depends on the kind of edge map."""

    nu: float  # of Eq. 2
    uniform_mass: float  # added to the edge map when seeds are placed, so that flat areas get some
    schedule: SweepSchedule  # the sweeps after merging; more smoothness trusts the merged borders over colour


_GRADIENT = EdgeSettings(nu=0.08, uniform_mass=0.05, schedule=SweepSchedule(m=1.5, smoothness=(150,), sweeps=(1, 2)))
_LEARNED = EdgeSettings(nu=0.1, uniform_mass=0.03, schedule=SweepSchedule(m=1.5, smoothness=(400,), sweeps=(1, 2)))


class Preprocessed(NamedTuple):
    """The pyramid and edge map of an image, and what goes with that kind of edges."""

    levels: list[Level]  # from the full size to the working level
    strength: np.ndarray  # the edge map at the working level
    settings: EdgeSettings
    network: MergeNetwork


def geodesic(request: Request, prepared: Preprocessed | None = None) -> tuple[np.ndarray, int]:
    """Bordered labels and their count."""
    prepared = prepared or preprocess(request)
    labels, count = oversegment(request, prepared)
    graph = weighted_graph(request, prepared.levels[-1], labels, count, prepared.strength)
    cost = partial(prepared.network.cost, workers=request.workers, least_area=request.least_area)
    graph, mapping = merge(graph, request.n_segments, cost)
    relabel(labels, mapping, request.workers)
    return refine(request, prepared, labels, graph), len(graph.regions)


def preprocess(request: Request, cell_area: int = _WORKING_CELL_AREA) -> Preprocessed:
    """Build the pyramid and detect edges. The gradient is left raw, since the merge network normalises it."""
    min_area = max(_WORKING_AREA, cell_area * request.n_segments)
    levels = pyramid.build(request.level, min_area, request.workers)
    if edges.is_gradient(request.edges):
        return Preprocessed(levels, gradient(levels[-1], request.workers), _GRADIENT, load_network("gradient"))
    strength = edges.detect(levels[-1], request.edges, request.n_segments, request.workers)
    return Preprocessed(levels, strength, _LEARNED, load_network("learned"))


def oversegment(request: Request, prepared: Preprocessed) -> tuple[np.ndarray, int]:
    """Fragments on the working level, several for each superpixel, and their count."""
    level, settings, workers = prepared.levels[-1], prepared.settings, request.workers
    regularity = max(request.compactness, 1) ** 2  # above the default, the image has ever less influence
    is_thumbnail = level.area < _THUMBNAIL_AREA and isinstance(request.edges, str)
    count = _fragment_count(request.n_segments, level.area, regularity, _THUMBNAIL_SHARE if is_thumbnail else 1)
    if request.seeds is not None:  # among thousands of other seeds, the user's would have no effect
        count = max(request.n_segments, len(request.seeds))
    levels = pyramid.build(level, _MARCHING_CELL_AREA * count, workers)
    strength = pyramid.shrink(prepared.strength, levels[-1].shape, np.maximum) / regularity
    centres = initial_centres(request, levels[-1], strength + settings.uniform_mass, min(count, levels[-1].area))
    density = np.exp(strength / settings.nu)
    labels = grow(levels[-1], density, centres, Velocity(_COLOUR_WEIGHT / regularity**2), workers)
    clusters = measure_clusters(levels[-1], labels, len(centres), workers)
    labels = refine_coarse_to_fine(levels, labels, clusters, _FRAGMENT_SCHEDULE.at(request.compactness), workers)
    return labels, len(centres)


def _fragment_count(n_segments: int, area: int, regularity: float, share: float) -> int:
    most, least = area / _FRAGMENT_AREAS[0], min(area, 2 * _WORKING_AREA) / _FRAGMENT_AREAS[1]
    count = min(max(min(share * _FRAGMENTS_PER_SUPERPIXEL * n_segments, most), share * least, 2 * n_segments), area / 2)
    return max(n_segments, int(n_segments * (count / n_segments) ** (1 / regularity)))


def weighted_graph(request: Request, level: Level, labels: np.ndarray, count: int, strength: np.ndarray) -> RegionGraph:
    """A region graph in which important regions have more mass, or merging would undo the importance."""
    graph = region_graph(level.planes, labels, count, strength, workers=request.workers)
    if request.importance is not None:
        weight = maps.resize(request.importance, level.shape) ** _IMPORTANCE_POWER
        graph.regions[:, MASS] = np.bincount(np.maximum(labels[1:-1, 1:-1], -1).ravel() + 1, weight.ravel())[1:]
    return graph


def final_graph(request: Request, prepared: Preprocessed, labels: np.ndarray, count: int) -> RegionGraph:
    """The graph of bordered labels at full size, in the units of the working level, which the network expects."""
    graph = weighted_graph(request, request.level, labels, count, maps.resize(prepared.strength, request.level.shape))
    return scaled_down(graph, 2 ** (len(prepared.levels) - 1))


def refine(request: Request, prepared: Preprocessed, labels: np.ndarray, graph: RegionGraph) -> np.ndarray:
    """Smooth merged labels and bring them from the working level to full size."""
    schedule = prepared.settings.schedule
    if len(prepared.levels) == 1 and request.level.area >= _THUMBNAIL_AREA:  # no coarser level has had its sweeps
        schedule = schedule._replace(sweeps=schedule.sweeps[-1:])
    schedule = schedule.at(request.compactness, request.least_area)
    return refine_coarse_to_fine(
        list(prepared.levels), labels, clusters_from_regions(graph.regions), schedule, request.workers
    )
