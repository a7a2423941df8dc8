"""How well does one quadratic per superpixel stand for a photograph? (Wang et al., Fig. 23)"""

import sys
from pathlib import Path

import numpy as np
from skimage import data
from skimage.segmentation import slic

import sspx
from sspx.apps import compression

COUNTS = (100, 200, 400, 800)
METHODS = {
    "geodesic": lambda image, count: sspx.segment(image, count),
    "geodesic-paper": lambda image, count: sspx.segment(image, count, method="geodesic-paper"),
    "flic": lambda image, count: sspx.segment(image, count, method="flic"),
    "SLIC (scikit-image)": lambda image, count: slic(image, count, sigma=1, min_size_factor=0.2),
}

if len(sys.argv) > 2:
    images = [sspx.read_image(path) for path in sorted(Path(sys.argv[2]).iterdir())]
else:
    images = [data.astronaut()[::2, ::2], data.chelsea()[::2, ::2]]

figure = sspx.plots.blank_figure(6, 4)
axes = figure.add_subplot(xlabel="superpixels", ylabel="root-mean-square error of the quadratics")
for name, segment in METHODS.items():
    points = np.zeros((len(COUNTS), 2))
    for image in images:
        for point, count in zip(points, COUNTS, strict=True):
            labels = segment(image, count)
            error = compression.approximate(image, labels) - image.astype(float)
            point += len(np.unique(labels)), np.sqrt(np.mean(error**2))
    axes.plot(*points.T / len(images), "o-", label=name)
axes.legend()
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "compression_error.png", dpi=90)
