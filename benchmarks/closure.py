"""Contour closure beside OpenCV's GrabCut: accuracy, the cross-validation of its constants, and time.

python benchmarks/closure.py DATA_FOLDER [accuracy] [cross-validation] [time]

DATA_FOLDER holds weizmann/images, weizmann/masks, bsds500 and large/photo.jpg.
"""

import itertools
import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from scipy.ndimage import distance_transform_edt

import sspx
from sspx.apps import closure, saliency
from sspx.apps.closure import candidates, ranking
from sspx.apps.closure.polygons import bounding_box

Cases = list[tuple[np.ndarray, np.ndarray]]


def weizmann(data: Path) -> Cases:
    files = sorted((data / "weizmann/images").glob("*.png"))
    return [(sspx.read_image(f), sspx.read_mask(data / "weizmann/masks" / f.name)) for f in files]


def bsds_subjects(data: Path) -> Cases:
    lines = (Path(__file__).parents[1] / "training/closure_figures.txt").read_text().splitlines()
    cases = []
    for name, person, *chosen in (map(int, line.split()[1:]) for line in lines if line.startswith("val")):
        segments = sspx.read_ground_truth(data / f"bsds500/groundTruth/val/{name}.mat")[person]
        cases.append((sspx.read_image(data / f"bsds500/images/val/{name}.jpg"), np.isin(segments, chosen)))
    return cases


def grabcut(image: np.ndarray) -> np.ndarray:
    """Five rounds from a box 5% inside the frame."""
    import cv2

    rows, cols = image.shape[:2]
    state, box = np.zeros((rows, cols), np.uint8), (cols // 20, rows // 20, cols - cols // 10, rows - rows // 10)
    cv2.setNumThreads(1)
    cv2.setRNGSeed(0)
    cv2.grabCut(image, state, box, None, None, 5, cv2.GC_INIT_WITH_RECT)
    return state % 2 == 1


def first_and_best(masks: list[np.ndarray], truth: np.ndarray) -> tuple[float, float]:
    scores = [2 * (mask & truth).sum() / (mask.sum() + truth.sum()) for mask in masks]
    return scores[0], max(scores)


def masks(image: np.ndarray, **options: object) -> list[np.ndarray]:
    return [figure.mask for figure in closure.extract(image, **options)]


def deepest(region: np.ndarray) -> tuple[int, ...]:
    return np.unravel_index(distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1].argmax(), region.shape)


def accuracy(data: Path) -> None:
    variants = {
        "default": lambda image, _: masks(image),
        "gradient edges": lambda image, _: masks(image, edges="gradient"),
        "not refined": lambda image, _: masks(image, refine=False),
        "a point in and one out": lambda image, truth: masks(image, inside=deepest(truth), outside=deepest(~truth)),
        "a tight box": lambda image, truth: masks(image, box=bounding_box(truth)),
        "paper": lambda image, _: masks(image, method="paper"),
        "saliency.objects > 0.5": lambda image, _: [saliency.objects(image) > 0.5],
        "GrabCut": lambda image, _: [grabcut(image)],
    }
    for cases in (weizmann(data), bsds_subjects(data)):
        print(f"\n{len(cases)} images: F of the first figure and of the best of ten, with standard errors")
        for name, variant in variants.items():
            scores = np.array([first_and_best(variant(image, truth), truth) for image, truth in cases])
            print(f"{name:25}", scores.mean(0).round(3), (scores.std(0) / np.sqrt(len(cases))).round(3), flush=True)


def cross_validation(data: Path) -> None:
    """Choose the constants that were set on Weizmann on four fifths of it, and score them on the rest."""
    grid = {
        (candidates, "GROUND_PRICE"): (10, 30, 90),
        (ranking, "GAP_WEIGHT"): (0.03, 0.1, 0.3),
        (ranking, "TEMPERATURE"): (0.05, 0.1, 0.2),
    }
    graphs = [(closure.gap_graph(image), truth) for image, truth in weizmann(data)]
    table = []
    for values in itertools.product(*grid.values()):
        for (module, name), value in zip(grid, values, strict=True):
            mock.patch.object(module, name, value).start()
        table.append([first_and_best([f.mask for f in closure.solve(graph)], truth) for graph, truth in graphs])
        mock.patch.stopall()
    scores, fold = np.array(table), np.arange(len(graphs)) % 5
    held_out = [scores[scores[:, fold != k].sum((1, 2)).argmax(), fold == k] for k in range(5)]
    print("five-fold F, first and best of ten:", np.vstack(held_out).mean(0).round(3))
    print("worst and best setting:", scores.mean(1).min(0).round(3), scores.mean(1).max(0).round(3))


def milliseconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return 1e3 * (time.perf_counter() - start)


def timing(data: Path) -> None:
    rows = []
    for image, truth in weizmann(data)[::4]:
        assert len(masks(image)) > 1
        click = partial(closure.solve, closure.gap_graph(image), n_figures=1, inside=deepest(truth))
        calls = [partial(f, image) for f in (closure.extract, masks, grabcut)]
        rows.append([milliseconds(call) for call in (*calls, lambda click=click: click()[0].mask)])
    print("Weizmann, ms: extract, with all ten masks, GrabCut, one more click", np.mean(rows, 0).round())

    def outline(image: np.ndarray) -> None:
        for figure in closure.extract(image)[:1]:
            assert figure.polygons

    warnings.simplefilter("ignore", closure.NoFigureWarning)
    photo = sspx.read_image(data / "large/photo.jpg")
    noise = np.random.default_rng(0).integers(0, 256, photo.shape, np.uint8)
    lines = np.uint8(255) * np.multiply.outer(*(np.arange(side) % 97 > 2 for side in photo.shape[:2]))
    images = {"64×64": saliency.resize(photo, (64, 64)), "one row": photo[2000:2001], "20 MP": photo}
    images |= {"20 MP noise": noise, "20 MP flat": np.zeros_like(photo), "20 MP line art": lines}
    for name, image in images.items():
        spent = milliseconds(partial(outline, image))
        tracemalloc.start()
        outline(image)
        print(f"{name:15} extract and polygons: {spent:6.0f} ms, {tracemalloc.get_traced_memory()[1] / 1e6:4.0f} MB")
        tracemalloc.stop()


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "cross-validation": cross_validation, "time": timing}
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]))
