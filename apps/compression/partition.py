"""Searching for the partition that trades error against bits best.

The search starts from thousands of the engine's superpixels and raises the price of a bit step by step. At each price
neighbours merge if the bits saved are worth more than the error added, and then the borders slide (see `borders`).
"""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.borders import slide_borders
from sspx.apps.compression.quadratics import (
    COL_POWER,
    N_TERMS,
    ROW_POWER,
    correlate,
    factorise,
    find_bases,
    measure_shapes,
    project,
)
from sspx.apps.compression.regions import connected_regions, find_root, find_seams

STEP_SQUARED_PER_PRICE = 7.0  # the quantiser that suits a price: coarser saves bits, finer saves error
_CRACK_BITS = 0.9  # what the outline coder spends on a crack
_REGION_BITS = 13.0  # what a region costs before any tilt or bend: two forks and its mean colour
_SLIDING_DISCOUNT = 0.6  # the residual mends a misplaced border less well than a missing one
_PATIENCE = 0.9  # nearer 1 is nearer to strictly best-first merging, and slower
_LEVEL_BITS, _OCTAVE_BITS = 3.5, 1.6  # what a level of 1 costs over a 0, and each doubling after that


class _Table(NamedTuple):
    """What merging needs to know about each region."""

    moments: np.ndarray
    box: np.ndarray
    mass: np.ndarray  # the sum of its pixels' weights
    worth: np.ndarray  # NaN until it is known
    scratch: np.ndarray


def improve(
    planes: np.ndarray, weights: np.ndarray, regions: np.ndarray, price: float, jumps: tuple[int, ...]
) -> np.ndarray:
    """Merge regions and slide their borders at one price, in squared error per bit.

    `weights` is (H, W), or empty for equal weights. The borders slide once for each of `jumps`, by that many pixels.
    """
    regions = merge_regions(planes, weights, regions, price)
    for jump in jumps:
        polynomials, box = fit(planes, regions, price)
        regions = slide_borders(planes, weights, regions, polynomials, box, price * _SLIDING_DISCOUNT, jump)
        regions = connected_regions(regions)
    return regions


def fit(planes: np.ndarray, regions: np.ndarray, price: float) -> tuple[np.ndarray, np.ndarray]:
    """The regions' polynomials, without the terms that are not worth their price; and the regions' boxes."""
    shapes = measure_shapes(regions, int(regions.max()) + 1)
    bases = find_bases(shapes.moments)
    values = project(bases, correlate(planes, regions, shapes.box))
    values[..., 1:] *= values[..., 1:] ** 2 > price * (_LEVEL_BITS + STEP_SQUARED_PER_PRICE / 12)
    return values @ bases, shapes.box


def merge_regions(planes: np.ndarray, weights: np.ndarray, regions: np.ndarray, price: float) -> np.ndarray:
    """Merge neighbours, the best pair first, while that lowers error + price * bits."""
    n_regions = int(regions.max()) + 1
    shapes = measure_shapes(regions, n_regions)
    moments = np.zeros((n_regions + 1, 1 + len(planes), 5, 5))  # of 1 and of each plane; the last row is for trials
    moments[:-1, 0] = shapes.moments
    moments[:-1, 1:, ROW_POWER, COL_POWER] = correlate(planes, regions, shapes.box)
    mass = np.bincount(regions.ravel(), weights.ravel(), n_regions) if weights.size else shapes.moments[:, 0, 0].copy()
    seams = find_seams(regions, n_regions)
    later = np.repeat(np.arange(n_regions), np.diff(seams.starts))
    keys, lengths = np.unique(seams.cracks[:, 0] * np.int64(n_regions) + later, return_counts=True)
    parent, changed = np.arange(n_regions, dtype=np.int32), np.zeros(n_regions, bool)
    table = _Table(moments, shapes.box, mass, np.full(n_regions, np.nan), np.zeros((N_TERMS + 1, N_TERMS)))
    gains = np.full(len(keys), np.nan)
    while len(keys):
        pairs = np.stack(np.divmod(keys, n_regions), 1)
        bits = _REGION_BITS + _CRACK_BITS * lengths
        _rate_pairs(table, pairs, bits, price, gains)
        order = np.argsort(-gains)[: np.count_nonzero(gains > 0)]
        if not len(order):
            break
        _merge_pairs(table, pairs[order], bits[order], price, gains[order], parent)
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
def _rate_pairs(table: _Table, pairs: np.ndarray, bits: np.ndarray, price: float, gains: np.ndarray) -> None:
    """Fill in the gains that are NaN."""
    for i in range(len(pairs)):
        if np.isnan(gains[i]):
            gains[i] = _gain(table, pairs[i, 0], pairs[i, 1], bits[i], price)


