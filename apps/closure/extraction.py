"""Contour closure from end to end (Levinshtein, Sminchisescu and Dickinson, ECCV 2010; Wang et al., section 6.2)."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx import ChannelAxis
from sspx.apps.closure import candidates, ranking
from sspx.apps.closure.clicks import follow_hints
from sspx.apps.closure.cuts import FREE, INSIDE, OUTSIDE
from sspx.apps.closure.evidence import Evidence
from sspx.apps.closure.figure import Figure
from sspx.apps.closure.gaps import GraphArrays, Superpixels, read_graph
from sspx.apps.closure.hints import Hints, as_hints
from sspx.apps.closure.outline.painting import Guide, Painter
from sspx.apps.saliency import Box, Picture, as_picture

if TYPE_CHECKING:
    import networkx as nx

METHODS = ("salient", "paper")
BOX_MARGIN = 0.2  # of a box's size: the background round it that is looked at


class NoFigureWarning(UserWarning):
    """There is nothing to outline, and the list of figures is empty."""


def extract(
    image: ArrayLike | Picture,
    *,
    n_figures: int = 10,
    method: str = "salient",
    model: str | None = None,
    edges: str | ArrayLike = "learned",
    labels: ArrayLike | None = None,
    saliency: ArrayLike | None = None,
    inside: ArrayLike | None = None,
    outside: ArrayLike | None = None,
    box: ArrayLike | None = None,
    refine: bool = True,
    channel_axis: ChannelAxis = "last",
) -> list[Figure]:
    """Outline the foreground of an image.

    This does what `gap_graph` and then `solve` do; see those for the options. Given a box and no arrays of your own,
    it looks only at the box and its surroundings, so that a small object in a large photograph gets all the
    superpixels. With ``method="paper"`` the default model is the light one, whose few superpixels suit that cost.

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
    picture = as_picture(image, channel_axis)
    _check_options(n_figures, method)
    hints = as_hints(picture, inside, outside, box)
    if model is None and method == "paper":
        model = "light"
    window = Box.whole(hints.shape)
    if hints.has_box and labels is None and saliency is None and isinstance(edges, str):
        window = hints.box.grown(BOX_MARGIN * np.array(hints.box.shape) + 4, hints.shape)
    superpixels = Superpixels.of(Evidence.gather(picture.cropped(window), model, edges), labels)
    figures = find_figures(GraphArrays.of(superpixels, saliency), hints.cropped(window), n_figures, method, refine)
    return [replace(figure, shape=hints.shape, _window=window) for figure in figures]


def solve(
    graph: nx.Graph,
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
        Pixels that must be in every figure, and pixels that must be in none.
    box : (top, left, bottom, right)
        No figure goes beyond it. Bottom and right are excluded, as in a slice.
    refine
        Move the outline from the superpixels' borders to the true edge, and give it a matte.

    Returns
    -------
    Figures, best first. A flat image gives none, and a `NoFigureWarning`.

    Examples
    --------
    >>> from sspx.apps.closure import gap_graph
    >>> graph = gap_graph(np.pad(np.ones((20, 20)), 20))
    >>> mask = solve(graph, inside=[(30, 30)], outside=[(5, 5)])[0].mask
    >>> int(mask.sum())
    400
    """
    _check_options(n_figures, method)
    arrays = read_graph(graph)
    hints = as_hints(arrays.superpixels.evidence.analysis.picture, inside, outside, box)
    return find_figures(arrays, hints, n_figures, method, refine)


def find_figures(graph: GraphArrays, hints: Hints, n_figures: int, method: str, refine: bool) -> list[Figure]:
    """`solve`, once its arguments are checked: cut, rank, and paint the best."""
    superpixels, rows, problem, saliency, length = graph
    evidence, model = superpixels.evidence, superpixels.evidence.analysis.model
    if evidence.analysis.picture.is_flat:
        return _no_figure("the image is flat")
    inside, outside = hints.on_superpixels(superpixels.labels, len(superpixels.names))
    fixed = np.select([inside[rows], outside[rows]], [INSIDE, OUTSIDE], FREE)
    if not problem.area[fixed != OUTSIDE].any():
        return _no_figure("the hints and the graph leave no area")

    # A saliency that the user has set stands; the model's own is revised in the light of the hints.
    estimate = follow_hints(evidence, hints.scaled(evidence.analysis.shape))
    own_hypotheses = superpixels.hypotheses(estimate)
    untouched = saliency == superpixels.automatic_saliency[rows]
    hypotheses = np.where(untouched, own_hypotheses[:, rows], saliency)
    if method == "paper":
        ranked = ranking.by_cost(candidates.cut_figures([problem], fixed, hypotheses[0]), problem)
    else:
        varied = hypotheses
        if n_figures > 1 and not hints.are_given and evidence.second_opinion is not None:
            varied = np.vstack([varied, np.where(untouched, superpixels.pool(evidence.second_opinion)[rows], saliency)])
        ranked = ranking.by_merit(candidates.supported(problem, length, hypotheses[0]), fixed, varied)

    guide = Guide(estimate.chance > 0.5, own_hypotheses[0] > 0.5) if method == "salient" else None
    painter = Painter(superpixels, hints, inside & outside, guide, refine)
    figures: list[Figure] = []
    indecision = ranking.indecision(estimate.chance)
    for chosen in ranked:
        if (sketch := painter.sketch(rows[chosen])).any():
            measures = ranking.measure(chosen, problem, hypotheses, indecision, model)
            figures.append(Figure.of(superpixels.names[rows[chosen]], measures, sketch, painter.finisher))
        if len(figures) == n_figures:
            break
    return figures or _no_figure("the hints leave no pixels")


def _no_figure(cause: str) -> list[Figure]:
    warnings.warn(f"there is no figure: {cause}", NoFigureWarning, stacklevel=4)
    return []


def _check_options(n_figures: int, method: str) -> None:
    if not isinstance(n_figures, int | np.integer) or n_figures < 1:
        raise sspx.ArgumentError("n_figures", f"is {n_figures!r}; pass a whole number, 1 or more")
    if method not in METHODS:
        raise sspx.ArgumentError("method", f"is {method!r}; pass one of {METHODS}")
