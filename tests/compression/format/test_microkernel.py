"""The LLVM microkernel beside the plain loop, and both beside a matrix product."""

import numba
import numpy as np
import pytest

from sspx.apps.compression.format.microkernel import llvm_microkernel, loop_microkernel


def both_results(tile, out, left, right, n):
    """What each version leaves in a copy of `out`, with no corner at the origin."""
    intrinsic = llvm_microkernel(*tile)
    compiled = numba.njit(lambda a, b, c, d, e, f, n: intrinsic(a, b, c, d, e, f, n))
    for multiply in (compiled, loop_microkernel(*tile)):
        result = out.copy()
        multiply(result, (1, 2), left, (2, 1), right, (3, 5), n)
        yield result


def test_floats_are_rounded_in_order_with_nothing_fused():
    (n_rows, n_cols, _), n = (tile := (4, 16, 1)), 7
    out, left, right = np.random.default_rng(0).normal(size=(3, 12, 80)).astype(np.float32)
    expected = out.copy()
    lines = right[3:, 5 : 5 + n_cols]
    expected[1 : 1 + n_rows, 2 : 2 + n_cols] = sum(np.outer(left[2 : 2 + n_rows, 1 + k], lines[k]) for k in range(n))
    for result in both_results(tile, out, left, right, n):
        assert np.array_equal(result, expected)


@pytest.mark.parametrize(("n", "n_rounded"), [(8, 8), (5, 8)])
def test_pairs_of_integers_whose_products_need_32_bits(n, n_rounded):
    pairs = np.random.default_rng(0).integers(-4095, 4096, (3, 12, 40, 2), np.int16)
    out, left, right = pairs.view(np.int32)[..., 0]
    expected = out.copy()
    factors, lines = pairs[1, 2, 1 : 1 + n_rounded].astype(int), pairs[2, 3 : 3 + n_rounded, 5:37].astype(int)
    expected[1, 2:34] = factors[:, 0] @ lines[..., 0] + factors[:, 1] @ lines[..., 1]
    for result in both_results((1, 32, 1), out, left, right, n):
        assert np.array_equal(result, expected)
