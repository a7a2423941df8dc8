"""Looking inside an .sspx file: the model behind the picture, and where the bytes went."""

from dataclasses import dataclass

import numpy as np

from sspx.apps.compression import entropy
from sspx.apps.compression.container import VERSION, Method, read_metadata, unpack
from sspx.apps.compression.layers import code_cartoon, code_emphasis
from sspx.apps.compression.names import NAMES_KEY, unpack_names
from sspx.apps.compression.planes import MIDDLE, colour_basis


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
    """What a file holds. `sizes` gives the bytes of each part that it has; they add up to the file's size."""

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
    header, payload, _ = unpack(data)
    stream = entropy.reading(payload)
    cartoon = code_cartoon(stream, header, code_emphasis(stream, header))
    size = header.cell * header.shrink
    regions = cartoon.regions[np.arange(header.shape[0]) // size][:, np.arange(header.shape[1]) // size]
    coefficients = colour_basis(header.n_colours).T @ cartoon.polynomials / float(size) ** np.array([0, 1, 1, 2, 2, 2])
    coefficients[..., 0] += MIDDLE
    names = header.metadata.get(NAMES_KEY)
    labels = regions if names is None else unpack_names(names, len(coefficients))[regions]
    return Model(labels, regions, (cartoon.shapes.box[:, :2] + 0.5) * size - 0.5, coefficients * header.peak / 255)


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
    header, payload, extra = unpack(data)
    stream = entropy.reading(payload)
    emphasis = code_emphasis(stream, header)
    emphasis_bits = stream.state["bits"]
    cartoon = code_cartoon(stream, header, emphasis)
    ends = np.array([0, emphasis_bits, emphasis_bits + cartoon.outline_bits, stream.state["bits"]]) / 8
    ends = np.append(ends.round().clip(0, len(payload)), len(payload))
    if header.method in (Method.QUADRATICS, Method.PACKED):
        ends[3] = len(payload)
    names = ("emphasis", "outlines", "quadratics", "residual" if header.method == Method.RESIDUAL else "samples")
    metadata = read_metadata(data)
    sizes = {"metadata": sum(map(len, metadata.values())), "label names": len(header.metadata.get(NAMES_KEY, b""))}
    sizes |= dict(zip(names, np.diff(ends).astype(int).tolist(), strict=True))
    sizes["samples" if header.method == Method.PACKED else "alpha"] = len(extra)
    sizes = {"header": len(data) - sum(sizes.values())} | {name: size for name, size in sizes.items() if size}
    max_error = header.bound if header.method >= Method.SAMPLES else None
    return Description(
        header.shape, np.dtype(header.dtype), VERSION, len(cartoon.polynomials), max_error, sizes, metadata
    )
