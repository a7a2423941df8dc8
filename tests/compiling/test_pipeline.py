"""Kernels that call kernels mean what they would under Numba's own compiler."""

import gc
import itertools

import numba
import numpy as np
import pytest

from sspx import kernel

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")


@kernel(inline=True)
def row_of(table, row):
    return table[row]


@kernel(inline=True)
def item_of(items, index):
    return items[index]


@kernel
def positive(x):
    if x <= 0:
        raise ValueError("not positive")
    return x


@kernel
def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


@kernel
def uses_them_all(table, n):
    return row_of(table, 1)[0] + item_of((1, 0.5), 1) + factorial(positive(n))


def test_callees_return_views_pick_from_mixed_tuples_recurse_and_raise():
    table = np.arange(4).reshape(2, 2)
    assert uses_them_all(table, 3) == 2 + 0.5 + 6
    with pytest.raises(ValueError, match="not positive"):
        uses_them_all(table, 0)
    assert positive.signatures == []  # it got no machine code of its own


def test_plain_numba_calls_a_kernel():
    assert numba.njit(lambda x: positive(x) + 1)(2) == 3


def extremes(first, second):
    return min(first, second), max(first, second), int(first > second), int(max(0, min(2.5, second)))


@pytest.mark.parametrize("values", [(1.5, np.nan, -2.0), (np.uint8(200), np.int16(-3))])
def test_min_max_and_int_agree_with_numbas(values):
    ours, numbas = kernel(extremes), numba.njit(extremes)
    for pair in itertools.permutations(values, 2):
        assert repr(ours(*pair)) == repr(numbas(*pair))


def test_garbage_collection_is_back_after_a_kernel_fails_to_compile():
    with pytest.raises(numba.TypingError):
        kernel(lambda x: x.missing)(1)
    assert gc.isenabled()
