"""A varied pool of figures: parametric cuts under each reading of the saliency, split into their pieces."""

import numpy as np

from sspx.apps.closure.cuts import INSIDE, Problem, nested_sets

GROUND_PRICE = 30.0  # gap, in image sides, for taking in a whole image of ground; lower trusts edges over saliency
FRAME_PRICE = 0.1  # the paper counts the frame as pure gap, which shuts out every object that touches it
LEAST_WEIGHT = 0.01  # of area that is not salient at all, so that closed contours in the ground are found too
LEAST_PIECE = 0.1  # of the largest piece of a cut: smaller ones are specks


def weigh(problem: Problem, saliency: np.ndarray) -> Problem:
    """The problem in which salient area counts as area, and the rest as gap."""
    ground = GROUND_PRICE * problem.area * (1 - saliency) / np.sqrt(problem.area.sum())
    return problem._replace(
        area=problem.area * (saliency + LEAST_WEIGHT), own_gap=FRAME_PRICE * problem.own_gap + ground
    )


def gather(problems: list[Problem], hints: np.ndarray, bridges: np.ndarray) -> np.ndarray:
    """Distinct figures, as the rows of a boolean (m, n) array.

    Without hints inside, a cut gives each of its pieces, and all of them together. With them, it gives the pieces
    that hold them, and those joined to these through the nodes of `bridges`: a cut may drop a thin neck, and the head
    is still part of the bird.
    """
    cuts = _distinct(np.vstack(nested_sets(problems, hints)))
    if (hints == INSIDE).any():
        piece = _pieces(cuts | bridges, problems[0].pairs)
        return _distinct(cuts & np.isin(piece, piece[:, hints == INSIDE]))
    piece = _pieces(cuts, problems[0].pairs)
    size = np.bincount(piece.ravel(), (cuts * problems[0].area).ravel())[piece]
    cuts &= size >= LEAST_PIECE * size.max(1, keepdims=True, initial=0)
    names, first = np.unique(piece[cuts], return_index=True)
    return _distinct(np.vstack([piece[np.nonzero(cuts)[0][first]] == names[:, None], cuts]))


def _pieces(sets: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Number the connected pieces of all sets at once. A node out of a set is a piece by itself."""
    from scipy.sparse import csgraph, csr_array

    which, border = np.nonzero(sets[:, pairs[0]] & sets[:, pairs[1]])
    links = csr_array((np.ones(len(which)), tuple(pairs[:, border] + which * sets.shape[1])), (sets.size, sets.size))
    return csgraph.connected_components(links, directed=False)[1].reshape(sets.shape)


def _distinct(sets: np.ndarray) -> np.ndarray:
    return sets[list({row.tobytes(): k for k, row in enumerate(sets)}.values())]
