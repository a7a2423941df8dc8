"""Where people look, which region is the subject, and superpixels that follow either."""

from sspx import resize
from sspx.apps.saliency.analysis import Analysis, Estimate, Prompts
from sspx.apps.saliency.attention import fixations
from sspx.apps.saliency.boxes import Box
from sspx.apps.saliency.dinov2.weights import BackboneUnavailableError
from sspx.apps.saliency.light.cues import measure_cues
from sspx.apps.saliency.light.network import read_subject
from sspx.apps.saliency.markov_chains import gbvs
from sspx.apps.saliency.models import LightModelWarning, analyse, default_model
from sspx.apps.saliency.pictures import WORKING_PIXELS, Picture, as_picture
from sspx.apps.saliency.plots import plot_weighting
from sspx.apps.saliency.resizing import fit_shape, sample
from sspx.apps.saliency.scene import Scene, separation, survey
from sspx.apps.saliency.sessions import run_network
from sspx.apps.saliency.subjects import objects
from sspx.apps.saliency.weighting import STRENGTH, importance, segment

__all__ = [
    "STRENGTH",
    "WORKING_PIXELS",
    "Analysis",
    "BackboneUnavailableError",
    "Box",
    "Estimate",
    "LightModelWarning",
    "Picture",
    "Prompts",
    "Scene",
    "analyse",
    "as_picture",
    "default_model",
    "fit_shape",
    "fixations",
    "gbvs",
    "importance",
    "measure_cues",
    "objects",
    "plot_weighting",
    "read_subject",
    "resize",
    "run_network",
    "sample",
    "segment",
    "separation",
    "survey",
]
