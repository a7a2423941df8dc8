"""Decoding a lossy stream: the region layer, the residual over it, and the restoration filter."""

from typing import NamedTuple

import numpy as np

from sspx.apps.compression.format.colour import LEVEL_SHIFT, to_samples
from sspx.apps.compression.format.entropy.reader import Reader, open_reader, until_cut
from sspx.apps.compression.format.errors import FormatError
from sspx.apps.compression.format.lossy_header import LossyHeader, split_lossy_stream
from sspx.apps.compression.format.quantisation import read_offset_map
from sspx.apps.compression.format.regions.layer import RegionLayer, paint_region_layer, read_region_layer
from sspx.apps.compression.format.residual.layer import Residual, read_residual
from sspx.apps.compression.format.residual.setup import residual_setup
from sspx.apps.compression.format.restoration.inputs import side_information
from sspx.apps.compression.format.restoration.network import restore


class Layers(NamedTuple):
    """All that a stream says."""

    regions: RegionLayer
    residual: Residual | None


def decode_lossy(stream: bytes, shape: tuple[int, ...], *, is_cut: bool = False) -> np.ndarray:
    """Float32 samples (C, H, W) of a version 2 stream: grey or RGB from 0 to 255, neither rounded nor clipped.

    If the stream `is_cut`, what arrived is drawn. Until the outlines are complete that is plain grey.
    """
    try:
        header, coded = split_lossy_stream(stream, shape)
        return to_samples(decode_planes(open_reader(coded, is_cut=is_cut), header), header.is_perceptual)
    except FormatError:
        if not is_cut:
            raise
        return np.full(shape, LEVEL_SHIFT, np.float32)


def decode_planes(reader: Reader, header: LossyHeader) -> np.ndarray:
    """The restored planes, in either version."""
    layers = read_layers(reader, header)
    planes = paint_layers(header, layers)
    if any(header.strengths):
        restore(header, planes, side_information(header, *layers), planes)
    return planes


def read_layers(reader: Reader, header: LossyHeader) -> Layers:
    """Read a stream to its end."""
    offset_map = read_offset_map(reader, header)
    layer = read_region_layer(reader, header, offset_map)
    if header.residual_qp is not None:
        with until_cut(reader):
            return Layers(layer, read_residual(reader, residual_setup(header, layer, offset_map)))
    return Layers(layer, None)


def paint_layers(header: LossyHeader, layers: Layers) -> np.ndarray:
    """The planes before restoration."""
    planes = paint_region_layer(header, layers.regions)
    if layers.residual:
        planes += layers.residual.planes
    return planes
