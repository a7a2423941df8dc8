"""What do several counts from one run look like? Every border of one is a border of the next."""

import sys

from skimage import data

import sspx

image, counts = data.coffee(), (12, 60, 400)
figure, axes = sspx.plots.panels(1, 3, image.shape)
for ax, count, labels in zip(axes.flat, counts, sspx.segment_nested(image, counts, edges="learned"), strict=True):
    sspx.plots.boundaries(image, labels, ax=ax, title=f"{count} superpixels")
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "nested_counts.png")
