"""The boxes that JPEG 2000, JPEG XL, AVIF and MP4 files are made of."""

import struct
from collections.abc import Iterator
from io import BytesIO
from typing import BinaryIO


def walk_boxes(file: BinaryIO) -> Iterator[tuple[bytes, int, int]]:
    """Each box's type, and where its content starts and ends. In a cut file the last one ends past the end."""
    size, end = file.seek(0, 2), 0
    while end + 8 <= size:
        start = file.seek(end)
        length, kind = struct.unpack(">I4s", file.read(8))
        length = int.from_bytes(file.read(8)) if length == 1 else length or size - start
        end = start + max(length, 8)
        yield kind, file.tell(), end


def find_boxes(data: bytes, *kinds: bytes) -> list[bytes]:
    """The content of every box of the last type that lies within boxes of the types before it."""
    found = [data]
    for wanted in kinds:
        skip = 4 if wanted == b"meta" else 0  # its version and flags
        found = [
            outer[start + skip : end]
            for outer in found
            for kind, start, end in walk_boxes(BytesIO(outer))
            if kind == wanted
        ]
    return found
