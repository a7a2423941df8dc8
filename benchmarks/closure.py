"""Contour closure beside OpenCV's GrabCut: accuracy stage by stage, clicks, and time.

python benchmarks/closure.py DATA_FOLDER [accuracy] [clicks] [time] [threads]

DATA_FOLDER holds duts/ and weizmann/, each with images/ and masks/, and large/photo.jpg.
"""

import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.stats import spearmanr
from skimage.morphology import disk

import sspx
from sspx.apps import closure, saliency

Cases = list[tuple[np.ndarray, np.ndarray]]


def read_cases(folder: Path) -> Cases:
    files = sorted((folder / "images").iterdir())
    return [(sspx.read_image(file), sspx.read_mask(folder / "masks" / f"{file.stem}.png")) for file in files]


def grabcut(image: np.ndarray) -> np.ndarray:
    """Five rounds from a box 5% inside the frame."""
    import cv2

    rows, cols = image.shape[:2]
    state, box = np.zeros((rows, cols), np.uint8), (cols // 20, rows // 20, cols - cols // 10, rows - rows // 10)
    cv2.setNumThreads(1)
    cv2.setRNGSeed(0)
    cv2.grabCut(sspx.plots.as_rgb(image), state, box, None, None, 5, cv2.GC_INIT_WITH_RECT)
    return state % 2 == 1


def f_measure(mask: np.ndarray, truth: np.ndarray) -> float:
    return 2 * (mask & truth).sum() / (mask.sum() + truth.sum())


def boundary_f(mask: np.ndarray, truth: np.ndarray) -> float:
    """The F-measure of the two outlines, within two pixels."""
    outlines = [sspx.metrics.boundaries(each) for each in (mask, truth)]
    precision, recall = (
        (one & ndimage.binary_dilation(other, disk(2))).sum() / max(one.sum(), 1)
        for one, other in (outlines, outlines[::-1])
    )
    return 2 * precision * recall / max(precision + recall, 1e-9)


def depth(region: np.ndarray) -> np.ndarray:
    return ndimage.distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]


def deepest(region: np.ndarray) -> tuple[int, ...]:
    return np.unravel_index(depth(region).argmax(), region.shape)


def variants(image: np.ndarray, truth: np.ndarray) -> tuple[dict[str, list[np.ndarray]], float]:
    """Each variant's masks, best first, and the default's confidence."""
    graph = closure.gap_graph(image, model="dinov2")
    figures = {
        "cuts, not refined": closure.solve(graph, refine=False),
        "default": closure.solve(graph),
        "a point in and one out": closure.solve(graph, n_figures=1, inside=deepest(truth), outside=deepest(~truth)),
        "a tight box": closure.extract(image, model="dinov2", n_figures=1, box=saliency.Box.around(truth)),
        "paper": closure.extract(image, method="paper"),
        "light": closure.extract(image, model="light"),
    }
    masks = {
        "saliency.objects > 0.5": [saliency.objects(image, model="dinov2") > 0.5],
        **{name: [figure.mask for figure in found] for name, found in figures.items()},
        "GrabCut": [grabcut(image)],
    }
    return masks, figures["default"][0].confidence


def accuracy(data: Path) -> None:
    for folder in ("duts", "weizmann"):
        table, confidences = {}, []
        for image, truth in read_cases(data / folder):
            found, confidence = variants(image, truth)
            confidences.append(confidence)
            for name, masks in found.items():
                scores = [f_measure(mask, truth) for mask in masks]
                table.setdefault(name, []).append([scores[0], boundary_f(masks[0], truth), max(scores)])
        print(f"\n{folder}: F and boundary F of the first figure, F of the best of ten; standard errors")
        for name, rows in table.items():
            print(f"{name:25}", np.mean(rows, 0).round(3), (np.std(rows, 0) / np.sqrt(len(rows))).round(3))
        first, sure = np.array(table["default"])[:, 0], np.array(confidences) >= 0.9
        print(f"confidence: mean {np.mean(confidences):.3f}, rank correlation {spearmanr(confidences, first)[0]:.2f}")
        print(f"from 0.9 up: {sure.sum()} with F {first[sure].mean():.3f}; the rest have {first[~sure].mean():.3f}")


