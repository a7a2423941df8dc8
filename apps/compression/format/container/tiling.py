"""Where the tiles of an image lie."""

import itertools
import math
from typing import NamedTuple


class Box(NamedTuple):
    """A rectangle of pixels. The bottom row and the right column are not part of it."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def size(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def __and__(self, other: "Box") -> "Box":
        """The intersection. If there is none, a side of its size is not positive."""
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def within(self, other: "Box") -> "Box":
        """The same pixels, counted from the corner of `other`."""
        return Box(self.top - other.top, self.left - other.left, self.bottom - other.top, self.right - other.left)


class Tiling(NamedTuple):
    """Tiles in raster order. Each shares `overlap` rows or columns with the next, and the last ones are cropped."""

    size: tuple[int, int]
    tile_size: tuple[int, int]
    overlap: int

    @property
    def is_valid(self) -> bool:
        """No pixel lies in more than two tiles along an axis."""
        pairs = zip(self.size, self.tile_size, strict=True)
        return all(tile == side or max(2 * self.overlap, 1) <= tile < side for side, tile in pairs)

    @property
    def n_tiles(self) -> int:
        return math.prod(len(self._starts(axis)) for axis in (0, 1))

    def boxes(self) -> list[Box]:
        whole, (height, width) = Box(0, 0, *self.size), self.tile_size
        corners = itertools.product(self._starts(0), self._starts(1))
        return [Box(top, left, top + height, left + width) & whole for top, left in corners]

    def _starts(self, axis: int) -> range:
        side, tile = self.size[axis], self.tile_size[axis]
        return range(1) if tile == side else range(0, side - self.overlap, tile - self.overlap)
