"""Superpixels that are smaller where the image is salient (Wang et al., section 5.3.2)."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx.apps.saliency.markov_chains import gbvs

STRENGTH = 2.0  # λ of Eq. 30: detail on what is salient against detail elsewhere; this doubles it with GBVS
MAX_STRENGTH = 20.0  # e^20 is more than an image has pixels


def importance(saliency: ArrayLike, shape: tuple[int, ...], *, strength: float = STRENGTH) -> np.ndarray:
    """Turn a saliency map into the `importance` of `sspx.segment`.

    Eq. 30 multiplies the velocity by exp(−λ·S). The density is the velocity's inverse, so it gains exp(λ·S).

    Parameters
    ----------
    saliency : 2-D array
        Of any size and scale: it is resized, and stretched to S in [0, 1].
    shape
        The image's shape.
    strength
        λ, from 0 to 20.

    Returns
    -------
    (H, W) float32 array, from 1 to exp(λ). A constant map gives ones.

    Examples
    --------
    >>> importance([[0, 255]], (1, 2), strength=np.log(4)).round(3)
    array([[1., 4.]], dtype=float32)
    """
    if not 0 <= strength <= MAX_STRENGTH:
        raise sspx.ArgumentError("strength", f"is {strength}; pass a number from 0 (no effect) to {MAX_STRENGTH:g}")
    return np.exp(np.float32(strength) * sspx.as_map(saliency, (shape[0], shape[1]), "saliency"))


def segment(
    image: ArrayLike, n_segments: int, *, saliency: ArrayLike | None = None, strength: float = STRENGTH, **options: Any
) -> np.ndarray:
    """Exactly `n_segments` superpixels, more of them where the image is salient.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
    n_segments
    saliency : 2-D array, optional
        A map of any size and scale; by default `gbvs` of the image. A constant map changes nothing.
    strength
        λ of Eq. 30. Superpixels are up to exp(λ) times as dense where the map is highest as where it is lowest.
    **options
        Those of `sspx.segment`. An `importance` among them is multiplied by the saliency's.

    Returns
    -------
    (H, W) int32 labels.

    Examples
    --------
    >>> labels = segment(np.zeros((60, 120)), 60, saliency=[[0, 0, 0, 1, 1, 1]])
    >>> len(np.unique(labels[:, 60:])) > 2 * len(np.unique(labels[:, :50]))
    True
    """
    channel_axis = options.pop("channel_axis", "last")
    array = sspx.as_image(image, channel_axis)
    mask = sspx.as_mask(options.pop("mask", None), array.shape, image, channel_axis)
    if saliency is None:
        hidden = np.broadcast_to(False if mask is None else ~mask[..., None], array.shape)
        saliency = gbvs(array if mask is None else np.ma.MaskedArray(array, hidden), channel_axis=-1)
    weights = importance(saliency, array.shape, strength=strength)
    if weights.min() < weights.max():
        given = options.get("importance")
        options["importance"] = weights if given is None else weights * _at_size(given, array.shape, mask)
    return sspx.segment(array, n_segments, mask=mask, channel_axis=-1, **options)


def _at_size(given: ArrayLike, shape: tuple[int, ...], mask: np.ndarray | None) -> np.ndarray:
    return sspx.resize(sspx.as_plane(given, "importance", mask), shape)
