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
from sspx.apps.compression.format.colour import to_samples
from sspx.apps.compression.format.lossy_header import LossyHeader
from sspx.apps.compression.format.regions.layer import Partition, measure_partition, paint_grid
from sspx.apps.compression.format.upsampling import upsample

_RAMP = 1.6  # lambda rises by this factor from stage to stage; nearer 1 is slower and a little better
_STAGES = 5  # how many stages lie below the first lambda asked for
_MAX_SUPERPIXELS = 400_000  # bounds memory: each takes a kilobyte
_BORDER_LAMBDA_SCALE = 0.6  # the residual corrects a misplaced border less well than a missing one
# By search level: how far borders move at each stage on the way, and in each round at the lambda asked for.
_STAGE_MOVES: tuple[tuple[int, ...], ...] = ((), (2, 1), (2, 1))
_FINAL_MOVES: tuple[tuple[tuple[int, ...], ...], ...] = (((2,),), ((4, 3, 2), (1,)), ((4, 3, 2, 1), (3, 2, 1)))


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
        self.weights = np.zeros((0, 0), np.float32) if weights is None else weights
        self.stages: list[tuple[float, np.ndarray]] = []

    def partition(self, rd_lambda: float) -> np.ndarray:
        """The best partition found for a lambda."""
        rd_lambda /= self.cell**2
        if not self.stages:
            n_segments = int(np.clip(self.grid[0].size / self.superpixel_area, 1, _MAX_SUPERPIXELS))
            pixels = np.moveaxis(to_samples(self.grid, False), 0, 2).clip(0, 255).astype(np.uint8, order="C")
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

    def adjust(self, regions: np.ndarray, header: LossyHeader, rd_lambda: float) -> np.ndarray:
        """The regions merged and refined once more, for borders that will have about the header's softness."""
        partition = measure_partition(regions)
        softness = np.full(len(partition.cracks.lengths), header.softness, np.uint8)
        grid, _ = self.sharpen(self.grid, partition, softness, header, rd_lambda)
        regions = merge_and_refine(grid, self.weights, regions, rd_lambda / self.cell**2, (1,))
        return merge_regions(grid, self.weights, regions, rd_lambda / self.cell**2)

    def fit(self, grid: np.ndarray, partition: Partition, rd_lambda: float) -> np.ndarray:
        """The polynomials of a grid."""
        return fit_quadratics(grid, partition.regions, rd_lambda / self.cell**2, partition.geometry)[0]

    def sharpen(
        self, grid: np.ndarray, partition: Partition, softness: np.ndarray, header: LossyHeader, rd_lambda: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """One step of back-projection from the quadratics of `grid`, which softening and upsampling blur.

        Returns the grid that hard quadratics should fit, and the one that softened quadratics should.
        """
        polynomials = self.fit(grid, partition, rd_lambda)
        hard, soft = (paint_grid(partition, borders, polynomials) for borders in (softness[:0], softness))
        error = downsample(self.planes - upsample(soft, self.cell, header.shape, header.upsampling), self.cell)
        return hard + error, soft + error
