"""Making a file in which every sample is within `max_error` of the original."""

import lzma
import zlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sspx.apps.compression.container import pack
from sspx.apps.compression.encoder.encodings import Encoding, distortion_of
from sspx.apps.compression.encoder.planes import downsample, to_planes
from sspx.apps.compression.encoder.quantisation import step_to_qp
from sspx.apps.compression.encoder.regions.layer import write_region_layer
from sspx.apps.compression.encoder.samples.writing import encode_alpha, write_samples
from sspx.apps.compression.encoder.writer import finish, open_writer
from sspx.apps.compression.format.header import Header, Method
from sspx.apps.compression.format.samples.lzma_samples import LZMA_FILTER

_REGION_STEP = 20  # coarse, as the quadratics are only there for `read_model`
_LZMA_PRESET = 6
_LZMA_MARGIN = 1.25  # LZMA is slow, so it is only tried where deflate comes within this factor of the size to beat
_PROBE_BYTES = 1 << 22  # as judged from this much of the picture


def encode_near_lossless(
    image: np.ndarray,
    header: Header,
    max_error: int,
    regions: np.ndarray | None,
    progress: Callable[[float], object] | None,
) -> Encoding:
    """The smaller of two files: predicted samples, or exact samples through LZMA."""
    header = replace(header, cell=4 if regions is None else 1, region_qp=step_to_qp(_REGION_STEP))
    colour = image[..., : header.n_planes]
    writer = open_writer(2 * colour.size)
    grid = downsample(to_planes(colour, header.peak), header.cell)
    write_region_layer(
        writer, header, None, np.zeros(header.grid_shape, np.int32) if regions is None else regions, grid
    )
    region_stream = finish(writer)

    decoded = write_samples(writer, colour, header.peak, max_error, progress)
    distortion, alpha_stream = distortion_of(decoded, colour, header.peak), b""
    alpha_steps = -(-header.peak // max(2 * max_error, 1))
    predicted = replace(header, method=Method.SAMPLES, max_error=max_error, alpha_steps=alpha_steps)
    if header.has_alpha:
        alpha_stream, decoded = encode_alpha(predicted, image[..., -1])
        distortion += distortion_of(decoded, image[..., -1], header.peak)

    if packed := _lzma_samples(image, int(writer.coder.position) - len(region_stream) + len(alpha_stream) - 4):
        return Encoding(pack(replace(header, method=Method.LZMA), region_stream, packed), 0.0)
    return Encoding(pack(predicted, finish(writer), alpha_stream), distortion)


def _lzma_samples(image: np.ndarray, size_to_beat: int) -> bytes | None:
    """The samples, or their differences from the row above, through LZMA; None if that is not smaller."""
    differences = image.copy()
    differences[1:] -= image[:-1]
    forms = [form.astype(image.dtype.newbyteorder(">")).tobytes() for form in (image, differences)]
    start = max(len(forms[0]) - _PROBE_BYTES, 0) // 2
    estimates = [
        len(zlib.compress(form[start : start + _PROBE_BYTES])) * max(len(form) / _PROBE_BYTES, 1) for form in forms
    ]
    packings = [
        bytes([kind]) + lzma.compress(form, lzma.FORMAT_RAW, filters=[LZMA_FILTER | {"preset": _LZMA_PRESET}])
        for kind, form in enumerate(forms)
        if estimates[kind] < _LZMA_MARGIN * min(size_to_beat, *estimates)
    ]
    return min((packed for packed in packings if len(packed) < size_to_beat), key=len, default=None)
