"""What do superpixels look like on the 32 × 32 pictures that graph data sets are made of?"""

import sys

import numpy as np
from skimage import data
from skimage.segmentation import slic

import sspx

photos = [data.astronaut(), data.chelsea()[:, 70:370], data.coffee()[:, 100:500], data.rocket()[:, 100:527]]
figure, axes = sspx.plots.panels(2, len(photos), (32, 32), width=2.4)
for photo, column in zip(photos, axes.T, strict=True):
    image = sspx.resize(photo, (32, 32))
    results = {"sspx": sspx.segment(image, 75), "slic": slic(image, 75, start_label=0)}
    for ax, (name, labels) in zip(column, results.items(), strict=True):
        enlarged = [array.repeat(8, 0).repeat(8, 1) for array in (image, labels)]
        sspx.plots.boundaries(*enlarged, ax=ax, title=f"{name}: {len(np.unique(labels))} of 75")
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "small_images.png")
