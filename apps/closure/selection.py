"""Selecting an object click by click."""

from typing import NamedTuple

from numpy.typing import ArrayLike

import sspx
from sspx.apps.closure import clicks, ranking
from sspx.apps.closure.evidence import Evidence
from sspx.apps.closure.extraction import solve
from sspx.apps.closure.figure import Figure
from sspx.apps.closure.gaps import Superpixels, as_graph
from sspx.apps.closure.hints import Hints, as_box, as_hints, as_points
from sspx.apps.closure.outline.finishing import Finisher
from sspx.apps.saliency import ChannelAxis, Estimate, analyse, as_picture


class _Step(NamedTuple):
    """The state after one action."""

    hints: Hints
    evidence: Evidence
    estimate: Estimate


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

    def __init__(self, image: ArrayLike, *, model: str | None = None, channel_axis: ChannelAxis = "last") -> None:
        evidence = Evidence.gather(analyse(as_picture(image, channel_axis), model=model))
        self._picture, self._superpixels = evidence.analysis.picture, Superpixels.of(evidence)
        self._done = [_Step(as_hints(self._picture, None, None, None), evidence, evidence.automatic)]
        self._undone: list[_Step] = []
        self._figure: Figure | None = None

    @property
    def figure(self) -> Figure:
        """The selection as it stands. It may be empty."""
        if self._figure is None:
            self._figure = self._draw(self._done[-1])
        return self._figure

    def add(self, point: ArrayLike) -> Figure:
        """Put a (row, col) in the figure, with what belongs to it. Several points, or a mask of them, are one step."""
        return self._click(point, inside=True)

    def remove(self, point: ArrayLike) -> Figure:
        """Take a (row, col) out of the figure, with what belongs to it."""
        return self._click(point, inside=False)

    def box(self, box: ArrayLike) -> Figure:
        """Select the object in (top, left, bottom, right), in place of the figure so far. Clicks in the box are kept.

        It takes a closer look at the box, so it is slower than a click.
        """
        last, checked = self._done[-1], as_box(box, self._picture.shape)
        hints = last.hints._replace(inside=last.hints.inside[checked.holds(last.hints.inside)], box=checked)
        return self._take(_Step(hints, *clicks.select(last.evidence, hints.scaled(last.evidence.analysis.shape))))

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

    def _click(self, point: ArrayLike, inside: bool) -> Figure:
        last, points = self._done[-1], as_points(point, self._picture.shape, "point")
        if not len(points):
            raise sspx.ArgumentError("point", "is empty; pass a (row, col)")
        if inside and self._picture.visible is not None and not self._picture.visible[tuple(points.T)].all():
            raise sspx.ArgumentError("point", "is clear or masked in the image; click on a visible pixel")
        hints = last.hints.with_points(points, inside)
        small = hints.scaled(last.evidence.analysis.shape)
        if inside and not last.hints.are_given:
            return self._take(_Step(hints, *clicks.select(last.evidence, small)))
        latest = (small.inside if inside else small.outside)[-len(points) :]
        estimate = clicks.correct(last.evidence, last.estimate, small, latest, inside)
        return self._take(_Step(hints, last.evidence, estimate))

    def _take(self, step: _Step) -> Figure:
        self._done.append(step)
        self._undone.clear()
        self._figure = None
        return self.figure

    def _draw(self, step: _Step) -> Figure:
        superpixels, analysis, chance = self._superpixels, step.evidence.analysis, step.estimate.chance
        if len(self._done) == 1 and not self._picture.is_flat:
            return solve(as_graph(superpixels, None, None), n_figures=1)[0]
        finisher, mask = Finisher(step.evidence, step.hints), (chance > 0.5) & (len(self._done) > 1)
        chosen = superpixels.pool(mask) > 0.5
        marks = ranking.marks(
            chosen, superpixels.problem, superpixels.hypotheses(step.estimate), chance, analysis.model
        )
        return Figure.of(superpixels.names[chosen], marks, finisher.sketch(mask, analysis.resolves_pixels), finisher)
