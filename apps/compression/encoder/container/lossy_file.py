"""Making a lossy file: each tile's exceptions first, and then its lossy streams."""

import math
from collections.abc import Sequence
from functools import cache, partial

import numpy as np
from PIL import Image

from sspx import cached_property
from sspx.apps.compression.encoder.container.allocation import Allocator, Part, Rectangle
from sspx.apps.compression.encoder.container.alpha import AlphaRule
from sspx.apps.compression.encoder.container.scaling import shrink, to_plane
from sspx.apps.compression.encoder.container.source import Source
from sspx.apps.compression.encoder.container.tiles import (
    find_exceptions,
    pack_tiles,
    tile_regions,
    tiled,
    write_exceptions,
    write_label_table,
)
from sspx.apps.compression.encoder.encodings import RateTarget
from sspx.apps.compression.encoder.strategy import PRESETS, Preset, choose_preset
from sspx.apps.compression.format.container.file_header import FileHeader
from sspx.apps.compression.format.container.framing import Streams
from sspx.apps.compression.format.container.pixels import in_order
from sspx.apps.compression.format.container.tiling import Box

_SALIENCY_OCTAVES = 3  # errors at the most salient place count 2**this times as much as at the least
_MAX_CACHED_SAMPLES = 1 << 23  # planes are kept between passes if all together have no more
_MAX_ATTEMPTS = 3
_LONG_STREAM = 1 << 21  # bytes; longer ones need no longer lengths in practice
_LARGE_SHRINK, _SMALL_COPY = 16, (10_000, 500_000)  # a quarter of each side; and the pixels that are then left


def _preset(effort: int, header: FileHeader) -> Preset:
    """Shrinking a large picture takes longer than coding its small copy, so that can afford the next effort."""
    coded = header.coded_size((header.shape[0], header.shape[1]))
    is_small_copy = header.shrink >= _LARGE_SHRINK and _SMALL_COPY[0] <= math.prod(coded) <= _SMALL_COPY[1]
    return choose_preset(min(effort + is_small_copy, len(PRESETS) - 1), coded)


class LossyFile:
    """Makes lossy files of one image, with the ranges and the shrinking that a header gives."""

    def __init__(self, source: Source, header: FileHeader, alpha: AlphaRule, is_plain: bool = False) -> None:
        """With `is_plain`, the error in every sample counts, as it does for PSNR."""
        self.source, self.header, self.alpha, self.is_plain = source, tiled(header), alpha, is_plain
        self.boxes = self.header.tiling.boxes()
        places = [(box, bands) for box in self.boxes for bands in header.groups]
        self.places = [place for place in places if self._needs_stream(*place)]
        sizes = [len(bands) * math.prod(header.coded_size(box.size)) for box, bands in self.places]
        load = cache(self._rectangle) if sum(sizes) <= _MAX_CACHED_SAMPLES else self._rectangle
        tunes = ["psnr" if self._is_alpha(bands) else source.tune for _, bands in self.places]
        parts = map(Part, (partial(load, *place) for place in self.places), sizes, tunes)
        self.allocator = Allocator(source, list(parts), _preset(source.effort, header))

    def encode(self, target: RateTarget | float) -> bytes:
        """The file whose lossy streams together meet a target, or are coded at a lambda."""
        return self._pack([encoding.data for encoding in self.allocator.encode(target)])

    def encode_within(self, max_bytes: int) -> bytes | None:
        """The best file found within a budget, if any. The bytes round the streams depend a little on their lengths."""
        length = min(max_bytes // max(len(self.places), 1), _LONG_STREAM)
        room = max_bytes - len(self._pack([bytes(length)] * len(self.places))) + length * len(self.places)
        for _ in range(_MAX_ATTEMPTS):
            if room <= 0:
                break
            data = self.encode(RateTarget(is_size=True, limit=room))
            if len(data) <= max_bytes:
                return data
            room -= 2 * (len(data) - max_bytes)
        return None

    def exceptions_size(self) -> int:
        """The bytes that exceptions take, whatever the target."""
        return sum(len(streams.exceptions) for streams in self._exact_streams)

    def _pack(self, streams: Sequence[bytes]) -> bytes:
        stream_at = dict(zip(self.places, streams, strict=True))
        tiles = [
            exact._replace(lossy=[stream_at.get((box, bands), b"") for bands in self.header.groups])
            for box, exact in zip(self.boxes, self._exact_streams, strict=True)
        ]
        return pack_tiles(self.header, tiles)

    @cached_property
    def _exact_streams(self) -> list[Streams]:
        def write(box: Box) -> Streams:
            return Streams(write_exceptions(*self._exceptions(box)), write_label_table(self.source, box))

        return list(in_order(write, self.boxes, self.source.workers))

    def _exceptions(self, box: Box) -> tuple[np.ndarray, np.ndarray]:
        """A tile's pixels with alpha as it will be stored, and which samples are exceptions."""
        header, pixels = self.header, self.source.image[box.slices]
        is_exception = find_exceptions(self.source, header, pixels)
        if header.has_alpha:
            if self._is_at_peak(pixels[..., -1], header.n_bands - 1):
                is_exception[..., -1] = False
            elif header.depth and header.protected is None:
                pixels = pixels.copy()
                pixels[..., -1], is_exception[..., -1] = self.alpha.apply(pixels[..., -1], self.source.opaque)
        if header.hides_clear:
            is_exception[..., :-1] &= pixels[..., -1:] != 0
        return pixels, is_exception

    def _needs_stream(self, box: Box, bands: range) -> bool:
        """An empty stream stands for the top of the range, which is all that opaque alpha needs."""
        if self.header.has_labels and not bands.start:
            return True
        if not self._is_alpha(bands):
            return any(low < high for low, high in map(self.header.range_of, bands))
        is_opaque = self._is_at_peak(self.source.image[box.slices][..., -1], bands.start)
        return not (is_opaque or self._exceptions(box)[1][..., -1].all())

    def _rectangle(self, box: Box, bands: range) -> Rectangle:
        header, source = self.header, self.source
        pixels, is_exception = self._exceptions(box)
        matters = ~is_exception[..., bands.start : bands.stop]
        weights = np.ones(box.size, np.float32)
        if self._is_alpha(bands):  # clear and opaque continue the soft samples better than any filling would
            low, high = header.range_of(bands.start)
            weights *= matters[..., 0]
            matters = (pixels[..., -1:] >= low) & (pixels[..., -1:] <= high)
        elif header.has_alpha and not self.is_plain:
            weights *= np.nan_to_num(pixels[..., -1] / (source.opaque or 1)).clip(0, 1)
            matters &= pixels[..., -1:] != 0
        if matters.all():
            planes = [to_plane(header, band, pixels[..., band], None) for band in bands]
        else:
            planes = [to_plane(header, band, pixels[..., band], matters[..., band - bands.start]) for band in bands]
            weights *= matters.any(2)
        if source.saliency is not None:
            weights *= 2 ** (_SALIENCY_OCTAVES * (source.saliency[box.slices] - 1))
        return Rectangle(
            np.stack(planes),
            None if weights.min() == 1 else shrink(header, weights, Image.Resampling.BOX).clip(0, 1),
            None if bands.start else tile_regions(source, box),
        )

    def _is_alpha(self, bands: range) -> bool:
        return self.header.has_alpha and bands.stop == self.header.n_bands

    def _is_at_peak(self, values: np.ndarray, band: int) -> bool:
        peak = self.header.range_of(band)[1]
        return bool(peak > 0 and (values == peak).all())
