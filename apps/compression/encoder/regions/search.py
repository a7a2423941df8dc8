"""Searching for the partition with the least distortion + lambda * rate.

The search starts from thousands of the engine's superpixels and raises lambda stage by stage. At each stage regions
merge (`merging.py`), and then their borders are refined (`borders.py`).
"""

import numpy as np

import sspx
from sspx.apps.compression.encoder.planes import downsample
from sspx.apps.compression.encoder.regions.borders import refine_borders
from sspx.apps.compression.encoder.regions.labels import connected_regions
from sspx.apps.compression.encoder.regions.merging import fit_quadratics, merge_regions
from sspx.apps.compression.format.colour import to_pixels
from sspx.apps.compression.format.regions.polynomials import render
from sspx.apps.compression.format.upsampling import upsample

_RAMP = 1.6  # lambda rises by this factor from stage to stage; nearer 1 is slower and a little better
_STAGES = 5  # how many stages lie below the first lambda asked for
_MAX_SUPERPIXELS = 400_000  # bounds memory: each takes a kilobyte
_BORDER_LAMBDA_SCALE = 0.6  # the residual corrects a misplaced border less well than a missing one
# By search level: how far borders move at each stage on the way, and in each round at the lambda asked for.
_STAGE_MOVES: tuple[tuple[int, ...], ...] = ((), (2, 1), (2, 1))
_FINAL_MOVES: tuple[tuple[tuple[int, ...], ...], ...] = (((2,),), ((4, 3, 2), (1,)), ((4, 3, 2, 1), (3, 2, 1)))
_SOFTNESSES = (0, 1, 2, 4, 6, 8)


def merge_and_refine(
    planes: np.ndarray, weights: np.ndarray, regions: np.ndarray, rd_lambda: float, moves: tuple[int, ...]
) -> np.ndarray:
    """One stage: merge regions, then refine their borders once for each of `moves`, by that many pixels."""
    regions = merge_regions(planes, weights, regions, rd_lambda)
    for distance in moves:
        polynomials, boxes = fit_quadratics(planes, regions, rd_lambda)
        regions = refine_borders(
            planes, weights, regions, polynomials, boxes, rd_lambda * _BORDER_LAMBDA_SCALE, distance
        )
        regions = connected_regions(regions)
    return regions


class PartitionSearch:
    """Partitions of one picture on one grid of cells. The stages on the way are kept, so a second lambda is cheap."""

    def __init__(
        self, planes: np.ndarray, weights: np.ndarray | None, cell: int, superpixel_area: float, search_level: int
    ) -> None:
        self.planes, self.cell, self.superpixel_area, self.search_level = planes, cell, superpixel_area, search_level
        self.grid = downsample(planes, cell)
        self.weights = np.zeros((0, 0), np.float32) if weights is None else downsample(weights[None], cell)[0]
        self.stages: list[tuple[float, np.ndarray]] = []

    def partition(self, rd_lambda: float) -> np.ndarray:
        """The best partition found for a lambda."""
        rd_lambda /= self.cell**2
        if not self.stages:
            n_segments = int(np.clip(self.grid[0].size / self.superpixel_area, 1, _MAX_SUPERPIXELS))
            pixels = to_pixels(self.grid, 255).astype(np.uint8)
            self.superpixels = connected_regions(sspx.segment(pixels, n_segments, method="flic", compactness=5))
        if not self.stages or rd_lambda < self.stages[0][0] * _RAMP:
            self.stages = [(rd_lambda / _RAMP ** (_STAGES + 1), self.superpixels)]
        while self.stages[-1][0] * _RAMP < rd_lambda * 0.9:
            last, regions = self.stages[-1]
            moves = _STAGE_MOVES[self.search_level]
            self.stages = [
                *self.stages[-_STAGES:],
                (last * _RAMP, merge_and_refine(self.grid, self.weights, regions, last * _RAMP, moves)),
            ]
        regions = [regions for last, regions in self.stages if last < rd_lambda][-1]
        for moves in _FINAL_MOVES[self.search_level]:
            regions = merge_and_refine(self.grid, self.weights, regions, rd_lambda, moves)
        return regions

    def soften(
        self, regions: np.ndarray, rd_lambda: float, softness: int | None, is_fixed: bool
    ) -> tuple[np.ndarray, int, np.ndarray]:
        """The regions, the upsampling filter's softness (chosen here unless given), and the grid to fit.

        The filter blurs the quadratics, so they are fitted to a grid that is sharpened by back-projection.
        """
        rd_lambda /= self.cell**2
        painted = self._paint(self.grid, regions, rd_lambda)
        if softness is None:
            softness = min(_SOFTNESSES, key=lambda softness: self._error(painted[:1], softness).var())
        grid = self._sharpen(painted, softness)
        if not is_fixed:
            regions = merge_and_refine(grid, self.weights, regions, rd_lambda, (1,))
            regions = merge_regions(grid, self.weights, regions, rd_lambda)
        return regions, softness, self._sharpen(self._paint(grid, regions, rd_lambda), softness)

    def _paint(self, grid: np.ndarray, regions: np.ndarray, rd_lambda: float) -> np.ndarray:
        polynomials, boxes = fit_quadratics(grid, regions, rd_lambda)
        return render(polynomials, regions, boxes)

    def _error(self, painted: np.ndarray, softness: int) -> np.ndarray:
        return self.planes[: len(painted)] - upsample(painted, self.cell, self.planes.shape[1:], softness / 8)

    def _sharpen(self, painted: np.ndarray, softness: int) -> np.ndarray:
        return painted + downsample(self._error(painted, softness), self.cell)
