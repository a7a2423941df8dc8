"""How does geodesic distance differ from Euclidean distance? (Wang et al., Figs. 2 and 4)"""

import sys

import numpy as np
from skimage import data
from skimage.graph import MCP_Geometric

import sspx

image, centre = data.coins()[90:230, 15:185], (70, 60)
density = sspx.density(image, 40)
distances = {
    "Euclidean distance from the dot": np.linalg.norm(np.moveaxis(np.indices(image.shape), 0, -1) - centre, axis=-1),
    "geodesic distance (Eq. 1)": MCP_Geometric(density).find_costs([centre])[0],
}

figure, axes = sspx.plots.panels(1, 3, image.shape, width=3.4)
sspx.plots.show(np.log(density), ax=axes[0, 0], title="density (Eq. 2), on a log scale")
for ax, (title, distance) in zip(axes[0, 1:], distances.items(), strict=True):
    sspx.plots.show(image, ax=ax, title=title)
    ax.contour(distance, np.linspace(0, np.quantile(distance, 0.9), 14), cmap="autumn_r", linewidths=0.9)
    ax.plot(*centre[::-1], "o", color="blue", markeredgecolor="white")
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "geodesic_distance.png", dpi=100)
