"""Where people look, learned from their fixations."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx import ChannelAxis
from sspx.apps.saliency.dinov2.backbone import grid_for, patch_tokens
from sspx.apps.saliency.dinov2.prompts import CELL
from sspx.apps.saliency.models import require_photograph
from sspx.apps.saliency.pictures import Picture, as_picture
from sspx.apps.saliency.sessions import run_network

FIXATION_HEAD = Path(__file__).parent / "dinov2/fixations.onnx"  # made by training/saliency/fixation_head.py
N_TOKENS = 1000  # enough to find a face in a crowd, and small print


def fixations(image: ArrayLike | Picture, *, channel_axis: ChannelAxis = "last") -> np.ndarray:
    """Predict where people look, with a head on DINOv2's features. Unlike `gbvs`, it responds to faces and text.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
        Grey or colour.
    channel_axis
        As for `sspx.segment`.

    Returns
    -------
    (H, W) float32 array in [0, 1], in proportion to the density of fixations. It is zero for a flat image, and where
    the image is clear or masked.

    Raises
    ------
    BackboneUnavailableError
        If DINOv2's weights are not on this machine and cannot be downloaded. `gbvs` needs none.

    Examples
    --------
    >>> from skimage import data
    >>> face = fixations(data.astronaut())[60:180, 170:280]
    >>> float(face.max())
    1.0
    """
    picture = as_picture(image, channel_axis)
    require_photograph(picture, "pass three of them, or use gbvs")
    if picture.is_flat:
        return np.zeros(picture.shape, np.float32)
    grid = grid_for(picture.shape, N_TOKENS)
    tokens = patch_tokens(picture.rgb((CELL * grid[0], CELL * grid[1])), grid)
    log_density = run_network(FIXATION_HEAD, tokens=tokens)[0][0]
    density = sspx.as_map(np.exp(log_density - log_density.max()), picture.shape, "saliency")
    density /= density.max() or 1
    return picture.zero_hidden(density)
