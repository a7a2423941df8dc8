"""Training pictures for closure_model.py: the subjects of BSDS500's training images, reframed and recoloured."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.io import loadmat

from sspx.apps.closure.polygons import bounding_box

SUBJECTS = [
    [int(word) for word in line.split()[1:]]
    for line in Path(__file__).with_name("closure_figures.txt").read_text().splitlines()
    if line.startswith("train")
]
PASTED = 0.3  # share of pictures whose subject is moved to another ground, so that the two cannot be learned as a pair
BACKDROP = 0.07  # share of the rest that stand before a plain backdrop
TURNED = 0.12  # share that lie on their side, which makes tall subjects of long ones
TWINNED = 0.05  # share that are put beside their mirror image, for want of pictures with two like objects
BLURRED = 0.15  # share whose ground is out of focus


class Example(NamedTuple):
    image: np.ndarray
    subject: np.ndarray  # boolean
    segments: np.ndarray  # one person's segmentation


@cache
def load(bsds: Path, index: int) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """An image, its subject, and everyone's segmentation."""
    name, person, *chosen = SUBJECTS[index]
    people = [g["Segmentation"][0, 0] for g in loadmat(bsds / f"groundTruth/train/{name}.mat")["groundTruth"][0]]
    image = np.array(Image.open(bsds / f"images/train/{name}.jpg"))
    return image, np.isin(people[person], chosen), people


def draw(bsds: Path, index: int, rng: np.random.Generator, *, plain: bool = False) -> Example:
    """A random view of one image; a plain one is only reframed."""
    image, subject, people = load(bsds, index)
    example = Example(image, subject, people[rng.integers(len(people))])
    if plain:
        return reframe(example, rng)
    if rng.random() < TURNED:
        example = Example(*(np.rot90(values) for values in example))
    example = reframe(example, rng)
    if rng.random() < TWINNED and not example.subject[:, -1].any():
        rows, cols = example.subject.shape
        twins = Example(*(np.hstack([values, values[:, ::-1]]) for values in example))
        example = _view(twins, (0, 0, 2 * cols, rows), np.array([0.7 * rows, 1.4 * cols]), rng)
    image, subject, segments = example
    ground = image
    if rng.random() < PASTED:
        ground, segments = empty_ground(bsds, subject.shape, rng)
        ground, segments = recolour(ground, rng), np.where(subject, segments.max() + 1, segments)
    elif rng.random() < BACKDROP:
        ramp = np.linspace(0, rng.choice([0, 60]), len(image))[:, None, None]
        ground, segments = np.choose(rng.integers(3), [255, 0, rng.uniform(0, 255, 3)]) - ramp, subject.astype(int)
    if rng.random() < BLURRED:
        sigma = rng.uniform(1, 4)
        weight = ~subject[..., None] + 1e-3
        ground = np.divide(*(ndimage.gaussian_filter(v, (sigma, sigma, 0)) for v in (ground * weight, weight)))
    alpha = ndimage.gaussian_filter(subject.astype(np.float32), 0.7)[..., None]
    return Example(recolour(alpha * image + (1 - alpha) * ground, rng), subject, segments)


def reframe(example: Example, rng: np.random.Generator) -> Example:
    """Frame the subject, or one piece of it, as a photographer might."""
    pieces = ndimage.label(example.subject, np.ones((3, 3)))[0]
    focus = example.subject if rng.random() < 0.3 else pieces == rng.choice(pieces[pieces > 0])
    box = np.reshape(bounding_box(focus), (2, 2))
    size = box[1] - box[0]
    margins = rng.uniform(0.2, 1, (2, 2)) * np.exp(rng.uniform(-1.9, 0.35)) * (size + size.max()) / 2
    margins = np.where(rng.random((2, 2)) < [[0.03, 0.06], [0.2, 0.06]], -rng.uniform(0, 0.3) * size, margins)
    margins += np.maximum(130 - size - margins.sum(0), 0) / 2
    (top, left), (bottom, right) = np.clip(box + margins * [[-1], [1]], 0, focus.shape).astype(int).tolist()
    window = np.array([bottom - top, right - left])
    scale = min(np.sqrt(rng.uniform(55_000, 80_000) / window.prod()), 1.6) * np.exp(rng.normal(0, 0.08) * np.r_[1, -1])
    return _view(example, (left, top, right, bottom), window * scale, rng)


