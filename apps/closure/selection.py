"""Selecting an object click by click."""

from __future__ import annotations

import copy
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import imagecodecs
import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx import ChannelAxis
from sspx.apps.closure import clicks, ranking
from sspx.apps.closure.evidence import Evidence
from sspx.apps.closure.exports.sheets import draw_figure, thumbnail
from sspx.apps.closure.extraction import find_figures
from sspx.apps.closure.figure import Figure
from sspx.apps.closure.gaps import GraphArrays, Superpixels
from sspx.apps.closure.hints import Hints, as_box, as_hints, as_points
from sspx.apps.closure.outline.finishing import Finisher
from sspx.apps.closure.outline.patching import Original, as_alpha
from sspx.apps.closure.outline.polygons import OPAQUE
from sspx.apps.saliency import Box, Estimate, Picture, as_picture


class _Step(NamedTuple):
    """The state after one action."""

    hints: Hints
    evidence: Evidence
    estimate: Estimate
    original: Original | None = None  # what `branch` was given
    is_automatic: bool = False


class Selection:
    """An object that is chosen and corrected by clicks. The image is analysed once, and each click is then quick.

    It starts as the automatic figure. A first `add` selects the one object under it, and a `box` the object in the
    box. Other clicks change only the part of the figure that they touch.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
    model, channel_axis
        As for `gap_graph`.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.zeros((60, 90), np.uint8)
    >>> image[20:40, 10:30] = image[20:40, 60:80] = 200
    >>> selection = Selection(image)
    >>> int(selection.add((30, 20)).mask.sum()), int(selection.add((30, 70)).mask.sum())
    (400, 800)
    >>> int(selection.undo().mask.sum())
    400
    """

    def __init__(
        self, image: ArrayLike | Picture, *, model: str | None = None, channel_axis: ChannelAxis = "last"
    ) -> None:
        evidence = Evidence.gather(as_picture(image, channel_axis), model)
        self._picture, self._superpixels = evidence.analysis.picture, Superpixels.of(evidence)
        self._done = [_Step(as_hints(self._picture, None, None, None), evidence, evidence.automatic, is_automatic=True)]
        self._undone: list[_Step] = []
        self._figure: Figure | None = None

    def __repr__(self) -> str:
        return f"<Selection in {self._picture.shape}; steps to undo: {len(self._done) - 1}>"

    def _repr_png_(self) -> bytes:
        """What a notebook shows: the image, with the figure outlined."""
        return bytes(imagecodecs.png_encode(draw_figure(thumbnail(self._picture), self.figure)))

    @property
    def figure(self) -> Figure:
        """The current figure. It may be empty."""
        if self._figure is None:
            self._figure = self._draw(self._done[-1])
        return self._figure

    def add(self, point: ArrayLike, *, close_up: bool = True) -> Figure:
        """Add the part under a (row, col) to the figure. Several points, or a mask of them, count as one step.

        With `close_up`, a first click on a small object runs the model again on a crop: slower, but finer.
        """
        return self._click(point, inside=True, close_up=close_up)

    def remove(self, point: ArrayLike) -> Figure:
        """Remove the part under a (row, col) from the figure."""
        return self._click(point, inside=False)

    def box(self, box: ArrayLike, *, close_up: bool = True) -> Figure:
        """Select the object in (top, left, bottom, right), in place of the figure so far. Clicks in the box are kept.

        With `close_up`, the model runs again on a crop round the box, so this is slower than a click.
        """
        last, checked = self._done[-1], as_box(box, self._picture.shape)
        hints = last.hints._replace(inside=last.hints.inside[checked.holds(last.hints.inside)], box=checked)
        small = hints.scaled(last.evidence.analysis.shape)
        return self._take(_Step(hints, *clicks.select(last.evidence, small, close_up)))

    def branch(self, start: ArrayLike | None = None) -> Selection:
        """Another selection in the same image, which is not analysed again. It has no steps to undo.

        Parameters
        ----------
        start : (H, W) bool or uint8 array, optional
            A mask or an opacity to start from, such as a saved or hand-painted one. Clicks leave it exactly as it is
            outside the parts that they change. By default, the branch starts from this selection's last step.

        Examples
        --------
        >>> image = np.zeros((60, 90), np.uint8)
        >>> image[20:40, 10:30] = image[20:40, 60:80] = 200
        >>> selection = Selection(image)
        >>> [int(selection.branch().add(point).mask.sum()) for point in [(30, 20), (30, 70)]]
        [400, 400]
        """
        other = copy.copy(self)
        other._done = [self._done[-1] if start is None else self._starting_from(as_alpha(start, "start"))]
        other._undone, other._figure = [], None
        return other

    def undo(self) -> Figure:
        """Take back the last step, if there is one."""
        if len(self._done) > 1:
            self._undone.append(self._done.pop())
            self._figure = None
        return self.figure

    def redo(self) -> Figure:
        """Take the last undone step again, if there is one."""
        if self._undone:
            self._done.append(self._undone.pop())
            self._figure = None
        return self.figure

    def _starting_from(self, alpha: np.ndarray) -> _Step:
        if alpha.shape != self._picture.shape:
            raise sspx.ArgumentError("start", f"has shape {alpha.shape}; pass the image's, {self._picture.shape}")
        self._picture.zero_hidden(alpha)
        evidence, estimate = self._done[-1].evidence, self._done[-1].estimate
        small = sspx.resize(alpha, evidence.analysis.shape)
        mask = small >= OPAQUE
        if mask.any():
            evidence = evidence.closer(Box.around(mask))
        alternatives = sspx.resize(mask, estimate.alternatives.shape[1:]).astype(np.float32)
        estimate = Estimate(mask.astype(np.float32), np.broadcast_to(alternatives, estimate.alternatives.shape))
        original = Original(alpha, small) if alpha.any() else None
        return _Step(as_hints(self._picture, None, None, None), evidence, estimate, original)

    def _click(self, point: ArrayLike, inside: bool, close_up: bool = True) -> Figure:
        last, points = self._done[-1], as_points(point, self._picture.shape, "point")
        if not len(points):
            raise sspx.ArgumentError("point", "is empty; pass a (row, col)")
        if inside and self._picture.visible is not None and not self._picture.visible[tuple(points.T)].all():
            raise sspx.ArgumentError("point", "is clear or masked in the image; click on a visible pixel")
        hints = last.hints.with_points(points, inside)
        small = hints.scaled(last.evidence.analysis.shape)
        if inside and not last.hints.are_given and last.original is None:
            return self._take(_Step(hints, *clicks.select(last.evidence, small, close_up)))
        latest = (small.inside if inside else small.outside)[-len(points) :]
        estimate = clicks.correct(last.evidence, last.estimate, small, latest, inside)
        return self._take(_Step(hints, last.evidence, estimate, last.original))

    def _take(self, step: _Step) -> Figure:
        self._done.append(step)
        self._undone.clear()
        self._figure = None
        return self.figure

    def _draw(self, step: _Step) -> Figure:
        superpixels, analysis, chance = self._superpixels, step.evidence.analysis, step.estimate.chance
        if step.is_automatic and not self._picture.is_flat:
            for figure in find_figures(GraphArrays.of(superpixels), step.hints, 1, "salient", refine=True):
                return figure
        finisher, mask = Finisher(step.evidence, step.hints), (chance > 0.5) & (not step.is_automatic)
        chosen, hypotheses = superpixels.pool(mask) > 0.5, superpixels.hypotheses(step.estimate)
        measures = ranking.measure(chosen, superpixels.problem, hypotheses, ranking.indecision(chance), analysis.model)
        sketch = finisher.sketch(mask, analysis.resolves_pixels)
        figure = Figure.of(superpixels.names[chosen], measures, sketch, finisher)
        if step.original is None:
            return figure
        return replace(figure, _finish=partial(step.original.patched, finisher, mask))
