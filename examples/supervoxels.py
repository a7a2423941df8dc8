"""Do supervoxels find the nuclei in a noisy stack with thick slices? Three slices, with borders and with means."""

import sys

import numpy as np
from scipy import ndimage

import sspx

rng, spacing = np.random.default_rng(3), (2.5, 1, 1)
is_centre = rng.random((32, 96, 96)) < 1 / 8000
distance, nearest = ndimage.distance_transform_edt(~is_centre, spacing, return_indices=True)
brightness = (distance < 10) * rng.uniform(15, 60, is_centre.shape)[tuple(nearest)]
stack = rng.poisson(8 + ndimage.gaussian_filter(brightness, (0.3, 0.8, 0.8)))

labels = sspx.segment_volume(stack, 120, spacing=spacing)
rows = [sspx.plots.draw_slices(stack, labels, spacing=spacing, means=means) for means in (False, True)]
figure, axes = sspx.plots.panels(2, 1, rows[0].shape, width=10)
for ax, row, title in zip(axes.flat, rows, ("120 supervoxels", "their means"), strict=True):
    sspx.plots.show(row, ax=ax, title=title)
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "supervoxels.png", dpi=100)
