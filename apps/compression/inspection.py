"""Looking inside an .sspx file: the model behind the picture, and where the bytes went."""

from dataclasses import dataclass

import numpy as np

from sspx.apps.compression.container import VERSION, read_metadata, unpack
from sspx.apps.compression.format.colour import LEVEL_SHIFT, colour_basis
from sspx.apps.compression.format.entropy.reader import open_reader
from sspx.apps.compression.format.header import Method
from sspx.apps.compression.format.quantisation import read_aq_map
from sspx.apps.compression.format.regions.label_table import LABEL_TABLE_KEY, read_label_table
from sspx.apps.compression.format.regions.layer import read_quadratics, read_region_layer
from sspx.apps.compression.format.regions.outlines import read_outlines
from sspx.apps.compression.format.regions.polynomials import COL_POWER, ORIGIN_COL, ORIGIN_ROW, ROW_POWER


@dataclass(frozen=True)
class Model:
    """A file's partition and quadratics.

    Attributes
    ----------
    labels : (H, W) integer array
        The labels that were given to `compress`, or else the same as `regions`.
    regions : (H, W) int32
        The connected regions, numbered from 0 in raster order.
    origins : (n, 2) float64
        The (row, col) from which each region's y and x are measured.
    coefficients : (n, C, 6) float64
        Of 1, y, x, y², xy and x², for grey or for red, green and blue, in the image's own units.
    """

    labels: np.ndarray
    regions: np.ndarray
    origins: np.ndarray
    coefficients: np.ndarray

    def render(self) -> np.ndarray:
        """The quadratics alone, with hard edges and no residual, as float64 (H, W, C)."""
        y, x = np.indices(self.regions.shape) - self.origins.T[:, self.regions]
        terms = (np.ones_like(y), y, x, y * y, x * y, x * x)
        return np.sum([self.coefficients[self.regions, :, k] * term[..., None] for k, term in enumerate(terms)], 0)


@dataclass(frozen=True)
class Description:
    """What a file holds. `sizes` gives the bytes of each part that it has; they add up to the file's size.

    The part called "emphasis" is the adaptive quantisation map that `saliency` gives.
    """

    shape: tuple[int, ...]
    dtype: np.dtype
    version: int
    n_regions: int
    max_error: int | None
    sizes: dict[str, int]
    metadata: dict[str, bytes]


def read_model(data: bytes) -> Model:
    """Read the partition and the polynomials from an .sspx file.

    Examples
    --------
    >>> from sspx.apps.compression import compress
    >>> model = read_model(compress(np.array([[9, 9, 200]], np.uint8), labels=[[5, 5, 2]]))
    >>> model.labels.tolist(), model.regions.tolist(), model.coefficients.shape
    ([[5, 5, 2]], [[0, 0, 1]], (2, 1, 6))
    """
    header, stream, _ = unpack(data)
    reader = open_reader(stream)
    layer = read_region_layer(reader, header, read_aq_map(reader, header))
    size = header.cell * header.downscale
    regions = layer.regions[np.arange(header.shape[0]) // size][:, np.arange(header.shape[1]) // size]
    coefficients = colour_basis(header.n_planes).T @ layer.polynomials / float(size) ** (ROW_POWER + COL_POWER)
    coefficients[..., 0] += LEVEL_SHIFT
    table = header.metadata.get(LABEL_TABLE_KEY)
    labels = regions if table is None else read_label_table(table, len(coefficients))[regions]
    origins = (layer.boxes[:, [ORIGIN_ROW, ORIGIN_COL]] + 0.5) * size - 0.5
    return Model(labels, regions, origins, coefficients * header.peak / 255)


def describe(data: bytes) -> Description:
    """Say what an .sspx file holds and where its bytes went.

    Examples
    --------
    >>> from sspx.apps.compression import compress
    >>> data = compress(np.zeros((40, 60, 3), np.uint8))
    >>> description = describe(data)
    >>> description.shape, description.n_regions, sum(description.sizes.values()) == len(data)
    ((40, 60, 3), 1, True)
    """
    header, stream, extra = unpack(data)
    reader = open_reader(stream)
    aq_map, after_aq_map = read_aq_map(reader, header), reader.coder.bits
    regions, after_outlines = read_outlines(reader, header), reader.coder.bits
    layer = read_quadratics(reader, header, aq_map, regions)
    ends = np.array([0, after_aq_map, after_outlines, reader.coder.bits]) / 8
    ends = np.append(ends.round().clip(0, len(stream)), len(stream))
    if header.method in (Method.QUADRATICS, Method.LZMA):
        ends[3] = len(stream)
    names = ("emphasis", "outlines", "quadratics", "residual" if header.method == Method.RESIDUAL else "samples")
    metadata = read_metadata(data)
    sizes = {
        "metadata": sum(map(len, metadata.values())),
        "label names": len(header.metadata.get(LABEL_TABLE_KEY, b"")),
    }
    sizes |= dict(zip(names, np.diff(ends).astype(int).tolist(), strict=True))
    sizes["samples" if header.method == Method.LZMA else "alpha"] = len(extra)
    sizes = {"header": len(data) - sum(sizes.values())} | {name: size for name, size in sizes.items() if size}
    max_error = header.max_error if header.method >= Method.SAMPLES else None
    return Description(
        header.shape, np.dtype(header.dtype), VERSION, len(layer.polynomials), max_error, sizes, metadata
    )
