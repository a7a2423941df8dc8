"""The random walker with priors (Grady 2005), on a graph of superpixels.

A walker steps across borders in proportion to their conductance, until a superpixel's evidence stops it with a vote for
some class. Each superpixel gets the class that a walker from there is likeliest to end with. Those probabilities x
solve (L + D) x = e, where L is the graph's Laplacian, e the evidence and D its sum over the classes.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sspx.blas import serial_blas

if TYPE_CHECKING:
    from scipy.sparse import csc_array

_MARK_WEIGHT = 1e3  # far above any conductance, so that a marked superpixel stops every walker
_LIKENESS_WEIGHT = 1.2  # of the evidence from marks that look alike: more lets a class jump further over other ones
_ALIKE_MARKS = 5  # so many marked superpixels give evidence to each other one
_LEAST_EVIDENCE = 1e-9  # keeps the system solvable on a mask's island that resembles nothing
_CLASSES_AT_ONCE = 32


class WeightedGraph(NamedTuple):
    """Superpixels and their borders, in units that do not depend on the image's size."""

    pairs: np.ndarray  # (E, 2)
    conductance: np.ndarray  # (E,)
    share: np.ndarray  # (n,) of the image's area
    appearance: np.ndarray  # (n, F): superpixels less than about 1 apart are likely to be of one class


def evidence_of_marks(graph: WeightedGraph, superpixels: np.ndarray, classes: np.ndarray) -> "csc_array":
    """(n, K) from the class of each marked superpixel: its own mark, and a little from marks that look like it."""
    from scipy.sparse import csc_array
    from scipy.spatial import KDTree

    neighbours = range(1, min(_ALIKE_MARKS, len(superpixels)) + 1)
    distances, nearest = KDTree(graph.appearance[superpixels]).query(graph.appearance, neighbours)
    likeness = (1 + distances**2) ** -3
    likeness *= np.maximum(1, _LEAST_EVIDENCE / likeness[:, :1])
    weights = np.append(_LIKENESS_WEIGHT * graph.share[:, None] * likeness, np.full(len(classes), _MARK_WEIGHT))
    rows = np.append(np.arange(len(nearest)).repeat(len(neighbours)), superpixels)
    return csc_array((weights, (rows, np.append(classes[nearest], classes))), (len(nearest), classes.max() + 1))


def evidence_of_probabilities(graph: WeightedGraph, means: np.ndarray, weight: float) -> "csc_array":
    """(n, K) from each superpixel's mean probabilities. Where they are all zero, only the neighbours decide."""
    from scipy.sparse import csc_array

    totals = means.sum(1)
    typical = np.average(totals, weights=graph.share * totals / totals.max())
    return csc_array(weight * graph.share[:, None] * (means / typical + _LEAST_EVIDENCE))


def likeliest_classes(graph: WeightedGraph, evidence: "csc_array") -> np.ndarray:
    """(n,) columns of the evidence."""
    from scipy.sparse import csc_array
    from scipy.sparse.linalg import splu

    (count, n_classes), (first, second) = evidence.shape, graph.pairs.T
    nodes = np.arange(count, dtype=np.int32)
    degree = np.bincount(graph.pairs.ravel(), graph.conductance.repeat(2), count)
    entries = np.concatenate([-graph.conductance, -graph.conductance, degree + evidence @ np.ones(n_classes)])
    matrix = csc_array((entries, (np.concatenate([first, second, nodes]), np.concatenate([second, first, nodes]))))
    # The matrix is symmetric and diagonally dominant, so it needs no pivoting.
    with serial_blas():  # entered after the import, which loads SciPy's own BLAS
        factors = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})

    best, highest = np.zeros(count, np.intp), np.full(count, -np.inf)
    for start in range(0, n_classes, _CLASSES_AT_ONCE):
        with serial_blas():
            probabilities = factors.solve(evidence[:, start : start + _CLASSES_AT_ONCE].toarray())
        top = probabilities.max(1)
        best, highest = np.where(top > highest, start + probabilities.argmax(1), best), np.maximum(top, highest)
    return best
