"""The residual layer: its transform beside SciPy's, and round trips through its writer."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft

from sspx.apps.compression.encoder.planes import pad_to
from sspx.apps.compression.encoder.residual.layer import write_residual
from sspx.apps.compression.encoder.residual.partition import choose_splits, write_partition
from sspx.apps.compression.encoder.writer import finish, open_writer
from sspx.apps.compression.format.entropy.reader import open_reader
from sspx.apps.compression.format.residual.layer import read_residual
from sspx.apps.compression.format.residual.partition import read_partition
from sspx.apps.compression.format.residual.setup import ResidualSetup, padded_shape, unit_steps
from sspx.apps.compression.format.residual.transform import forward_dct, inverse_dct, scan_position


def setup_without_outlines(n_planes, shape, qp):
    steps = unit_steps(shape, qp, None)
    return ResidualSetup(shape, n_planes, qp, False, steps, np.zeros((2, *np.add(steps.shape, 1)), np.int32))


@pytest.mark.parametrize(("height", "width"), [(4, 4), (4, 64), (32, 8), (64, 64)])
def test_the_transform_is_the_orthonormal_dct(height, width):
    block, values, scratch = np.random.default_rng(0).normal(size=(3, 64, 64)).astype(np.float32)
    forward_dct(block, height, width, values, scratch)
    assert np.allclose(values[:height, :width], fft.dctn(block[:height, :width], norm="ortho"), atol=1e-4)
    inverse_dct(values, height, width, height, width, scratch)
    assert np.allclose(values[:height, :width], block[:height, :width], atol=1e-4)
    assert len({scan_position(height, width, index) for index in range(height * width)}) == height * width


def test_splits_isolate_a_textured_square_and_are_read_as_written():
    plane = np.zeros((1, 64, 128), np.float32)
    plane[0, 16:24, 40:48] = np.random.default_rng(0).normal(0, 9, (8, 8))
    writer, setup = open_writer(0), setup_without_outlines(1, (64, 128), 150)
    written = write_partition(writer, setup, choose_splits(plane, (64, 128), 4), None)
    read = read_partition(open_reader(finish(writer)), setup, None)
    assert np.array_equal(read.blocks, written.blocks)
    assert read.blocks[:, 2:].prod(1).sum() == plane.size
    assert read.blocks[read.block_map[4:6, 10:12], 2:].max() <= 8
    assert read.blocks[-1].tolist() == [0, 64, 64, 64]


@given(st.sampled_from([1, 3]), st.tuples(st.integers(1, 80), st.integers(1, 80)), st.integers(60, 170))
def test_the_decoder_reconstructs_what_the_encoder_did_to_within_the_step(n_planes, shape, qp):
    planes = np.random.default_rng(qp).normal(0, 9, (n_planes, *shape)).cumsum(2).astype(np.float32)
    source, setup = pad_to(planes, padded_shape(shape)), setup_without_outlines(n_planes, shape, qp)
    writer, step = open_writer(source.size), float(setup.steps[0, 0])
    splits = tuple(choose_splits(part / step, shape, 4) for part in (source[:1], source[1:]) if len(part))
    written = write_residual(writer, setup, source, splits, step**2 / 8, is_fast=False)
    assert np.array_equal(read_residual(open_reader(finish(writer)), setup).planes, written.planes)
    assert np.mean((written.planes - planes) ** 2) < step**2
