"""How does the paper's energy fall, by splitting alone and with merging? Figs. 10 and 12 of Wang et al."""

import sys

from skimage import data

import sspx

image = data.chelsea()
figure, axes = sspx.plots.panels(2, 3, image.shape)
for row, (name, merging) in zip(axes, (("splitting", False), ("splitting and merging", True)), strict=True):
    rounds = []
    sspx.segment(image, 200, method=sspx.GeodesicPaper(merging=merging, on_round=rounds.append))
    for ax, index in zip(row, (0, len(rounds) - 1), strict=False):
        state = rounds[index]
        sspx.plots.boundaries(image, state.labels, ax=ax, title=f"{name}, round {index + 1}")
        ax.scatter(*state.centres.T[::-1], s=6, c=["blue" if frozen else "red" for frozen in state.frozen])
    row[2].semilogy(range(1, len(rounds) + 1), [state.energy for state in rounds], "o-")
    row[2].set(xlabel="round", ylabel="energy (Eq. 8)", title="frozen centres are blue")
axes[1, 2].sharey(axes[0, 2])
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "geodesic_convergence.png")
