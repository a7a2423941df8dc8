"""How do the two papers' superpixels look beside others? (Wang et al., Figs. 1 and 18; Zhao et al., Fig. 6)"""

import sys

import numpy as np
from skimage import color, data, filters, segmentation

import sspx

image, detail = data.astronaut()[:340], np.s_[20:200, 130:310]
RESULTS = {
    "Felzenszwalb": segmentation.felzenszwalb(image, scale=100, sigma=0.8, min_size=150),
    "compact watershed": segmentation.watershed(filters.sobel(color.rgb2gray(image)), 200, compactness=1e-4),
    "SLIC": segmentation.slic(image, 200, sigma=1, min_size_factor=0.2),
    "flic-paper": sspx.segment(image, 200, method="flic-paper"),
    "geodesic-paper": sspx.segment(image, 200, method="geodesic-paper"),
}

figure, axes = sspx.plots.panels(2, len(RESULTS), (5, 6), width=2.4)
for (whole, close), (name, labels) in zip(axes.T, RESULTS.items(), strict=True):
    sspx.plots.boundaries(image, labels, ax=whole, title=f"{name}, {len(np.unique(labels))}")
    sspx.plots.boundaries(image[detail], labels[detail], ax=close)
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "other_methods.png", dpi=100)
