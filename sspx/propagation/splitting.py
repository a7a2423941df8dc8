"""Splitting the superpixels that hold marks of more than one class."""

import numpy as np

from sspx.propagation.marks import Scribbles

_MARKS_PER_PART = 64  # about so many of a part's marks stand for it
_APART = 1e6  # between the points of different superpixels; farther than any two of the same


def split_conflicts(
    labels: np.ndarray, count: int, scribbles: Scribbles, planes: np.ndarray, scale: float, spacing: np.ndarray
) -> int:
    """Give each class its own part of a superpixel, in place, and return the new count.

    A pixel joins the mark in its superpixel that is nearest in colour and position. Labels and (C, ...) planes have
    no border. `scale` turns a step in the planes into widths of a superpixel.
    """
    owners, any_class = labels[scribbles.pixels], np.empty(count, np.intp)
    any_class[owners] = scribbles.ranks
    disputed = np.zeros(count + 1, bool)  # the last entry is for masked pixels
    disputed[owners[any_class[owners] != scribbles.ranks]] = True
    if not disputed.any():
        return count
    from scipy.spatial import KDTree

    involved = disputed[owners]
    marked = tuple(axis[involved] for axis in scribbles.pixels)
    keys = owners[involved].astype(np.int64) * len(scribbles.classes) + scribbles.ranks[involved]
    _, first, part, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    part_labels = owners[involved][first]
    is_new = np.diff(part_labels, prepend=-1) == 0  # the first part of a superpixel keeps its label
    part_labels[is_new] = count + np.arange(is_new.sum())

    inside = disputed[labels]
    width = (np.count_nonzero(inside) * spacing.prod() / disputed.sum()) ** (1 / labels.ndim)

    def points(pixels: tuple[np.ndarray, ...]) -> np.ndarray:
        colours = np.moveaxis(planes, 0, -1)[pixels] * scale
        return np.column_stack([labels[pixels] * _APART, np.transpose(pixels) * (spacing / width), colours])

    kept = np.random.default_rng(0).random(len(part)) * sizes[part] < _MARKS_PER_PART
    kept[first] = True
    tree, targets = KDTree(points(tuple(axis[kept] for axis in marked))), part_labels[part[kept]]
    inside[marked] = False
    unmarked = np.flatnonzero(inside)
    for batch in np.array_split(unmarked, len(unmarked) // 250_000 + 1):  # bounds the memory
        pixels = np.unravel_index(batch, labels.shape)
        labels[pixels] = targets[tree.query(points(pixels))[1]]
    labels[marked] = part_labels[part]
    return count + int(is_new.sum())
