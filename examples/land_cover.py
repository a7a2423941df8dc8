"""Does a noisy scene give a better land-cover map by objects than by pixels?"""

import sys

import numpy as np
from scipy.spatial import KDTree

import sspx

SPECTRA = np.array([[500, 400, 300], [400, 700, 2600], [1300, 1100, 1700]])  # red, green and near infrared
COLOURS = np.uint8([[90, 140, 200], [90, 160, 90], [225, 195, 130]])  # water, crops and bare soil


def classify(spectra):
    return KDTree(SPECTRA).query(spectra)[1]


rng = np.random.default_rng(2)
pixels = np.moveaxis(np.mgrid[:200, :260], 0, -1)
fields = KDTree(rng.random((30, 2)) * (200, 260)).query(pixels)[1]
truth = rng.integers(1, 3, 30)[fields]
truth[np.abs(pixels[..., 0] - 110 - 35 * np.sin(pixels[..., 1] / 35)) < 11] = 0
scene = SPECTRA[truth] + rng.normal(0, 550, (200, 260, 3))

labels = sspx.segment(scene, 120, method="flic", compactness=40)
table = sspx.region_table(scene, labels, band_names=["red", "green", "nir"])
cover = classify(np.column_stack([table["mean_red"], table["mean_green"], table["mean_nir"]]))
maps = {"by pixels": classify(scene), "by objects": sspx.paint(cover, labels)}

figure, axes = sspx.plots.panels(1, 3, truth.shape)
sspx.plots.show(scene[..., ::-1], ax=axes[0, 0], title="the scene, in false colour")
for ax, (name, found) in zip(axes[0, 1:], maps.items(), strict=True):
    sspx.plots.show(COLOURS[found], ax=ax, title=f"{name}: {(found != truth).mean():.1%} wrong")
for (polygon,) in sspx.trace_polygons(labels, tolerance=1.5).values():
    axes[0, 2].plot(*polygon.outline.T[::-1], color="black", linewidth=0.5, scalex=False, scaley=False)
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "land_cover.png")
