"""`read_model`: the partition and the quadratics behind the image in an .sspx file."""

import math
from dataclasses import dataclass

import numpy as np

import sspx
from sspx.apps.compression.decoding import DEFAULT_MAX_PIXELS, check_pixels, open_file, pixel_bytes
from sspx.apps.compression.format.container.file_header import Coding, FileHeader
from sspx.apps.compression.format.container.framing import Tile, open_tile, unpack
from sspx.apps.compression.format.container.pixels import decode_pixels
from sspx.apps.compression.format.container.tiling import Box
from sspx.apps.compression.format.container.values import LOSSY_PEAK
from sspx.apps.compression.format.lossy_header import split_lossy_stream
from sspx.apps.compression.format.lossy_model import read_lossy_model
from sspx.apps.compression.format.regions.label_table import LABEL_TABLE_KEY, read_label_table
from sspx.apps.compression.format.regions.polynomials import COL_POWER, ROW_POWER
from sspx.apps.compression.format.version1.file import unpack_version1

_POWERS = np.column_stack([ROW_POWER, COL_POWER])  # of y and x, in each term
_FITTED_SIDE = 256  # pixels that a quadratic is fitted to, along each axis


@dataclass(frozen=True)
class Model:
    """A file's partition and quadratics.

    Attributes
    ----------
    labels : (H, W) integer array
        The labels that were given to `compress`, or else the same as `regions`.
    regions : (H, W) int32
        The connected regions, numbered from 0 in raster order. In a large image they end at the borders of tiles.
    origins : (n, 2) float64
        The (row, col) from which each region's y and x are measured.
    coefficients : (n, C, 6) float64
        Of 1, y, x, y², xy and x², in the image's own units. They are for the first three bands, or for the first
        alone if there are fewer than three beside alpha.
    """

    labels: np.ndarray
    regions: np.ndarray
    origins: np.ndarray
    coefficients: np.ndarray

    def __repr__(self) -> str:
        return sspx.summarise(self)

    def render(self) -> np.ndarray:
        """The quadratics alone, with hard edges and no residual, as float64 (H, W, C)."""
        y, x = np.indices(self.regions.shape) - self.origins.T[:, self.regions]
        terms = (np.ones_like(y), y, x, y * y, x * y, x * x)
        return np.sum([self.coefficients[self.regions, :, k] * term[..., None] for k, term in enumerate(terms)], 0)


def read_model(data: bytes, *, max_pixels: int | None = DEFAULT_MAX_PIXELS) -> Model:
    """Read the partition and the polynomials from an .sspx file. `max_pixels` is as for `decompress`.

    Examples
    --------
    >>> from sspx.apps.compression import compress
    >>> model = read_model(compress(np.array([[9, 9, 200]], np.uint8), labels=[[5, 5, 2]]))
    >>> model.labels.tolist(), model.regions.tolist(), model.coefficients.shape
    ([[5, 5, 2]], [[0, 0, 1]], (2, 1, 6))
    """
    envelope = open_file(data)
    if envelope.version == 1:
        file = unpack_version1(envelope)
        check_pixels(file.header.shape, 1, max_pixels)
        regions, origins, coefficients = file.model()
        table = file.header.metadata.get(LABEL_TABLE_KEY)
        labels = regions if table is None else read_label_table(table, len(origins))[regions]
        return Model(labels, regions, origins, coefficients * file.header.peak / LOSSY_PEAK)
    header, tiles = unpack(envelope)
    check_pixels(header.shape, pixel_bytes(header), max_pixels)
    if header.coding != Coding.LOSSY and not header.has_labels:
        return _one_quadratic(header, tiles)
    regions, n_regions, tables = np.empty(header.shape[:2], np.int32), 0, []
    for tile in tiles:
        own_regions, *columns = _read_tile(header, tile)
        regions[tile.box.slices] = own_regions + n_regions
        n_regions += len(columns[0])
        tables.append(columns)
    label, origins, coefficients = map(np.concatenate, zip(*tables, strict=True))
    if len(tiles) > 1:
        regions, kept = _renumber(regions)
        label, origins, coefficients = label[kept], origins[kept], coefficients[kept]
    is_named = header.has_labels and not np.array_equal(label, np.arange(len(label)))
    return Model(label[regions] if is_named else regions, regions, origins, coefficients)


def _read_tile(header: FileHeader, tile: Tile) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A tile's regions at full size, and the label, origin and coefficients of each, in the terms of the image."""
    streams, bands, size = open_tile(header, tile), header.groups[0], tile.box.size
    coded = header.coded_size(size)
    if streams.lossy[0]:
        regions, origins, coefficients = read_lossy_model(*split_lossy_stream(streams.lossy[0], (len(bands), *coded)))
    else:
        regions, origins = np.zeros(coded, np.int32), np.zeros((1, 2))
        coefficients = np.tile(LOSSY_PEAK * np.eye(6)[0], (1, len(bands), 1))
    label = read_label_table(streams.label_table, len(origins)) if streams.label_table else np.arange(len(origins))
    rows, cols = ((2 * np.arange(full) + 1) * side // (2 * full) for full, side in zip(size, coded, strict=True))
    zoom, (low, high) = np.divide(size, coded), np.array([header.range_of(band) for band in bands]).T
    with np.errstate(over="ignore"):
        coefficients = coefficients / np.prod(zoom**_POWERS, 1) * ((high - low) / LOSSY_PEAK)[:, None]
    coefficients[..., 0] += low
    return regions[rows][:, cols], label, (origins + 0.5) * zoom - 0.5 + tile.box[:2], coefficients


def _renumber(regions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Later tiles hide the margins of earlier ones, which can part regions. Returns the pieces, and whose each was."""
    from skimage import measure

    pieces, count = measure.label(regions, background=-1, return_num=True, connectivity=1)
    pieces = pieces.astype(np.int32, copy=False) - 1
    owners = np.empty(count, np.int32)
    owners[pieces] = regions
    return pieces, owners


@sspx.serial_blas()
def _one_quadratic(header: FileHeader, tiles: list[Tile]) -> Model:
    """A file of samples without labels stores no model. Its one region gets the quadratic that fits it best."""
    size, bands = header.shape[:2], header.groups[0]
    row_step, col_step = (math.ceil(side / _FITTED_SIDE) for side in size)
    pixels = decode_pixels(header, tiles, Box(0, 0, *size), 1)[::row_step, ::col_step, bands]
    is_data = np.isfinite(pixels).all(2)
    if header.no_data is not None:
        is_data &= (pixels != header.no_data).all(2)
    places = np.argwhere(is_data) * [row_step, col_step] / size
    with np.errstate(all="ignore"):
        fitted = np.linalg.pinv(np.prod(places[:, None] ** _POWERS, 2)) @ pixels[is_data].astype(float)
    regions = np.zeros(size, np.int32)
    return Model(regions, regions, np.zeros((1, 2)), fitted.T[None] / np.prod(np.array(size, float) ** _POWERS, 1))
