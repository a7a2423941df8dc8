"""The cost of merging two supervoxels: their size times how likely they are to lie in different tissues."""

import numpy as np

from sspx.inputs.pyramid import LAB_STEP
from sspx.regions.statistics import AREA, CONTRAST_SUM, LENGTH, RegionGraph, colour_variances, mean_colours

_NOISE = 9.0  # the squared step that is as likely as not to be a boundary between two uniform regions
_TEXTURE = 8.0  # what the regions' variances add to it
_BORDER_WEIGHT = 0.3  # of the squared step across the border, beside that between the means
_MIN_PROBABILITY = 0.02  # keeps the air round a body in several supervoxels, not one
_WARD = 1e-4  # probability added per squared step, so that the strongest contrasts are merged last
_SIZE_POWER = 0.8  # less leaves more small supervoxels
_ROUNDNESS = 0.75  # the power to which a wide shared border makes a merge cheaper

f32 = np.float32


def merge_cost(graph: RegionGraph, unit: float, voxel: float) -> np.ndarray:
    """The cost of removing each border. Steps are in this `unit`, and `voxel` is the product of the spacing."""
    scale, (a, b) = LAB_STEP / unit, graph.pairs.T.astype(np.intp)
    area, mean = graph.regions[:, AREA].astype(f32), (mean_colours(graph.regions) * scale).astype(f32)
    variance = (colour_variances(graph.regions) * scale**2).astype(f32)
    length = graph.borders[:, LENGTH].astype(f32)
    step = ((mean[a] - mean[b]) ** 2).sum(1)
    evidence = step + _BORDER_WEIGHT * (graph.borders[:, CONTRAST_SUM].astype(f32) * scale / length) ** 2
    probability = evidence / (evidence + _NOISE + _TEXTURE * (variance[a] + variance[b]))
    size = area[a] * area[b] / (area[a] + area[b])
    shape = (np.minimum(area[a], area[b]) * voxel) ** (2 / 3) / length
    return size**_SIZE_POWER * (probability + _MIN_PROBABILITY + _WARD * step) * shape**_ROUNDNESS
