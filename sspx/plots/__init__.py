"""Pictures of superpixels: as RGB arrays, and on matplotlib axes."""

from sspx.plots.drawing import YELLOW, Drawable, as_rgb, draw_boundaries, draw_mean_colours, draw_slices, draw_tracks
from sspx.plots.figures import blank_figure, boundaries, graph, mean_colours, panels, save, show

__all__ = [
    "YELLOW",
    "Drawable",
    "as_rgb",
    "blank_figure",
    "boundaries",
    "draw_boundaries",
    "draw_mean_colours",
    "draw_slices",
    "draw_tracks",
    "graph",
    "mean_colours",
    "panels",
    "save",
    "show",
]
