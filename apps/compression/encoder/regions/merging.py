"""Greedy region merging: neighbours merge, the best pair first, while that lowers distortion + lambda * rate.

A region is described by its moments, so trying a merge takes a constant time.
"""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.regions.cracks import list_cracks
from sspx.apps.compression.format.regions.fitting import correlate, project
from sspx.apps.compression.format.regions.polynomials import (
    COL_POWER,
    N_TERMS,
    ORIGIN_COL,
    ORIGIN_ROW,
    ROW_POWER,
    Geometry,
    cholesky,
    measure_geometry,
    orthonormal_bases,
)
from sspx.apps.compression.format.storage import as_int

STEP_SQUARED_PER_LAMBDA = 7.0  # the quantiser that suits a lambda: coarser saves rate, finer saves distortion
_CRACK_BITS = 0.9  # what the outline coder spends on a crack
_REGION_BITS = 13.0  # what a flat region costs: two junctions and its mean colour
_STALE_GAIN = 0.9  # nearer 1 is nearer to strictly best-first merging, and slower
_LEVEL_BITS, _OCTAVE_BITS = 3.5, 1.6  # what a level of 1 costs over a 0, and each doubling after that


class _MergeTable(NamedTuple):
    """What merging needs to know about each region."""

    moments: np.ndarray
    boxes: np.ndarray
    weight: np.ndarray  # the sum of its pixels' weights
    coding_gain: np.ndarray  # see `_coding_gain`; NaN until it is known
    scratch: np.ndarray


