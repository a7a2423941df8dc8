"""Which region is the thing: a saliency map of whole objects."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx import ChannelAxis
from sspx.apps.saliency.models import analyse
from sspx.apps.saliency.pictures import Picture, as_picture


def objects(
    image: ArrayLike | Picture,
    *,
    model: str | None = None,
    edges: str | ArrayLike | None = None,
    channel_axis: ChannelAxis = "last",
) -> np.ndarray:
    """The probability that each pixel belongs to the subject of the picture.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
    model
        "dinov2", or "light", which needs no download and takes any number of bands. By default, the first that can
        be used.
    edges
        "learned", "gradient", or an edge map of your own. Only the light model reads edges, so this chooses it.
    channel_axis
        As for `sspx.segment`.

    Returns
    -------
    (H, W) float32 array in [0, 1]; 0.5 separates objects from the background. It is zero for a flat image, and where
    the image is clear or masked.

    Examples
    --------
    >>> thing = objects(np.pad(np.ones((30, 30)), 30)) > 0.5
    >>> bool(thing[45, 45]), bool(thing[5, 5])
    (True, False)
    """
    if edges is not None and model == "dinov2":
        raise sspx.ArgumentError("edges", "is read by the light `model` alone; leave it out")
    picture = as_picture(image, channel_axis)
    analysis = analyse(picture, model=model) if edges is None else analyse(picture, model=model or "light", edges=edges)
    if picture.is_flat:
        return np.zeros(picture.shape, np.float32)
    return picture.zero_hidden(sspx.resize(analysis.automatic.chance.clip(0, 1), picture.shape))
