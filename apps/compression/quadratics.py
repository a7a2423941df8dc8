"""One quadratic per region and channel: section 6.1 of Wang et al.

A region is summed up by its moments about its *origin*, its first pixel in raster order. The Cholesky factor of their
Gram matrix turns the six monomials into a basis that is orthonormal on that region. In that basis a coefficient's
square is the error that it removes, whatever the region's size and shape, so one quantiser suits them all.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx import kernel

N_TERMS = 6
ROW_POWER = np.array([0, 1, 0, 2, 1, 0])  # the terms are 1, y, x, y², xy, x², with y down and x across
COL_POWER = np.array([0, 0, 1, 0, 1, 2])
# A thin region cannot tell some terms apart. This ridge makes their basis functions fade instead of blowing up.
_RIDGE, _RELATIVE_RIDGE = 1e-3, 1e-9


class Shapes(NamedTuple):
    """What the partition alone says about each region."""

    box: np.ndarray  # (n, 5) int64: origin row, origin column, last row, first column, last column
    moments: np.ndarray  # (n, 5, 5): the sums of y**i * x**j, for i + j <= 4


def approximate(image: ArrayLike, labels: ArrayLike) -> np.ndarray:
    """Replace each superpixel by the quadratic that fits it best, channel by channel. Nothing is quantised.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array of any real dtype
    labels : (H, W) integer array
        Pixels with a negative label keep their value.

    Returns
    -------
    ndarray
        Of the image's shape and dtype. Integers are rounded, and clipped to their dtype's range.

    Examples
    --------
    >>> bowl = np.array([[0, 1, 4, 9, 16]], np.uint8)
    >>> approximate(bowl, np.zeros((1, 5), int))
    array([[ 0,  1,  4,  9, 16]], dtype=uint8)
    """
    pixels = sspx.as_image(image)
    regions, names = sspx.as_labels(labels, pixels.shape[:2])
    outside = regions < 0
    regions = np.where(outside, np.int32(len(names)), regions)
    shapes = measure_shapes(regions, len(names) + 1)
    bases = find_bases(shapes.moments)
    result = np.empty_like(pixels)
    for channel in range(pixels.shape[2]):
        plane = np.where(outside, 0, pixels[..., channel])
        low, span = float(plane.min()), float(plane.max()) - float(plane.min())
        if not np.isfinite(span):
            raise ValueError("image holds NaN or infinity; give those pixels a negative label")
        unit = ((plane.astype(np.float64) - low) / (span or 1)).astype(np.float32)[None]
        polynomials = project(bases, correlate(unit, regions, shapes.box)) @ bases
        fitted = render(polynomials, regions, shapes.box)[0].astype(np.float64) * span + low
        if pixels.dtype.kind in "iu":
            limits = np.iinfo(pixels.dtype)
            fitted = np.rint(fitted).clip(limits.min, np.nextafter(limits.max + 1.0, 0))
        result[..., channel] = fitted > 0.5 if pixels.dtype.kind == "b" else fitted
    result[outside] = pixels[outside]
    return result[..., 0] if pixels.shape[2] == 1 and np.ndim(image) == 2 else result


def measure_shapes(regions: np.ndarray, n_regions: int) -> Shapes:
    """Boxes and moments of regions numbered 0 to `n_regions` - 1."""
    shapes = Shapes(np.full((n_regions, 5), -1), np.zeros((n_regions, 5, 5)))
    _measure_shapes(regions, shapes.box, shapes.moments)
    return shapes


def correlate(planes: np.ndarray, regions: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The sum over each region of each plane times each term, as (n, C, 6)."""
    sums = np.zeros((len(box), len(planes), N_TERMS))
    _correlate(planes, regions, box, sums)
    return sums


def find_bases(moments: np.ndarray) -> np.ndarray:
    """Each region's orthonormal basis, as (n, 6, 6): row k holds basis function k's coefficients of the terms."""
    bases = np.zeros((len(moments), N_TERMS, N_TERMS))
    _find_bases(moments, bases)
    return bases


