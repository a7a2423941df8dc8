"""The published method's rounds, and its density."""

import numpy as np
import pytest
from skimage import data

import sspx

PHOTO = data.chelsea()[:240, 100:420]


def rounds_of(**settings):
    rounds = []
    sspx.segment(PHOTO, 90, method=sspx.GeodesicPaper(on_round=rounds.append, **settings))
    return rounds


def test_the_papers_energy_falls_as_centres_split():
    rounds = rounds_of(seed_fraction=0.2)
    assert (len(rounds[0].centres), len(rounds[-1].centres)) == (18, 90)
    assert rounds[-1].energy < rounds[0].energy / 2
    for state in rounds:
        assert np.array_equal(state.labels[tuple(state.centres.T)], np.arange(len(state.centres)))


def test_frozen_superpixels_stay_as_they_were():
    *_, before, after = rounds_of(tolerance=0, max_rounds=12)
    frozen = np.flatnonzero(after.frozen)
    assert len(frozen) > 0
    assert np.array_equal(np.isin(before.labels, frozen), np.isin(after.labels, frozen))
    assert not any(state.frozen.any() for state in rounds_of(freezing=False, max_rounds=12))


def test_termination_conditions():
    assert len(rounds_of(tolerance=0, max_rounds=7, freezing=False)) == 7
    assert len(rounds_of(tolerance=0.5)) < len(rounds_of(tolerance=0.001))


def test_merging_starts_from_the_full_count_and_lowers_the_energy():
    plain, merged = (rounds_of(merging=m, seed_fraction=1, seeding="lattice") for m in (False, True))
    assert len(merged[0].centres) == 90
    assert merged[-1].energy < plain[-1].energy


def test_density_is_equation_2():
    edges = np.random.default_rng(0).random(PHOTO.shape[:2]) / 2
    assert np.allclose(sspx.density(PHOTO, edges=edges), np.exp(edges / 0.12), rtol=1e-5)


@pytest.mark.parametrize("count", [0, -4, 2.5, None])
def test_density_needs_a_real_count(count):
    with pytest.raises(sspx.ArgumentError, match=r"^n_segments must"):
        sspx.density(PHOTO, count)
