"""Keeping every superpixel in one 4-connected component."""

import numpy as np

from sspx.compiling import kernel
from sspx.inputs.pyramid import UNLABELLED, flat_strides

Neighbourhood = tuple[bool, bool, bool, bool, bool, bool, bool, bool]


@kernel(inline=True)
def neighbourhood(above: np.ndarray, here: np.ndarray, below: np.ndarray, left: int, label: int) -> Neighbourhood:
    """Which of the eight neighbours of ``here[left + 1]`` have a label, clockwise from the one above."""
    return (
        above[left + 1] == label,
        above[left + 2] == label,
        here[left + 2] == label,
        below[left + 2] == label,
        below[left + 1] == label,
        below[left] == label,
        here[left] == label,
        above[left] == label,
    )


@kernel
def count_neighbours(around: Neighbourhood) -> np.int32:
    """How many neighbours a `neighbourhood` holds."""
    n, ne, e, se, s, sw, w, nw = around
    return np.int32(int(n) + ne + e + se + s + sw + w + nw)


@kernel
def is_simple_point(around: Neighbourhood) -> bool:
    """Whether a pixel can leave its superpixel without cutting or emptying it, given the `neighbourhood` of its label.

    It can if its side neighbours form one arc, joined through the corners. Count where such arcs end.
    """
    n, ne, e, se, s, sw, w, nw = around
    return np.int32(int(n > (ne & e)) + (e > (se & s)) + (s > (sw & w)) + (w > (nw & n))) == 1


def find_unlabelled(labels: np.ndarray) -> np.ndarray:
    """The flat indices of the unlabelled pixels."""
    return np.flatnonzero(labels == UNLABELLED)


def fill_unlabelled(labels: np.ndarray, count: int, *, islands: bool, unlabelled: np.ndarray | None = None) -> int:
    """Give unlabelled pixels to the nearest superpixel that reaches them, in place, and return the new count.

    With `islands`, each connected component that none reaches becomes a superpixel of its own.
    """
    unlabelled = find_unlabelled(labels) if unlabelled is None else unlabelled
    if len(unlabelled) == 0:
        return count
    queue = np.empty((len(unlabelled), 2), np.int32)
    steps = tuple(sign * stride for stride in flat_strides(labels) for sign in (-1, 1))
    return _fill(labels.reshape(-1), steps, unlabelled, queue, count, islands)


@kernel
def _fill(
    labels: np.ndarray, steps: tuple[int, ...], unlabelled: np.ndarray, queue: np.ndarray, count: int, islands: bool
) -> int:
    length = np.int64(0)
    for pixel in unlabelled:
        label = labels[pixel]
        for step in steps:
            label = max(label, labels[pixel + step])
        if label >= 0:
            queue[length, 0], queue[length, 1] = pixel, label
            length += 1
    for entry in range(length):
        labels[queue[entry, 0]] = queue[entry, 1]
    _flood(labels, steps, queue, length)
    for pixel in unlabelled:
        if islands and labels[pixel] == UNLABELLED:
            labels[pixel], queue[0, 0] = count, pixel
            _flood(labels, steps, queue, np.int64(1))
            count += 1
    return count


@kernel
def _flood(labels: np.ndarray, steps: tuple[int, ...], queue: np.ndarray, length: int) -> None:
    entry = 0
    while entry < length:
        pixel = queue[entry, 0]
        entry += 1
        for step in steps:
            neighbour = pixel + step
            if labels[neighbour] == UNLABELLED:
                labels[neighbour], queue[length, 0] = labels[pixel], neighbour
                length += 1
