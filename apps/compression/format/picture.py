"""Decoding a picture, layer by layer, in the order of the stream."""

import numpy as np

from sspx.apps.compression.format.colour import to_pixels
from sspx.apps.compression.format.entropy.reader import Reader, open_reader
from sspx.apps.compression.format.header import Header, Method
from sspx.apps.compression.format.quantisation import read_aq_map
from sspx.apps.compression.format.regions.layer import paint_region_layer, read_region_layer
from sspx.apps.compression.format.residual.layer import read_residual
from sspx.apps.compression.format.residual.setup import residual_setup
from sspx.apps.compression.format.restoration.inputs import SideInformation, side_information
from sspx.apps.compression.format.restoration.network import restore
from sspx.apps.compression.format.samples.alpha import read_alpha
from sspx.apps.compression.format.samples.lzma_samples import read_lzma_samples
from sspx.apps.compression.format.samples.reading import read_samples
from sspx.apps.compression.format.upsampling import upsample


def decode_picture(header: Header, stream: bytes, extra: bytes) -> np.ndarray:
    """The image that the three parts of a file stand for, with the header's shape and dtype."""
    if header.method == Method.LZMA:
        return read_lzma_samples(header, extra)
    reader = open_reader(stream)
    if header.method == Method.SAMPLES:
        pixels = read_near_lossless(reader, header)
    else:
        planes, side = read_lossy(reader, header)
        if header.strength:
            restore(planes.copy(), side, header.strength / 8, planes)
        pixels = output_pixels(header, planes)
    if header.has_alpha:
        pixels = np.dstack([pixels, read_alpha(header, extra)])
    return pixels.astype(header.dtype, copy=False).reshape(header.shape)


def read_near_lossless(reader: Reader, header: Header) -> np.ndarray:
    """The colour samples of a lossless or near-lossless file. They do not depend on the layers before them."""
    read_region_layer(reader, header, read_aq_map(reader, header))
    return read_samples(reader, (header.shape[0], header.shape[1], header.n_planes), header.peak, header.max_error)


def read_lossy(reader: Reader, header: Header) -> tuple[np.ndarray, SideInformation]:
    """The planes of a lossy file before restoration, and the restoration filter's side information."""
    aq_map = read_aq_map(reader, header)
    layer = read_region_layer(reader, header, aq_map)
    residual = None
    if header.method == Method.RESIDUAL:
        residual = read_residual(reader, residual_setup(header, aq_map, layer))
    planes = paint_region_layer(header, layer)
    if residual:
        planes += residual.planes
    return planes, side_information(header, layer, residual)


def output_pixels(header: Header, planes: np.ndarray) -> np.ndarray:
    """The last step of lossy decoding: planes at the coded size become uint16 colour at full size."""
    return to_pixels(upsample(planes, header.downscale, header.shape[:2], 0), header.peak)
