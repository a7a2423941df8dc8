"""The reader through which `sspx.read_image`, its kin and every command take an .sspx file."""

from dataclasses import replace
from typing import BinaryIO

import numpy as np

from sspx.apps.compression.decoding import header_of, max_pixels_for, users_sections
from sspx.apps.compression.format.container.file_header import Coding
from sspx.apps.compression.format.errors import FormatError
from sspx.apps.compression.rasters import decompress_raster, read_meaning, with_exif_orientation
from sspx.files import Frames, RefusalError, check_size, turn_back


def open_frames(file: BinaryIO) -> Frames:
    """The one picture of a file."""
    data = file.read()
    try:
        header, meaning = header_of(data, partial=False), with_exif_orientation(read_meaning(data))
    except FormatError as error:
        raise RefusalError(str(error)) from None
    unread = users_sections(header.sections).keys() - {"exif", "icc_profile"}
    other = tuple(f"the metadata {name!r}" for name in sorted(unread)) + ("the partition",) * header.has_labels
    meaning = replace(meaning, lossy=header.coding == Coding.LOSSY, other_metadata=other)

    def decode(_: int) -> np.ndarray:
        check_size(*header.shape[:2])
        try:
            return turn_back(decompress_raster(data, max_pixels=max_pixels_for(data)).samples, meaning.orientation)
        except FormatError as error:
            raise RefusalError(str(error).replace("raise that", "raise that in `decompress`")) from None

    return Frames(1, lambda _: meaning, decode)
