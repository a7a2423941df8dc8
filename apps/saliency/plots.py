"""What saliency does to the velocity and to the superpixels (Wang et al., Fig. 21)."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx.apps.saliency.markov_chains import gbvs
from sspx.apps.saliency.pictures import as_picture
from sspx.apps.saliency.resizing import fit_shape
from sspx.apps.saliency.weighting import STRENGTH, importance, segment

if TYPE_CHECKING:
    import matplotlib.figure

PANEL_PIXELS = 500_000  # larger images are shrunk first: a panel shows no more


def plot_weighting(
    image: ArrayLike, n_segments: int = 400, *, saliency: ArrayLike | None = None, strength: float = STRENGTH
) -> matplotlib.figure.Figure:
    """The image and its saliency, with the velocity and the superpixels before and after Eq. 30.

    The arguments are those of `segment`.

    Examples
    --------
    >>> [ax.get_title() for ax in plot_weighting(np.eye(40), 10).axes[:3]]
    ['image', 'velocity', '10 superpixels']
    """
    image = as_picture(image).pixels
    image = sspx.resize(image, fit_shape(image.shape, max(PANEL_PIXELS, 16 * n_segments)))
    attention = sspx.as_map(gbvs(image) if saliency is None else saliency, image.shape[:2], "saliency")
    velocity = 1 / sspx.density(image)
    figure, axes = sspx.plots.panels(2, 3, image.shape)
    for (left, middle, right), shown, name, suffix, weight in (
        (axes[0], image, "image", "", 0),
        (axes[1], attention, "saliency", " with saliency", strength),
    ):
        slowed = velocity / velocity.max() / importance(attention, image.shape, strength=weight)
        labels = segment(image, n_segments, saliency=attention, strength=weight)
        sspx.plots.show(shown, ax=left, title=name)
        sspx.plots.show(np.uint8(255 * slowed), ax=middle, title=f"velocity{suffix}")
        sspx.plots.boundaries(image, labels, ax=right, title=f"{n_segments} superpixels{suffix}")
    return figure
