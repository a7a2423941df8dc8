"""Exceptions: samples that are stored exactly, beside a coding that would change them.

They are such things as NaN, no-data, hot pixels, and clear and opaque alpha. A tile has a table of their values, and
maps that point into it. Bands whose exceptions are alike share a map.
"""

from typing import NamedTuple

import numpy as np

from sspx.apps.compression.format.container.fields import Fields, malformed
from sspx.apps.compression.format.container.file_header import FileHeader
from sspx.apps.compression.format.container.tiling import Box
from sspx.apps.compression.format.samples.stream import decode_samples


class Exceptions(NamedTuple):
    """The exceptions of one tile. Both kinds of index count from 1, and 0 stands for none."""

    values: np.ndarray
    map_of_band: list[int]
    maps: np.ndarray  # (H, W, number of maps) indices into `values`

    def coded_pixels(self) -> np.ndarray | None:
        """Where some band has no exception, or None if that is everywhere by the bands alone."""
        return self.maps.min(2) == 0 if all(self.map_of_band) else None

    def apply(self, pixels: np.ndarray, window: Box) -> None:
        """Overwrite the samples of `pixels`, which show a window of the tile."""
        for band, number in enumerate(self.map_of_band):
            if number:
                indices = self.maps[..., number - 1][window.slices]
                is_exception = indices > 0
                pixels[..., band][is_exception] = self.values[indices[is_exception] - 1]


def read_exceptions(header: FileHeader, stream: bytes, size: tuple[int, int], is_cut: bool) -> Exceptions | None:
    """None if the stream is empty, or is cut before its maps."""
    if not stream:
        return None
    fields = Fields(stream)
    try:
        values = np.frombuffer(fields.take(fields.varint() * header.dtype.itemsize), header.dtype.newbyteorder(">"))
        map_of_band = [fields.varint() for _ in range(header.n_bands)]
    except EOFError:
        if is_cut:
            return None
        raise malformed("table of exceptions") from None
    if not 0 < max(map_of_band) <= header.n_bands:
        raise malformed("table of exceptions")
    maps = decode_samples(bytes(fields.rest), (*size, max(map_of_band)), is_cut=is_cut)
    if len(maps) < size[0]:
        maps = np.pad(maps, ((0, size[0] - len(maps)), (0, 0), (0, 0)))
    return Exceptions(values.astype(header.dtype), map_of_band, np.minimum(maps, len(values), out=maps))
