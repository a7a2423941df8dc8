"""The graph that marks spread over: superpixels, how easily each border is crossed, and what each looks like."""

import numpy as np

from sspx.geodesic import merge_cost, tuned
from sspx.inputs.colour import choose_conversion
from sspx.inputs.pyramid import LAB_STEP
from sspx.propagation.marks import Scribbles
from sspx.propagation.random_walker import WeightedGraph
from sspx.propagation.splitting import split_conflicts
from sspx.regions.exact_count import enforce_count
from sspx.regions.statistics import AREA, COL_SUM, LENGTH, SLICE_SUM, RegionGraph, colour_variances, mean_colours
from sspx.regions.volume_statistics import volume_graph
from sspx.request import Request
from sspx.volumes.contrast import typical_step
from sspx.volumes.segmentation import segment_volume
from sspx.volumes.working_copy import INTERIOR, as_rows, contiguous, full_size_volume

# A border's conductance falls as a power of the probability that it parts two objects, once that is above a floor.
_PROBABILITY_FLOOR = 0.01
_POWER_FOR_SCRIBBLES, _POWER_FOR_PROBABILITIES = 2.5, 1.5  # scribbles must travel far, and so leak more
# The weights in a superpixel's appearance. Lightness counts less than a and b, since shading changes it.
_LIGHTNESS, _CHROMA = 0.14, 0.33  # per CIELAB unit
_TEXTURE = 2.7  # per unit of the logarithm of the deviation of colour
_POSITION = 9.0  # per side of the image
# Scans have no standard scale, so their intensities are in units of `typical_step`.
_BOUNDARY_STEP = 5.0  # the step between two means that is as likely as not to be a boundary
_INTENSITY = 1.0  # its weight in a supervoxel's appearance


def image_graph(request: Request, scribbles: Scribbles | None) -> tuple[np.ndarray, WeightedGraph]:
    """(H, W) labels, of which none has marks of two classes, and their graph."""
    prepared = tuned.preprocess(request)
    bordered, count = tuned.geodesic(request, prepared)
    enforce_count(request, bordered, count)
    labels, count = bordered[1:-1, 1:-1], request.n_segments
    if scribbles is not None:
        planes = request.level.planes[:, 1:-1, 1:-1]
        count = split_conflicts(labels, count, scribbles, planes, LAB_STEP * _LIGHTNESS, np.ones(2))
    graph = tuned.final_graph(request, prepared, bordered, count)

    features, _ = merge_cost.border_features(merge_cost.summarise(graph), graph.pairs, graph.borders)
    probability = prepared.network.probability(np.log(features)).astype(float)
    colours = mean_colours(graph.regions) * (LAB_STEP * _CHROMA)
    colours[:, 0] *= _LIGHTNESS / _CHROMA if request.level.is_colour else 1
    texture = _TEXTURE * np.log1p(np.sqrt(colour_variances(graph.regions)) * LAB_STEP)
    return labels, _weighted(graph, probability, np.column_stack([colours, texture]), np.ones(2), scribbles)


def scan_graph(
    volume: np.ndarray,
    count: int,
    scribbles: Scribbles | None,
    spacing: np.ndarray,
    mask: np.ndarray | None,
    value_range: tuple[float, float] | None,
    workers: int,
) -> tuple[np.ndarray, WeightedGraph]:
    """`image_graph` for a (D, H, W, C) volume."""
    labels = segment_volume(
        volume, count, spacing=spacing, mask=mask, value_range=value_range, channel_axis=-1, workers=workers
    )
    volume = contiguous(volume)
    level = full_size_volume(volume, mask, spacing, choose_conversion(*as_rows(volume, mask), value_range), workers)
    planes, spacing = level.planes[:, *INTERIOR], np.array(level.spacing)
    scale = LAB_STEP / typical_step(level)
    if scribbles is not None:
        count = split_conflicts(labels, count, scribbles, planes, scale * _INTENSITY, spacing)
    graph = volume_graph(planes, labels, count, None, spacing=spacing, workers=workers)

    means = mean_colours(graph.regions) * scale
    squared_step = ((means[graph.pairs[:, 0]] - means[graph.pairs[:, 1]]) ** 2).sum(1)
    probability = squared_step / (squared_step + _BOUNDARY_STEP**2)
    return labels, _weighted(graph, probability, _INTENSITY * means, spacing, scribbles)


def _weighted(
    graph: RegionGraph, probability: np.ndarray, looks: np.ndarray, spacing: np.ndarray, scribbles: Scribbles | None
) -> WeightedGraph:
    """From the probability that each border parts two objects, and the superpixels' appearance but for position."""
    area, ndim = graph.regions[:, AREA], len(spacing)
    side = (area.sum() * spacing.prod()) ** (1 / ndim)
    position = graph.regions[:, SLICE_SUM : COL_SUM + 1][:, -ndim:] / area[:, None] * spacing / side
    power = _POWER_FOR_PROBABILITIES if scribbles is None else _POWER_FOR_SCRIBBLES
    permeability = (1 + probability / _PROBABILITY_FLOOR) ** -power * (1.001 - probability)
    conductance = graph.borders[:, LENGTH] / side ** (ndim - 1) * permeability
    return WeightedGraph(graph.pairs, conductance, area / area.sum(), np.column_stack([looks, _POSITION * position]))
