"""The residual layer: its transforms beside SciPy's, and round trips through its writer."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft

from sspx.apps.compression.encoder.distortion import Weighting, plain_maps
from sspx.apps.compression.encoder.planes import pad_to
from sspx.apps.compression.encoder.residual.layer import plan_residual, refine_plan, write_residual
from sspx.apps.compression.encoder.residual.partition import choose_splits, write_block_partition
from sspx.apps.compression.encoder.writer import finish, open_writer
from sspx.apps.compression.format.entropy.reader import open_reader
from sspx.apps.compression.format.lossy_header import LossyHeader
from sspx.apps.compression.format.residual.layer import read_residual
from sspx.apps.compression.format.residual.levels import NEXT_STATE
from sspx.apps.compression.format.residual.partition import read_block_partition
from sspx.apps.compression.format.residual.setup import ResidualSetup, padded_shape
from sspx.apps.compression.format.residual.transform import (
    forward_transform,
    inverse_transform,
    new_transformer,
    scan_position,
)
from tests.compression.pictures import PHOTO


def setup_without_outlines(header):
    units = np.floor_divide(padded_shape(header.shape), 4)
    return ResidualSetup(header, False, np.zeros(units, np.int8), np.zeros((2, *units + 1), np.int32))


def code(planes, rd_lambda, maps=None, margin=0):
    """The stream of a residual, its setup, and the planes that the encoder expects of it."""
    header = LossyHeader(planes.shape[1:], len(planes), is_adaptive=maps is not None)
    weighting = Weighting(plain_maps(planes.shape) if maps is None else maps, None, header)
    setup = setup_without_outlines(LossyHeader(**vars(header) | {"residual_qp": weighting.residual_qp(rd_lambda)}))
    source = pad_to(planes, padded_shape(header.shape))
    plan, writer = plan_residual(source, header.shape, weighting, rd_lambda), open_writer(source.size)
    if margin:
        plan = refine_plan(plan, setup, source, weighting, rd_lambda, margin)
    written = write_residual(writer, setup, source, plan, weighting, rd_lambda, is_fast=False)
    return finish(writer), setup, written.planes


@pytest.mark.parametrize(("height", "width"), [(4, 4), (4, 64), (32, 8), (64, 64)])
def test_the_transforms_are_orthonormal_and_the_first_is_the_dct(height, width):
    transformer = new_transformer()
    block, values = np.random.default_rng(0).normal(size=(2, 64, 64)).astype(np.float32)
    for transform in range(4):
        forward_transform(transformer, block, height, width, transform, values)
        is_dct = np.allclose(values[:height, :width], fft.dctn(block[:height, :width], norm="ortho"), atol=1e-4)
        assert is_dct == (transform == 0)
        inverse_transform(transformer, values, height, width, transform, height, width)
        assert np.allclose(values[:height, :width], block[:height, :width], atol=1e-4)
    assert len({scan_position(height, width, index) for index in range(height * width)}) == height * width


def test_the_trellis_quantises_more_finely_than_either_of_its_quantisers():
    values, costs = np.random.default_rng(0).uniform(5, 50, 3000), np.zeros(8)
    for value in values:
        following = np.full(8, np.inf)
        for state, parity in itertools.product(range(8), range(2)):
            error = (value - (2 * parity - state % 2) + 2) % 4 - 2
            following[NEXT_STATE[state, parity]] = min(following[NEXT_STATE[state, parity]], costs[state] + error**2)
        costs = following
    assert 10 * np.log10(2**2 / 12 / (costs.min() / len(values))) > 0.95  # 1.09 dB in theory


def test_splits_isolate_a_textured_square_and_are_read_as_written():
    plane = np.zeros((1, 64, 128), np.float32)
    plane[0, 16:24, 40:48] = np.random.default_rng(0).normal(0, 9, (8, 8))
    writer, setup = open_writer(0), setup_without_outlines(LossyHeader((64, 128), 1, residual_qp=150))
    splits = choose_splits(plane, plain_maps(plane.shape), (64, 128), 4).splits
    written = write_block_partition(writer, setup, splits, None)
    read = read_block_partition(open_reader(finish(writer)), setup, None)
    assert np.array_equal(read.blocks, written.blocks)
    assert read.blocks[:, 2:].prod(1).sum() == plane.size
    assert read.blocks[read.block_map[4:6, 10:12], 2:].max() <= 8
    assert read.blocks[-1].tolist() == [0, 64, 64, 64]


@given(
    st.sampled_from([1, 3]),
    st.tuples(st.integers(1, 80), st.integers(1, 80)),
    st.integers(-8, 8),
    st.booleans(),
    st.sampled_from([0, 0.5]),
)
def test_the_decoder_reconstructs_what_the_encoder_did_to_within_the_step(n_planes, shape, octave, is_adaptive, margin):
    rng = np.random.default_rng(octave + 8)
    planes = rng.normal(0, 9, (n_planes, *shape)).cumsum(2).astype(np.float32)
    maps = plain_maps(planes.shape).repeat(6, 1) * rng.uniform(1, 9, (n_planes, 6, 1, 1)).astype(np.float32)
    maps[..., 2:] *= 4
    stream, setup, written = code(planes, 2.0**octave, maps if is_adaptive else None, margin)
    assert np.array_equal(read_residual(open_reader(stream), setup).planes, written)
    assert np.mean((written - planes) ** 2) < 8 * 2.0**octave


def test_errors_are_smaller_where_they_weigh_more():
    planes = np.random.default_rng(0).normal(0, 20, (1, 64, 128)).astype(np.float32)
    maps = plain_maps(planes.shape)
    maps[..., 16:] = 16
    left, right = np.split((code(planes, 20.0, maps)[2] - planes) ** 2, 2, 2)
    assert 8 < left.mean() / right.mean() < 32


def test_refining_the_partition_lowers_the_cost():
    planes = PHOTO[None, :, :, 1] - np.float32(128)
    costs = []
    for margin in (0, 0.6):
        stream, _, written = code(planes, 100.0, margin=margin)
        costs.append(((written - planes) ** 2).sum() + 100 * 8 * len(stream))
    assert costs[1] < 0.998 * costs[0]
