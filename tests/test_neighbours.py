"""sspx's labels and graph in scikit-image's own tools."""

import numpy as np
import pytest
import skimage.data
from skimage import graph, measure, segmentation

import sspx

PHOTO = skimage.data.coffee()[::4, ::4]
HALVES = np.where(np.arange(60)[:, None] < 23, (200, 40, 40), (30, 60, 220)) + np.random.default_rng(0).integers(
    0, 20, (40, 60, 3)
)
HALVES = HALVES.astype(np.uint8)


def test_mark_boundaries():
    labels = sspx.segment(PHOTO, 50, method="flic")
    marked = (segmentation.mark_boundaries(PHOTO, labels, mode="thick") == (1, 1, 0)).all(axis=2)
    assert marked[sspx.metrics.boundaries(labels)].all()
    assert marked.mean() < 0.5


def test_regionprops_agrees_with_measure_regions():
    labels = sspx.segment(PHOTO, 50, method="flic", start_label=1)
    ours, theirs = sspx.measure_regions(PHOTO, labels), measure.regionprops(labels, PHOTO)
    for field, name in {
        "label": "label",
        "area": "area",
        "centroid": "centroid",
        "mean": "intensity_mean",
        "box": "bbox",
    }.items():
        np.testing.assert_allclose(getattr(ours, field), [getattr(region, name) for region in theirs], rtol=1e-5)


def test_the_graph_agrees_with_rag_mean_color():
    labels = sspx.segment(PHOTO, 50, method="flic")
    ours, theirs = sspx.adjacency_graph(PHOTO, labels), graph.rag_mean_color(PHOTO, labels, connectivity=1)
    weights = [{frozenset((a, b)): weight for a, b, weight in rag.edges(data="weight")} for rag in (ours, theirs)]
    assert weights[0] == pytest.approx(weights[1], abs=1e-3)


def cut_threshold(labels, rag):
    return graph.cut_threshold(labels, rag, 40)


def cut_normalized(labels, rag):
    for *_, edge in rag.edges(data=True):
        edge["weight"] = np.exp(-(edge["weight"] ** 2) / 4000)  # this cut wants similarities
    return graph.cut_normalized(labels, rag, rng=0)


def merge_hierarchical(labels, rag):
    def merge(rag, source, target):
        for key in ("total color", "pixel count"):
            rag.nodes[target][key] += rag.nodes[source][key]
        rag.nodes[target]["mean color"] = rag.nodes[target]["total color"] / rag.nodes[target]["pixel count"]

    def weigh(rag, source, target, other):
        return {"weight": np.linalg.norm(rag.nodes[target]["mean color"] - rag.nodes[other]["mean color"])}

    return graph.merge_hierarchical(labels, rag, 40, True, False, merge, weigh)


@pytest.mark.parametrize("join", [cut_threshold, cut_normalized, merge_hierarchical])
@pytest.mark.parametrize("start_label", [0, 1])
def test_cuts_and_merges_find_the_two_halves(join, start_label):
    labels = sspx.segment(HALVES, 24, method="flic", start_label=start_label)
    joined = join(labels, sspx.adjacency_graph(HALVES, labels))
    assert len(np.unique(joined[:, :23])) == len(np.unique(joined[:, 23:])) == 1
    assert joined[0, 0] != joined[0, -1]
