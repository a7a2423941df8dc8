"""Wrong pixels and time of `propagate` on the BSDS500 validation images: python benchmarks/propagate.py BSDS_FOLDER

Scribbles are five points in each segment of over 1% of a person's segmentation. Probabilities are that segmentation in
five classes, blurred, with noise of a given grain added to the logits.
"""

import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import ndimage, special
from skimage import color, filters, segmentation

import sspx

NOISE = {"pixel noise": (1, 0.8), "patches of 16": (16, 0.35), "patches of 48": (48, 0.3)}  # grain and deviation


def points(truth, rng):
    marks, flat = np.zeros_like(truth), truth.ravel()
    inner = ndimage.minimum_filter(truth, 9, mode="constant") == ndimage.maximum_filter(truth, 9)
    for segment in np.flatnonzero(np.bincount(flat) > truth.size / 100):
        deep = (truth == segment) & inner
        marks.flat[rng.choice(np.flatnonzero(deep if deep.any() else flat == segment), 5)] = segment
    return marks


def probabilities(truth, grain, deviation, rng):
    height, width = truth.shape
    noise = rng.standard_normal((height // grain + 1, width // grain + 1, 5), np.float32)
    noise = ndimage.uniform_filter(noise.repeat(grain, 0).repeat(grain, 1)[:height, :width], (grain, grain, 1))
    blurred = ndimage.uniform_filter(np.eye(5, dtype=np.float32)[truth], (17, 17, 1))
    return special.softmax(4 * (blurred + deviation * noise / noise.std()), -1)


def watershed(image, marks):
    lab = filters.gaussian(color.rgb2lab(image), 1.5, channel_axis=-1)
    return segmentation.watershed(np.sqrt(sum(filters.sobel(lab[..., k]) ** 2 for k in range(3))), marks)


def slic_vote(image, probabilities):
    labels = segmentation.slic(image, 400, sigma=1, min_size_factor=0.2)
    return sspx.paint(sspx.pool(probabilities, labels).argmax(1), labels)


FOR_SCRIBBLES = {
    "propagate": sspx.propagate,
    "propagate, gradient": lambda image, marks: sspx.propagate(image, marks, edges="gradient"),
    "watershed": watershed,
}
FOR_PROBABILITIES = {"propagate": sspx.propagate, "slic vote": slic_vote, "argmax": lambda _, p: p.argmax(-1)}

rng, results = np.random.default_rng(0), defaultdict(list)
for number, path in enumerate(sorted(Path(sys.argv[1], "images/val").glob("*.jpg"))):
    image = sspx.read_image(path)
    truth = sspx.read_ground_truth(Path(sys.argv[1], "groundTruth/val", f"{path.stem}.mat"))[0].astype(int)
    cases = [("scribbles", points(truth, rng), truth, FOR_SCRIBBLES)]
    for name, noise in NOISE.items() if number % 5 == 0 else ():
        cases.append((name, probabilities(truth % 5, *noise, rng), truth % 5, FOR_PROBABILITIES))
    for case, marks, expected, methods in cases:
        for name, method in methods.items():
            start = time.perf_counter()
            found = method(image, marks)
            results[case, name].append((time.perf_counter() - start, (found != expected).mean()))

for (case, name), rows in results.items():
    seconds, wrong = np.transpose(rows)
    print(f"{case:15}{name:21}{wrong.mean():7.1%} wrong{1e3 * np.median(seconds):7.0f} ms")
