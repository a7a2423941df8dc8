"""Generated parts, frames, wheels and lettering. Photographs have few holes, spokes or dots to learn from."""

import string

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

OVERSAMPLING = 2


def backdrop(size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """A studio's plain background: white, black or coloured, and sometimes unevenly lit."""
    colour = [np.full(3, rng.uniform(235, 265)), np.full(3, rng.uniform(0, 30)), rng.uniform(0, 255, 3)]
    lighting = Image.fromarray(rng.normal(0, rng.choice([0, 0, 12]), (2, 2)).astype(np.float32))
    return colour[rng.choice(3, p=[0.55, 0.1, 0.35])] + np.asarray(lighting.resize(size))[..., None]


def composite(front: np.ndarray, cover: np.ndarray, back: np.ndarray, rng: np.random.Generator) -> Image.Image:
    """Lay colours on a background with an (H, W) opacity; sometimes with a drop shadow, and with a camera's noise."""
    if rng.random() < 0.4:
        shadow = ndimage.gaussian_filter(np.roll(cover, rng.integers(-12, 20, 2), (0, 1)), rng.uniform(2, 12))
        back = back * (1 - rng.uniform(0.1, 0.5) * shadow[..., None])
    cover = ndimage.gaussian_filter(cover, rng.uniform(0.2, 1))[..., None]
    noise = rng.normal(0, rng.choice([0, 1, 3]), back.shape)
    return Image.fromarray((cover * front + (1 - cover) * back + noise).clip(0, 255).astype(np.uint8))


def drawing(texture: Image.Image, rng: np.random.Generator) -> tuple[Image.Image, Image.Image]:
    """One to three shapes, flat, shaded or textured, before a backdrop or a blurred photograph; and their numbers."""
    size = texture.size
    canvas = Image.new("L", (OVERSAMPLING * size[0], OVERSAMPLING * size[1]))
    count = rng.choice([1, 1, 1, 2, 3])
    for _ in range(count):
        side = int(min(canvas.size) * rng.uniform(0.45, 0.95) / count**0.7)
        shape = (_plate, _plate, _wheel, _lettering)[rng.integers(4)](side, rng)
        shape = shape.rotate(rng.choice([0, rng.uniform(0, 360)]))
        corner = (np.subtract(canvas.size, side) * rng.beta(*[3 / count] * 2, 2)).astype(int)
        canvas.paste(255, tuple(corner.tolist()), shape)
    cover = np.asarray(canvas.reduce(OVERSAMPLING), np.float32) / 255

    back = backdrop(size, rng)
    if rng.random() < 0.25:
        back = 0.6 * back + 0.4 * ndimage.gaussian_filter(np.asarray(texture, np.float32), (6, 6, 0))
    colour = rng.uniform(0, 255, 3)
    while np.abs(colour - back.mean((0, 1))).max() < 50:
        colour = rng.uniform(0, 255, 3) if rng.random() < 0.6 else np.full(3, rng.uniform(0, 255))
    shading = Image.fromarray(rng.normal(1, rng.choice([0, 0.15]), (3, 3)).astype(np.float32)).resize(size)
    grain = np.asarray(texture, np.float32)[::-1] - 128
    front = colour * np.asarray(shading)[..., None] + rng.choice([0, 0, 0.15, 0.4]) * grain
    objects = ndimage.label(ndimage.maximum_filter(cover > 0.5, 7))[0] * (cover > 0.5)
    return composite(front, cover, back, rng), Image.fromarray(objects.astype(np.uint8))


def _solid(pen: ImageDraw.ImageDraw, kind: int, centre: np.ndarray, radii: np.ndarray, ink: int) -> None:
    box = [*(centre - radii), *(centre + radii)]
    if kind == 0:
        pen.ellipse(box, ink)
    elif kind < 3:
        pen.rounded_rectangle(box, int(radii.min() * 0.3 * (kind - 1)), ink)
    else:
        pen.regular_polygon((*centre, float(radii.min())), int(kind), fill=ink)


def _plate(side: int, rng: np.random.Generator) -> Image.Image:
    """A solid, a ring or a frame, with holes drilled in it."""
    shape = Image.new("L", (side, side))
    pen, kind, centre = ImageDraw.Draw(shape), rng.choice([0, 0, 1, 1, 2, 3, 5, 6]), np.full(2, side / 2)
    radii = side * rng.uniform(0.3, 0.5, rng.choice([1, 2])) * np.ones(2)
    _solid(pen, kind, centre, radii, 255)
    if rng.random() < 0.45:
        _solid(pen, kind, centre, radii - radii.min() * rng.uniform(0.06, 0.6), 0)
    for _ in range(rng.choice([0, 0, 2, 4, 8])):
        hole = side * np.exp(rng.uniform(-4, -2.1, rng.choice([1, 2]))) * np.ones(2)
        _solid(pen, rng.choice([0, 0, 1, 2]), centre + radii * rng.uniform(-0.75, 0.75, 2), hole, 0)
    return shape


def _wheel(side: int, rng: np.random.Generator) -> Image.Image:
    shape = Image.new("L", (side, side))
    pen, centre = ImageDraw.Draw(shape), np.full(2, side / 2)
    if rng.random() < 0.7:
        pen.ellipse([0, 0, side - 1, side - 1], outline=255, width=int(side * rng.uniform(0.02, 0.12)) + 2)
    width = int(side * rng.uniform(0.008, 0.06)) + 2
    for angle in np.linspace(0, 2 * np.pi, rng.integers(3, 16), endpoint=False):
        pen.line([*centre, *(centre + 0.49 * side * np.array([np.cos(angle), np.sin(angle)]))], 255, width)
    _solid(pen, 0, centre, np.full(2, side * rng.uniform(0.04, 0.25)), 255)
    return shape


def _lettering(side: int, rng: np.random.Generator) -> Image.Image:
    text = "".join(rng.choice(list(string.ascii_letters + "iijj!?&%08"), rng.integers(1, 6)))
    shape, height = Image.new("L", (side, side)), side / (0.4 + 0.65 * len(text))
    bold = int(height * rng.uniform(0, 0.04))
    ImageDraw.Draw(shape).text((side / 2, side / 2), text, 255, ImageFont.load_default(height), "mm", stroke_width=bold)
    return shape
