"""Can superpixels find fields that no single band shows well, in a scene with a no-data area?"""

import sys

import numpy as np
from scipy.spatial import KDTree

import sspx

rng = np.random.default_rng(0)
pixels = np.moveaxis(np.mgrid[:240, :320], 0, -1)
fields = KDTree(rng.random((25, 2)) * (240, 320)).query(pixels)[1]
spectra = 3000 + rng.normal(0, 25, (25, 40)).cumsum(1)
scene = spectra[fields] + rng.normal(0, 150, (240, 320, 40))
scene[(pixels @ (1, 1) < 110) | (np.linalg.norm(pixels - (150, 220), axis=-1) < 30)] = np.nan

known = ~np.isnan(scene).any(-1)
labels = sspx.segment(scene, 80, mask=known)
denoised = sspx.paint(sspx.pool(scene, labels), labels, fill=np.nan)

figure, axes = sspx.plots.panels(1, 3, fields.shape)
sspx.plots.show(scene[..., 5], ax=axes[0, 0], title="band 5 of 40")
sspx.plots.boundaries(scene[..., 5], labels, ax=axes[0, 1], title="superpixels of all bands")
sspx.plots.show(denoised[..., 5], ax=axes[0, 2], title="band 5, pooled")
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "multispectral.png")