def clicks(data: Path) -> None:
    """Each click goes to the deepest point of the largest mistake, starting from nothing."""
    for model in ("dinov2", "light"):
        rows = []
        for image, truth in read_cases(data / "duts")[::3]:
            selection, mask = closure.Selection(image, model=model), np.zeros_like(truth)
            rows.append([])
            for _ in range(10):
                missed, extra = truth & ~mask, mask & ~truth
                if depth(extra).max() > depth(missed).max():
                    mask = selection.remove(deepest(extra)).mask
                elif missed.any():
                    mask = selection.add(deepest(missed)).mask
                rows[-1].append((mask & truth).sum() / (mask | truth).sum())
        print(f"{model}: IoU after 1, 3 and 10 clicks", np.mean(rows, 0)[[0, 2, 9]].round(3), end="; ")
        print(f"{(np.diff(rows) < -0.05).mean():.1%} of clicks lose over 0.05")


def milliseconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return 1e3 * (time.perf_counter() - start)


def first_mask(image: np.ndarray, **options: str) -> np.ndarray:
    return closure.extract(image, n_figures=1, **options)[0].mask


def times_on(image: np.ndarray, points: list[tuple[int, ...]]) -> dict[str, float]:
    made = []
    calls = {
        "first mask": partial(first_mask, image),
        "light model": partial(first_mask, image, model="light"),
        "ten figures": partial(closure.extract, image),
        "Selection": lambda: made.append(closure.Selection(image)),
        "first click": lambda: made[0].add(points[0]).preview((300, 400)),
        "later click": lambda: made[0].add(points[1]).preview((300, 400)),
        "its full-size mask": lambda: made[0].figure.mask,
        "its cut-out": lambda: closure.cutout(image, made[0].figure),
        "its SVG": lambda: closure.to_svg([made[0].figure]),
    }
    return {name: milliseconds(call) for name, call in calls.items()}


def timing(data: Path) -> None:
    cases = read_cases(data / "weizmann")[::4]
    rows = [
        times_on(image, [deepest(truth), np.argwhere(truth)[0]]) | {"GrabCut": milliseconds(partial(grabcut, image))}
        for image, truth in cases[:3] + cases
    ]
    print("Weizmann, ms:", {name: round(np.mean([row[name] for row in rows[3:]])) for name in rows[0]})
    photo = sspx.read_image(data / "large/photo.jpg")
    for shape in ((1155, 1732), (2828, 4243)):
        image, truth = (sspx.resize(np.uint8(each), shape) for each in cases[0])
        points = [deepest(truth > 0), np.argwhere(truth)[0]]
        rows = [times_on(image, points) for _ in range(3)]
        print(f"the first of them at {shape}, ms:", {name: round(min(row[name] for row in rows)) for name in rows[0]})

    def outline(image: np.ndarray) -> None:
        for figure in closure.extract(image)[:1]:
            assert figure.polygons

    warnings.simplefilter("ignore", closure.NoFigureWarning)
    noise = np.random.default_rng(0).integers(0, 256, photo.shape, np.uint8)
    lines = np.uint8(255) * np.multiply.outer(*(np.arange(side) % 97 > 2 for side in photo.shape[:2]))
    images = {"64×64": sspx.resize(photo, (64, 64)), "one row": photo[2000:2001], "20 MP": photo}
    images |= {"20 MP noise": noise, "20 MP flat": np.zeros_like(photo), "20 MP line art": lines}
    for name, image in images.items():
        spent = milliseconds(partial(outline, image))
        tracemalloc.start()
        outline(image)
        print(f"{name:15} extract and polygons: {spent:6.0f} ms, {tracemalloc.get_traced_memory()[1] / 1e6:4.0f} MB")
        tracemalloc.stop()


def threads(data: Path) -> None:
    """The rate of two threads over that of one, from an image to its cut-out and its SVG."""

    def export(image: np.ndarray, model: str) -> None:
        figures = closure.extract(image, model=model, n_figures=1)
        closure.cutout(image, figures[0])
        closure.to_svg(figures)

    def batch(model: str, n_threads: int) -> None:
        with ThreadPoolExecutor(n_threads) as pool:
            list(pool.map(partial(export, model=model), images))

    images = [image for image, _ in read_cases(data / "duts")[::10][:14]]
    for model in ("dinov2", "light"):
        _, two, one = (milliseconds(partial(batch, model, n_threads)) for n_threads in (2, 2, 1))
        print(f"{model}: two threads are {one / two:.2f} times as fast as one")


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "clicks": clicks, "time": timing, "threads": threads}
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]))
