import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import sspx


@st.composite
def cases(draw):
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    shape = draw(st.tuples(*[st.integers(1, 14)] * 2) | st.tuples(*[st.integers(1, 6)] * 3))
    labels = rng.integers(-1, draw(st.integers(1, 30)), shape) * draw(st.sampled_from([1, 7, 2**40]))
    dtype = draw(st.sampled_from(["u1", ">i4", "f2"]))
    return rng.integers(0, 256, (*shape, draw(st.integers(1, 5)))).astype(dtype), labels


@given(cases())
def test_regions_against_loops(case):
    image, labels = case
    regions = sspx.measure_regions(image, labels)
    assert regions.label.tolist() == sorted(set(labels[labels >= 0].tolist()))
    for row, name in enumerate(regions.label):
        pixels = np.argwhere(labels == name)
        assert regions.area[row] == len(pixels)
        assert np.allclose(regions.centroid[row], pixels.mean(0))
        assert np.allclose(regions.mean[row], image[labels == name].mean(0, dtype=float))
        assert regions.box[row].tolist() == [*pixels.min(0), *pixels.max(0) + 1]
        inner = sum(labels[q] >= 0 for p in pixels for q in naive.neighbours(p, labels.shape))
        assert regions.frame_length[row] == 2 * labels.ndim * len(pixels) - inner
    steps = naive.borders(image, labels)
    assert list(map(tuple, regions.label[regions.edge_index.T])) == sorted(steps)
    assert regions.border_length.tolist() == [len(steps[pair]) for pair in sorted(steps)]
    assert np.allclose(regions.border_strength, [np.mean(steps[pair]) for pair in sorted(steps)])


@given(cases())
def test_graph_has_the_same_numbers(case):
    graph, regions = sspx.adjacency_graph(*case), sspx.measure_regions(*case)
    assert dict(graph.nodes(data="area")) == dict(zip(regions.label, regions.area, strict=True))
    assert [graph.edges[a, b]["length"] for a, b in regions.label[regions.edge_index.T]] == list(regions.border_length)
    assert regions.both_ways().shape == (2, 2 * graph.number_of_edges())


@given(cases(), st.sampled_from(["mean", "sum", "max", "min", "std", "median", "majority"]))
def test_pool_and_paint(case, reduce):
    image, labels = case
    painted = sspx.paint(sspx.pool(image, labels, reduce=reduce), labels, fill=np.nan)
    assert np.isnan(painted[labels < 0]).all()
    for name in np.unique(labels[labels >= 0]):
        oracle = (lambda values, axis: stats.mode(values, axis).mode) if reduce == "majority" else getattr(np, reduce)
        assert np.allclose(painted[labels == name], oracle(image[labels == name].astype(float), 0))


def test_strength_from_an_edge_map():
    assert sspx.measure_regions([[0, 0, 0]], [[0, 0, 1]], edges=[[0, 0.25, 0.75]]).border_strength.tolist() == [0.5]


def test_nan_is_allowed_only_where_labels_are_negative():
    assert sspx.measure_regions([[1, np.nan], [3, 4]], [[0, -1], [0, 1]]).mean.tolist() == [[2], [4]]
    with pytest.raises(ValueError, match="negative label"):
        sspx.measure_regions([[1, np.nan]], [[0, 1]])


@pytest.mark.parametrize(("labels", "named"), [([[0.5, 1]], "integers"), ([[0], [1]], "shape")])
def test_wrong_labels_are_refused(labels, named):
    with pytest.raises(ValueError, match=named):
        sspx.measure_regions([[1, 2]], labels)


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", "i4", "i8", "u8", "f2", "f4", "f8"])
@pytest.mark.parametrize("fill", [-9999.0, -9999, 70001, 0.1, -1, 255, 2**24 + 1, -3.4028235e38, 1e300, np.inf, np.nan])
def test_paint_keeps_both_the_values_and_the_fill_exactly(dtype, fill):
    values = np.array([1, 127]).astype(dtype)
    np.testing.assert_equal(sspx.paint(values, [[0, 1, -1]], fill=fill)[0].tolist(), [*values.tolist(), fill])


def test_paint_keeps_a_dtype_that_holds_the_fill_and_refuses_to_round():
    for dtype, fill in (("u1", 255), ("i1", 127), ("i2", -9999.0), ("f4", -9999.0), ("f2", np.nan)):
        assert sspx.paint(np.ones(1, dtype), [[0, -1]], fill=fill).dtype == dtype
    assert sspx.paint(np.uint8([[1, 2, 3]]), [[0, -1]], fill=(255, 0, 9)).tobytes() == bytes([1, 2, 3, 255, 0, 9])
    with pytest.raises(sspx.ArgumentError, match=r"^fill"):
        sspx.paint([2**60 + 1], [[0, -1]], fill=np.nan)
