"""The pictures on which the lossy codec is trained: crops of photographs, and made-up depth maps and drawings."""

import string
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import sspx

SIDE = 320


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def photograph(path: Path, rng: np.random.Generator, side: int = 384) -> np.ndarray:
    """A crop, resampled, mirrored and recoloured at random."""
    picture = Image.open(path).convert("RGB")
    shorter = min(picture.size)
    size = side if rng.random() < 0.5 else min(int(side * log_uniform(rng, 0.7, 3 if shorter > 1000 else 1.4)), shorter)
    left, top = (int(rng.integers(n - size + 1)) for n in picture.size)
    pixels = np.asarray(picture.resize((side, side), Image.Resampling.LANCZOS, (left, top, left + size, top + size)))
    pixels = pixels[:, :: rng.choice([-1, 1])]
    if rng.random() < 0.15:
        pixels = pixels.swapaxes(0, 1)[..., rng.permutation(3)]
    if rng.random() < 0.2:  # washed-out colours and grain, as on film
        grey = pixels.mean(2, keepdims=True)
        pixels = (0.85 * (grey + 0.6 * (pixels - grey)) + 15 + rng.normal(0, 1.5, grey.shape)).clip(0, 255).round()
    return np.ascontiguousarray(pixels[..., 1:2] if rng.random() < 0.05 else pixels, np.uint8)


def smooth_noise(n_cells: int, rng: np.random.Generator, side: int = SIDE) -> np.ndarray:
    """Smooth noise of about unit size."""
    coarse = Image.fromarray(rng.normal(size=(n_cells, n_cells)).astype(np.float32))
    return np.asarray(coarse.resize((side, side), Image.Resampling.BICUBIC))


def shapes(path: Path, zoom: int, rng: np.random.Generator, has_text: bool = False) -> np.ndarray:
    """Labels: a photograph's largest segments, blobs or a blank, under random polygons, discs and strokes."""
    side, kind = SIDE * zoom, rng.random()
    ground = np.zeros((side, side), np.int32)
    if kind < 0.3:
        ground = sspx.segment(photograph(path, rng, SIDE), int(rng.integers(5, 40))).repeat(zoom, 0).repeat(zoom, 1)
    elif kind < 0.6:
        fields = [smooth_noise(4, rng, side) + 0.15 * smooth_noise(20, rng, side) for _ in range(rng.integers(2, 9))]
        ground = np.argmax(fields, 0)
    canvas = Image.fromarray(ground.astype(np.int32))
    draw = ImageDraw.Draw(canvas)
    for label in range(256, 256 + int(log_uniform(rng, 2, 50))):
        points = (rng.uniform(0, SIDE, 2) + rng.normal(0, log_uniform(rng, 4, 110), (rng.integers(3, 6), 2))) * zoom
        box = [*points.min(0), *points.max(0)]
        match rng.integers(11 if has_text else 8):
            case 0:
                draw.rectangle(box, label)
            case 1 | 2 | 3:
                draw.ellipse(box, label)
            case 4:
                draw.line(points.ravel().tolist(), label, int(zoom * log_uniform(rng, 1, 9)), "curve")
            case 5 | 6 | 7:
                draw.polygon(points.ravel().tolist(), label)
            case _:
                words = "".join(rng.choice(list(string.ascii_letters + 8 * " " + "\n"), rng.integers(4, 60)))
                draw.text(
                    rng.uniform(0, 0.7 * side, 2), words, label, ImageFont.load_default(zoom * rng.integers(9, 40))
                )
    return np.asarray(canvas)


def depth_map(path: Path, rng: np.random.Generator) -> np.ndarray:
    """Curved surfaces with ragged edges, and holes along some of them, as a range sensor gives."""
    labels, jitter = shapes(path, 1, rng), log_uniform(rng, 0.05, 0.8)
    moved = [axis + jitter * smooth_noise(rng.integers(40, 200), rng) for axis in np.indices(labels.shape)]
    labels = labels[tuple(np.rint(moved).astype(int).clip(0, SIDE - 1))]
    surfaces = np.dstack([np.ones(labels.shape), *(smooth_noise(n_cells, rng) for n_cells in (2, 3, 6, 14))])
    amounts = rng.normal(size=(labels.max() + 1, 5)) * [35, 14, 7, 2.5, 0.7] * rng.uniform(0.2, 1.3)
    depth = 120 + (surfaces * amounts[labels]).sum(-1)
    near_edge = labels != np.roll(labels, rng.integers(1, 5), 1)
    depth[near_edge & (smooth_noise(12, rng) + 0.6 * smooth_noise(200, rng) > rng.uniform(0.8, 3))] = 0
    return depth.round().clip(0, 255).astype(np.uint8)[..., None]


def drawing(path: Path, rng: np.random.Generator) -> np.ndarray:
    """Shapes and text in flat colours from a small palette, usually antialiased."""
    zoom = 1 if rng.random() < 0.25 else 3
    labels = shapes(path, zoom, rng, has_text=True)
    palette = rng.integers(0, 256, (rng.integers(2, 12), 3), np.uint8)
    palette[:2] = np.array([[255], [0]]) if rng.random() < 0.5 else palette[:2]
    return np.asarray(Image.fromarray(rng.choice(palette, labels.max() + 1)[labels]).reduce(zoom))
