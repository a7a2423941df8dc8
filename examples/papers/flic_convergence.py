"""How many rounds does FLIC need, with four neighbours or eight, beside SLIC? (Zhao et al., Fig. 9b and Table 1)

The paper plots boundary recall, which needs human segmentations. Explained variation needs none.
"""

import sys

from skimage import data
from skimage.segmentation import slic

import sspx

image, COUNT, ROUNDS = data.astronaut()[::2, ::2], 196, range(1, 8)
METHODS = {
    "FLIC, 4 neighbours": lambda rounds: sspx.segment(image, COUNT, method=sspx.FlicPaper(rounds=rounds)),
    "FLIC, 8 neighbours": lambda rounds: sspx.segment(image, COUNT, method=sspx.FlicPaper(rounds=rounds, neighbours=8)),
    "SLIC (scikit-image)": lambda rounds: slic(image, COUNT, max_num_iter=rounds, sigma=1, min_size_factor=0.2),
}

figure, axes = sspx.plots.panels(1, 1, (3, 5), width=5.5)
for name, segment in METHODS.items():
    axes[0, 0].plot(ROUNDS, [sspx.metrics.explained_variation(image, segment(r)) for r in ROUNDS], "o-", label=name)
axes[0, 0].set(xlabel="rounds", ylabel="explained variation", title=f"{COUNT} superpixels asked for")
axes[0, 0].legend()
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "flic_convergence.png", dpi=100)
