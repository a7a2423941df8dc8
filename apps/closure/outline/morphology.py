"""Operations on masks, quick enough for a full-size photograph."""

import numpy as np


def dilated(values: np.ndarray, radius: int) -> np.ndarray:
    """The greatest value within `radius` rows and columns of each pixel. Each pass doubles the distance covered.

    Examples
    --------
    >>> dilated(np.array([[0, 0, 0, 1, 0, 0, 0]], bool), 2).astype(int)
    array([[0, 1, 1, 1, 1, 1, 0]])
    """
    grown, before = values.copy(), np.empty_like(values, order="C")
    for view, old in ((grown, before), (grown.T, before.T)):
        covered = 0
        while covered < radius:
            step = min(covered + 1, radius - covered)
            old[...] = view
            np.maximum(view[step:], old[:-step], out=view[step:])
            np.maximum(view[:-step], old[step:], out=view[:-step])
            covered += step
    return grown


def coordinates(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the columns of a mask's pixels. On a sparse mask, `np.nonzero` takes several times as long."""
    return np.divmod(np.flatnonzero(mask), mask.shape[1])


def outline_band(mask: np.ndarray, radius: int) -> np.ndarray:
    """The pixels within `radius` of the other side of a mask's outline."""
    return np.asarray(dilated(mask, radius) & dilated(~mask, radius))


def pieces_touching(mask: np.ndarray, seeds: np.ndarray | tuple[np.ndarray, ...]) -> np.ndarray:
    """The 8-connected pieces of a mask that hold one of the pixels which `seeds` indexes."""
    from scipy import ndimage

    pieces, count = ndimage.label(mask, np.ones((3, 3)))
    touched = np.zeros(count + 1, bool)
    touched[pieces[seeds]] = True
    touched[0] = False
    return touched.take(pieces)
