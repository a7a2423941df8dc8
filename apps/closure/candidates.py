"""A varied pool of figures: parametric cuts under each saliency hypothesis, split into their pieces."""

import numpy as np

from sspx.apps.closure.cuts import INSIDE, Problem, nested_sets
from sspx.apps.closure.flows import connected_pieces
from sspx.apps.closure.gaps import GAP_POWER

BACKGROUND_COST = 30.0  # the gap, in image sides, that a whole image of background adds; lower trusts the edges more
FRAME_COST = 0.1  # the paper counts the frame as pure gap, which shuts out every object that touches it
LEAST_WEIGHT = 0.01  # of area that is not salient at all, so that closed contours in the background are found too
LEAST_PIECE = 0.1  # of the largest piece of a cut: smaller ones are no figures by themselves


def supported(problem: Problem, length: np.ndarray, saliency: np.ndarray) -> Problem:
    """The problem in which a step in the saliency closes a gap, as an image edge does, up to the border's length."""
    step = np.abs(np.subtract(*saliency[problem.pairs]))
    return problem._replace(gap=problem.gap - np.minimum(problem.gap, length) * (1 - (1 - step) ** GAP_POWER))


def weigh(problem: Problem, saliency: np.ndarray) -> Problem:
    """Weight each superpixel's area by its saliency, and make including a non-salient one add to the gap."""
    background = BACKGROUND_COST * problem.area * (1 - saliency) / np.sqrt(problem.area.sum())
    return problem._replace(
        area=problem.area * (saliency + LEAST_WEIGHT), own_gap=FRAME_COST * problem.own_gap + background
    )


def cut_figures(problems: list[Problem], hints: np.ndarray, saliency: np.ndarray) -> np.ndarray:
    """Distinct figures, as the rows of a boolean (m, n) array.

    Without hints inside, a cut gives each of its pieces, and all of them together. With them, it gives the pieces
    that hold them, and those joined to these through salient nodes: a cut may drop a thin neck, and the head is still
    part of the bird.
    """
    cuts = distinct(np.vstack(nested_sets(problems, hints)))
    if (hints == INSIDE).any():
        piece = connected_pieces(cuts | (saliency > 0.5), problems[0].pairs)
        return distinct(cuts & np.isin(piece, piece[:, hints == INSIDE]))
    piece = connected_pieces(cuts, problems[0].pairs)
    size = np.bincount(piece.ravel(), (cuts * problems[0].area).ravel())[piece]
    large = cuts & (size >= LEAST_PIECE * size.max(1, keepdims=True, initial=0))
    names, first = np.unique(piece[large], return_index=True)
    return distinct(np.vstack([piece[np.nonzero(large)[0][first]] == names[:, None], large, cuts]))


def distinct(sets: np.ndarray) -> np.ndarray:
    """The rows without repeats, in order of first appearance."""
    return sets[list({row.tobytes(): k for k, row in enumerate(sets)}.values())]
