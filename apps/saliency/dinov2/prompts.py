"""Clicks, a box and the previous mask, drawn as the planes that the subject head reads."""

import numpy as np

CELL = 16  # pixels along a token's side in the heads' input and output
PROMPT_CELL = 4  # ... and in the planes of prompts
PLANES = ("inside", "outside", "near inside", "near outside", "latest click", "box", "previous mask")
CLICK_RADIUS = 1.0  # in pixels of the planes: the spot that a click decides
NEAR_RADIUS = 8.0  # ... and the distance at which the wider hint of it has halved


def prompt_planes(
    inside: np.ndarray, outside: np.ndarray, latest: np.ndarray, box: np.ndarray, previous: np.ndarray
) -> np.ndarray:
    """Stack the (7, h, w) float32 planes. With no prompt, all are zero, and the head finds the subject.

    Parameters
    ----------
    inside, outside : (h, w) bool
        Where the user has clicked or scribbled.
    latest : (h, w) bool
        The click that `previous` has not yet seen.
    box : (h, w)
        1 within the user's box; 0 everywhere if there is none.
    previous : (h, w)
        The figure so far, from 0 to 1.
    """
    squared = [_squared_distance(marks) for marks in (inside, outside, latest)]
    spots = [np.exp(-np.minimum(each / (2 * CLICK_RADIUS**2), 30)) * (each < 30) for each in squared[:2]]
    halos = [1 / (1 + each / NEAR_RADIUS**2) for each in squared]
    return np.stack([*spots, *halos, box, previous], dtype=np.float32)


def _squared_distance(marks: np.ndarray) -> np.ndarray:
    from scipy import ndimage

    return ndimage.distance_transform_edt(~marks) ** 2 if marks.any() else np.full(marks.shape, np.inf)
