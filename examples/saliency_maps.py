"""How do the maps of where people look differ from the map of whole objects?"""

import sys

from skimage import data

import sspx
from sspx.apps import saliency

images = [data.coffee(), data.camera()[40:381]]
figure, axes = sspx.plots.panels(len(images), 4, images[0].shape, width=3)
for row, image in zip(axes, images, strict=True):
    views = {"image": image} | {
        find.__name__: find(image) for find in (saliency.gbvs, saliency.fixations, saliency.objects)
    }
    for ax, (title, view) in zip(row, views.items(), strict=True):
        sspx.plots.show(view, ax=ax, title=title)
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "saliency_maps.png", dpi=100)
