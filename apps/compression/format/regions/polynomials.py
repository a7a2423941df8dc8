"""One quadratic per region and plane: section 6.1 of Wang et al.

A region is described by its moments about its *origin*, its first pixel in raster order. The Cholesky factor of their
Gram matrix turns the six monomials into a basis that is orthonormal on that region. In that basis a coefficient's
square is the error that it removes, whatever the region's size and shape, so one quantiser suits them all.
"""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.storage import as_index

N_TERMS = 6
ROW_POWER = np.array([0, 1, 0, 2, 1, 0])  # the terms are 1, y, x, y², xy, x², with y down and x across
COL_POWER = np.array([0, 0, 1, 0, 1, 2])
# On a thin region some terms are linearly dependent. A ridge on the Gram matrix's diagonal keeps their basis functions
# finite. It has an absolute part, and one relative to the diagonal element.
_ABSOLUTE_RIDGE, _RELATIVE_RIDGE = 1e-3, 1e-9
ORIGIN_ROW, ORIGIN_COL, LAST_ROW, FIRST_COL, LAST_COL = range(5)  # the columns of `Geometry.boxes`


class Geometry(NamedTuple):
    """What the partition alone says about each region."""

    boxes: np.ndarray  # (n, 5) int64: the origin and the bounding box
    moments: np.ndarray  # (n, 5, 5): the sums of y**i * x**j, for i + j <= 4

    @property
    def areas(self) -> np.ndarray:
        return self.moments[:, 0, 0].astype(np.int64)


def measure_geometry(regions: np.ndarray, n_regions: int) -> Geometry:
    """Boxes and moments of regions numbered 0 to `n_regions` - 1."""
    geometry = Geometry(np.full((n_regions, 5), -1), np.zeros((n_regions, 5, 5)))
    _measure_geometry(regions, geometry.boxes, geometry.moments)
    return geometry


def orthonormal_bases(moments: np.ndarray) -> np.ndarray:
    """Each region's orthonormal basis, as (n, 6, 6): row k holds basis function k's coefficients of the terms."""
    bases = np.zeros((len(moments), N_TERMS, N_TERMS))
    _orthonormal_bases(moments, bases)
    return bases


def render(polynomials: np.ndarray, regions: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Paint each region with its polynomials, as float32 (C, H, W)."""
    planes = np.empty((polynomials.shape[1], *regions.shape), np.float32)
    _render(polynomials, regions, boxes, planes)
    return planes


@kernel(inline=True)
def evaluate(polynomials: np.ndarray, region: int, plane: int, y: float, x: float) -> float:
    """A region's polynomial at (y, x) from its origin."""
    p = polynomials[as_index(region), as_index(plane)]
    return p[0] + y * (p[1] + y * p[3]) + x * (p[2] + y * p[4] + x * p[5])


@kernel
def cholesky(moments: np.ndarray, factor: np.ndarray) -> None:
    """The lower Cholesky factor of the terms' Gram matrix."""
    for i in range(N_TERMS):
        for j in range(i + 1):
            total = gram = moments[ROW_POWER[i] + ROW_POWER[j], COL_POWER[i] + COL_POWER[j]]
            for k in range(j):
                total -= factor[i, k] * factor[j, k]
            if j < i:
                factor[i, j] = total / factor[j, j]
            else:
                added = _ABSOLUTE_RIDGE + _RELATIVE_RIDGE * abs(gram) if i or gram <= 0 else 0.0
                factor[i, i] = np.sqrt(max(total, 0.0) + added)


@kernel
def _orthonormal_bases(moments: np.ndarray, bases: np.ndarray) -> None:
    """Invert each Cholesky factor in place."""
    for region in range(len(moments)):
        matrix = bases[region]
        cholesky(moments[region], matrix)
        for i in range(N_TERMS):
            for j in range(i):
                total = 0.0
                for k in range(j, i):
                    total -= matrix[i, k] * matrix[k, j]
                matrix[i, j] = total / matrix[i, i]
            matrix[i, i] = 1 / matrix[i, i]


@kernel
def _measure_geometry(regions: np.ndarray, boxes: np.ndarray, moments: np.ndarray) -> None:
    height, width = regions.shape
    for row in range(height):
        col = 0
        while col < width:
            region, first = regions[row, col], col
            if boxes[region, ORIGIN_ROW] < 0:
                boxes[region, ORIGIN_ROW], boxes[region, ORIGIN_COL], boxes[region, FIRST_COL] = row, col, col
            s0 = s1 = s2 = s3 = s4 = 0.0
            x = np.float64(col - boxes[region, ORIGIN_COL])
            while col < width and regions[row, col] == region:
                s0, s1, s2, s3, s4 = s0 + 1, s1 + x, s2 + x * x, s3 + x * x * x, s4 + x * x * x * x
                x += 1
                col += 1
            boxes[region, LAST_ROW] = row
            boxes[region, FIRST_COL] = min(boxes[region, FIRST_COL], first)
            boxes[region, LAST_COL] = max(boxes[region, LAST_COL], col - 1)
            power = 1.0
            for i in range(5):
                for j in range(5 - i):
                    moments[region, i, j] += power * (s0, s1, s2, s3, s4)[j]
                power *= row - boxes[region, ORIGIN_ROW]


@kernel(inline=True)
def run_end(regions: np.ndarray, row: int, first: int) -> int:
    """The column just past the run of one region that starts at (row, first)."""
    end = first + 1
    while end < regions.shape[1] and regions[row, end] == regions[row, first]:
        end += 1
    return end


@kernel
def _render(polynomials: np.ndarray, regions: np.ndarray, boxes: np.ndarray, planes: np.ndarray) -> None:
    height, width = regions.shape
    for row in range(height):
        first = 0
        while first < width:
            region, end = regions[row, first], run_end(regions, row, first)
            y, x = np.float64(row - boxes[region, ORIGIN_ROW]), np.float64(first - boxes[region, ORIGIN_COL])
            for plane in range(len(planes)):
                run = planes[plane, row, first:end]
                level = evaluate(polynomials, region, plane, y, 0.0)
                slope = polynomials[region, plane, 2] + y * polynomials[region, plane, 4]
                curvature = polynomials[region, plane, 5]
                for i in range(len(run)):
                    run[i] = level + (x + i) * (slope + (x + i) * curvature)
            first = end
