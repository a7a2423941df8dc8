"""What does knowing where people look do for a face in a 2,000-byte file?"""

import sys

import numpy as np
from skimage import data

import sspx
from sspx.apps import compression, saliency

image, face = data.astronaut(), np.s_[60:190, 160:290]
maps = {"no map": None, "gbvs": saliency.gbvs(image), "fixations": saliency.fixations(image)}

figure, axes = sspx.plots.panels(2, len(maps), image.shape, width=3)
for (whole, close), (name, attention) in zip(axes.T, maps.items(), strict=True):
    decoded = compression.decompress(compression.compress(image, max_bytes=2000, saliency=attention))
    sspx.plots.show(decoded, ax=whole, title=f"{name}: {sspx.metrics.psnr(image, decoded):.1f} dB")
    sspx.plots.show(decoded[face], ax=close, title=f"the face: {sspx.metrics.psnr(image[face], decoded[face]):.1f} dB")
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "saliency_face.png", dpi=100)
