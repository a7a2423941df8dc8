"""Each kernel beside a slow, obvious version."""

import itertools

import numpy as np
import pytest
from compression import reference
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from scipy import fft
from skimage import measure

from sspx.apps.compression import approximate, borders, cosines, cutting, entropy, hints, planes, restoration
from sspx.apps.compression.blocks import code_layout
from sspx.apps.compression.outlines import code_outlines
from sspx.apps.compression.partition import improve, merge_regions
from sspx.apps.compression.regions import connected_regions, find_seams
from sspx.apps.compression.samples import code_samples

SHAPES = array_shapes(min_dims=2, max_dims=2, max_side=14)
LABELS = arrays(np.int32, SHAPES, elements=st.integers(0, 2))
EQUAL_WEIGHTS = np.zeros((0, 0), np.float32)


@given(LABELS)
def test_regions_are_connected_pieces_in_raster_order(labels):
    assert np.array_equal(connected_regions(labels), measure.label(labels + 1, connectivity=1) - 1)


@given(LABELS)
def test_seams_list_every_crack_under_its_later_region(labels):
    regions = connected_regions(labels)
    starts, cracks = find_seams(regions, regions.max() + 1)
    later = np.repeat(np.arange(regions.max() + 1), np.diff(starts))
    expected = [
        (max(pair), min(pair), 2 * row + down, 2 * col + 1 - down)
        for down in (0, 1)
        for row, col in np.ndindex(regions.shape[0] - down, regions.shape[1] - 1 + down)
        if len(pair := {regions[row, col], regions[row + down, col + 1 - down]}) == 2
    ]
    assert list(map(tuple, np.column_stack([later, cracks]))) == sorted(expected, key=lambda crack: crack[0])


@given(LABELS)
def test_any_partition_survives_the_outline_coder(labels):
    writer = entropy.writing(10_000)
    written = code_outlines(writer, labels.shape, (4, 0, 0), labels)
    assert np.array_equal(written, connected_regions(labels))
    assert np.array_equal(
        code_outlines(entropy.reading(entropy.finish(writer)), labels.shape, (4, 0, 0), None), written
    )


@given(LABELS, st.integers(0, 99))
def test_approximate_is_least_squares(labels, seed):
    image = np.random.default_rng(seed).uniform(0, 100, (*labels.shape, 2))
    expected = image.copy()
    for label in (0, 1):
        y, x = np.nonzero(labels - 1 == label)
        terms = np.stack([y**0, y, x, y * y, x * y, x * x], 1).astype(float)
        expected[y, x] = terms @ np.linalg.lstsq(terms, image[y, x], rcond=1e-9)[0]
    assert np.abs(approximate(image, labels - 1) - expected).max() < 1.5  # the ridge shows in regions of a few pixels


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint16, np.float32])
def test_approximate_keeps_exact_quadratics_and_their_dtype(dtype):
    rows, cols = np.mgrid[:12, :900]
    image = np.where(cols < 890, rows**2, 200 - rows * (cols - 890)).astype(dtype)
    result = approximate(image, 70 * (cols >= 890))
    assert result.dtype == dtype
    assert np.abs(result.astype(float) - image).max() < 0.01


@pytest.mark.parametrize(("height", "width"), [(4, 4), (4, 64), (32, 8), (64, 64)])
def test_the_transform_is_the_orthonormal_dct(height, width):
    block, values, scratch = np.random.default_rng(0).normal(size=(3, 64, 64)).astype(np.float32)
    cosines.transform(block, height, width, values, scratch)
    assert np.allclose(values[:height, :width], fft.dctn(block[:height, :width], norm="ortho"), atol=1e-4)
    cosines.invert(values, height, width, height, width, scratch)
    assert np.allclose(values[:height, :width], block[:height, :width], atol=1e-4)
    assert len({cosines.scan_position(height, width, index) for index in range(height * width)}) == height * width


def test_cuts_isolate_a_busy_square_and_survive_coding():
    plane = np.zeros((1, 64, 128), np.float32)
    plane[0, 16:24, 40:48] = np.random.default_rng(0).normal(0, 9, (8, 8))
    writer, outlines = entropy.writing(1000), np.zeros((2, 17, 33), np.int32)
    written = code_layout(writer, (64, 128), (0, 150), outlines, cutting.choose_cuts(plane, (64, 128), 4), None)
    read = code_layout(
        entropy.reading(entropy.finish(writer)), (64, 128), (0, 150), outlines, np.empty((0, 0), np.uint8), None
    )
    assert np.array_equal(read.blocks, written.blocks)
    assert read.blocks[:, 2:].prod(1).sum() == plane.size
    assert read.blocks[read.owner[4:6, 10:12], 2:].max() <= 8
    assert read.blocks[-1].tolist() == [0, 64, 64, 64]