def project(bases: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """The coefficients (n, C, 6) in the orthonormal basis, from the sums of `correlate`."""
    return sums @ bases.transpose(0, 2, 1)


def render(polynomials: np.ndarray, regions: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Paint each region with its polynomials, as float32 (C, H, W)."""
    planes = np.empty((polynomials.shape[1], *regions.shape), np.float32)
    _render(polynomials, regions, box, planes)
    return planes


@kernel(inline=True)
def evaluate(polynomials: np.ndarray, region: int, channel: int, y: float, x: float) -> float:
    """A region's polynomial at (y, x) from its origin."""
    p = polynomials
    across = p[region, channel, 2] + y * p[region, channel, 4] + x * p[region, channel, 5]
    return p[region, channel, 0] + y * (p[region, channel, 1] + y * p[region, channel, 3]) + x * across


@kernel
def factorise(moments: np.ndarray, factor: np.ndarray) -> None:
    """The lower Cholesky factor of the terms' Gram matrix."""
    for i in range(N_TERMS):
        for j in range(i + 1):
            total = gram = moments[ROW_POWER[i] + ROW_POWER[j], COL_POWER[i] + COL_POWER[j]]
            for k in range(j):
                total -= factor[i, k] * factor[j, k]
            if j < i:
                factor[i, j] = total / factor[j, j]
            else:
                ridge = _RIDGE + _RELATIVE_RIDGE * abs(gram) if i or gram <= 0 else 0.0
                factor[i, i] = np.sqrt(max(total, 0.0) + ridge)


@kernel
def _find_bases(moments: np.ndarray, bases: np.ndarray) -> None:
    """Invert each Cholesky factor in place."""
    for region in range(len(moments)):
        matrix = bases[region]
        factorise(moments[region], matrix)
        for i in range(N_TERMS):
            for j in range(i):
                total = 0.0
                for k in range(j, i):
                    total -= matrix[i, k] * matrix[k, j]
                matrix[i, j] = total / matrix[i, i]
            matrix[i, i] = 1 / matrix[i, i]


@kernel
def _measure_shapes(regions: np.ndarray, box: np.ndarray, moments: np.ndarray) -> None:
    height, width = regions.shape
    for row in range(height):
        col = 0
        while col < width:
            region, first = regions[row, col], col
            if box[region, 0] < 0:
                box[region, 0], box[region, 1], box[region, 3] = row, col, col
            s0 = s1 = s2 = s3 = s4 = 0.0
            x = np.float64(col - box[region, 1])
            while col < width and regions[row, col] == region:
                s0, s1, s2, s3, s4 = s0 + 1, s1 + x, s2 + x * x, s3 + x * x * x, s4 + x * x * x * x
                x += 1
                col += 1
            box[region, 2] = row
            box[region, 3], box[region, 4] = min(box[region, 3], first), max(box[region, 4], col - 1)
            power = 1.0
            for i in range(5):
                for j in range(5 - i):
                    moments[region, i, j] += power * (s0, s1, s2, s3, s4)[j]
                power *= row - box[region, 0]


@kernel(inline=True)
def _run_end(regions: np.ndarray, row: int, first: int) -> int:
    """The column just past the run of one region that starts at (row, first)."""
    end = first + 1
    while end < regions.shape[1] and regions[row, end] == regions[row, first]:
        end += 1
    return end


@kernel
def _correlate(planes: np.ndarray, regions: np.ndarray, box: np.ndarray, sums: np.ndarray) -> None:
    height, width = regions.shape
    for row in range(height):
        first = 0
        while first < width:
            region, end = regions[row, first], _run_end(regions, row, first)
            y = np.float64(row - box[region, 0])
            for channel in range(len(planes)):
                s0 = s1 = s2 = 0.0
                for col in range(first, end):
                    value, x = np.float64(planes[channel, row, col]), np.float64(col - box[region, 1])
                    s0, s1, s2 = s0 + value, s1 + value * x, s2 + value * x * x
                for term in range(N_TERMS):
                    sums[region, channel, term] += (s0, s0 * y, s1, s0 * y * y, s1 * y, s2)[term]
            first = end


@kernel
def _render(polynomials: np.ndarray, regions: np.ndarray, box: np.ndarray, planes: np.ndarray) -> None:
    height, width = regions.shape
    for row in range(height):
        first = 0
        while first < width:
            region, end = regions[row, first], _run_end(regions, row, first)
            y, x = np.float64(row - box[region, 0]), np.float64(first - box[region, 1])
            for channel in range(len(planes)):
                run = planes[channel, row, first:end]
                level = evaluate(polynomials, region, channel, y, 0.0)
                slope = polynomials[region, channel, 2] + y * polynomials[region, channel, 4]
                bend = polynomials[region, channel, 5]
                for i in range(len(run)):
                    run[i] = level + (x + i) * (slope + (x + i) * bend)
            first = end
