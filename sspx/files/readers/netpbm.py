"""PGM and PPM, whose samples Pillow would rescale by their maxval."""

import re
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from sspx.files.meaning import Meaning
from sspx.files.readers.decoding import Frames, check_size


def open_frames(file: BinaryIO) -> Frames:
    """Pillow parses the header. The samples after it are decimal text, bytes or big-endian pairs of bytes."""
    picture: Any = Image.open(file)
    codec, _, offset, arguments = picture.tile[0]
    maxval = arguments[-1] if codec != "raw" else 65535 if picture.mode == "I" else 255
    shape, dtype = (picture.height, picture.width, len(picture.getbands())), np.dtype(">u2" if maxval > 255 else "u1")

    def decode(_: int) -> np.ndarray:
        check_size(*shape[:2])
        file.seek(offset)
        count = shape[0] * shape[1] * shape[2]
        if codec == "ppm_plain":
            samples = np.fromstring(re.sub(rb"#[^\r\n]*", b"", file.read()), np.int64, sep=" ")[:count]
        else:
            samples = np.fromfile(file, dtype, count)
        if samples.size < count:
            raise EOFError(f"it has {samples.size:,} of its {count:,} samples")
        if samples.min() < 0 or samples.max() > maxval:
            raise ValueError(f"it has samples outside 0 to its maxval, {maxval}")
        return samples.astype(dtype, copy=False).reshape(shape)

    return Frames(1, lambda _: Meaning(peak=None if maxval in (255, 65535) else maxval), decode)
