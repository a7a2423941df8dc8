"""Points, scribbles and a box: what the user knows about the figure."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx.apps.saliency import Box, Picture, Prompts


class Hints(NamedTuple):
    """Checked hints on an image of `shape`."""

    shape: tuple[int, int]
    inside: np.ndarray  # (k, 2) pixels
    outside: np.ndarray
    box: Box

    @property
    def has_box(self) -> bool:
        return self.box != Box.whole(self.shape)

    @property
    def are_given(self) -> bool:
        return bool(len(self.inside) or len(self.outside) or self.has_box)

    def scaled(self, shape: tuple[int, ...]) -> "Hints":
        """The same hints on a copy of the image with another size."""
        scale = np.divide(shape[:2], self.shape)
        inside, outside = (((points + 0.5) * scale).astype(np.intp) for points in (self.inside, self.outside))
        return Hints((shape[0], shape[1]), inside, outside, self.box.scaled(self.shape, shape))

    def cropped(self, window: Box) -> "Hints":
        """The same hints on a part of the image that holds the box."""
        inside, outside = (points[window.holds(points)] - window[:2] for points in (self.inside, self.outside))
        return Hints(window.shape, inside, outside, self.box.relative_to(window))

    def with_points(self, points: np.ndarray, inside: bool) -> "Hints":
        """The hints with more points, which overrule older ones. A point inside lifts a box that it lies beyond."""
        same, other = (self.inside, self.outside) if inside else (self.outside, self.inside)
        same, other = np.vstack([same, points]), other[~_among(other, points, self.shape)]
        if not inside:
            return self._replace(inside=other, outside=same)
        return Hints(self.shape, same, other, self.box if self.box.holds(points).all() else Box.whole(self.shape))

    def as_prompts(self) -> Prompts:
        return Prompts(self.inside, self.outside, self.box if self.has_box else None)

    def impose(self, alpha: np.ndarray) -> np.ndarray:
        """Make an opacity map or a mask of the hints' shape obey them, in place."""
        top, left, bottom, right = self.box
        alpha[:top] = alpha[bottom:] = alpha[:, :left] = alpha[:, right:] = 0
        alpha[tuple(self.outside.T)] = 0
        alpha[tuple(self.inside.T)] = 255
        return alpha

    def on_superpixels(self, labels: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
        """Which of n superpixels are hinted inside, and which outside. One with both kinds of hint is in both."""
        hints = self.scaled(labels.shape)

        def count(pixels: np.ndarray) -> np.ndarray:
            return np.bincount(pixels.ravel() + 1, minlength=n + 1)[1:]

        inside, outside = (count(labels[tuple(points.T)]) > 0 for points in (hints.inside, hints.outside))
        if self.has_box:
            boxed = count(labels[hints.box.slices]) / count(labels)
            outside |= (boxed < boxed.max() / 2) & ~inside
        return inside, outside


def as_hints(picture: Picture, inside: ArrayLike | None, outside: ArrayLike | None, box: ArrayLike | None) -> Hints:
    """Check the user's hints against the picture and each other."""
    shape = picture.shape
    hints = Hints(shape, as_points(inside, shape, "inside"), as_points(outside, shape, "outside"), as_box(box, shape))
    both = _among(hints.inside, hints.outside, shape)
    faults = {"also in `outside`": both, f"not in `box` {tuple(hints.box)}": ~hints.box.holds(hints.inside)}
    if picture.visible is not None:
        faults["clear or masked in the image"] = ~picture.visible[tuple(hints.inside.T)]
    for fault, wrong in faults.items():
        if wrong.any():
            raise sspx.ArgumentError("inside", f"has {hints.inside[wrong][0].tolist()}, which is {fault}; move it")
    return hints


def _among(points: np.ndarray, others: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return np.isin(*(np.ravel_multi_index(tuple(each.T), shape) for each in (points, others)))


def as_points(hint: ArrayLike | None, shape: tuple[int, int], name: str) -> np.ndarray:
    """(row, col) pairs or a mask of scribbles, as (k, 2) pixels of the image."""
    points = np.asarray([] if hint is None else hint)
    if points.shape == shape and (points.dtype == bool or shape[1] != 2):
        return np.argwhere(points)
    if points.dtype.kind not in "iuf" or points.ndim > 2 or (points.size and points.shape[-1:] != (2,)):
        problem = f"has shape {points.shape} and type {points.dtype}; pass (row, col) pairs or a {shape} boolean mask"
        raise sspx.ArgumentError(name, problem)
    points = np.rint(points.reshape(-1, 2))
    beyond = points[~Box.whole(shape).holds(points)]
    if len(beyond):
        problem = f"has ({beyond[0, 0]:g}, {beyond[0, 1]:g}); pass (row, col) within the {shape} image"
        raise sspx.ArgumentError(name, problem)
    return points.astype(np.intp)


def as_box(box: ArrayLike | None, shape: tuple[int, int]) -> Box:
    """(top, left, bottom, right), cut to the image. None is all of it."""
    sides = np.asarray(Box.whole(shape) if box is None else box)
    if sides.shape == (4,) and sides.dtype.kind in "iuf" and np.isfinite(sides).all():
        checked = Box(*np.rint(sides).clip(0, shape * 2).astype(int).tolist())
        if min(checked.shape) > 0:
            return checked
    problem = f"is {box!r}; pass (top, left, bottom, right) round some pixels of the {shape} image"
    raise sspx.ArgumentError("box", problem)
