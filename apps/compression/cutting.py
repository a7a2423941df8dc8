"""Choosing the blocks of the residual.

Every block that the cuts can make is transformed, and priced by a formula. Dynamic programming from the smallest blocks
up then finds the cheapest layout.
"""

import numpy as np

from sspx import kernel
from sspx.apps.compression.blocks import ACROSS, DOWN, WHOLE, root_shape
from sspx.apps.compression.cosines import SIDES, SMALLEST, dct_matrix

KNEE = 0.15  # in squared steps: a coefficient costs its square below this, and a logarithm above
_BLOCK_COST = 0.65  # in squared steps: the side information of one more block
_MEAN_SURPRISE = 0.7  # the share of the jump from a block's neighbours to its mean that prediction misses
_BATCH_PIXELS = 1 << 16  # this much is transformed at a time, to stay in the cache
_MATRICES = {side: dct_matrix(side) for side in SIDES}


def choose_cuts(planes: np.ndarray, shape: tuple[int, int], smallest: int) -> np.ndarray:
    """The best cut of every possible block, for padded planes, in steps, that share a layout. `shape` is unpadded."""
    _, height, width = planes.shape
    heights, widths = (
        [side for side in SIDES if min(smallest, root) <= side <= root] for root in root_shape((height, width))
    )
    costs = _price_blocks(planes, heights, widths)
    n_rows, n_cols = height // SMALLEST, width // SMALLEST
    cuts = np.full((2 * n_rows, 2 * n_cols), WHOLE, np.uint8)
    for (h, w), cost in costs.items():
        cost[-(-shape[0] // h) :] = cost[:, -(-shape[1] // w) :] = 0
        top, left = 2 * n_rows - 2 * height // h, 2 * n_cols - 2 * width // w
        choice = cuts[top : top + cost.shape[0], left : left + cost.shape[1]]
        for cut, half in ((ACROSS, costs.get((h // 2, w))), (DOWN, costs.get((h, w // 2)))):
            if half is not None:
                both = half[::2] + half[1::2] if cut == ACROSS else half[:, ::2] + half[:, 1::2]
                choice[both < cost - 1e-4] = cut
                np.minimum(cost, both, out=cost)
    return cuts


def _price_blocks(planes: np.ndarray, heights: list[int], widths: list[int]) -> dict[tuple[int, int], np.ndarray]:
    _, height, width = planes.shape
    costs = {(h, w): np.full((height // h, width // w), _BLOCK_COST, np.float32) for h in heights for w in widths}
    means = {shape: np.empty_like(cost) for shape, cost in costs.items()}
    n_cols = min(width, 1024)
    n_rows = max(_BATCH_PIXELS // n_cols // heights[-1], 1) * heights[-1]
    for plane in planes:
        for top in range(0, height, n_rows):
            for left in range(0, width, n_cols):
                batch = np.ascontiguousarray(plane[top : top + n_rows, left : left + n_cols])
                sums = np.empty(batch.shape[1], np.float32)
                for w in widths:
                    across = batch.reshape(-1, w) @ _MATRICES[w].T
                    for h in heights:
                        values = _MATRICES[h] @ across.reshape(-1, h, batch.shape[1])
                        _add_costs(values, w, top // h, left // w, costs[h, w], means[h, w], sums)
        for shape, mean in means.items():
            jump = 2 * mean
            jump[1:] -= mean[:-1]
            jump[:, 1:] -= mean[:, :-1]
            jump[0] -= mean[0]
            jump[:, 0] -= mean[:, 0]
            costs[shape] += KNEE * np.log2(1 + np.minimum((_MEAN_SURPRISE / 2 * jump) ** 2, mean**2) / KNEE)
    return costs


@kernel(fast=True)
def coefficient_cost(value: np.float32) -> np.float32:
    """Error + price * bits for a float32 coefficient in steps. The bits of a float are a ready-made logarithm."""
    logarithm = np.float32(np.float32(1) + value * value * np.float32(1 / KNEE)).view(np.int32) - 0x3F800000
    return np.float32(np.int32(logarithm)) * np.float32(KNEE / (1 << 23))


@kernel(fast=True)
def _add_costs(
    values: np.ndarray, block_width: int, top: int, left: int, costs: np.ndarray, means: np.ndarray, sums: np.ndarray
) -> None:
    """Add up the costs of all but the first coefficient of each block, and put that one in `means`."""
    n_rows, block_height, width = values.shape
    for row in range(n_rows):
        for col in range(width // block_width):
            means[top + row, left + col] = values[row, 0, col * block_width]
            values[row, 0, col * block_width] = 0
        for x in range(width):
            sums[x] = 0
        for y in range(block_height):
            for x in range(width):
                sums[x] += coefficient_cost(values[row, y, x])
        for col in range(width // block_width):
            total = np.float32(0)
            for x in range(col * block_width, (col + 1) * block_width, 4):
                total += sums[x] + sums[x + 1] + sums[x + 2] + sums[x + 3]
            costs[top + row, left + col] += total
