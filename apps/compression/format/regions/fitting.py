"""Least-squares quadratics: projecting a picture on to each region's orthonormal basis."""

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.regions.polynomials import N_TERMS, ORIGIN_COL, ORIGIN_ROW, run_end


def correlate(planes: np.ndarray, regions: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The sum over each region of each plane times each term, as (n, C, 6)."""
    sums = np.zeros((len(boxes), len(planes), N_TERMS))
    _correlate(planes, regions, boxes, sums)
    return sums


def project(bases: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """The coefficients (n, C, 6) in the orthonormal basis, from the sums of `correlate`."""
    return sums @ bases.transpose(0, 2, 1)


@kernel
def _correlate(planes: np.ndarray, regions: np.ndarray, boxes: np.ndarray, sums: np.ndarray) -> None:
    height, width = regions.shape
    for row in range(height):
        first = 0
        while first < width:
            region, end = regions[row, first], run_end(regions, row, first)
            y = np.float64(row - boxes[region, ORIGIN_ROW])
            for plane in range(len(planes)):
                s0 = s1 = s2 = 0.0
                for col in range(first, end):
                    value, x = np.float64(planes[plane, row, col]), np.float64(col - boxes[region, ORIGIN_COL])
                    s0, s1, s2 = s0 + value, s1 + value * x, s2 + value * x * x
                for term in range(N_TERMS):
                    sums[region, plane, term] += (s0, s0 * y, s1, s0 * y * y, s1 * y, s2)[term]
            first = end
