"""What does a photograph look like as one quadratic per superpixel? (Wang et al., Fig. 22)"""

import sys

from skimage import data
from skimage.segmentation import slic

import sspx
from sspx.apps import compression

image = data.astronaut()[:340]
grid_like = slic(image, 500, sigma=1, min_size_factor=0.2)
count = int(grid_like.max())  # SLIC does not give the count that it is asked for
RESULTS = {"SLIC": grid_like} | {
    name: sspx.segment(image, count, method=name) for name in ("geodesic-paper", "geodesic")
}

figure, axes = sspx.plots.panels(1, len(RESULTS), image.shape, width=3.6)
for ax, (name, labels) in zip(axes.flat, RESULTS.items(), strict=True):
    fitted = compression.approximate(image, labels)
    sspx.plots.show(fitted, ax=ax, title=f"{name}, {count}: {sspx.metrics.psnr(image, fitted):.1f} dB")
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "quadratics.png", dpi=100)
