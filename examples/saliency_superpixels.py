"""What does saliency do to the velocity and to the superpixels? (Wang et al., Fig. 21)"""

import sys

from skimage import data

import sspx
from sspx.apps import saliency

figure = saliency.plot_weighting(data.chelsea(), 300)
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "saliency_superpixels.png", dpi=100)
