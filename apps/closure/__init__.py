"""Foreground outlines by contour closure: the sets of superpixels whose border has the least gap for their area."""

from sspx.apps.closure.exports import cutout, to_coco, to_svg
from sspx.apps.closure.extraction import NoFigureWarning, extract, solve
from sspx.apps.closure.figure import Figure
from sspx.apps.closure.gaps import gap_graph
from sspx.apps.closure.plots import contact_sheet
from sspx.apps.closure.polygons import Polygon

__all__ = [
    "Figure",
    "NoFigureWarning",
    "Polygon",
    "contact_sheet",
    "cutout",
    "extract",
    "gap_graph",
    "solve",
    "to_coco",
    "to_svg",
]
