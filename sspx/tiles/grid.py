"""The geometry of tiles: cores that cover the image, halos round them, and four phases that never overlap."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from sspx.errors import ArgumentError
from sspx.inputs.gate import as_count

Tile = tuple[int, int]
Window = tuple[slice, slice]

# A superpixel that touches a core must fit in the halo, or the halo's rim cuts it straight. Superpixels in a sky are
# several times wider than the average, but the first phase pays for the whole halo.
_HALO_SPACINGS = 6
_FEWEST_HALO_SPACINGS = 2
_LEAST_HALO = 48
# The default side of a core: large enough that halos cost little, small enough for a few hundred megabytes.
_TILE_SIZE = 2048
_LEAST_TILE_SIZE = 32


class Grid(NamedTuple):
    """Cores of `step` pixels, each seen with `halo` more pixels on every side."""

    shape: tuple[int, int]
    step: tuple[int, int]
    halo: int

    @property
    def counts(self) -> tuple[int, int]:
        """Tiles down and across."""
        return math.ceil(self.shape[0] / self.step[0]), math.ceil(self.shape[1] / self.step[1])

    def tiles(self) -> list[Tile]:
        """Every tile, in reading order."""
        return list(itertools.product(range(self.counts[0]), range(self.counts[1])))

    def phases(self) -> list[list[Tile]]:
        """The tiles by parity, the largest set last. Tiles of one phase are a whole core apart."""
        parities = [(1, 1), (1, 0), (0, 1), (0, 0)]
        return [phase for p in parities if (phase := [t for t in self.tiles() if (t[0] % 2, t[1] % 2) == p])]

    def core(self, tile: Tile) -> Window:
        """The pixels that are sure to be labelled once this tile is done."""
        return self._span(tile, 0)

    def window(self, tile: Tile) -> Window:
        """The core and its halo."""
        return self._span(tile, self.halo)

    def meeting(self, window: Window) -> Iterator[Tile]:
        """The tiles whose windows overlap this one."""
        rows, cols = (
            range(max((span.start - self.halo) // step, 0), min(math.ceil((span.stop + self.halo) / step), count))
            for span, step, count in zip(window, self.step, self.counts, strict=True)
        )
        return itertools.product(rows, cols)

    def _span(self, tile: Tile, halo: int) -> Window:
        rows, cols = (
            slice(max(at * step - halo, 0), min((at + 1) * step + halo, size))
            for at, step, size in zip(tile, self.step, self.shape, strict=True)
        )
        return rows, cols


def lay_grid(shape: tuple[int, int], spacing: float, tile_size: int | None) -> Grid:
    """Equal tiles of at most `tile_size`, for superpixels that are `spacing` pixels apart on average."""
    size = _TILE_SIZE if tile_size is None else as_count(tile_size, "tile_size", _LEAST_TILE_SIZE)
    step = (math.ceil(shape[0] / math.ceil(shape[0] / size)), math.ceil(shape[1] / math.ceil(shape[1] / size)))
    room = min((side // 2 for side, whole in zip(step, shape, strict=True) if side < whole), default=math.inf)
    if room < _FEWEST_HALO_SPACINGS * spacing:
        raise ArgumentError(
            "tile_size",
            f"is {size}, too small for superpixels {spacing:.0f} pixels wide; raise `n_segments`, "
            f"or raise `tile_size` to {math.ceil(8 * _FEWEST_HALO_SPACINGS * spacing)}",
        )
    return Grid(shape, step, 0 if room == math.inf else int(min(room, max(_HALO_SPACINGS * spacing, _LEAST_HALO))))


def meet(first: Window, second: Window) -> Window:
    """The overlap of two windows that overlap."""
    rows, cols = (slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(first, second, strict=True))
    return rows, cols


def within(inner: Window, outer: Window) -> Window:
    """The same pixels as `inner`, counted from the corner of `outer`."""
    rows, cols = (slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True))
    return rows, cols


def size_of(window: Window) -> tuple[int, int]:
    """Height and width."""
    return window[0].stop - window[0].start, window[1].stop - window[1].start
