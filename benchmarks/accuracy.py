"""Accuracy against count on the BSDS500 validation images, beside the peers that are installed.

python benchmarks/accuracy.py BSDS_FOLDER [PLOT.png]
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
from peers import OURS, PEERS
from scipy.ndimage import gaussian_filter, zoom

import sspx

folder = Path(sys.argv[1])
images, truth = folder / "images/val", folder / "groundTruth/val"
means = sspx.evaluate(OURS, images, truth, counts=(100, 200, 400, 800)).means()
means += sspx.evaluate(PEERS, images, truth, counts=(100, 200, 400, 800, 1600)).means()
curves = {
    name: np.array([(s.n_segments, s.achievable_accuracy) for s in means if s.method == name]).T
    for name in OURS | PEERS
}


def best_peer_needs(accuracy):
    needs = [np.interp(accuracy, curves[name][1], np.log(curves[name][0]), right=np.inf) for name in PEERS]
    return np.exp(min(needs))


print(f"{'':26}{'count':>6}{'ASA':>8}{'UE':>7}{'BR':>7}{'EV':>7}  the best peer needs")
for s in means:
    ratio = best_peer_needs(s.achievable_accuracy) / s.n_segments
    needs = (f"{ratio:6.2f} times as many" if np.isfinite(ratio) else "  more than was tried") * (s.method in OURS)
    others = "".join(f"{x:7.3f}" for x in (s.undersegmentation_error, s.boundary_recall, s.explained_variation))
    print(f"{s.method:26}{s.n_segments:6.0f}{s.achievable_accuracy:8.4f}{others}{needs}")

rng = np.random.default_rng(0)
DEGRADATIONS = {
    "as it is": lambda image: image,
    "grey": lambda image: image.mean(2, keepdims=True).repeat(3, 2),
    "noise, σ = 15": lambda image: image + rng.normal(0, 15, image.shape),
    "blur, σ = 2": lambda image: gaussian_filter(image, (2, 2, 0)),
    "enlarged 5 times": lambda image: np.dstack([zoom(band, 5, order=1) for band in image.transpose(2, 0, 1)]),
}
print("\nASA at 200 on every fifth image, degraded")
for (how, degrade), name in product(DEGRADATIONS.items(), ("geodesic, learned", "geodesic", "flic")):
    scores = []
    for path in sorted(images.glob("*.jpg"))[::5]:
        image = sspx.read_image(path)
        labels = OURS[name](degrade(image).clip(0, 255).astype(np.uint8), 200)
        step = len(labels) // len(image)
        truths = sspx.read_ground_truth(truth / f"{path.stem}.mat")
        scores.append(sspx.metrics.achievable_accuracy(labels[step // 2 :: step, step // 2 :: step], truths))
    print(f"{how:18}{name:20}{np.mean(scores):.4f}")

if len(sys.argv) > 2:
    ax = sspx.plots.blank_figure(7, 4.6).subplots()
    for name, curve in curves.items():
        ax.semilogx(*curve, "o-" if name in OURS else ".--", label=name)
    ax.set(xlabel="superpixels", ylabel="achievable segmentation accuracy", xlim=(90, 1700), ylim=(0.91, 0.98))
    ax.set_xticks([100, 200, 400, 800, 1600], [100, 200, 400, 800, 1600])
    ax.minorticks_off()
    ax.grid(alpha=0.3)
    ax.legend(fontsize=8)
    sspx.plots.save(ax.figure, sys.argv[2], dpi=110)
