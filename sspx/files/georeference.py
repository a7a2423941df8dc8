"""Where a raster lies on the map, kept as the GeoTIFF tags that say so."""

from typing import Any, NamedTuple

import numpy as np

# The code and the TIFF type of each field of Georeference, in order.
_TAGS = ((33550, "d"), (33922, "d"), (34264, "d"), (34735, "H"), (34736, "d"), (34737, "s"), (50844, "d"))
TAG_CODES = tuple(code for code, _ in _TAGS)
_RASTER_TYPE, _GEOGRAPHIC_CRS, _PROJECTED_CRS = 1025, 2048, 3072
_PIXEL_IS_POINT, _USER_DEFINED = 2, 32767


class Georeference(NamedTuple):
    """GeoTIFF's tags, unchanged, so that an output gets its input's projection whatever that is.

    Examples
    --------
    >>> place = Georeference(pixel_scale=(30, 30, 0), tie_points=(0, 0, 0, 500_000, 4_600_000, 0))
    >>> place.subsampled(2, 2).transform()
    (60.0, 0.0, 500000.0, 0.0, -60.0, 4600000.0)
    """

    pixel_scale: tuple[float, ...] = ()
    tie_points: tuple[float, ...] = ()
    matrix: tuple[float, ...] = ()
    keys: tuple[int, ...] = ()
    key_numbers: tuple[float, ...] = ()
    key_text: str = ""
    rational_polynomials: tuple[float, ...] = ()

    @classmethod
    def from_tiff(cls, tags: Any) -> "Georeference | None":
        """Read the tags of a tifffile page. None if they give no place."""
        values: list[Any] = [
            tags.valueof(code, "") if kind == "s" else tuple(np.ravel(tags.valueof(code, ())).tolist())
            for code, kind in _TAGS
        ]
        found = cls(*values)
        return found if found.tie_points or found.matrix or found.rational_polynomials else None

    def tiff_tags(self) -> list[tuple[int, str, int, Any, bool]]:
        """The `extratags` for tifffile's writer."""
        return [
            (code, kind, len(value), value.encode() if isinstance(value, str) else value, False)
            for (code, kind), value in zip(_TAGS, self, strict=True)
            if value
        ]

    def zarr_attributes(self) -> dict[str, Any]:
        """Plain JSON: the tags under "geotiff", and the affine transform and the EPSG code where there are any."""
        attributes: dict[str, Any] = {"geotiff": {name: value for name, value in self._asdict().items() if value}}
        if transform := self.transform():
            attributes["spatial:transform"] = list(transform)
        code = self._key(_PROJECTED_CRS) or self._key(_GEOGRAPHIC_CRS)
        if 0 < code < _USER_DEFINED:
            attributes["proj:code"] = f"EPSG:{code}"
        return attributes

    def transform(self) -> tuple[float, ...] | None:
        """(a, b, c, d, e, f), which put a pixel's top left corner at x = a col + b row + c, y = d col + e row + f.

        None if the place is given by control points or rational polynomials alone.
        """
        if self.pixel_scale and self.tie_points:
            (width, height), (col, row, _, x, y) = self.pixel_scale[:2], self.tie_points[:5]
            affine = np.array([[width, 0, x - col * width], [0, -height, y + row * height]], float)
        elif self.matrix:
            affine = np.reshape(self.matrix, (4, 4))[:2, [0, 1, 3]].astype(float)
        else:
            return None
        affine[:, 2] -= self._origin() * affine[:, :2].sum(axis=1)
        return tuple(affine.ravel().tolist())

    def subsampled(self, rows: float, cols: float) -> "Georeference":
        """The place of a pyramid level, each of whose pixels spans this many rows and columns."""
        factors, origin = np.array([cols, rows], float), self._origin()
        scale, matrix = np.array(self.pixel_scale, float), np.array(self.matrix, float).reshape(-1, 4)
        points, polynomials = np.array(self.tie_points, float).reshape(-1, 6), np.array(self.rational_polynomials)
        if scale.size:
            scale[:2] *= factors
        points[:, :2] = (points[:, :2] + origin) / factors - origin
        matrix[:, 3] += matrix[:, :2] @ (origin * (factors - 1))
        matrix[:, :2] *= factors
        if polynomials.size:  # the offsets and scales of line and sample, which count from a pixel's centre
            polynomials[2:4] = (polynomials[2:4] + 0.5) / factors[::-1] - 0.5
            polynomials[7:9] /= factors[::-1]
        scale, points, matrix, polynomials = (part.ravel().tolist() for part in (scale, points, matrix, polynomials))
        return self._replace(
            pixel_scale=tuple(scale),
            tie_points=tuple(points),
            matrix=tuple(matrix),
            rational_polynomials=tuple(polynomials),
        )

    def cropped(self, top: int, left: int) -> "Georeference":
        """The place of a window that starts at this row and column."""
        points, matrix = np.array(self.tie_points, float).reshape(-1, 6), np.array(self.matrix, float).reshape(-1, 4)
        polynomials = np.array(self.rational_polynomials, float)
        if self.pixel_scale:  # some programs expect such a tie point at the corner
            points[:, 3:5] += left * self.pixel_scale[0], -top * self.pixel_scale[1]
        else:
            points[:, :2] -= left, top
        matrix[:, 3] += matrix[:, :2] @ (left, top)
        if polynomials.size:
            polynomials[2:4] -= top, left
        points, matrix, polynomials = (part.ravel().tolist() for part in (points, matrix, polynomials))
        return self._replace(tie_points=tuple(points), matrix=tuple(matrix), rational_polynomials=tuple(polynomials))

    def _key(self, code: int) -> int:
        """A key's value, or 0. After a header of four numbers, each key is (code, tag, count, value)."""
        return dict(zip(self.keys[4::4], self.keys[7::4], strict=False)).get(code, 0)

    def _origin(self) -> float:
        """How far into a pixel its coordinates point."""
        return 0.5 if self._key(_RASTER_TYPE) == _PIXEL_IS_POINT else 0.0
