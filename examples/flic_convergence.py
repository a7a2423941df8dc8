"""How many rounds does FLIC need, and do eight neighbours beat four?"""

import sys

from skimage import data

import sspx

image, rounds = data.astronaut()[:340], range(7)
figure, axes = sspx.plots.panels(1, 3, image.shape)
for ax, neighbours in zip(axes.flat, (4, 8), strict=False):
    results = [sspx.segment(image, 200, method=sspx.FlicPaper(neighbours=neighbours, rounds=r)) for r in rounds]
    sspx.plots.boundaries(image, results[2], ax=ax, title=f"{neighbours} neighbours, 2 rounds")
    explained = [sspx.metrics.explained_variation(image, labels) for labels in results]
    axes[0, 2].plot(rounds, explained, "o-", label=f"{neighbours} neighbours")
axes[0, 2].set(xlabel="rounds", ylabel="explained variation")
axes[0, 2].legend()
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "flic_convergence.png")
