"""Training pictures with their objects: DUTS-TR as it is, reframed and recombined, and BSDS500's segments."""

import io
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from drawings import backdrop, composite, drawing
from PIL import Image, ImageOps
from scipy import ndimage

import sspx

HELD_OUT = 35  # one DUTS-TR image in this many is kept for validation and for calibrating the confidence
FRAGMENT = 0.12  # a piece of a mask this small beside the largest is a part of its neighbour, not an object


class Picture(NamedTuple):
    image: Image.Image
    objects: Image.Image  # 0 for the background, and a number for each thing that a click can select

    def view(self, size: tuple[int, int], box: tuple[float, ...] | None = None) -> "Picture":
        """A (left, top, right, bottom) box at a new (width, height). Each object's outline is resampled smoothly."""
        objects, resized = np.asarray(self.objects), np.zeros(size[::-1], np.uint8)
        for number in np.unique(objects[objects > 0]):
            cover = Image.fromarray(np.uint8(255) * (objects == number)).resize(size, Image.Resampling.BILINEAR, box)
            resized[np.asarray(cover) > 127] = number
        return Picture(self.image.resize(size, Image.Resampling.BICUBIC, box), Image.fromarray(resized))

    def mirrored(self) -> "Picture":
        return Picture(*map(ImageOps.mirror, self))


@cache
def duts_files(duts: Path, held_out: bool = False) -> list[Path]:
    files = sorted((duts / "DUTS-TR-Image").glob("*.jpg"))
    return [file for index, file in enumerate(files) if (index % HELD_OUT == 0) == held_out]


def read_duts(file: Path) -> Picture:
    """A photograph, with each separate piece of its mask as an object."""
    mask = np.asarray(Image.open(file.parent.parent / "DUTS-TR-Mask" / f"{file.stem}.png").convert("L")) > 127
    pieces = ndimage.label(ndimage.maximum_filter(mask, 3))[0] * mask
    areas = np.bincount(pieces.ravel(), mask.ravel())
    whole = (areas > FRAGMENT * areas.max())[pieces]
    if (whole != mask).any():
        nearest = ndimage.distance_transform_edt(~whole, return_distances=False, return_indices=True)
        pieces = pieces[tuple(nearest)] * mask
    return Picture(Image.open(file).convert("RGB"), Image.fromarray(pieces.astype(np.uint8)))


def random_duts(duts: Path, rng: np.random.Generator) -> Picture:
    while True:
        picture = read_duts(duts_files(duts)[rng.integers(len(duts_files(duts)))])
        if picture.objects.getbbox():
            return picture


def random_bsds(bsds: Path, rng: np.random.Generator) -> Picture:
    """A training image, with the segments that one person drew as its objects."""
    files = sorted((bsds / "images/train").glob("*.jpg"))
    file = files[rng.integers(len(files))]
    people = sspx.read_ground_truth(bsds / f"groundTruth/train/{file.stem}.mat")
    segments = np.minimum(people[rng.integers(len(people))], 255).astype(np.uint8)
    return Picture(Image.open(file).convert("RGB"), Image.fromarray(segments))


def cropped(picture: Picture, rng: np.random.Generator, least: float = 0.55) -> Picture:
    """A random part, at least this share of each side."""
    size = picture.image.size * rng.uniform(least, 1, 2)
    corner = (picture.image.size - size) * rng.random(2)
    return Picture(*(layer.crop((*corner, *(corner + size))) for layer in picture))


def close_up(picture: Picture, rng: np.random.Generator) -> Picture:
    """The objects with a margin round them, as the second look at a small subject sees them."""
    if picture.objects.getbbox() is None:
        return picture
    corners = np.reshape(picture.objects.getbbox(), (2, 2))
    size = corners[1] - corners[0]
    margins = rng.uniform(0.08, 0.45, (2, 2)) * (size + size.max()) / 2 + 4
    box = np.clip(corners + margins * [[-1], [1]], 0, picture.image.size).astype(int)
    return Picture(*(layer.crop(box.ravel().tolist()) for layer in picture))


def pasted(picture: Picture, donor: Picture, rng: np.random.Generator) -> Picture:
    """The donor's objects, as one more object in front of a picture."""
    donor = Picture(*(layer.crop(donor.objects.getbbox()) for layer in donor))
    scale = rng.uniform(0.25, 0.8) * min(np.divide(picture.image.size, donor.image.size))
    donor = donor.view(tuple(np.maximum(np.multiply(donor.image.size, scale), 8).astype(int).tolist()))
    room = np.subtract(picture.image.size, donor.image.size)
    corner = tuple((room * rng.uniform(-0.05, 1.05, 2)).astype(int).tolist())
    mask = np.asarray(donor.objects) > 0
    cover = ndimage.gaussian_filter(255 * mask.astype(np.float32), rng.uniform(0.4, 1)).astype(np.uint8)
    image, objects = (layer.copy() for layer in picture)
    image.paste(donor.image, corner, Image.fromarray(cover))
    objects.paste(min(objects.getextrema()[1] + 1, 255), corner, Image.fromarray(mask))
    return Picture(image, objects)


def in_studio(donor: Picture, rng: np.random.Generator) -> Picture:
    """A photograph's objects before a plain backdrop, as in a catalogue."""
    cover = (np.asarray(donor.objects) > 0).astype(np.float32)
    return Picture(composite(np.asarray(donor.image), cover, backdrop(donor.image.size, rng), rng), donor.objects)


def recoloured(picture: Picture, rng: np.random.Generator) -> Picture:
    """Another exposure, white balance and saturation; sometimes grey."""
    image = np.asarray(picture.image, np.float32) / 255
    grey = image.mean(-1, keepdims=True)
    image = grey + (image - grey) * (0 if rng.random() < 0.1 else rng.uniform(0.6, 1.3))
    gain = np.exp(rng.normal(0, 0.03, 3) + rng.normal(0, 0.12)).astype(np.float32)
    image = (image * gain).clip(0, 1) ** np.float32(np.exp(rng.normal(0, 0.15)))
    return picture._replace(image=Image.fromarray(np.rint(255 * image).astype(np.uint8)))


def random_picture(duts: Path, bsds: Path, kind: str, rng: np.random.Generator) -> Picture:
    """A picture of one of the kinds "whole", "close", "pasted", "segments", "drawing" and "studio"."""
    if kind == "segments":
        return cropped(random_bsds(bsds, rng), rng)
    picture = random_duts(duts, rng)
    if kind == "drawing":
        return Picture(*drawing(picture.image, rng))
    if kind == "pasted":
        return pasted(picture, picture.mirrored() if rng.random() < 0.3 else random_duts(duts, rng), rng)
    return picture if kind == "whole" else {"close": close_up, "studio": in_studio}[kind](picture, rng)


def encoded(layer: Image.Image, kind: str, **options: object) -> bytes:
    file = io.BytesIO()
    layer.save(file, kind, **options)
    return file.getvalue()
