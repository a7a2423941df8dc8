"""Contour closure from end to end (Levinshtein, Sminchisescu and Dickinson, ECCV 2010; Wang et al., section 6.2)."""

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx.apps.closure import candidates, ranking
from sspx.apps.closure.cuts import FREE, INSIDE, OUTSIDE
from sspx.apps.closure.figure import Figure
from sspx.apps.closure.gaps import gap_graph, read_graph, source_of
from sspx.apps.closure.hints import Box, Hints, as_hints
from sspx.apps.closure.painting import Painter

if TYPE_CHECKING:
    import networkx as nx

METHODS = ("salient", "paper")
BOX_MARGIN = 0.2  # of a box's size: the ground round it that is looked at


class NoFigureWarning(UserWarning):
    """There is nothing to outline, and the list of figures is empty."""


def extract(
    image: ArrayLike,
    *,
    n_figures: int = 10,
    method: str = "salient",
    edges: str | ArrayLike = "learned",
    labels: ArrayLike | None = None,
    saliency: ArrayLike | None = None,
    inside: ArrayLike | None = None,
    outside: ArrayLike | None = None,
    box: ArrayLike | None = None,
    refine: bool = True,
) -> list[Figure]:
    """Outline the foreground of an image.

    This is `solve` of `gap_graph`, which describe the options. Given a box and no arrays of your own, it looks only at
    the box and its surroundings, so that a small object in a large photograph gets all the superpixels.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array

    Returns
    -------
    At most `n_figures` figures, best first. A flat image gives none, and a `NoFigureWarning`.

    Examples
    --------
    >>> image = np.zeros((60, 90), np.uint8)
    >>> image[20:40, 10:30] = image[20:40, 60:80] = 200
    >>> int(extract(image)[0].mask.sum()), int(extract(image, inside=[(30, 70)])[0].mask.sum())
    (800, 400)
    """
    image = sspx.as_image(image)
    _check_options(n_figures, method)
    hints = as_hints(image.shape, inside, outside, box)
    if labels is not None or saliency is not None or not isinstance(edges, str) or box is None:
        return _solve(gap_graph(image, labels, edges=edges, saliency=saliency), n_figures, method, hints, refine)
    top, left, bottom, right = window = _surroundings(hints)
    graph = gap_graph(image[top:bottom, left:right], edges=edges)
    figures = _solve(graph, n_figures, method, hints.cropped(window), refine)
    return [replace(figure, shape=hints.shape, _window=window) for figure in figures]


def solve(
    graph: "nx.Graph",
    *,
    n_figures: int = 10,
    method: str = "salient",
    inside: ArrayLike | None = None,
    outside: ArrayLike | None = None,
    box: ArrayLike | None = None,
    refine: bool = True,
) -> list[Figure]:
    """Find the figures of a gap graph. The graph is not changed, so it can be solved again after each click.

    Parameters
    ----------
    graph
        From `gap_graph`, with any changes of yours.
    n_figures
        The most figures to return.
    method
        "salient" weights area by saliency, and orders the figures so that the first is the likeliest and each of the
        others adds the most. "paper" is the published method: plain gap over area, the lowest first.
    inside, outside : (row, col) pairs, or an (H, W) boolean mask of scribbles
        Pixels that every figure holds, and pixels that none does.
    box : (top, left, bottom, right)
        No figure goes beyond it. Bottom and right are excluded, as in a slice.
    refine
        Move the outline from the superpixels' borders to the nearest change of colour.

    Returns
    -------
    Figures, best first. A flat image gives none, and a `NoFigureWarning`.

    Examples
    --------
    >>> graph = gap_graph(np.pad(np.ones((20, 20)), 20))
    >>> mask = solve(graph, inside=[(30, 30)], outside=[(5, 5)])[0].mask
    >>> int(mask.sum())
    400
    """
    _check_options(n_figures, method)
    return _solve(graph, n_figures, method, as_hints(source_of(graph).guide.shape, inside, outside, box), refine)


def _solve(graph: "nx.Graph", n_figures: int, method: str, hints: Hints, refine: bool) -> list[Figure]:
    source = source_of(graph)
    problem, rows, saliency = read_graph(graph)
    if source.scene.is_flat:
        return _no_figure("the image is flat")
    inside, outside = hints.on_superpixels(source.labels, len(source.rows))
    fixed = np.select([inside[rows], outside[rows]], [INSIDE, OUTSIDE], FREE)
    if not problem.area[fixed != OUTSIDE].any():
        return _no_figure("the hints and the graph leave no area")

    # A saliency that the user has set stands; the network's own is revised in the light of the hints.
    readings = np.where(saliency == source.estimate[rows], source.readings(inside, outside)[:, rows], saliency)
    problems = [problem] if method == "paper" else [candidates.weigh(problem, reading) for reading in readings]
    sets = candidates.gather(problems, fixed, bridges=readings[0] > 0.5)
    sets = sets[sets @ problem.area > 0]
    costs = problem.gap_of(sets) / (sets @ problem.area)
    scores = ranking.expected_f(sets, problem.area, readings[:1])[:, 0]
    order = np.argsort(costs, kind="stable") if method == "paper" else ranking.rank(sets, problem, readings)

    painter, names = Painter(source, hints, inside & outside, refine), np.array(graph.nodes)
    figures: list[Figure] = []
    for k in order:
        if (sketch := painter.sketch(rows[sets[k]])).any():
            outline = hints.shape, (0, 0, *hints.shape), sketch, painter.finish
            figures.append(Figure(names[sets[k]], float(costs[k]), float(scores[k]), *outline))
        if len(figures) == n_figures:
            break
    return figures or _no_figure("the hints leave no pixels")


def _no_figure(cause: str) -> list[Figure]:
    warnings.warn(f"there is no figure: {cause}", NoFigureWarning, stacklevel=4)
    return []


def _check_options(n_figures: int, method: str) -> None:
    if not isinstance(n_figures, int | np.integer) or n_figures < 1:
        raise ValueError(f"n_figures is {n_figures!r}; pass a whole number, 1 or more")
    if method not in METHODS:
        raise ValueError(f"method is {method!r}; pass one of {METHODS}")


def _surroundings(hints: Hints) -> Box:
    corners = np.reshape(hints.box, (2, 2))
    margin = np.ceil(BOX_MARGIN * (corners[1] - corners[0])).astype(int) + 4
    top, left, bottom, right = np.clip([corners[0] - margin, corners[1] + margin], 0, hints.shape).ravel().tolist()
    return top, left, bottom, right
