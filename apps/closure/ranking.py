"""Which figures to offer, in what order, and how good each is likely to be."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import sspx
from sspx.apps.closure import candidates
from sspx.apps.closure.cuts import Problem

GAP_WEIGHT = 0.1  # F given up for one side's length of gap: a closed outline against agreement with the saliency
TEMPERATURE = 0.1  # a figure with this much less merit is e times less likely; higher makes the list more varied
DISAGREEMENT_WEIGHT = 0.07  # in the confidence: the alternatives' disagreement against the estimate's own doubt
CONFIDENCE_WEIGHTS = Path(__file__).with_name("confidence.npz")  # made by training/saliency/confidence.py


class Measures(NamedTuple):
    """As `Figure` describes them."""

    cost: float
    score: float
    confidence: float


@sspx.serial_blas()
def expected_f(sets: np.ndarray, area: np.ndarray, truths: np.ndarray) -> np.ndarray:
    """The F-measure of each of m sets against each of k truths, which may be chances: an (m, k) array."""
    return 2 * (sets * area) @ truths.T / np.maximum((sets @ area)[:, None] + truths @ area, 1e-300)


@sspx.serial_blas()
def by_cost(sets: np.ndarray, problem: Problem) -> Iterator[np.ndarray]:
    """The rows of `sets` as published: the least gap over area first."""
    sets = sets[sets @ problem.area > 0]
    return iter(sets[np.argsort(problem.gap_of(sets) / (sets @ problem.area), kind="stable")])


def by_merit(problem: Problem, hints: np.ndarray, hypotheses: np.ndarray) -> Iterator[np.ndarray]:
    """Figures as boolean arrays over the nodes, in the order in which to offer them.

    A figure's merit is its agreement with a saliency hypothesis, less its gap. The first figure has the most merit
    among the cuts under the first hypothesis; the other hypotheses are cut only if more figures are wanted. Sorting
    those by merit would give near-copies of the first. So merit under all hypotheses becomes a belief about which
    figure is the true one, and each next figure is the one that most raises the expected F of the best so far.
    """

    @sspx.serial_blas()
    def cut(saliencies: np.ndarray) -> np.ndarray:
        problems = [candidates.weigh(problem, saliency) for saliency in saliencies]
        sets = candidates.cut_figures(problems, hints, hypotheses[0])
        return sets[sets @ problem.area > 0]

    @sspx.serial_blas()
    def merit_of(sets: np.ndarray) -> np.ndarray:
        openness = problem.gap_of(sets) / np.sqrt(sets @ problem.area)
        return expected_f(sets, problem.area, hypotheses) - GAP_WEIGHT * openness[:, None]

    sets = cut(hypotheses[:1])
    if not len(sets):
        return
    yield (first := sets[merit_of(sets)[:, 0].argmax()])
    sets = candidates.distinct(np.vstack([first, sets, cut(hypotheses[1:])]))
    merit = merit_of(sets)
    likelihood = np.exp((merit - merit.max(0)) / TEMPERATURE)
    belief = (likelihood / likelihood.sum(0)).mean(1)
    agreement = expected_f(sets, problem.area, sets.astype(float))
    covered = agreement[0]
    while (gain := np.maximum(agreement - covered, 0) @ belief).any():
        yield sets[gain.argmax()]
        covered = np.maximum(covered, agreement[gain.argmax()])


def indecision(chance: np.ndarray) -> float:
    """How near to a half a saliency map's probabilities are, for the size of its subject: 0 for a binary map."""
    return float((chance * (1 - chance)).sum() / max(chance.sum(), 1))


def measure(chosen: np.ndarray, problem: Problem, hypotheses: np.ndarray, indecision: float, model: str) -> Measures:
    """The cost, score and confidence of one figure, which is a boolean array over the nodes.

    The confidence is the score, lowered by the saliency's `indecision` and where the alternatives disagree. One
    factor for each model makes its mean the true mean F on held-out pictures.
    """
    area = chosen @ problem.area
    cost = problem.gap_of(chosen[None])[0] / area if area else np.inf
    score, *agreement = expected_f(chosen[None], problem.area, hypotheses)[0]
    doubt = indecision - DISAGREEMENT_WEIGHT * np.log(max(np.mean(agreement), 1e-3))
    confidence = score * np.exp(-doubt * sspx.load_weights(CONFIDENCE_WEIGHTS)[model])
    return Measures(float(cost), float(score), float(confidence))
