"""Decoding the lossy stream of one rectangle."""

import numpy as np

from sspx.apps.compression.format.colour import LEVEL_SHIFT, colour_basis
from sspx.apps.compression.format.entropy.reader import Reader, open_reader
from sspx.apps.compression.format.errors import FormatError
from sspx.apps.compression.format.header import Header, Method
from sspx.apps.compression.format.picture import read_lossy
from sspx.apps.compression.format.quantisation import read_aq_map
from sspx.apps.compression.format.regions.layer import read_quadratics, read_region_layer
from sspx.apps.compression.format.regions.outlines import read_outlines
from sspx.apps.compression.format.regions.polynomials import COL_POWER, ORIGIN_COL, ORIGIN_ROW, ROW_POWER
from sspx.apps.compression.format.restoration.network import restore


def pack_lossy(header: Header, stream: bytes) -> bytes:
    """A stream after its four bytes of parameters."""
    flags = header.method | header.cell - 1 << 2 | header.has_aq_map << 4
    return bytes([flags, header.region_qp, header.residual_qp, header.softness | header.strength << 4]) + stream


def decode_lossy(stream: bytes, shape: tuple[int, ...], *, is_cut: bool = False) -> np.ndarray:
    """Grey, or red, green and blue, as float32 (C, H, W) on the scale 0 to 255, neither rounded nor clipped."""
    if is_cut:
        try:
            return decode_lossy(bytes([stream[0] & ~3]) + stream[1:], shape)
        except FormatError:
            return np.full(shape, LEVEL_SHIFT, np.float32)
    header = _header(stream, shape)
    planes, side = read_lossy(open_reader(stream[4:]), header)
    if header.strength:
        restore(planes.copy(), side, header.strength / 8, planes)
    return np.einsum("pc,pyx->cyx", colour_basis(len(planes)), planes) + np.float32(LEVEL_SHIFT)


def read_lossy_model(stream: bytes, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The regions (H, W), their origins (n, 2) and their coefficients (n, C, 6)."""
    return model_of(open_reader(stream[4:]), _header(stream, shape))


def lossy_sizes(stream: bytes, shape: tuple[int, ...]) -> dict[str, int]:
    """The bytes of each layer."""
    return layer_sizes(stream[4:], _header(stream, shape))


def model_of(reader: Reader, header: Header) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`read_lossy_model` for either version."""
    layer = read_region_layer(reader, header, read_aq_map(reader, header))
    size = header.cell * header.downscale
    regions = layer.regions[np.arange(header.shape[0]) // size][:, np.arange(header.shape[1]) // size]
    coefficients = colour_basis(header.n_planes).T @ layer.polynomials / float(size) ** (ROW_POWER + COL_POWER)
    coefficients[..., 0] += LEVEL_SHIFT
    return regions, (layer.boxes[:, [ORIGIN_ROW, ORIGIN_COL]] + 0.5) * size - 0.5, coefficients


def layer_sizes(stream: bytes, header: Header) -> dict[str, int]:
    """`lossy_sizes` for either version."""
    reader = open_reader(stream)
    aq_map, after_aq_map = read_aq_map(reader, header), reader.coder.bits
    regions, after_outlines = read_outlines(reader, header), reader.coder.bits
    read_quadratics(reader, header, aq_map, regions)
    ends = np.array([0, after_aq_map, after_outlines, reader.coder.bits]) / 8
    ends = np.append(ends.round().clip(0, len(stream)), len(stream))
    if header.method in (Method.QUADRATICS, Method.LZMA):
        ends[3] = len(stream)
    names = ("emphasis", "outlines", "quadratics", "residual" if header.method == Method.RESIDUAL else "samples")
    return dict(zip(names, np.diff(ends).astype(int).tolist(), strict=True))


def _header(stream: bytes, shape: tuple[int, ...]) -> Header:
    flags, region_qp, residual_qp, filters = stream[:4].ljust(4, b"\0")
    return Header(
        (shape[1], shape[2], shape[0]),
        0,
        Method(flags & 1),
        cell=(flags >> 2 & 3) + 1,
        has_aq_map=bool(flags & 16),
        region_qp=region_qp,
        residual_qp=residual_qp,
        softness=filters & 15,
        strength=filters >> 4,
    )
