"""NumPy's ``.npy``, which declares nothing but a shape and a type."""

from pathlib import Path
from typing import BinaryIO

import numpy as np

from sspx.files.meaning import Meaning
from sspx.files.readers.decoding import Frames, RefusalError, check_size, decoding
from sspx.inputs.gate import seems_channels_first

_MAX_COLOURS = 4


def open_frames(file: BinaryIO) -> Frames:
    """An image, or frames of shape (T, H, W, C)."""
    array = np.load(file.name, mmap_mode="r")
    if array.ndim not in (2, 3, 4) or not array.size or array.dtype.kind not in "biuf":
        raise RefusalError(f"an image is real numbers of shape (H, W) or (H, W, C), got {array.dtype} of {array.shape}")
    frames = array if array.ndim == 4 else np.atleast_3d(array)[None]

    def decode(index: int) -> np.ndarray:
        if array.ndim == 3 and seems_channels_first(array.shape):
            raise RefusalError(
                f"its shape {array.shape} seems to have the channels first; save it as (H, W, C), or as "
                "(1, H, W, C) if that is its order already"
            )
        check_size(*frames.shape[1:3])
        return np.array(frames[index])

    return Frames(len(frames), lambda _: Meaning(alpha="assumed" if frames.shape[3] in (2, 4) else None), decode)


def grey_frames(path: Path) -> np.ndarray | None:
    """The array if, as a clip, it can only be (T, H, W) and not a single frame in colour; otherwise None."""
    with decoding(path):
        array = np.load(path, mmap_mode="r")
    return array if array.ndim == 3 and array.size and array.shape[2] > _MAX_COLOURS else None
