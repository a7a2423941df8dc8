"""How do clicks and a box steer the cut-out?"""

import sys

from skimage import data

import sspx
from sspx.apps import closure

image = data.astronaut()
graph = closure.gap_graph(image)  # built once; each hint only solves it again
steps = {
    "no hints": {},
    "two points inside": {"inside": [(400, 150), (430, 400)]},
    "one inside, two outside": {"inside": [(150, 415)], "outside": [(350, 200), (130, 225)]},
    "a box": {"box": (10, 145, 185, 305)},
}

figure, axes = sspx.plots.panels(1, len(steps), image.shape, width=3)
for ax, (title, hints) in zip(axes.flat, steps.items(), strict=True):
    first = closure.solve(graph, n_figures=1, **hints)[0]
    sspx.plots.show(closure.cutout(image, first), ax=ax, title=title)
    ax.imshow(image, alpha=0.15)
    for kind, marker in (("inside", "go"), ("outside", "rX")):
        for row, col in hints.get(kind, []):
            ax.plot(col, row, marker, markersize=9, markeredgecolor="white")
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "closure_hints.png", dpi=100)
