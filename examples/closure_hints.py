"""How do clicks and a box steer the cut-out?"""

import sys

from skimage import data

import sspx
from sspx.apps import closure

image = data.astronaut()
selection = closure.Selection(image)  # the image is analysed once
HELMET, SUIT, SHUTTLE = (420, 380), (330, 150), (0, 345, 300, 475)
steps = {
    "automatic": selection.figure,
    "a click on the suit": selection.add(SUIT),
    "and one off the helmet": selection.remove(HELMET),
    "a box round the shuttle": selection.box(SHUTTLE),
}

figure, axes = sspx.plots.panels(1, len(steps), image.shape, width=3)
for ax, (title, step) in zip(axes.flat, steps.items(), strict=True):
    sspx.plots.show(closure.cutout(image, step), ax=ax, title=title)
    ax.imshow(image, alpha=0.15)
for ax, (row, col), marker in ((axes[0, 1], SUIT, "go"), (axes[0, 2], HELMET, "rX")):
    ax.plot(col, row, marker, markersize=9, markeredgecolor="white")
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "closure_hints.png", dpi=100)