@kernel
def _merge_pairs(
    table: _Table, pairs: np.ndarray, bits: np.ndarray, price: float, gains: np.ndarray, parent: np.ndarray
) -> None:
    """Go down the list of pairs. One that has lost much of its gain to the merges above it waits for the next list."""
    for i in range(len(pairs)):
        first, second = find_root(parent, pairs[i, 0]), find_root(parent, pairs[i, 1])
        first, second = min(first, second), max(first, second)
        if first != second and _gain(table, first, second, bits[i], price) > _PATIENCE * gains[i]:
            for channel in range(table.moments.shape[1]):
                for k in range(25):
                    table.moments[first, channel, k // 5, k % 5] = table.moments[-1, channel, k // 5, k % 5]
            table.mass[first] += table.mass[second]
            table.worth[first] = np.nan
            parent[second] = first
    for region in range(len(parent)):
        parent[region] = parent[parent[region]]


@kernel
def _gain(table: _Table, first: int, second: int, bits: float, price: float) -> float:
    """By how much merging two regions lowers weighted error + price * bits."""
    moments, box, mass, worth, scratch = table
    for region in (first, second):
        if np.isnan(worth[region]):
            worth[region] = _worth(moments[region], price, scratch)
    _unite(moments, box, first, second)
    loss = worth[first] + worth[second] - _worth(moments[-1], price, scratch)
    smaller = first if moments[first, 0, 0, 0] < moments[second, 0, 0, 0] else second  # it bears most of the error
    return price * bits - loss * mass[smaller] / moments[smaller, 0, 0, 0]


@kernel(fast=True)
def _worth(moments: np.ndarray, price: float, factor: np.ndarray) -> float:
    """The error that a region's quadratics remove, less the price of their levels."""
    factorise(moments[0], factor)
    step_squared = STEP_SQUARED_PER_PRICE * price
    threshold = _LEVEL_BITS * price + step_squared / 12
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
    return total - price * _OCTAVE_BITS / 2 * np.log2(octaves)


@kernel(fast=True)
def _unite(moments: np.ndarray, box: np.ndarray, first: int, second: int) -> None:
    """Put the moments of two regions together, about the first's origin, in the last row."""
    down, across = np.float64(box[second, 0] - box[first, 0]), np.float64(box[second, 1] - box[first, 1])
    trial = len(moments) - 1
    for channel in range(moments.shape[1]):
        size = 3 if channel else 5
        for i in range(size):
            for j in range(size - i):
                moments[trial, channel, i, j] = moments[second, channel, i, j]
        for line in range(size):  # the binomial theorem, by Pascal's triangle
            for done in range(size - line - 1):
                for k in range(size - line - 1, done, -1):
                    moments[trial, channel, line, k] += across * moments[trial, channel, line, k - 1]
        for line in range(size):
            for done in range(size - line - 1):
                for k in range(size - line - 1, done, -1):
                    moments[trial, channel, k, line] += down * moments[trial, channel, k - 1, line]
        for i in range(size):
            for j in range(size - i):
                moments[trial, channel, i, j] += moments[first, channel, i, j]
