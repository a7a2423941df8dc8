"""The ranked figures, side by side."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx.apps.closure.figure import PREVIEW_PIXELS, Figure
from sspx.apps.saliency import Picture, as_picture, fit_shape

if TYPE_CHECKING:
    import matplotlib.figure

COLUMNS = 5
VEIL = 0.7  # how far the background fades to white


def contact_sheet(image: ArrayLike | Picture, figures: Sequence[Figure]) -> matplotlib.figure.Figure:
    """One panel for each figure, in order, with the background faded and the outline drawn.

    Examples
    --------
    >>> from sspx.apps import closure
    >>> image = np.pad(np.ones((20, 20)), 20)
    >>> len(contact_sheet(image, closure.extract(image, n_figures=1)).axes)
    1
    """
    picture = as_picture(image, channel_axis=-1)
    if not figures or any(figure.shape != picture.shape for figure in figures):
        raise sspx.ArgumentError("figures", f"has {len(figures)} entries; pass figures of this {picture.shape} image")
    small = thumbnail(picture)
    sheet, axes = sspx.plots.panels(math.ceil(len(figures) / COLUMNS), min(len(figures), COLUMNS), small.shape, width=3)
    for rank, (ax, figure) in enumerate(zip(axes.flat, figures, strict=False), 1):
        sspx.plots.show(draw_figure(small, figure), ax=ax, title=f"{rank}: confidence {figure.confidence:.2f}")
    for ax in axes.flat[len(figures) :]:
        ax.remove()
    return sheet


def thumbnail(picture: Picture) -> np.ndarray:
    """A small RGB copy to draw figures on."""
    return sspx.plots.as_rgb(picture.resized(fit_shape(picture.shape, PREVIEW_PIXELS)))


def draw_figure(picture: np.ndarray, figure: Figure) -> np.ndarray:
    """A `thumbnail` with the background faded and the figure outlined."""
    alpha = figure.preview(picture.shape) / 255
    veiled = (picture + VEIL * (1 - alpha[..., None]) * (255 - picture)).astype(np.uint8)
    return sspx.plots.draw_boundaries(veiled, alpha >= 0.5, colour=(0, 120, 255), width=2)
