"""Foregrounds with a known matte: pieces of DUTS-TR's subjects, some with generated hair or fur on their outlines."""

from pathlib import Path

import numpy as np
import pictures
from PIL import Image, ImageDraw
from scipy import ndimage

from sspx.apps.closure.outline.extrapolation import extrapolate

SIDE = 256
OVERSAMPLING = 2
HAIRY_SHARE = 0.6


def foreground(duts: Path, rng: np.random.Generator) -> np.ndarray:
    """A (256, 256, 5) uint8 array: colours, their opacity, and how hairy the outline is nearby."""
    colours, solid = _piece_of_subject(duts, rng)
    alpha, hairy = solid.astype(np.float32), np.zeros(solid.shape, np.float32)
    if rng.random() < HAIRY_SHARE:
        hairy = (_smooth_noise(3, rng) * 3 + rng.uniform(0, 3)).clip(0, 1)
        depth = ndimage.distance_transform_edt(solid) - ndimage.distance_transform_edt(~solid)
        cover, shade = _strands(depth, hairy, rng)
        alpha = np.maximum(np.where(hairy > 0.5, (depth / rng.uniform(1, 14)).clip(0, 1), alpha), cover)
        if rng.random() < 0.6:  # gaps between the locks, through which the background shows
            gaps = _smooth_noise(rng.integers(10, 40), rng) - depth / rng.uniform(15, 60)
            alpha *= 1 - hairy * (2 * gaps).clip(0, 1) * (1 - 0.6 * cover)
        if rng.random() < 0.65:  # a head of hair, in place of the subject's own colours
            tint = np.exp(rng.uniform(2.7, 5.4)) * (1 + rng.uniform(0, 0.35) * np.array([1, 0, -1]))
            blend = (hairy * ((rng.uniform(30, 150) - depth) / 6).clip(0, 1))[..., None]
            colours += blend * (tint * np.exp(0.25 * _smooth_noise(6, rng))[..., None] - colours)
        colours *= 1 + (hairy * shade * rng.uniform(0.05, 0.6))[..., None]
    alpha = ndimage.gaussian_filter(alpha, rng.choice([0.5, 0.7, 1, 1.5, 2.5], p=[0.3, 0.3, 0.2, 0.15, 0.05]))
    return np.dstack([colours, 255 * alpha + 0.5, 255 * hairy]).clip(0, 255).astype(np.uint8)


def _piece_of_subject(duts: Path, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A view across an outline, with the subject's colours continued over the old background."""
    while True:
        picture = pictures.random_duts(duts, rng)
        mask = np.asarray(picture.objects) > 0
        outline = np.argwhere(mask & ~ndimage.minimum_filter(mask, 3))[:, ::-1]
        side = min(rng.uniform(90, 280), *picture.image.size)
        if len(outline):
            corner = np.clip(outline[rng.integers(len(outline))] - side / 2, 0, np.subtract(picture.image.size, side))
            image, objects = map(np.array, picture.view((SIDE, SIDE), (*corner, *(corner + side - 1e-3))))
            pure = ndimage.minimum_filter(objects > 0, 7)
            if 0.1 < pure.mean() < 0.85:
                colours = image.astype(np.float32)
                colours[~pure] = extrapolate(image, pure, np.nonzero(~pure))[0]
                return colours, ndimage.minimum_filter(objects > 0, 5)


def _smooth_noise(cells: int, rng: np.random.Generator) -> np.ndarray:
    return np.asarray(Image.fromarray(rng.normal(size=(cells, cells)).astype(np.float32)).resize((SIDE, SIDE)))


def _strands(depth: np.ndarray, hairy: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The opacity and the shading of locks that grow from within an outline, and lean and curl alike."""
    length, lean, curl = np.exp(rng.uniform(2.5, 4.7)), rng.uniform(-1.5, 1.5), np.exp(rng.uniform(-3, -0.2))
    slope = np.gradient(ndimage.gaussian_filter(depth, 5))
    outward = np.arctan2(-slope[0], -slope[1])
    roots = np.argwhere((depth > 0) & (hairy > 0.5) & ((depth < length / 2 + 4) | (rng.random(depth.shape) < 0.3)))
    size = (OVERSAMPLING * SIDE,) * 2
    clear, shade = np.ones(depth.shape, np.float32), Image.new("L", size, 128)
    for _ in range(4 if len(roots) else 0):  # layers, whose opacities multiply
        layer, per_lock, width = Image.new("L", size), rng.choice([1, 3, 10, 20]), int(rng.choice([1, 1, 2, 3]))
        pens = ImageDraw.Draw(layer), ImageDraw.Draw(shade)
        for root in roots[rng.integers(len(roots), size=int(np.exp(rng.uniform(4, 6.6))) // per_lock)]:
            turns = curl * (rng.normal(0, 0.5) + rng.normal(0, 0.5, 14)) + rng.normal(0, 0.1, (per_lock, 14))
            angles = outward[tuple(root)] + lean + rng.normal(0, 0.3) + turns.cumsum(1)
            steps = np.stack([np.cos(angles), np.sin(angles)], -1) * length * rng.gamma(3, 1 / 42, (per_lock, 1, 1))
            for strand in OVERSAMPLING * (root[::-1] + rng.normal(0, 1.5, (per_lock, 1, 2)) + steps.cumsum(1)):
                for pen, ink in zip(pens, (rng.integers(90, 256), rng.integers(256)), strict=True):
                    pen.line(strand.ravel().tolist(), int(ink), width)
        cover = np.asarray(layer.reduce(OVERSAMPLING), np.float32) / 255
        clear *= 1 - ndimage.gaussian_filter(cover, rng.choice([0, 0, 0.7, 2]))
    return 1 - clear, np.asarray(shade.reduce(OVERSAMPLING), np.float32) / 128 - 1
