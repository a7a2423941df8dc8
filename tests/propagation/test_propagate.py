"""`propagate` on generated pictures, and its solver against dense algebra."""

import numpy as np
import pytest
from hypothesis import given
from samples import CROP, rngs
from scipy.sparse import csc_array

import sspx
from sspx.propagation.random_walker import WeightedGraph, likeliest_classes

ROWS, COLS = np.mgrid[:64, :80]
TRUTH = np.where(np.hypot(ROWS - 30, COLS - 25) < 16, 2, (COLS > 55).astype(int))
COLOURS = np.array([(60, 90, 150), (90, 160, 70), (200, 90, 70)])
IMAGE = (COLOURS[TRUTH] + np.random.default_rng(0).normal(0, 6, (64, 80, 3))).astype(np.uint8)
MARKS = np.zeros((64, 80), np.int16)
MARKS[2, 2], MARKS[60, 75], MARKS[30, 25] = 1, 2, 3


def noisy_probabilities(truth):
    odds = np.exp(
        np.eye(truth.max() + 1)[truth] + np.random.default_rng(1).normal(0, 1, (*truth.shape, truth.max() + 1))
    )
    return odds / odds.sum(-1, keepdims=True)


@given(rngs)
def test_the_solver_finds_where_walkers_end(rng):
    pairs = np.argwhere(np.triu(rng.random((12, 12)) < 0.3, 1))
    conductance, evidence = rng.random(len(pairs)), rng.random((12, 40)) ** 8 / 10
    steps = np.zeros((12, 12))
    steps[tuple(pairs.T)] = conductance
    steps += steps.T
    totals = (steps.sum(1) + evidence.sum(1))[:, None]
    ends = sum(np.linalg.matrix_power(steps / totals, k) for k in range(300)) @ (evidence / totals)
    found = likeliest_classes(WeightedGraph(pairs, conductance, None, None), csc_array(evidence))
    assert np.array_equal(found, ends.argmax(1))


@pytest.mark.parametrize(
    "image", [IMAGE, IMAGE[..., 0], IMAGE / 255, np.tile(IMAGE, 4)], ids=["colour", "grey", "float", "bands"]
)
def test_one_point_fills_each_object(image):
    found = sspx.propagate(image, MARKS)
    assert found.dtype == MARKS.dtype
    assert (found == TRUTH + 1).mean() > 0.99


@given(rngs)
def test_marked_pixels_keep_their_class_and_masked_ones_get_zero(rng):
    shape = rng.integers(1, 40, 2)
    mask = rng.random(shape) < rng.choice([0.5, 0.9, 1])
    marks = rng.choice([5, 70, 2**40], shape) * (rng.random(shape) < rng.random() ** 3)
    mask[0, 0], marks[0, 0] = True, 5
    before = marks.copy()
    found = sspx.propagate(CROP[: shape[0], : shape[1]], marks, mask=mask)
    assert np.array_equal(marks, before)
    assert np.array_equal(found[mask & (marks > 0)], marks[mask & (marks > 0)])
    assert np.isin(found[mask], marks[mask & (marks > 0)]).all()
    assert not found[~mask].any()


def test_two_classes_in_one_superpixel_part_along_its_edge():
    marks = np.zeros((64, 80), int)
    marks[30, 38], marks[30, 44] = 1, 2
    found = sspx.propagate(IMAGE[:, :54], marks[:, :54], n_segments=1)
    assert (found == np.where(TRUTH == 2, 1, 2)[:, :54]).mean() > 0.99


def test_an_island_without_marks_takes_the_class_that_looks_like_it():
    image, mask = np.repeat([[40, 200, 0, 40]], 20, 1).repeat(20, 0), np.repeat([[1, 1, 0, 1]], 20, 1).repeat(20, 0)
    marks = np.zeros(mask.shape, int)
    marks[10, 10], marks[10, 30] = 1, 2
    assert np.array_equal(sspx.propagate(image, marks, mask=mask)[5, 10::20], [1, 2, 0, 1])


