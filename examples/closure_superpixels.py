"""Which superpixels serve contour closure best? (Wang et al., Fig. 25)

python examples/closure_superpixels.py [PICTURE] [FOLDER]

FOLDER holds images/ and masks/ with the same file names, like the Weizmann set. Without it, the objects are the horse
of scikit-image, cut from one of its photographs and laid on another.
"""

import sys
from pathlib import Path

import numpy as np
from skimage import data, segmentation

import sspx
from sspx.apps import closure, saliency

COUNTS = (25, 50, 100, 200)
METHODS = {
    "geodesic": lambda image, n, edges: sspx.segment(image, n, edges=edges),
    "FLIC": lambda image, n, _: sspx.segment(image, n, method="flic"),
    "SLIC": lambda image, n, _: segmentation.slic(image, n, sigma=1, min_size_factor=0.2),
}

if len(sys.argv) > 2:
    files = sorted(Path(sys.argv[2], "images").iterdir())
    cases = [(sspx.read_image(file), sspx.read_mask(Path(sys.argv[2], "masks", file.name))) for file in files]
else:
    horse = np.pad(~data.horse()[::3, ::3], 15)
    cat, rocket = (saliency.resize(i, horse.shape) for i in (data.chelsea(), data.rocket()))
    cases = [(np.where(horse[..., None], coat, back), horse) for coat, back in ((cat, rocket), (rocket, cat))]

figure = sspx.plots.blank_figure(9, 3.4)
by_count, by_solutions = figure.subplots(1, 2, sharey=True)
for name, method in METHODS.items():
    counts = np.zeros((len(cases), len(COUNTS)))  # SLIC does not give the count that it is asked for
    scores = np.zeros((*counts.shape, 10))
    for case, (image, truth) in enumerate(cases):
        edges = sspx.edge_map(image, "learned")
        for k, n_segments in enumerate(COUNTS):
            labels = method(image, n_segments, edges)
            counts[case, k] = len(np.unique(labels))
            for rank, found in enumerate(closure.extract(image, labels=labels, model="light", refine=False)):
                scores[case, k, rank] = 2 * (found.mask & truth).sum() / (found.mask.sum() + truth.sum())
    best = np.maximum.accumulate(scores, axis=-1).mean(0)
    by_count.plot(counts.mean(0), best[:, -1], "o-", label=name)
    by_solutions.plot(range(1, 11), best[-1], "o-")
by_count.set(xlabel="superpixels (best of 10 solutions)", ylabel="F-measure")
by_solutions.set(xlabel=f"solutions ({COUNTS[-1]} superpixels)")
by_count.legend()
sspx.plots.save(figure, sys.argv[1] if len(sys.argv) > 1 else "closure_superpixels.png")
