"""The small pieces that kernels are built from give what NumPy gives."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sspx import kernel
from sspx.compiling.compaction import list_unequal
from sspx.compiling.elementary import exp, log
from sspx.compiling.hints import select


@given(st.lists(st.tuples(st.integers(-1, 1), st.integers(-1, 1)), max_size=70))
def test_list_unequal_finds_every_difference_and_writes_only_within_its_list(pairs):
    first, second = np.array(pairs, np.int32).reshape(-1, 2).T.copy()
    room = np.full(len(pairs) + 8, -7, np.int32)
    count = list_unequal(first, second, room[: len(pairs)])
    assert room[:count].tolist() == np.flatnonzero(first != second).tolist()
    assert (room[len(pairs) :] == -7).all()


def test_log_and_exp_are_right_to_five_digits():
    powers = np.linspace(-80, 80, 2001, dtype=np.float32)
    values = np.exp(powers)
    assert np.allclose([exp(power) for power in powers], values, rtol=2e-5, atol=0)
    assert np.allclose([log(value) for value in values], powers, rtol=0, atol=2e-5)
    assert (exp(np.float32(1e4)), exp(np.float32(-1e4))) == (exp(powers[-1]), exp(powers[0]))


def test_select_chooses_between_numbers_of_different_types():
    larger = kernel(lambda a, b: select(a > b, a, b))
    assert (larger(3, 2.5), larger(2, 2.5)) == (3, 2.5)
