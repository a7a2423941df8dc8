"""JPEG, WebP, GIF, BMP and whatever else Pillow reads at its full depth."""

from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from sspx.files.exif import orientation_of
from sspx.files.meaning import Meaning, alpha_by_count
from sspx.files.raster import Raster
from sspx.files.readers.decoding import Frames, RefusalError, check_size

# Formats whose further frames are previews, depth maps or layers of the first.
_ONE_PICTURE = {"MPO", "PSD"}
_STORED_MODES = {"1", "L", "LA", "P", "PA", "RGB", "RGBA", "CMYK", "I", "F", "I;16", "I;16B", "I;16L"}
_UNTIMED_SECONDS = 0.1  # what browsers give a frame of 10 ms or less
_GIF_TAIL_BYTES = 1024
_UNSET_DENSITIES = ((1, 1), (72, 72), (96, 96))  # what writers of JPEG fill in
_OTHER_METADATA = {"xmp": "XMP", "photoshop": "IPTC", "comment": "comments"}  # by their keys in Pillow's `info`


def open_frames(file: BinaryIO) -> Frames:
    """Pillow gets the open file: given a name, it scrambles uncompressed TIFFs that lie on their side."""
    file.seek(0)
    picture = Image.open(file)
    frames = frames_of(picture)
    if picture.format == "GIF":  # it states no count, so a cut between frames shows only by the missing trailer
        position = file.tell()
        file.seek(max(0, file.seek(0, 2) - _GIF_TAIL_BYTES))
        if b"\0;" not in file.read() and (frames.total > 1 or "loop" in picture.info):
            raise EOFError(f"it ends after {frames.total} frames, with no trailer")
        file.seek(position)
    return frames


def frames_of(picture: Image.Image) -> Frames:
    """The frames of an open picture, without the still that an APNG keeps for viewers that cannot animate."""
    hidden = int(bool(picture.info.get("default_image")))
    total = 1 if picture.format in _ONE_PICTURE else getattr(picture, "n_frames", 1)

    def seek(index: int) -> Image.Image:
        if total > 1:
            picture.seek(index + hidden)
        return picture

    def seconds(index: int) -> float:
        check_size(picture.height, picture.width)
        seek(index).load()  # WebP and AVIF learn a frame's duration only by decoding it
        milliseconds = picture.info.get("duration") or 0
        return milliseconds / 1000 if milliseconds > (10 if picture.format == "GIF" else 0) else _UNTIMED_SECONDS

    timed = picture.format in ("GIF", "PNG", "WEBP", "AVIF") and total > 1
    return Frames(
        total - hidden,
        lambda index: _describe(seek(index)),
        lambda index: _decode(seek(index)),
        seconds if timed else None,
    )


def raster_from_pillow(picture: Image.Image) -> Raster:
    """The samples of a Pillow image, which are not turned, with its palette, transparency and colour profile.

    Examples
    --------
    >>> raster_from_pillow(Image.new("1", (3, 2))).meaning.peak
    1
    """
    picture.load()
    samples = np.atleast_3d(_samples(picture))
    samples = samples.astype(samples.dtype.newbyteorder("="), copy=False)
    return Raster(samples, replace(_describe(picture), orientation=1, lossy=False))


def _mode_to_read(picture: Image.Image) -> str:
    """The picture's own mode, unless it is an unusual one or has a transparent colour, which becomes alpha."""
    if picture.mode == "P" or (picture.mode in _STORED_MODES and "transparency" not in picture.info):
        return picture.mode
    return ("L" if picture.mode in ("1", "L") else "RGB") + "A" * picture.has_transparency_data


def _describe(picture: Image.Image) -> Meaning:
    mode, info = _mode_to_read(picture), picture.info
    converted = picture.mode in ("LAB", "HSV")
    raw_exif = "".join(info.get("Raw profile type exif", "").split("\n")[3:])  # ImageMagick's way in PNG
    other = [name for key, name in _OTHER_METADATA.items() if info.get(key)]
    other += ["the resolution"] * (info.get("jfif_unit") in (1, 2) and info["jfif_density"] not in _UNSET_DENSITIES)
    other += ["further pictures"] * (picture.format in _ONE_PICTURE and getattr(picture, "n_frames", 1) > 1)
    return Meaning(
        model="CMYK" if mode == "CMYK" else "converted" if converted else "direct",
        palette=_palette(picture) if mode in ("P", "PA") else None,
        peak=1 if mode == "1" else None,
        alpha=None if mode == "CMYK" else alpha_by_count(Image.getmodebands(mode)),
        profile=None if converted else info.get("icc_profile"),
        lossy=picture.format in ("JPEG", "MPO"),
        orientation=1 if picture.format == "TIFF" else orientation_of(picture),  # Pillow turns TIFFs itself
        exif=info.get("exif") or bytes.fromhex(raw_exif),
        other_metadata=tuple(other),
    )


def _palette(picture: Image.Image) -> np.ndarray:
    """The colours of the indices, as Pillow would expand them."""
    indices = Image.frombytes("P", (256, 1), bytes(range(256)))
    if palette := picture.palette:
        indices.putpalette(palette.palette, palette.rawmode or palette.mode)
    if "transparency" in picture.info:
        indices.info["transparency"] = picture.info["transparency"]
    length = len(indices.getpalette() or ()) // 3 or 256
    if isinstance(clear := picture.info.get("transparency"), int):  # a GIF's may lie past its colours
        length = max(length, clear + 1)
    return np.asarray(indices.convert("RGBA" if indices.has_transparency_data else "RGB"))[0, :length]


def _decode(picture: Any) -> np.ndarray:
    check_size(picture.height, picture.width)
    deep = any(tile[0] == "SGI16" or ";16B" in str(tile[3]) for tile in picture.tile)
    if deep and not picture.mode.startswith("I"):
        raise RefusalError(f"this kind of 16-bit {picture.format} file can be read at 8 bits only; save it as TIFF")
    return _samples(picture)


def _samples(picture: Image.Image) -> np.ndarray:
    mode = _mode_to_read(picture)
    samples = np.asarray(picture if mode == picture.mode else picture.convert(mode))
    return samples.astype(np.uint8) if mode == "1" else samples
