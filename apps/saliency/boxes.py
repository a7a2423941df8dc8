"""Rectangles of pixels."""

from typing import NamedTuple

import numpy as np


class Box(NamedTuple):
    """Bottom and right are excluded, as in a slice.

    Examples
    --------
    >>> box = Box.around(np.pad(np.ones((2, 3)), 4))
    >>> box, box.scaled((10, 11), (20, 22)).shape
    (Box(top=4, left=4, bottom=6, right=7), (4, 6))
    """

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def whole(cls, shape: tuple[int, ...]) -> "Box":
        return cls(0, 0, shape[0], shape[1])

    @classmethod
    def around(cls, mask: np.ndarray) -> "Box":
        """The smallest box that holds the non-zero pixels, of which there must be some."""
        rows, cols = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
        return cls(int(rows[0]), int(cols[0]), int(rows[-1]) + 1, int(cols[-1]) + 1)

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def area(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Which of (k, 2) points lie in the box."""
        return np.asarray(((points >= self[:2]) & (points < self[2:])).all(1))

    def covers(self, other: "Box") -> bool:
        return bool(self.holds(np.reshape(other, (2, 2)) - [[0], [1]]).all())

    def grown(self, margin: float | np.ndarray, shape: tuple[int, ...]) -> "Box":
        """The box with a margin, or one for rows and one for columns, as far as an image of this shape allows."""
        corners = np.reshape(self, (2, 2)) + np.ceil(margin).astype(int) * np.array([[-1], [1]])
        return Box(*np.clip(corners, 0, shape[:2]).ravel().tolist())

    def scaled(self, old: tuple[int, ...], new: tuple[int, ...]) -> "Box":
        """The box that covers the same part of an image when its shape changes."""
        top, left = (self[axis] * new[axis] // old[axis] for axis in (0, 1))
        bottom, right = (-(-self[2 + axis] * new[axis] // old[axis]) for axis in (0, 1))
        return Box(top, left, bottom, right)

    def relative_to(self, window: "Box") -> "Box":
        """The part of the box that lies in a window, measured from the window's corner."""
        return Box(*np.clip(np.reshape(self, (2, 2)) - window[:2], 0, window.shape).ravel().tolist())
