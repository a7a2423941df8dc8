"""What happens from round to round of the geodesic method? (Wang et al., Figs. 3 and 13)

Red centres were marched from in that round. Blue ones were frozen, and kept their superpixels.
"""

import sys

import numpy as np
from skimage import data

import sspx

image, rounds = data.rocket()[::2, ::2], []
sspx.segment(image, 120, method=sspx.GeodesicPaper(on_round=rounds.append))

figure, axes = sspx.plots.panels(2, 2, image.shape)
sspx.plots.show(1 / sspx.density(image, 120), ax=axes[0, 0], title="velocity (Eq. 9): dark is slow")
for ax, number in zip(axes.flat[1:], (1, 2, len(rounds)), strict=True):
    state = rounds[number - 1]
    title = f"round {number}: {len(state.centres)} centres, {state.frozen.sum()} frozen"
    sspx.plots.boundaries(image, state.labels, ax=ax, title=title)
    ax.scatter(*state.centres.T[::-1], s=12, c=np.where(state.frozen, "blue", "red"), edgecolors="white", lw=0.4)
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "geodesic_rounds.png", dpi=100)
