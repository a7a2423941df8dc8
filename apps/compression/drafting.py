"""The encoder's partitions: from the engine's superpixels up to any price."""

import numpy as np

import sspx
from sspx.apps.compression.partition import fit, improve, merge_regions
from sspx.apps.compression.planes import enlarge, reduce, to_pixels
from sspx.apps.compression.quadratics import render
from sspx.apps.compression.regions import connected_regions

_RAMP = 1.6  # the price rises by this from stage to stage; nearer 1 is slower and a little better
_STAGES = 5  # how many stages lie below the first price asked for
_MAX_SUPERPIXELS = 400_000  # bounds memory: each takes a kilobyte
# By `care`: how far borders slide at each stage on the way, and in each round at the price asked for.
_STAGE_JUMPS: tuple[tuple[int, ...], ...] = ((), (2, 1), (2, 1))
_FINAL_JUMPS: tuple[tuple[tuple[int, ...], ...], ...] = (((2,),), ((4, 3, 2), (1,)), ((4, 3, 2, 1), (3, 2, 1)))
_SOFTNESSES = (0, 1, 2, 4, 6, 8)


class Drafter:
    """Partitions of one picture on one grid of cells. The stages on the way are kept, so a second price is cheap."""

    def __init__(
        self, planes: np.ndarray, weights: np.ndarray | None, cell: int, superpixel_area: float, care: int
    ) -> None:
        self.planes, self.cell, self.superpixel_area, self.care = planes, cell, superpixel_area, care
        self.grid = reduce(planes, cell)
        self.weights = np.zeros((0, 0), np.float32) if weights is None else reduce(weights[None], cell)[0]
        self.stages: list[tuple[float, np.ndarray]] = []

    def partition(self, price: float) -> np.ndarray:
        """The regions that are worth `price`, in squared error of the picture per bit."""
        price /= self.cell**2
        if not self.stages:
            n_segments = int(np.clip(self.grid[0].size / self.superpixel_area, 1, _MAX_SUPERPIXELS))
            pixels = to_pixels(self.grid, 255).astype(np.uint8)
            self.superpixels = connected_regions(sspx.segment(pixels, n_segments, method="flic", compactness=5))
        if not self.stages or price < self.stages[0][0] * _RAMP:
            self.stages = [(price / _RAMP ** (_STAGES + 1), self.superpixels)]
        while self.stages[-1][0] * _RAMP < price * 0.9:
            last, regions = self.stages[-1]
            jumps = _STAGE_JUMPS[self.care]
            self.stages = [
                *self.stages[-_STAGES:],
                (last * _RAMP, improve(self.grid, self.weights, regions, last * _RAMP, jumps)),
            ]
        regions = [regions for last, regions in self.stages if last < price][-1]
        for jumps in _FINAL_JUMPS[self.care]:
            regions = improve(self.grid, self.weights, regions, price, jumps)
        return regions

    def soften(
        self, regions: np.ndarray, price: float, softness: int | None, is_fixed: bool
    ) -> tuple[np.ndarray, int, np.ndarray]:
        """Choose how soft the edges are, and allow for it. Returns the regions, the softness, and the grid to fit.

        Softening blurs the quadratics, so they are fitted to a picture that has what the blur loses added back.
        """
        price /= self.cell**2
        hard = self._paint(self.grid, regions, price)
        if softness is None:
            softness = min(_SOFTNESSES, key=lambda softness: self._miss(hard[:1], softness).var())
        grid = self._sharpen(hard, softness)
        if not is_fixed:
            regions = merge_regions(grid, self.weights, improve(grid, self.weights, regions, price, (1,)), price)
        return regions, softness, self._sharpen(self._paint(grid, regions, price), softness)

    def _paint(self, grid: np.ndarray, regions: np.ndarray, price: float) -> np.ndarray:
        polynomials, box = fit(grid, regions, price)
        return render(polynomials, regions, box)

    def _miss(self, hard: np.ndarray, softness: int) -> np.ndarray:
        return self.planes[: len(hard)] - enlarge(hard, self.cell, self.planes.shape[1:], softness / 8)

    def _sharpen(self, hard: np.ndarray, softness: int) -> np.ndarray:
        return hard + reduce(self._miss(hard, softness), self.cell)
