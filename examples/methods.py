"""How do the methods differ at the same count?"""

import sys

from skimage import data

import sspx

image = data.astronaut()[:340]
variants = {name: {"method": name} for name in ("geodesic", "flic", "geodesic-paper", "flic-paper")}
variants["geodesic, learned edges"] = {"edges": "learned"}
figure, axes = sspx.plots.panels(2, 3, image.shape)
sspx.plots.show(sspx.edge_map(image, "learned"), ax=axes[1, 2], title="the learned edges")
for ax, (title, options) in zip(axes.flat, variants.items(), strict=False):
    sspx.plots.boundaries(image, sspx.segment(image, 200, **options), ax=ax, title=title)
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "methods.png", dpi=100)
