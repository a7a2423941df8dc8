"""Making a file in which every sample is within a bound of the original."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sspx.apps.compression import entropy
from sspx.apps.compression.container import Header, Method, index_of, pack
from sspx.apps.compression.exact import pack_samples, write_alpha
from sspx.apps.compression.layers import code_cartoon
from sspx.apps.compression.lossy import Trial, squared_error
from sspx.apps.compression.planes import reduce, to_planes
from sspx.apps.compression.samples import code_samples

_MODEL_STEP = 20  # the quadratics are only there for `read_model`


def encode_bounded(
    image: np.ndarray, header: Header, bound: int, regions: np.ndarray | None, report: Callable[[float], object] | None
) -> Trial:
    """The smaller of the two kinds of file that keep the bound."""
    header = replace(header, cell=4 if regions is None else 1, region_index=index_of(_MODEL_STEP))
    colour = image[..., : header.n_colours].astype(np.uint16, order="C")
    stream = entropy.writing(entropy.room_for(2 * colour.size))
    grid = reduce(to_planes(colour, header.peak), header.cell)
    code_cartoon(stream, header, None, np.zeros(header.grid_shape, np.int32) if regions is None else regions, grid)
    model = entropy.finish(stream)

    code_samples(stream, colour, header.peak, bound, report)
    error, alpha = squared_error(colour, image[..., : header.n_colours]), b""
    sampled = replace(header, method=Method.SAMPLES, bound=bound, alpha_steps=-(-header.peak // max(2 * bound, 1)))
    if header.has_alpha:
        alpha, decoded = write_alpha(sampled, image[..., -1])
        error += squared_error(decoded, image[..., -1])
    data = pack(sampled, entropy.finish(stream), alpha)

    if packed := pack_samples(image, int(stream.state["position"]) - len(model) + len(alpha) - 4):
        data, error = pack(replace(header, method=Method.PACKED), model, packed), 0.0
    return Trial(data, error * (255 / header.peak) ** 2)
