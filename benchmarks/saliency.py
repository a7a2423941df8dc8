"""Three models against recorded fixations; what Eq. 30 does to the density; and time.

python benchmarks/saliency.py DATA_FOLDER

DATA_FOLDER holds osie/images, osie/fixations.csv (image, row, col), weizmann and large/photo.jpg.
"""

import csv
import sys
from functools import partial
from pathlib import Path

import numpy as np
from closure import milliseconds, read_cases
from scipy.stats import mannwhitneyu

import sspx
from sspx.apps import saliency


def centre_prior(image: np.ndarray) -> np.ndarray:
    return np.outer(*(np.exp(-2 * np.linspace(-1, 1, side) ** 2) for side in image.shape[:2]))


def fixations(data: Path) -> None:
    with (data / "osie/fixations.csv").open() as file:
        rows = list(csv.DictReader(file))
    names, places = np.array([r["image"] for r in rows]), np.array([(r["row"], r["col"]) for r in rows], int)
    for model in (centre_prior, saliency.gbvs, saliency.fixations):
        scores = []
        for name in np.unique(names):
            attention = model(sspx.read_image(data / "osie/images" / name))
            everyone = attention[tuple(places.T)]
            own = everyone[names == name]
            areas = [mannwhitneyu(own, rest)[0] / own.size / rest.size for rest in (attention.flat[::23], everyone)]
            scores.append([*areas, (own.mean() - attention.mean()) / attention.std()])
        print(f"{model.__name__:13} AUC, shuffled AUC, NSS:", np.mean(scores, 0).round(3))


def density(data: Path) -> None:
    def contrast(labels: np.ndarray, truth: np.ndarray) -> float:
        per_pixel = 1 / np.bincount(labels.ravel())[labels]
        return per_pixel[truth].mean() / per_pixel[~truth].mean()

    gains = [
        [
            contrast(saliency.segment(image, 200, saliency=given), truth) / contrast(sspx.segment(image, 200), truth)
            for given in (truth, saliency.objects(image), saliency.gbvs(image))
        ]
        for image, truth in read_cases(data / "weizmann")
    ]
    print("gain in density on the object, from its mask, objects, gbvs:", np.exp(np.log(gains).mean(0)).round(2))


def timing(data: Path) -> None:
    photo = sspx.read_image(data / "large/photo.jpg")
    for shape in ((64, 64), (1, 5000), (400, 600), photo.shape):
        image = sspx.resize(photo, shape)
        maps = saliency.gbvs, saliency.fixations, saliency.objects, partial(saliency.objects, model="light")
        calls = [*(partial(find, image) for find in maps), partial(saliency.segment, image, 400)]
        spent = [round(min(map(milliseconds, [call] * 2))) for call in calls]
        print(shape, "ms for gbvs, fixations, objects, light objects, segment:", spent)


if __name__ == "__main__":
    parts = {"fixations": fixations, "density": density, "time": timing}
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]))
