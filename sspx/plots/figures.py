"""Superpixels on matplotlib's axes, and figures that need no pyplot."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

import sspx
from sspx.files.atomic import PathLike, atomic_path
from sspx.plots.drawing import Drawable, array_of, as_rgb, draw_boundaries, draw_mean_colours

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# A figure that cannot be zoomed keeps at least this many pixels along an image's longer side. Matplotlib would take
# seconds and a gigabyte to reduce a large photograph itself.
_SHOWN_SIDE = 1800


def show(image: Drawable, *, ax: Axes | None = None, title: str = "") -> Axes:
    """Show any image on `ax`, by default pyplot's current axes, with no ticks. The title is plain text.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> show(np.eye(3), ax=Figure().subplots(), title="three").get_title()
    'three'
    """
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.gca()
    picture = as_rgb(image)
    height, width = picture.shape[:2]
    if ax.figure.canvas.manager is None and (factor := max(height, width) // _SHOWN_SIDE) > 1:
        size = (math.ceil(width / factor), math.ceil(height / factor))
        picture = np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.BOX))
    ax.imshow(picture, origin="upper", extent=(-0.5, width - 0.5, height - 0.5, -0.5))
    ax.set_title(title, fontsize=10, parse_math=False)
    ax.set_axis_off()
    return ax


def boundaries(image: Drawable, labels: ArrayLike, *, ax: Axes | None = None, title: str = "") -> Axes:
    """Show the superpixels' borders over the image.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> len(boundaries(np.eye(2), [[0, 1], [0, 1]], ax=Figure().subplots()).images)
    1
    """
    return show(draw_boundaries(image, labels), ax=ax, title=title)


def mean_colours(image: Drawable, labels: ArrayLike, *, ax: Axes | None = None, title: str = "") -> Axes:
    """Show every superpixel in its mean colour.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> len(mean_colours(np.eye(2), [[0, 1], [0, 1]], ax=Figure().subplots()).images)
    1
    """
    return show(draw_mean_colours(image, labels), ax=ax, title=title)


def graph(image: Drawable, labels: ArrayLike, *, ax: Axes | None = None, title: str = "") -> Axes:
    """Show the adjacency graph: a dot on each centroid, and links that darken as the border between them strengthens.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> len(graph(np.eye(2), [[0, 1], [0, 1]], ax=Figure().subplots()).collections[0].get_paths())
    1
    """
    from matplotlib.collections import LineCollection

    regions = sspx.measure_regions(array_of(image), labels)
    ax = mean_colours(image, labels, ax=ax, title=title)
    points = regions.centroid[:, ::-1]
    links = list(points[regions.edge_index.T])
    ax.add_collection(LineCollection(links, array=regions.border_strength, cmap="viridis_r", linewidths=0.7))
    ax.scatter(points[:, 0], points[:, 1], s=4, color="white", linewidths=0, zorder=3)
    return ax


def blank_figure(width: float, height: float) -> Figure:
    """An empty matplotlib figure of this size in inches.

    It is unknown to pyplot, so it needs no display and no closing. A notebook shows it as a cell's last value.

    Examples
    --------
    >>> blank_figure(6, 4).axes
    []
    """
    from sspx.plots.notebook_figure import NotebookFigure

    return NotebookFigure(figsize=(width, height), layout="constrained")


def panels(rows: int, columns: int, shape: tuple[int, ...], *, width: float = 4) -> tuple[Figure, np.ndarray]:
    """A figure and its (rows, columns) axes, sized for titled images of this shape, each `width` inches wide.

    The figure is a `blank_figure`.

    Examples
    --------
    >>> panels(2, 3, (400, 600))[1].shape
    (2, 3)
    """
    height = width * float(np.clip(shape[0] / shape[1], 0.25, 1.6)) + 0.3
    figure = blank_figure(columns * width, rows * height)
    return figure, figure.subplots(rows, columns, squeeze=False)


def save(figure: Figure, path: PathLike, *, dpi: int = 130, **options: Any) -> None:
    """Write a figure atomically, in the format that the suffix names. The options are those of ``savefig``.

    Examples
    --------
    >>> import os, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(panels(1, 1, (4, 4))[0], os.path.join(folder, "empty.svg"))
    ...     os.listdir(folder)
    ['empty.svg']
    """
    with atomic_path(path) as draft:
        figure.savefig(draft, dpi=dpi, format=draft.suffix[1:].lower() or "png", **options)
