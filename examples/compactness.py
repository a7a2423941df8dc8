"""What does `compactness` trade?"""

import sys

from skimage import data

import sspx

image = data.chelsea()
figure, axes = sspx.plots.panels(2, 4, image.shape, width=3.4)
for row, method in zip(axes, ("geodesic", "flic"), strict=True):
    for ax, compactness in zip(row, (0, 10, 30, 100), strict=True):
        labels = sspx.segment(image, 150, method=method, compactness=compactness)
        explained = sspx.metrics.explained_variation(image, labels)
        sspx.plots.boundaries(image, labels, ax=ax, title=f"{method}, {compactness}: {explained:.0%} explained")
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "compactness.png", dpi=100)
