"""Decoding the tiles of a version 2 file, and joining them into an image."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from sspx.apps.compression.format.container.enlargement import enlarge
from sspx.apps.compression.format.container.exceptions import read_exceptions
from sspx.apps.compression.format.container.file_header import Coding, FileHeader
from sspx.apps.compression.format.container.framing import Tile, open_tile
from sspx.apps.compression.format.container.tiling import Box
from sspx.apps.compression.format.container.values import LOSSY_PEAK, dequantise, from_words
from sspx.apps.compression.format.lossy import decode_lossy
from sspx.apps.compression.format.samples.stream import decode_samples

Item = TypeVar("Item")
Result = TypeVar("Result")

_STRIP_PIXELS = 1 << 18  # enlarged at a time: enough to spread the cost of the taps, and little memory


def decode_pixels(header: FileHeader, tiles: Sequence[Tile], box: Box, workers: int) -> np.ndarray:
    """The (H, W, C) pixels inside `box`. Only the tiles that it touches are read."""
    touched = [tile for tile in tiles if min((tile.box & box).size) > 0]
    decoded = in_order(lambda tile: _decode_tile(header, tile, (tile.box & box).within(tile.box)), touched, workers)
    if len(touched) == 1:
        (image,) = decoded
    else:
        image = np.empty((*box.size, header.n_bands), header.dtype)
        for tile, pixels in zip(touched, decoded, strict=True):
            place = image[(tile.box & box).within(box).slices]
            if header.overlap and tile.data:
                _cross_fade(header, tile.box, (tile.box & box).within(tile.box), place, pixels)
            place[:] = pixels
    if header.hides_clear:
        np.copyto(image[..., :-1], header.dtype.type(0), where=image[..., -1:] == 0)
    return image


def in_order(function: Callable[[Item], Result], items: Sequence[Item], workers: int) -> Iterator[Result]:
    """Like `map`, on several threads."""
    if min(workers, len(items)) <= 1:
        yield from map(function, items)
    else:
        with ThreadPoolExecutor(workers, thread_name_prefix="sspx") as pool:
            yield from pool.map(function, items)


def _decode_tile(header: FileHeader, tile: Tile, window: Box) -> np.ndarray:
    """The pixels of a window, which is counted from the tile's corner. Those that did not arrive are no-data, or 0."""
    pixels, size = np.empty((*window.size, header.n_bands), header.dtype), tile.box.size
    if tile.is_cut:
        pixels[:] = 0 if header.no_data is None else header.no_data
        if not tile.data:
            return pixels
    streams = open_tile(header, tile)
    exceptions = read_exceptions(header, streams.exceptions, size, tile.is_cut)
    if header.coding == Coding.LOSSY:
        for bands, stream in zip(header.groups, streams.lossy, strict=True):
            shape = (len(bands), *header.coded_size(size))
            planes = decode_lossy(stream, shape, is_cut=tile.is_cut) if stream else np.full(shape, LOSSY_PEAK, "f4")
            for band, plane in zip(bands, planes, strict=True):
                _draw(header, band, plane, size, window, pixels[..., band])
    else:
        n_words = 2 if header.coding == Coding.BITS and header.dtype.itemsize == 8 else 1
        valid = exceptions.coded_pixels() if exceptions else None
        numbers = decode_samples(streams.samples, (*size, n_words * header.n_bands), valid=valid, is_cut=tile.is_cut)
        arrived = numbers[window.slices]
        if header.coding == Coding.BITS:
            pixels[: len(arrived)] = from_words(arrived, header.dtype)
        else:
            for band in range(header.n_bands):
                dequantise(header, band, arrived[..., band], pixels[: len(arrived), :, band])
    if exceptions:
        exceptions.apply(pixels, window)
    return pixels


def _draw(
    header: FileHeader, band: int, plane: np.ndarray, size: tuple[int, int], window: Box, out: np.ndarray
) -> None:
    """Turn a window of a lossy plane into samples."""
    if not (header.shrink or header.is_soft):
        return dequantise(header, band, plane[window.slices], out)
    n_rows = _STRIP_PIXELS // window.size[1] + 1
    for top in range(window.top, window.bottom, n_rows):
        strip = window._replace(top=top, bottom=min(top + n_rows, window.bottom))
        dequantise(header, band, enlarge(plane, size, strip, header.is_soft), out[strip.within(window).slices])


def _cross_fade(header: FileHeader, tile: Box, window: Box, earlier: np.ndarray, pixels: np.ndarray) -> None:
    """Fade a tile's `pixels` in over those of `earlier` tiles, along its top and left margins."""
    row_weights, col_weights = (
        np.minimum((2 * np.arange(start, stop) + 1) / (2 * header.overlap), 1) if corner else np.ones(stop - start)
        for corner, start, stop in zip(tile[:2], window[:2], window[2:], strict=True)
    )
    n_rows, n_cols = np.count_nonzero(row_weights < 1), np.count_nonzero(col_weights < 1)
    low, high = np.array([header.range_of(band) for band in range(header.n_bands)]).T
    for rows, cols in (np.s_[:n_rows, :], np.s_[n_rows:, :n_cols]):
        with np.errstate(all="ignore"):  # exceptions may be anything, and what they give here is not used
            old, new = earlier[rows, cols].astype(np.float64), pixels[rows, cols].astype(np.float64)
            mixed = old + np.outer(row_weights[rows], col_weights[cols])[..., None] * (new - old)
            mixed = (mixed if header.dtype.kind == "f" else np.floor(mixed + 0.5)).astype(header.dtype) + False
            is_mixed = (old != new) & (np.minimum(old, new) >= low) & (np.maximum(old, new) <= high)
        if header.protected is not None:
            is_mixed &= mixed != header.protected
        np.copyto(pixels[rows, cols], mixed, where=is_mixed)