@pytest.mark.parametrize("seed", range(5))
def test_viterbi_matches_brute_force(seed):
    rng, count = np.random.default_rng(seed), 6
    rows, costs = rng.integers(0, 3, count), rng.uniform(-1, 1, (count, 3))

    def total(moves):
        rises = np.diff(rows + moves)
        index = np.r_[rises[0], rises[0], rises].clip(-3, 3) + 3
        bits = borders._RISE_BITS[index[:-2], index[1:-1], index[2:]].sum() + borders._LENGTH_BITS * np.abs(rises).sum()
        return bits + costs[np.arange(count), moves].sum()

    back, moves = np.zeros((count, 27), np.int8), []
    state = borders._best_moves(rows, costs, count, 1, back, np.empty((2, 27)))
    for i in reversed(range(count)):
        moves.insert(0, state % 3)
        state = 9 * int(back[i, state]) + state // 3
    assert total(moves) == pytest.approx(min(map(total, map(list, itertools.product(range(3), repeat=count)))))


def test_merging_and_sliding_find_two_quadratics():
    rows, cols = np.mgrid[:48, :48]
    truth = (rows - 20) ** 2 + (cols - 25) ** 2 < 180
    picture = np.where(truth, 90 - 0.1 * (cols - 25) ** 2, rows * cols / 40 - 60).astype(np.float32)[None]
    assert (
        merge_regions(picture, EQUAL_WEIGHTS, connected_regions(truth + 2 * (rows // 5 * 10 + cols // 5)), 20.0).max()
        == 1
    )
    regions = improve(picture, EQUAL_WEIGHTS, connected_regions(np.roll(truth, 2, 1)), 20.0, (1, 1, 1, 1))
    assert np.array_equal(regions, truth)


@given(
    arrays(np.uint16, st.tuples(st.integers(1, 9), st.integers(1, 9), st.sampled_from([1, 3]))),
    st.sampled_from([0, 1, 900]),
)
def test_samples_stay_within_their_bound(original, bound):
    written, read, writer = original.copy(), np.zeros_like(original), entropy.writing(entropy.room_for(original.size))
    code_samples(writer, written, 65535, bound)
    code_samples(entropy.reading(entropy.finish(writer)), read, 65535, bound)
    assert np.array_equal(read, written)
    assert np.abs(read.astype(int) - original).max() <= bound


def test_enlarging_is_bicubic_and_reducing_is_the_mean():
    plane = np.random.default_rng(0).uniform(0, 255, (1, 9, 11)).astype(np.float32)
    expected = np.asarray(Image.fromarray(plane[0]).resize((33, 27), Image.Resampling.BICUBIC))
    assert np.allclose(planes.enlarge(plane, 3, (27, 33), 0)[0, 6:-6, 6:-6], expected[6:-6, 6:-6], atol=1e-3)
    means = [[plane[0, y : y + 4, x : x + 4].mean() for x in range(0, 11, 4)] for y in range(0, 9, 4)]
    assert np.allclose(planes.reduce(plane, 4)[0], means)


@pytest.mark.parametrize("piece", [512, 16])
def test_the_restoring_network_matches_plain_convolutions_whole_or_in_pieces(piece, monkeypatch):
    monkeypatch.setattr(restoration, "_PIECE", piece)
    rng = np.random.default_rng(0)
    picture, result = rng.normal(0, 9, (3, 101, 139)).astype(np.float32), np.zeros((3, 101, 139), np.float32)
    outlines, owner = rng.integers(0, 2, (51, 70), np.uint8), rng.integers(0, 2, (26, 35), np.int32)
    told = hints.Hints(30.0, picture[0] / 2, outlines, owner, np.eye(2, dtype=np.float32))
    inputs = np.empty((54, hints.N_INPUTS, 74), np.float32)
    hints.make_inputs(picture, told, -1, -1, inputs, 0, 74)
    restoration.restore(picture, told, 0.5, result)
    assert np.allclose(
        result, 15 / 4 * reference.network(inputs.swapaxes(0, 1).astype(float))[:, :101, :139], atol=1e-3
    )
