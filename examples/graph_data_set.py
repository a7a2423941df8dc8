"""How do images become graphs for a graph neural network?"""

import sys

import numpy as np
from skimage import data

import sspx

images = [data.chelsea(), data.coffee(), data.rocket()]
figure, axes = sspx.plots.panels(1, 3, images[0].shape)
for ax, image in zip(axes.flat, images, strict=True):
    labels = sspx.segment(image, 75)
    regions = sspx.measure_regions(image, labels)
    # With PyTorch Geometric: Data(**{name: torch.from_numpy(values) for name, values in sample.items()})
    sample = {
        "x": np.column_stack([regions.mean / 255, sspx.pool(sspx.edge_map(image), labels)]),
        "pos": regions.centroid / labels.shape,
        "edge_index": regions.both_ways(),
        "edge_attr": np.tile(regions.border_strength, 2),
    }
    sspx.plots.graph(image, labels, ax=ax, title=f"x {sample['x'].shape}, edge_index {sample['edge_index'].shape}")
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "graph_data_set.png")
