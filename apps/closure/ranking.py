"""Which figures to offer, and in what order."""

from collections.abc import Iterator

import numpy as np

from sspx.apps.closure.cuts import Problem

GAP_WEIGHT = 0.1  # F given up for one side's length of gap: a closed outline against agreement with the saliency
TEMPERATURE = 0.1  # a figure with this much less merit is e times less likely; higher makes the list more varied


def expected_f(sets: np.ndarray, area: np.ndarray, truths: np.ndarray) -> np.ndarray:
    """The F-measure of each of m sets against each of k truths, which may be chances: an (m, k) array."""
    return 2 * (sets * area) @ truths.T / ((sets @ area)[:, None] + truths @ area)


def rank(sets: np.ndarray, problem: Problem, readings: np.ndarray) -> Iterator[int]:
    """Rows of `sets`, in the order in which to offer them.

    A figure's merit is its agreement with a reading of the saliency, less its gap. The first figure has the most
    merit under the first reading. Sorting the rest by merit would give near-copies of it. So merit under all readings
    becomes a belief about which figure is the true one, and each next figure is the one that most raises the expected
    F of the best figure offered so far.
    """
    openness = problem.gap_of(sets) / np.sqrt(sets @ problem.area)
    merit = expected_f(sets, problem.area, readings) - GAP_WEIGHT * openness[:, None]
    likelihood = np.exp((merit - merit.max(0)) / TEMPERATURE)
    belief = (likelihood / likelihood.sum(0)).mean(1)
    agreement = expected_f(sets, problem.area, sets.astype(float))
    chosen, covered = merit[:, 0].argmax(), np.zeros(len(sets))
    while True:
        yield int(chosen)
        covered = np.maximum(covered, agreement[chosen])
        gain = np.maximum(agreement - covered, 0) @ belief
        chosen = gain.argmax()
        if gain[chosen] == 0:
            return
