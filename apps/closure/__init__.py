"""Foreground outlines by contour closure: the sets of superpixels whose border has the least gap for their area."""

from sspx import Polygon
from sspx.apps.closure.exports.coco import merge_coco, to_coco
from sspx.apps.closure.exports.cutouts import cutout
from sspx.apps.closure.exports.sheets import contact_sheet
from sspx.apps.closure.exports.svg import to_svg
from sspx.apps.closure.extraction import NoFigureWarning, extract, solve
from sspx.apps.closure.figure import Figure
from sspx.apps.closure.gaps import gap_graph
from sspx.apps.closure.selection import Selection

__all__ = [
    "Figure",
    "NoFigureWarning",
    "Polygon",
    "Selection",
    "contact_sheet",
    "cutout",
    "extract",
    "gap_graph",
    "merge_coco",
    "solve",
    "to_coco",
    "to_svg",
]
