"""The search for a partition."""

import itertools

import numpy as np
import pytest

from sspx.apps.compression.encoder.regions import borders
from sspx.apps.compression.encoder.regions.labels import connected_regions
from sspx.apps.compression.encoder.regions.merging import merge_regions
from sspx.apps.compression.encoder.regions.search import merge_and_refine

EQUAL_WEIGHTS = np.zeros((0, 0), np.float32)


@pytest.mark.parametrize("seed", range(5))
def test_viterbi_matches_brute_force(seed):
    rng, count = np.random.default_rng(seed), 6
    rows, costs = rng.integers(0, 3, count), rng.uniform(-1, 1, (count, 3))

    def total(moves):
        rises = np.diff(rows + moves)
        index = np.r_[rises[0], rises[0], rises].clip(-3, 3) + 3
        bits = borders._RISE_BITS[index[:-2], index[1:-1], index[2:]].sum() + borders._LENGTH_BITS * np.abs(rises).sum()
        return bits + costs[np.arange(count), moves].sum()

    back, moves = np.zeros((count, 27), np.int8), []
    state = borders._best_moves(rows, costs, count, 1, back, np.empty((2, 27)))
    for i in reversed(range(count)):
        moves.insert(0, state % 3)
        state = 9 * int(back[i, state]) + state // 3
    assert total(moves) == pytest.approx(min(map(total, map(list, itertools.product(range(3), repeat=count)))))


def test_merging_and_refining_find_two_quadratics():
    rows, cols = np.mgrid[:48, :48]
    truth = (rows - 20) ** 2 + (cols - 25) ** 2 < 180
    picture = np.where(truth, 90 - 0.1 * (cols - 25) ** 2, rows * cols / 40 - 60).astype(np.float32)[None]
    assert (
        merge_regions(picture, EQUAL_WEIGHTS, connected_regions(truth + 2 * (rows // 5 * 10 + cols // 5)), 20.0).max()
        == 1
    )
    regions = merge_and_refine(picture, EQUAL_WEIGHTS, connected_regions(np.roll(truth, 2, 1)), 20.0, (1, 1, 1, 1))
    assert np.array_equal(regions, truth)
