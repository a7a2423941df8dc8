"""NumPy's ``.npy``, which declares nothing but a shape and a type."""

from typing import BinaryIO

import numpy as np

from sspx.files.meaning import Meaning
from sspx.files.readers.decoding import Frames, RefusalError, check_size
from sspx.inputs.gate import seems_channels_first


def open_frames(file: BinaryIO) -> Frames:
    """An image, or frames of shape (T, H, W, C)."""
    array = np.load(file.name, mmap_mode="r")
    if array.ndim not in (2, 3, 4) or not array.size or array.dtype.kind not in "biuf":
        raise RefusalError(f"an image is real numbers of shape (H, W) or (H, W, C), got {array.dtype} of {array.shape}")
    frames = array if array.ndim == 4 else np.atleast_3d(array)[None]

    def decode(index: int) -> np.ndarray:
        if array.ndim == 3 and seems_channels_first(array.shape):
            raise RefusalError(
                f"its shape {array.shape} seems to have the channels first; save it as (H, W, C), as (1, H, W, C) if "
                "that is its order already, or as (T, H, W, 1) for grey frames"
            )
        check_size(*frames.shape[1:3])
        return np.array(frames[index])

    return Frames(len(frames), lambda _: Meaning(alpha="assumed" if frames.shape[3] in (2, 4) else None), decode)
