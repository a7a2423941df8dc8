"""How does FLIC's active search move the borders of a grid? (Zhao et al., Figs. 1 and 2)"""

import sys

import numpy as np
from skimage import data

import sspx

image = data.coffee()[10:330:2, 130:490:2]
figure, axes = sspx.plots.panels(2, 3, image.shape, width=3)
results = [sspx.segment(image, 30, method=sspx.FlicPaper(rounds=rounds)) for rounds in range(3)]
for ax, labels, title in zip(axes[0], results, ("the starting grid", "after round 1", "after round 2"), strict=True):
    sspx.plots.boundaries(image, labels, ax=ax, title=title)
sspx.plots.mean_colours(image, results[0], ax=axes[1, 0], title="the seeds' colours at the start")
for ax, before, after in zip(axes[1, 1:], results[:-1], results[1:], strict=True):
    moved = before != after
    sspx.plots.show(np.where(moved[..., None], image, 255), ax=ax, title=f"the {moved.mean():.0%} of pixels that moved")
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "flic_rounds.png", dpi=100)
