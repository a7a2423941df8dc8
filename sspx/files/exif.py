"""EXIF blocks, which cameras and editors often write with odd tags, and the eight orientations."""

import contextlib

import numpy as np
from PIL import ExifTags, Image

_DIRECTORIES = (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo, ExifTags.IFD.Interop)
# In a TIFF, EXIF shares a directory with the tags that lay out the pixels. These are about the picture: its names and
# description, its camera, resolution, software, time, artist, rating, copyright, and Windows' title to subject.
_DESCRIPTIVE_TAGS = {269, 270, 271, 272, 282, 283, 285, 296, 305, 306, 315, 316, 18246, 33432, *range(40091, 40096)}
_TIFF_EXIF_TAGS = _DESCRIPTIVE_TAGS.union(_DIRECTORIES)


def turn_upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Apply one of EXIF's eight orientations."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def turn_back(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Undo `turn_upright`. The two quarter turns undo each other, and the other six undo themselves."""
    return turn_upright(pixels, {6: 8, 8: 6}.get(orientation, orientation))


def orientation_of(source: Image.Image | bytes) -> int:
    """The orientation in a picture's header or an EXIF block. As in viewers, one that cannot be read is upright."""
    with contextlib.suppress(Exception):
        if isinstance(source, bytes):
            (exif := Image.Exif()).load(source)
        else:  # PNG's own getexif would decode every pixel to look further
            exif = Image.Image.getexif(source)
        if (orientation := exif.get(ExifTags.Base.Orientation, 1)) in range(1, 9):
            return int(orientation)
    return 1


def tiff_exif(source: Image.Exif) -> Image.Exif:
    """The part of a directory that is EXIF's, and not the layout of a TIFF's pixels."""
    kept = Image.Exif()
    kept.update(_writable_tags(source, {tag: source[tag] for tag in source.keys() & _TIFF_EXIF_TAGS}, ()))
    return kept


def without_orientation(block: bytes) -> bytes:
    """An EXIF block for the upright picture. Tags of a type that the standard does not allow are left out too."""
    source, kept = Image.Exif(), Image.Exif()
    with contextlib.suppress(Exception):  # not EXIF at all
        source.load(block)
        kept.update(_writable_tags(source, dict(source), ()))
    kept.pop(ExifTags.Base.Orientation, None)
    return kept.tobytes() if kept else b""


def with_orientation(block: bytes, orientation: int) -> bytes:
    """A block from `without_orientation`, for a picture whose rows are not upright."""
    exif = Image.Exif()
    exif.load(block)
    exif[ExifTags.Base.Orientation] = orientation
    return exif.tobytes()


def _writable_tags(source: Image.Exif, tags: dict, parents: tuple[int, ...]) -> dict:
    kept = {}
    for tag, value in tags.items():
        with contextlib.suppress(Exception):  # Pillow raises whatever its packing of that type raises
            if tag in _DIRECTORIES and tag not in parents:
                value = _writable_tags(source, source.get_ifd(tag), (*parents, tag))
            nested = {tag: value}
            for parent in reversed(parents):
                nested = {parent: nested}
            trial = Image.Exif()
            trial.update(nested)
            trial.tobytes()
            kept[tag] = value
    return kept
