"""Making a file in which every sample is within `max_error` of the original, and so a lossless one."""

import math
from dataclasses import replace

import numpy as np

from sspx import cached_property
from sspx.apps.compression.encoder.container.scaling import shared_ranges, to_plane
from sspx.apps.compression.encoder.container.source import Source
from sspx.apps.compression.encoder.container.tiles import (
    find_exceptions,
    pack_tiles,
    tile_regions,
    tiled,
    write_exceptions,
    write_label_table,
)
from sspx.apps.compression.encoder.picture import encode_lossy, lambda_for_quality
from sspx.apps.compression.encoder.samples.stream import encode_samples, estimate_samples_size
from sspx.apps.compression.encoder.strategy import PRESETS
from sspx.apps.compression.format.container.file_header import Coding, FileHeader, is_valid_range
from sspx.apps.compression.format.container.framing import Streams
from sspx.apps.compression.format.container.pixels import in_order
from sspx.apps.compression.format.container.tiling import Box
from sspx.apps.compression.format.container.values import to_words

_MAX_LEVEL, _MAX_BOUND = 2**32 - 1, 2**900
_MODEL_QUALITY = 10  # low, as a lossy stream beside the samples is only there for `read_model`
_ROUNDING_ULPS = 6  # units in the last place that a float may move, as it is scaled both ways, rounded and protected
_ESTIMATED_TILES = 6


class BoundedFile:
    """Makes the file of one image for one `max_error`."""

    def __init__(self, source: Source, max_error: float) -> None:
        self.source, self.header = source, tiled(_choose_coding(source, max_error))
        self.boxes = self.header.tiling.boxes()
        self._data: bytes | None = None

    @cached_property
    def estimated_size(self) -> int:
        """Quickly and roughly, the bytes of the lossless samples."""
        some = self.boxes[:: len(self.boxes) // _ESTIMATED_TILES + 1]
        size = sum(estimate_samples_size(*self._numbers(box)[:2]) for box in some)
        return size * math.prod(self.header.shape[:2]) // sum(math.prod(box.size) for box in some)

    def encode(self) -> bytes:
        """The file."""
        data = self.encode_within(None)
        assert data is not None
        return data

    def encode_within(self, limit: int | None) -> bytes | None:
        """The file, or None as soon as it is known to take more than `limit` bytes."""
        if self._data is None:
            tiles: list[Streams] = []

            def write(box: Box) -> Streams | None:
                return self._tile(box, limit and limit - sum(len(tile.samples) for tile in tiles))

            for streams in in_order(write, self.boxes, self.source.workers):
                if streams is None:
                    return None
                tiles.append(streams)
                if limit is None:
                    self.source.progress(len(tiles) / len(self.boxes))
            self._data = pack_tiles(self.header, tiles)
        return self._data if limit is None or len(self._data) <= limit else None

    def _tile(self, box: Box, limit: int | None) -> Streams | None:
        source, header = self.source, self.header
        numbers, valid, is_exception = self._numbers(box)
        max_error = 0 if header.dtype.kind == "f" else int(header.max_error)
        progress = source.progress if limit is None and len(self.boxes) == 1 else None
        coded = encode_samples(numbers, max_error, valid=valid, limit=limit, progress=progress)
        if coded is None:
            return None
        exceptions = b"" if is_exception is None else write_exceptions(source.image[box.slices], is_exception)
        return Streams(exceptions, write_label_table(source, box), self._model(box), coded[0])

    def _numbers(self, box: Box) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
        """A tile's words or levels, the pixels for which they are coded, and the samples that are exceptions."""
        header, pixels = self.header, self.source.image[box.slices]
        if header.coding == Coding.BITS:
            return to_words(pixels), None, None
        (low, high), protected = header.range_of(0), header.protected
        is_exception = find_exceptions(self.source, header, pixels)
        if header.dtype.kind != "f" and header.max_error and protected is not None and low < float(protected) < high:
            # This value may be decoded as the protected one, and would then be moved one step too far.
            is_exception |= pixels == int(protected) - int(header.max_error)
        inside = np.where(np.isfinite(pixels), pixels, header.dtype.type(low)).astype(float).clip(low, high)
        levels = np.rint((inside - low) / header.step).astype(np.uint32)
        return levels, ~is_exception.min(2) if is_exception.any((0, 1)).all() else None, is_exception

    def _model(self, box: Box) -> list[bytes]:
        """The lossy stream that carries the user's partition, if there is one."""
        if not self.header.has_labels:
            return []
        pixels, (low, high) = self.source.image[box.slices], self.header.range_of(0)
        planes = [
            to_plane(self.header, band, pixels[..., band], (pixels[..., band] >= low) & (pixels[..., band] <= high))
            for band in self.header.groups[0]
        ]
        rd_lambda, regions = lambda_for_quality(_MODEL_QUALITY, "psnr"), tile_regions(self.source, box)
        return [encode_lossy(np.stack(planes), rd_lambda, tune="psnr", preset=PRESETS[0], regions=regions).data]


def _choose_coding(source: Source, max_error: float) -> FileHeader:
    """Levels where they can keep the bound and save something, and otherwise the samples' own bits."""
    header, dtype = source.header, source.image.dtype
    if not source.can_be_lossy:
        return replace(header, coding=Coding.BITS, ranges=((0.0, 1.0),) * header.has_labels)
    if max_error:
        ranges = shared_ranges(source)
        low, high = replace(header, ranges=ranges).range_of(0)
        if dtype.kind == "f":
            max_error = float(min(max_error, _MAX_BOUND))
            spacing = max(float(np.finfo(dtype).eps) * max(-low, high), float(np.finfo(dtype).smallest_subnormal))
            step = 2 * (max_error - _ROUNDING_ULPS * spacing)
        else:
            step, max_error = 1, math.floor(min(max_error, high - low))
        if max_error and step > 0 and high - low <= _MAX_LEVEL * step:
            return replace(header, coding=Coding.LEVELS, ranges=ranges, step=step, max_error=max_error)
    if (dtype.kind == "f" or dtype.itemsize == 8) and (whole := _whole_range(source)):
        return replace(header, coding=Coding.LEVELS, ranges=(whole,))
    return replace(header, coding=Coding.BITS, ranges=shared_ranges(source) if header.has_labels else ())


def _whole_range(source: Source) -> tuple[float, float] | None:
    """The range of a wide type's values, if they are whole numbers that fit in 32 bits."""
    low, high = source.shared_range
    if source.header.protects_zero:
        low, high = min(low, 0), max(high, 0)
    if high - low > _MAX_LEVEL or not is_valid_range(low, high, np.dtype(np.int64)):
        return None
    is_whole = source.image.dtype.kind != "f" or all(
        np.array_equal(finite := strip[np.isfinite(strip)], np.rint(finite)) for strip in source.strips()
    )
    return (low, high) if is_whole else None
