"""Choosing between the two models."""

from __future__ import annotations

import warnings
from functools import cache

from numpy.typing import ArrayLike

import sspx
from sspx.apps.saliency.analysis import Analysis
from sspx.apps.saliency.dinov2.analysis import Dinov2Analysis
from sspx.apps.saliency.dinov2.weights import BackboneUnavailableError, locate
from sspx.apps.saliency.light.analysis import LightAnalysis
from sspx.apps.saliency.pictures import Picture, as_picture

MODELS = ("dinov2", "light")


class LightModelWarning(UserWarning):
    """DINOv2's weights are missing, and the less accurate light model is used in their place."""


@cache
def default_model() -> str:
    """ "dinov2" if its weights are here or can be downloaded; otherwise "light", with one warning in each process."""
    try:
        locate()
    except BackboneUnavailableError as error:
        warnings.warn(f"using the light model, which is less accurate: {error}", LightModelWarning, stacklevel=2)
        return "light"
    return "dinov2"


def analyse(image: ArrayLike | Picture, *, model: str | None = None, edges: str | ArrayLike = "learned") -> Analysis:
    """Compute a model's features for an image. `objects` and closure build on them.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
    model
        "dinov2" takes grey and colour, and "light" any number of bands. By default, the first that can be used.
    edges
        "learned", "gradient", or your own map of the chance of a boundary.

    Examples
    --------
    >>> analyse([[0, 1], [1, 1]], model="light").automatic.chance.shape
    (2, 2)
    """
    picture = as_picture(image)
    if model is None:
        model = default_model() if picture.is_photographic else "light"
    if model not in MODELS:
        raise sspx.ArgumentError("model", f"is {model!r}; pass one of {MODELS}")
    if model == "light":
        return LightAnalysis(picture, edges)
    require_photograph(picture, "pass three of them, or use the light `model`")
    return Dinov2Analysis(picture, edges)


def require_photograph(picture: Picture, remedy: str) -> None:
    if not picture.is_photographic:
        bands = picture.pixels.shape[2]
        raise sspx.ArgumentError("image", f"has {bands} bands, and DINOv2 takes grey or colour; {remedy}")
