import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from sspx import metrics

SHAPE = (6, 7)
maps = arrays(np.int64, SHAPE, elements=st.sampled_from([-1, 0, 3, 4, 1000]))


def pixel_sets(labels, valid):
    return [set(zip(*np.nonzero((labels == name) & valid), strict=True)) for name in np.unique(labels[valid])]


def border_pixels(labels, valid):
    return [
        (r, c)
        for r, c in zip(*np.nonzero(valid), strict=True)
        for q in ((r + 1, c), (r, c + 1))
        if q[0] < SHAPE[0] and q[1] < SHAPE[1] and valid[q] and labels[q] != labels[r, c]
    ]


@given(maps, maps)
def test_overlap_measures_follow_the_papers_equations(labels, truth):
    valid = (labels >= 0) & (truth >= 0)
    assume(valid.any())
    superpixels, segments = pixel_sets(labels, valid), pixel_sets(truth, valid)
    leaked = sum(len(s) for g in segments for s in superpixels if len(s & g) > 0.05 * len(s))
    best = sum(max(len(s & g) for g in segments) for s in superpixels)
    assert metrics.undersegmentation_error(labels, truth) == pytest.approx(leaked / valid.sum() - 1)
    assert metrics.achievable_accuracy(labels, truth) == pytest.approx(best / valid.sum())


@given(maps, maps, st.sampled_from([0, 1, 1.5, 2, 3.7, 50]))
def test_boundary_recall_against_brute_force(labels, truth, tolerance):
    assume((labels >= 0).any())
    ours, true = border_pixels(labels, labels >= 0), set(border_pixels(truth, (labels >= 0) & (truth >= 0)))
    hits = [any(np.hypot(*np.subtract(p, q)) <= tolerance for q in ours) for p in true]
    assert metrics.boundary_recall(labels, truth, tolerance=tolerance) == pytest.approx(np.mean(hits or 1))


@given(maps)
def test_measures_without_truth_against_brute_force(labels):
    valid = labels >= 0
    assume(valid.sum() > 1)
    image = np.random.default_rng(0).random((*SHAPE, 3))
    within = sum(image[labels == name].var(0).sum() * (labels == name).sum() for name in np.unique(labels[valid]))
    assert metrics.explained_variation(image, labels) == pytest.approx(
        1 - within / image[valid].var(0).sum() / valid.sum()
    )
    roundness = 0
    for s in pixel_sets(labels, valid):
        perimeter = sum(q not in s for r, c in s for q in ((r + 1, c), (r - 1, c), (r, c + 1), (r, c - 1)))
        roundness += 4 * np.pi * len(s) ** 2 / perimeter**2
    assert metrics.compactness(labels) == pytest.approx(roundness / valid.sum())


def test_several_truths_are_averaged_and_masks_are_truths():
    assert metrics.achievable_accuracy([[0, 0]], [[[False, True]], [[True, True]]]) == 0.75


def test_a_truth_of_another_size_is_refused():
    with pytest.raises(ValueError, match=r"truth must .* \(1, 2\)"):
        metrics.boundary_recall([[0, 1]], [[0, 1, 2]])


def test_boundary_recall_in_a_volume_goes_by_physical_distance():
    labels, truth = np.random.default_rng(0).random((2, 6, 9, 12)) < np.reshape([0.005, 0.3], (2, 1, 1, 1))
    distance = ndimage.distance_transform_edt(~metrics.boundaries(labels), (3, 1, 0.5))
    expected = (distance[metrics.boundaries(truth)] <= 3.2).mean()
    assert 0 < metrics.boundary_recall(labels, truth, tolerance=3.2, spacing=(3, 1, 0.5)) == expected < 1


def test_any_numbering_and_masked_arrays_score_alike():
    labels, truth = np.random.default_rng(0).integers(-1, 4, (2, *SHAPE))
    masked = [np.ma.masked_array(abs(array).astype(np.uint8), array < 0) for array in (labels, truth)]
    for measure in (metrics.achievable_accuracy, metrics.undersegmentation_error, metrics.boundary_recall):
        expected = measure(labels, truth)
        assert measure(labels << 40, truth << 40) == measure(labels << 28, truth << 28) == expected
        assert measure(masked[0], [masked[1]] * 2) == expected
