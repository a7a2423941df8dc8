"""From the bytes of an .sspx file to its pixels."""

import numpy as np

from sspx.apps.compression import entropy
from sspx.apps.compression.container import Header, Method, unpack
from sspx.apps.compression.exact import read_alpha, unpack_samples
from sspx.apps.compression.hints import Hints, gather_hints
from sspx.apps.compression.layers import code_cartoon, code_detail, code_emphasis, paint
from sspx.apps.compression.planes import enlarge, to_pixels
from sspx.apps.compression.restoration import restore
from sspx.apps.compression.samples import code_samples


def decompress(data: bytes) -> np.ndarray:
    """Decode an .sspx file.

    Parameters
    ----------
    data : bytes
        What `compress` returned.

    Returns
    -------
    ndarray
        With the shape and dtype of the image that was compressed.

    Raises
    ------
    ValueError
        If the data is cut short, damaged, of another format, of a newer version, or of more than 100 million pixels.

    Examples
    --------
    >>> from sspx.apps.compression import compress
    >>> decompress(compress(np.array([[3, 200]], np.uint8), max_error=0))
    array([[  3, 200]], dtype=uint8)
    """
    header, payload, extra = unpack(data)
    if header.method == Method.PACKED:
        return unpack_samples(header, extra)
    stream = entropy.reading(payload)
    if header.method == Method.SAMPLES:
        colour = read_samples(stream, header)
    else:
        planes, hints = read_planes(stream, header)
        if header.strength:
            restore(planes.copy(), hints, header.strength / 8, planes)
        colour = to_colour(header, planes)
    if header.has_alpha:
        colour = np.dstack([colour, read_alpha(header, extra)])
    return colour.astype(header.dtype, copy=False).reshape(header.shape)


def read_samples(stream: entropy.Stream, header: Header) -> np.ndarray:
    """The colour of a file whose error is bounded."""
    code_cartoon(stream, header, code_emphasis(stream, header))
    colour = np.zeros((*header.shape[:2], header.n_colours), np.uint16)
    code_samples(stream, colour, header.peak, header.bound)
    return colour


def read_planes(stream: entropy.Stream, header: Header) -> tuple[np.ndarray, Hints]:
    """The planes of a lossy file, before they are restored."""
    emphasis = code_emphasis(stream, header)
    cartoon = code_cartoon(stream, header, emphasis)
    residual = code_detail(stream, header, emphasis, cartoon) if header.method == Method.RESIDUAL else None
    planes = paint(header, cartoon)
    if residual:
        planes += residual.planes
    return planes, gather_hints(header, cartoon, residual)


def to_colour(header: Header, planes: np.ndarray) -> np.ndarray:
    """The last step of decoding: planes at the coded size become uint16 colour at full size."""
    return to_pixels(enlarge(planes, header.shrink, header.shape[:2], 0), header.peak)
