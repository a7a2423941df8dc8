"""Where do the seeds start, and what does splitting add to relocation? (Wang et al., Figs. 8 and 9)"""

import sys

from skimage import data

import sspx

image = data.camera()[40:400:2, ::2]
SETTINGS = {
    "120 on a lattice": ({"seeding": "lattice", "seed_fraction": 1}, "relocated only"),
    "120 by density": ({"seeding": "density", "seed_fraction": 1}, "relocated only"),
    "40 by density": ({"seeding": "density", "seed_fraction": 1 / 3}, "relocated, and split to 120"),
}

figure, axes = sspx.plots.panels(2, len(SETTINGS), image.shape, width=3.4)
for (above, below), (seeds, (settings, outcome)) in zip(axes.T, SETTINGS.items(), strict=True):
    rounds = []
    labels = sspx.segment(image, 120, method=sspx.GeodesicPaper(**settings, on_round=rounds.append))
    sspx.plots.show(image, ax=above, title=f"seeds: {seeds}")
    above.scatter(*rounds[0].centres.T[::-1], s=10, c="red")
    explained = sspx.metrics.explained_variation(image, labels)
    sspx.plots.boundaries(image, labels, ax=below, title=f"{outcome}: {explained:.1%} explained")
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "geodesic_seeds.png", dpi=100)
