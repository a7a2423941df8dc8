"""Points, scribbles and a box: what the user knows about the figure."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Box = tuple[int, int, int, int]


class Hints(NamedTuple):
    """Checked hints on an image of `shape`."""

    shape: tuple[int, int]
    inside: np.ndarray  # (k, 2) pixels
    outside: np.ndarray
    box: Box

    def scaled(self, shape: tuple[int, ...]) -> "Hints":
        """The same hints on a copy of the image with another size."""
        scale = np.divide(shape[:2], self.shape)
        inside, outside = (((points + 0.5) * scale).astype(np.intp) for points in (self.inside, self.outside))
        return Hints((shape[0], shape[1]), inside, outside, scale_box(self.box, self.shape, shape))

    def cropped(self, window: Box) -> "Hints":
        """The same hints on a part of the image that holds the box."""
        top, left, bottom, right = window
        inside, outside = (p[_within(p, window)] - [top, left] for p in (self.inside, self.outside))
        box = self.box[0] - top, self.box[1] - left, self.box[2] - top, self.box[3] - left
        return Hints((bottom - top, right - left), inside, outside, box)

    def impose(self, alpha: np.ndarray) -> np.ndarray:
        """Make an opacity map of the hints' shape obey them, in place."""
        top, left, bottom, right = self.box
        alpha[:top] = alpha[bottom:] = alpha[:, :left] = alpha[:, right:] = 0
        alpha[tuple(self.outside.T)] = 0
        alpha[tuple(self.inside.T)] = 255
        return alpha

    def on_superpixels(self, labels: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
        """Which of n superpixels are hinted inside, and which outside. One with both kinds of hint is in both."""
        hints = self.scaled(labels.shape)
        top, left, bottom, right = hints.box

        def count(pixels: np.ndarray) -> np.ndarray:
            return np.bincount(pixels.ravel() + 1, minlength=n + 1)[1:]

        inside, outside = (count(labels[tuple(points.T)]) > 0 for points in (hints.inside, hints.outside))
        boxed = count(labels[top:bottom, left:right]) / count(labels)
        return inside, outside | ((boxed < boxed.max() / 2) & ~inside)


def scale_box(box: Box, old: tuple[int, ...], new: tuple[int, ...]) -> Box:
    """The box that covers the same part of an image when its shape changes."""
    top, left = (box[axis] * new[axis] // old[axis] for axis in (0, 1))
    bottom, right = (-(-box[2 + axis] * new[axis] // old[axis]) for axis in (0, 1))
    return top, left, bottom, right


def as_hints(
    shape: tuple[int, ...], inside: ArrayLike | None, outside: ArrayLike | None, box: ArrayLike | None
) -> Hints:
    """Check the user's hints against the image's shape and each other."""
    shape = shape[0], shape[1]
    hints = Hints(
        shape, _as_points(inside, shape, "inside"), _as_points(outside, shape, "outside"), _as_box(box, shape)
    )
    both = np.isin(*(np.ravel_multi_index(tuple(points.T), shape) for points in (hints.inside, hints.outside)))
    for wrong, fault in ((both, "also in outside"), (~_within(hints.inside, hints.box), f"not in box {hints.box}")):
        if wrong.any():
            raise ValueError(f"inside has {hints.inside[wrong][0].tolist()}, which is {fault}; change one of them")
    return hints


def _as_points(hint: ArrayLike | None, shape: tuple[int, int], name: str) -> np.ndarray:
    points = np.asarray([] if hint is None else hint)
    if points.shape == shape and (points.dtype == bool or shape[1] != 2):
        return np.argwhere(points)
    if points.dtype.kind not in "iuf" or points.ndim > 2 or (points.size and points.shape[-1:] != (2,)):
        raise ValueError(
            f"{name} has shape {points.shape} and type {points.dtype}; pass (row, col) pairs or a {shape} boolean mask"
        )
    points = np.rint(points.reshape(-1, 2))
    stray = points[~_within(points, (0, 0, *shape))]
    if len(stray):
        raise ValueError(f"{name} has ({stray[0, 0]:g}, {stray[0, 1]:g}); pass (row, col) within the {shape} image")
    return points.astype(np.intp)


def _as_box(box: ArrayLike | None, shape: tuple[int, int]) -> Box:
    sides = np.asarray((0, 0, *shape) if box is None else box)
    if sides.shape == (4,) and sides.dtype.kind in "iuf" and np.isfinite(sides).all():
        top, left, bottom, right = np.rint(sides).clip(0, shape * 2).astype(int).tolist()
        if top < bottom and left < right:
            return top, left, bottom, right
    raise ValueError(f"box is {box!r}; pass (top, left, bottom, right) round some pixels of the {shape} image")


def _within(points: np.ndarray, box: Box) -> np.ndarray:
    return np.asarray(((points >= box[:2]) & (points < box[2:])).all(1))
