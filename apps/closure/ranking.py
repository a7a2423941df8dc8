"""Which figures to offer, and in what order."""

from collections.abc import Iterator

import numpy as np

from sspx.apps.closure.cuts import Problem

GAP_WEIGHT = 0.1
TEMPERATURE = 0.05


def expected_f(sets: np.ndarray, area: np.ndarray, truths: np.ndarray) -> np.ndarray:
    """The F-measure of each of m sets against each of k truths, which may be chances: an (m, k) array."""
    return 2 * (sets * area) @ truths.T / ((sets @ area)[:, None] + truths @ area)


def rank(sets: np.ndarray, problem: Problem, readings: np.ndarray) -> Iterator[int]:
    """Draft."""
    merit = expected_f(sets, problem.area, readings)[:, 0] - GAP_WEIGHT * problem.gap_of(sets) / np.sqrt(
        sets @ problem.area
    )
    belief = np.exp((merit - merit.max()) / TEMPERATURE)
    agreement = expected_f(sets, problem.area, sets.astype(float))
    covered = np.zeros(len(sets))
    while (gain := np.maximum(agreement - covered, 0) @ belief).max() > 0:
        best = int(gain.argmax())
        yield best
        covered = np.maximum(covered, agreement[best])
