"""Which region is the thing: a saliency map of whole objects."""

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx.apps.saliency.cues import measure_cues
from sspx.apps.saliency.network import read_subject
from sspx.apps.saliency.resizing import resize
from sspx.apps.saliency.scene import survey


def objects(image: ArrayLike, *, edges: str | ArrayLike = "learned") -> np.ndarray:
    """The chance that each pixel belongs to the subject of the picture.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
    edges
        "learned", "gradient", or an edge map of your own.

    Returns
    -------
    (H, W) float32 array in [0, 1]; 0.5 separates objects from the ground. A flat image gives zeros.

    Examples
    --------
    >>> thing = objects(np.pad(np.ones((30, 30)), 30)) > 0.5
    >>> bool(thing[45, 45]), bool(thing[5, 5])
    (True, False)
    """
    image = sspx.as_image(image)
    scene = survey(image, edges=edges)
    if scene.is_flat:
        return np.zeros(image.shape[:2], np.float32)
    chance = read_subject(measure_cues(scene))[0].astype(np.float32)
    return resize(chance[scene.labels], image.shape).clip(0, 1)
