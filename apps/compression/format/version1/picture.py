"""Decoding the picture in a version 1 file."""

import numpy as np

from sspx.apps.compression.format.colour import to_samples
from sspx.apps.compression.format.entropy.reader import open_reader
from sspx.apps.compression.format.lossy import decode_planes, read_layers
from sspx.apps.compression.format.samples.reading import read_samples
from sspx.apps.compression.format.upsampling import upsample
from sspx.apps.compression.format.version1.alpha import read_alpha
from sspx.apps.compression.format.version1.header import Header, Method
from sspx.apps.compression.format.version1.lzma_samples import read_lzma_samples


def decode_picture(header: Header, stream: bytes, extra: bytes) -> np.ndarray:
    """The image that the three parts of a file stand for, with the header's shape and dtype."""
    if header.method == Method.LZMA:
        return read_lzma_samples(header, extra)
    reader, size = open_reader(stream), header.shape[:2]
    if header.method == Method.SAMPLES:
        read_layers(reader, header.lossy)  # the samples do not depend on them
        pixels = read_samples(reader, (size[0], size[1], header.n_planes), header.peak, header.max_error)
    else:
        planes = upsample(decode_planes(reader, header.lossy), header.downscale, size, 0)
        pixels = np.empty((*size, header.n_planes), header.dtype)
        for top in range(0, size[0], 256):
            samples = to_samples(planes[:, top : top + 256], False) * np.float32(header.peak / 255) + np.float32(0.5)
            pixels[top : top + 256] = np.moveaxis(samples.clip(0, header.peak), 0, 2)
    if header.has_alpha:
        pixels = np.dstack([pixels, read_alpha(header, extra)])
    return pixels.astype(header.dtype, copy=False).reshape(header.shape)