def fit_quadratics(
    planes: np.ndarray, regions: np.ndarray, rd_lambda: float, geometry: Geometry | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The regions' polynomials, without the terms that are not worth their rate; and the regions' boxes."""
    geometry = geometry or measure_geometry(regions, int(regions.max()) + 1)
    bases = orthonormal_bases(geometry.moments)
    values = project(bases, correlate(planes, regions, geometry.boxes))
    values[..., 1:] *= values[..., 1:] ** 2 > rd_lambda * (_LEVEL_BITS + STEP_SQUARED_PER_LAMBDA / 12)
    return values @ bases, geometry.boxes


def merge_regions(planes: np.ndarray, weights: np.ndarray, regions: np.ndarray, rd_lambda: float) -> np.ndarray:
    """The merged regions. `weights` is (H, W) for each pixel's squared error, or empty for equal weights."""
    n_regions = int(regions.max()) + 1
    geometry = measure_geometry(regions, n_regions)
    moments = np.zeros((n_regions + 1, 1 + len(planes), 5, 5))  # of 1 and of each plane; the last row is for a union
    moments[:-1, 0] = geometry.moments
    moments[:-1, 1:, ROW_POWER, COL_POWER] = correlate(planes, regions, geometry.boxes)
    areas = geometry.moments[:, 0, 0].copy()
    weight = np.bincount(regions.ravel(), weights.ravel(), n_regions) if weights.size else areas
    borders = list_cracks(regions, n_regions)
    keys, lengths = borders.sides[:, 0] * np.int64(n_regions) + borders.sides[:, 1], borders.lengths
    parent, changed = np.arange(n_regions, dtype=np.int32), np.zeros(n_regions, bool)
    table = _MergeTable(moments, geometry.boxes, weight, np.full(n_regions, np.nan), np.zeros((N_TERMS + 1, N_TERMS)))
    gains = np.full(len(keys), np.nan)
    while len(keys):
        pairs = np.stack(np.divmod(keys, n_regions), 1)
        bits = _REGION_BITS + _CRACK_BITS * lengths
        _update_gains(table, pairs, bits, rd_lambda, gains)
        order = np.argsort(-gains)[: np.count_nonzero(gains > 0)]
        if not len(order):
            break
        _merge_pairs(table, pairs[order], bits[order], rd_lambda, gains[order], parent)
        first, second = parent[pairs.T].astype(np.int64)
        apart = first != second
        keys, inverse = np.unique(
            (np.minimum(first, second) * n_regions + np.maximum(first, second))[apart], return_inverse=True
        )
        lengths = np.bincount(inverse, lengths[apart])
        changed[:] = False
        changed[parent[pairs[order, 0]]] = changed[parent[pairs[order, 1]]] = True
        gains = np.bincount(inverse, np.where(changed[first] | changed[second], np.nan, gains)[apart])
    is_root = parent == np.arange(n_regions)
    return (is_root.cumsum(dtype=np.int32) - 1)[parent][regions]


@kernel
def _update_gains(table: _MergeTable, pairs: np.ndarray, bits: np.ndarray, rd_lambda: float, gains: np.ndarray) -> None:
    """Fill in the gains that are NaN."""
    for i in range(len(pairs)):
        if np.isnan(gains[i]):
            gains[i] = _merge_gain(table, pairs[i, 0], pairs[i, 1], bits[i], rd_lambda)


@kernel
def _merge_pairs(
    table: _MergeTable, pairs: np.ndarray, bits: np.ndarray, rd_lambda: float, gains: np.ndarray, parent: np.ndarray
) -> None:
    """Go down the list of pairs. One that has lost much of its gain to the merges above it waits for the next list."""
    for i in range(len(pairs)):
        first, second = _find_root(parent, pairs[i, 0]), _find_root(parent, pairs[i, 1])
        first, second = min(first, second), max(first, second)
        if first != second and _merge_gain(table, first, second, bits[i], rd_lambda) > _STALE_GAIN * gains[i]:
            for channel in range(table.moments.shape[1]):
                for k in range(25):
                    table.moments[first, channel, k // 5, k % 5] = table.moments[-1, channel, k // 5, k % 5]
            table.weight[first] += table.weight[second]
            table.coding_gain[first] = np.nan
            parent[second] = first
    for region in range(len(parent)):
        parent[region] = parent[parent[region]]


@kernel
def _merge_gain(table: _MergeTable, first: int, second: int, bits: float, rd_lambda: float) -> float:
    """By how much merging two regions lowers weighted distortion + lambda * rate."""
    moments, boxes, weight, coding_gain, scratch = table
    for region in (first, second):
        if np.isnan(coding_gain[region]):
            coding_gain[region] = _coding_gain(moments[region], rd_lambda, scratch)
    _sum_moments(moments, boxes, first, second)
    loss = coding_gain[first] + coding_gain[second] - _coding_gain(moments[-1], rd_lambda, scratch)
    smaller = first if moments[first, 0, 0, 0] < moments[second, 0, 0, 0] else second  # it bears most of the error
    return rd_lambda * bits - loss * weight[smaller] / moments[smaller, 0, 0, 0]


@kernel(fast=True)
def _coding_gain(moments: np.ndarray, rd_lambda: float, factor: np.ndarray) -> float:
    """The distortion that a region's quadratics remove, less lambda times the rate of their levels."""
    cholesky(moments[0], factor)
    step_squared = STEP_SQUARED_PER_LAMBDA * rd_lambda
    threshold = _LEVEL_BITS * rd_lambda + step_squared / 12
    total, octaves = 0.0, 1.0
    for channel in range(1, len(moments)):
        for i in range(N_TERMS):
            value = moments[channel, ROW_POWER[i], COL_POWER[i]]
            for k in range(i):
                value -= factor[i, k] * factor[N_TERMS, k]
            factor[N_TERMS, i] = value = value / factor[i, i]
            if i == 0:
                total += value * value
            elif value * value > threshold:
                total += value * value - threshold
                octaves *= max(value * value / step_squared, 1.0)
    return total - rd_lambda * _OCTAVE_BITS / 2 * np.log2(octaves)


@kernel(fast=True)
def _sum_moments(moments: np.ndarray, boxes: np.ndarray, first: int, second: int) -> None:
    """Put the moments of two regions together, about the first's origin, in the last row."""
    down = np.float64(boxes[second, ORIGIN_ROW] - boxes[first, ORIGIN_ROW])
    across = np.float64(boxes[second, ORIGIN_COL] - boxes[first, ORIGIN_COL])
    union = len(moments) - 1
    for channel in range(moments.shape[1]):
        size = 3 if channel else 5
        for i in range(size):
            for j in range(size - i):
                moments[union, channel, i, j] = moments[second, channel, i, j]
        for line in range(size):  # the binomial theorem, by Pascal's triangle
            for done in range(size - line - 1):
                for k in range(size - line - 1, done, -1):
                    moments[union, channel, line, k] += across * moments[union, channel, line, k - 1]
        for line in range(size):
            for done in range(size - line - 1):
                for k in range(size - line - 1, done, -1):
                    moments[union, channel, k, line] += down * moments[union, channel, k - 1, line]
        for i in range(size):
            for j in range(size - i):
                moments[union, channel, i, j] += moments[first, channel, i, j]


@kernel
def _find_root(parent: np.ndarray, item: int) -> int:
    """The root of an item in a union-find forest, halving the path on the way."""
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = as_int(parent[item])
    return item