def empty_ground(bsds: Path, shape: tuple[int, int], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A view of another image that misses its subject, and the segments of that view."""
    while True:
        image, subject, people = load(bsds, rng.integers(len(SUBJECTS)))
        size = np.minimum(np.multiply(shape, rng.uniform(0.55, 1.2)).astype(int), subject.shape)
        top, left = rng.integers(subject.shape - size + 1)
        if subject[top : top + size[0], left : left + size[1]].mean() < 0.01:
            view = _view(Example(image, subject, people[0]), (left, top, left + size[1], top + size[0]), shape, rng)
            return view.image, view.segments


def recolour(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.35:
        image = image[..., rng.permutation(3)]
    grey = image.mean(-1, keepdims=True)
    image = grey + (image - grey) * rng.uniform(0.6, 1.5)
    image = np.clip(image / 255 * np.exp(rng.normal(0, 0.06, 3) + rng.normal(0.05, 0.12)), 0, 1)
    if rng.random() < 0.08:
        image = image.mean(-1, keepdims=True).repeat(3, -1)
    return np.rint(255 * image ** np.exp(rng.normal(-0.1, 0.25))).astype(np.uint8)


def hints(example: Example, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Something that a user may want, and masks of their hints inside and outside it."""
    wanted = example.subject
    if rng.random() < 0.15:  # not the subject at all
        wanted = (example.segments == rng.choice(example.segments.ravel())) & ~wanted
        wanted = wanted if 0.005 < wanted.mean() < 0.5 else example.subject
    inside, outside = np.zeros((2, *wanted.shape), bool)
    if not 0 < wanted.mean() < 1:
        return wanted, inside, outside
    for marks, region in ((inside, wanted), (outside, ~wanted)):
        depth = ndimage.distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]
        for click in range(rng.choice([0, 1, 2, 4, 12], p=[0.15, 0.55, 0.12, 0.1, 0.08])):
            least = rng.uniform(0.7, 1) if click == 0 and rng.random() < 0.7 else 0.1  # first clicks tend to the middle
            marks.flat[rng.choice(np.flatnonzero(depth >= least * depth.max()))] = True
    if inside.any():
        pieces = ndimage.label(ndimage.maximum_filter(wanted, 5))[0]
        wanted = wanted & np.isin(pieces, pieces[inside])
    if rng.random() < 0.25:  # a click that sends away one of several objects
        pieces, count = ndimage.label(wanted)
        unwanted = pieces == rng.integers(count) + 1
        if 0.1 < unwanted.sum() / wanted.sum() < 0.9 and not inside[unwanted].any():
            wanted = wanted & ~unwanted
            outside.flat[rng.choice(np.flatnonzero(unwanted))] = True
    if rng.random() < 0.12:
        top, left, bottom, right = np.maximum(bounding_box(wanted) + rng.integers(1, 20, 4) * [-1, -1, 1, 1], 0)
        outside[:top] = outside[bottom:] = outside[:, :left] = outside[:, right:] = True
    return wanted, inside, outside


def _view(example: Example, box: tuple[int, ...], shape: np.ndarray, rng: np.random.Generator) -> Example:
    size, step = (int(shape[1]), int(shape[0])), rng.choice([1, -1])
    filters = Image.Resampling.LANCZOS, Image.Resampling.NEAREST, Image.Resampling.NEAREST
    return Example(
        *(np.array(Image.fromarray(v).resize(size, f, box))[:, ::step] for v, f in zip(example, filters, strict=True))
    )
