"""AVIF. Pillow decodes 8 bits and imagecodecs more; neither reports the colour's code points."""

import functools
import struct
from dataclasses import replace
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL import Image

from sspx.files.meaning import Cicp, Meaning, alpha_by_count, peak_of
from sspx.files.readers import pillow
from sspx.files.readers.boxes import find_boxes
from sspx.files.readers.decoding import Frames, check_size

_HIGH_DEPTH, _TWELVE_BITS = 0x40, 0x20  # flags in the third byte of av1C


def open_frames(file: BinaryIO) -> Frames:
    """A still or an animation. Writers list the main picture's properties before those of alpha and gain maps."""
    data, picture = file.read(), Image.open(file)
    frames = pillow.frames_of(picture)
    colours, settings = (find_boxes(data, b"meta", b"iprp", b"ipco", kind) for kind in (b"colr", b"av1C"))
    cicp = next((Cicp(*struct.unpack_from(">HH", box, 4)) for box in colours if box.startswith(b"nclx")), Cicp())
    flags = settings[0][2] if settings else 0
    depth = 12 if flags & _TWELVE_BITS else 10 if flags & _HIGH_DEPTH else 8

    def describe(index: int) -> Meaning:
        alpha = alpha_by_count(len(picture.getbands()))
        return replace(frames.describe(index), cicp=cicp, peak=peak_of(depth), alpha=alpha)

    @functools.cache
    def deep_frames() -> np.ndarray:
        """All at once: asked for one frame of a sequence, imagecodecs 2026.3 corrupts memory."""
        check_size(frames.total * picture.height, picture.width)
        decoded = imagecodecs.avif_decode(data)
        return decoded if frames.total > 1 else decoded[None]

    return frames._replace(describe=describe, decode=frames.decode if depth == 8 else lambda i: deep_frames()[i])