def test_hundreds_of_objects_each_keep_their_mark():
    cells = np.arange(1, 401).reshape(20, 20).repeat(10, 0).repeat(10, 1)
    marks = np.zeros_like(cells)
    marks[5::10, 5::10] = cells[5::10, 5::10]
    image = np.random.default_rng(0).integers(0, 256, (401, 3), np.uint8)[cells]
    assert (sspx.propagate(image, marks) == cells).mean() > 0.98


def test_noisy_probabilities_are_cleaned_whatever_their_scale():
    probabilities = noisy_probabilities(TRUTH)
    found = sspx.propagate(IMAGE, probabilities)
    assert (probabilities.argmax(-1) == TRUTH).mean() < 0.7
    assert (found == TRUTH).mean() > 0.99
    assert np.array_equal(sspx.propagate(IMAGE.transpose(2, 0, 1), probabilities * 64, channel_axis=0), found)
    rough = sspx.propagate(IMAGE, probabilities, smoothness=0)
    assert (rough != TRUTH).sum() > 3 * (found != TRUTH).sum()


def test_unknown_probabilities_are_filled_and_masked_ones_ignored():
    probabilities = noisy_probabilities(TRUTH)
    probabilities[20:40], probabilities[:3] = 0, np.nan
    found = sspx.propagate(IMAGE, probabilities, mask=ROWS >= 3)
    assert (found == np.where(ROWS >= 3, TRUTH, -1)).mean() > 0.99


def test_as_many_classes_as_bands_is_no_volume():
    probabilities = np.dstack([np.eye(3)[TRUTH], np.zeros((64, 80, 3))])
    assert (sspx.propagate(np.tile(IMAGE, 2), probabilities) == TRUTH).mean() > 0.99


@pytest.mark.parametrize(
    ("marks", "options", "message"),
    [
        (0 * MARKS, {}, "0 on every unmasked pixel"),
        (MARKS, {"mask": MARKS == 0}, "0 on every unmasked pixel"),
        (MARKS - 1, {}, "must not be negative"),
        (MARKS.T, {}, "the image's shape"),
        (MARKS / 4, {}, "whole numbers"),
        (IMAGE, {}, "not a colour"),
        (np.arange(64 * 80).reshape(64, 80), {}, "at most 4096"),
        (np.log(noisy_probabilities(TRUTH)), {}, "softmax"),
        (np.full((64, 80, 2), np.nan), {}, "NaN"),
        (noisy_probabilities(TRUTH).transpose(2, 0, 1), {}, "classes last"),
        (noisy_probabilities(TRUTH), {"smoothness": -1}, "from 0 up"),
        (MARKS, {"smoothness": 2}, "is for probabilities"),
        (MARKS, {"spacing": (1, 1)}, "is for volumes"),
    ],
)
def test_mistakes_are_named(marks, options, message):
    with pytest.raises(sspx.ArgumentError, match=message):
        sspx.propagate(IMAGE, marks, **options)


def scan():
    """A ball and a slab in thick slices, and their classes."""
    index, row, col = np.mgrid[:12, :36, :40]
    truth = np.where((3 * index - 18) ** 2 + (row - 18) ** 2 + (col - 14) ** 2 < 100, 2, (col > 29).astype(int))
    return 100 * truth + np.random.default_rng(0).normal(-1000, 20, truth.shape), truth


@pytest.mark.parametrize("dtype", [np.uint8, float])
def test_marks_on_one_slice_fill_a_volume(dtype):
    volume, truth = scan()
    marks = np.zeros(truth.shape, dtype)
    marks[6, 18] = truth[6, 18] + 1
    for options in ({}, {"spacing": (3, 1, 1)}, {"n_segments": 2}):
        found = sspx.propagate(volume, marks, **options)
        assert (found == truth + 1).mean() > 0.98
        assert np.array_equal(found[6, 18], marks[6, 18])


def test_probabilities_of_a_volume_are_cleaned():
    volume, truth = scan()
    mask = np.indices(truth.shape)[1] > 2
    found = sspx.propagate(volume, noisy_probabilities(truth), spacing=(3, 1, 1), mask=mask)
    assert (found == np.where(mask, truth, -1)).mean() > 0.99
