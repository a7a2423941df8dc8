"""Where the fronts start."""

from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from samples import rngs

from sspx.fronts.seeds import place_seeds


@given(rngs, st.floats(0, 1))
def test_seeds_are_different_pixels_with_mass(rng, share):
    mass = (rng.random((13, 19)) ** 9 * (rng.random((13, 19)) < 0.7)).astype(np.float32)
    count = max(1, int(share * np.count_nonzero(mass)))
    seeds = place_seeds(mass, count)
    assert len(np.unique(seeds, axis=0)) == count
    assert (mass[tuple(seeds.T)] > 0).all()


def test_even_mass_gives_a_lattice():
    seeds = place_seeds(np.ones((30, 40), np.float32), 12)
    assert sorted(map(tuple, seeds.tolist())) == list(product((5, 15, 25), (5, 15, 25, 35)))
