"""Where people look, which region is the subject, and superpixels that follow either."""

from sspx.apps.saliency.cues import Cues, measure_cues
from sspx.apps.saliency.fixations import gbvs
from sspx.apps.saliency.network import read_subject
from sspx.apps.saliency.plots import plot_weighting
from sspx.apps.saliency.resizing import fit_shape, resize
from sspx.apps.saliency.scene import Scene, separation, survey
from sspx.apps.saliency.subjects import objects
from sspx.apps.saliency.weighting import STRENGTH, importance, segment

__all__ = [
    "STRENGTH",
    "Cues",
    "Scene",
    "fit_shape",
    "gbvs",
    "importance",
    "measure_cues",
    "objects",
    "plot_weighting",
    "read_subject",
    "resize",
    "segment",
    "separation",
    "survey",
]
