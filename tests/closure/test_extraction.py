import pickle

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shapes import COLS, LEFT, MIDDLE, MODELS, RIGHT, ROWS, horse_on_grass, iou, picture
from skimage import data

from sspx.apps import closure, saliency


@pytest.fixture(scope="module", params=MODELS)
def two_discs(request):
    return closure.gap_graph(picture(LEFT, RIGHT), model=request.param)


@pytest.fixture(scope="module", params=MODELS)
def photograph(request):
    return closure.gap_graph(data.chelsea()[::3, ::3], model=request.param)


@pytest.mark.parametrize(("model", "edges"), [("dinov2", "learned"), ("light", "learned"), ("light", "gradient")])
@pytest.mark.parametrize(
    "truth",
    [LEFT, (MIDDLE < 40) & (MIDDLE > 18), np.hypot(ROWS - 85, COLS - 75) < 45, np.hypot(ROWS - 50, COLS - 20) < 35],
    ids=["disc", "ring", "on the bottom", "on the side"],
)
def test_the_first_figure_is_the_object(truth, model, edges):
    assert iou(closure.extract(picture(truth), model=model, edges=edges, n_figures=1)[0].mask, truth) > 0.97


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image[..., 0],
        lambda image: (image * np.uint16(16)).astype(">u2"),
        lambda image: image.repeat(3, 0).repeat(3, 1) * -1e-3 + 1e9,
        lambda image: np.dstack([image, np.full(image.shape[:2], 255, np.uint8)]),
        lambda image: np.tile(image, 4),
    ],
    ids=["grey", "12 bits", "floats", "alpha", "bands"],
)
@pytest.mark.usefixtures("few_tokens")
def test_any_type_of_image(convert):
    mask = closure.extract(convert(picture(LEFT)))[0].mask
    step = len(mask) // len(LEFT)
    assert iou(mask[::step, ::step], LEFT) > 0.97


def test_several_objects_come_together_and_apart(two_discs):
    figures = closure.solve(two_discs)
    for truth in (LEFT, RIGHT, LEFT | RIGHT):
        assert max(iou(figure.mask, truth) for figure in figures) > 0.97
    assert len({frozenset(figure.superpixels) for figure in figures}) == len(figures)


@pytest.mark.parametrize(
    "hints",
    [{"inside": [(50, 112)]}, {"outside": (50, 40)}, {"inside": RIGHT & (ROWS == 50)}, {"box": (25, 85, 75, 140)}],
)
def test_each_kind_of_hint_picks_an_object(two_discs, hints):
    assert iou(closure.solve(two_discs, **hints)[0].mask, RIGHT) > 0.97


points = st.lists(st.tuples(st.integers(0, 99), st.integers(0, 150)), max_size=4)


@pytest.mark.usefixtures("few_tokens")
@settings(max_examples=12)
@given(points, points, st.integers(0, 40), st.sampled_from(["salient", "paper"]), st.booleans())
def test_every_figure_obeys_every_hint(photograph, inside, outside, top, method, refine):
    inside = [point for point in inside if point[0] >= top]
    outside = list({*outside, *((row, abs(col - 1)) for row, col in inside[:1])} - {*inside})  # even a neighbour
    figures = closure.solve(
        photograph, inside=inside, outside=outside, box=(top, 0, 100, 151), method=method, refine=refine
    )
    assert figures
    for figure in figures:
        assert all(figure.mask[point] for point in inside) and not any(figure.mask[point] for point in outside)
        assert figure.mask.any() and not figure.mask[:top].any()


def test_the_first_figure_does_not_depend_on_how_many_are_wanted(photograph):
    one, ten = (closure.solve(photograph, n_figures=n)[0] for n in (1, 10))
    np.testing.assert_array_equal(one.alpha, ten.alpha)


def test_a_subject_of_two_colours_is_whole_and_the_gaps_between_its_legs_are_open():
    image, truth = horse_on_grass()
    figure = closure.extract(image, n_figures=1)[0]
    assert iou(figure.mask, truth) > 0.95
    assert figure.confidence > 0.85 > 0.7 > closure.extract(data.gravel(), n_figures=1)[0].confidence


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("hide", ["alpha", "masked array", "NaN"])
@pytest.mark.usefixtures("few_tokens")
def test_what_is_hidden_is_in_no_figure_and_sways_none(model, hide):
    hidden, results = (COLS > 80) | (ROWS == 50), []
    for image in (picture(LEFT, RIGHT), picture(LEFT, RIGHT)[::-1, ::-1]):
        image = np.where(hidden[..., None], image, picture(LEFT, RIGHT))
        if hide == "alpha":
            image = np.dstack([image, np.uint8(255) * ~hidden])
        elif hide == "NaN":
            image = np.ma.masked_invalid(np.where(hidden[..., None], np.nan, image / 255))
        else:
            image = np.ma.masked_array(image, np.dstack([hidden] * 3))
        results.append([figure.alpha for figure in closure.extract(image, model=model, n_figures=3)])
        assert not closure.cutout(image, closure.Figure.from_alpha(LEFT | hidden))[hidden].any()
    np.testing.assert_array_equal(*results)
    assert not np.any(results, (0, 1))[hidden].any() and (results[0][0][LEFT & ~hidden] > 127).mean() > 0.97
    with pytest.raises(ValueError, match="clear or masked"):
        closure.extract(image, inside=[(50, 112)])


def test_a_users_edge_probabilities_are_not_stretched():
    faint = 0.1 + 0.2 * np.random.default_rng(0).random((100, 150), np.float32)
    np.testing.assert_array_equal(saliency.survey(picture(LEFT), edges=faint).edges, faint)
    np.testing.assert_allclose(saliency.survey(picture(LEFT), edges=np.uint8(255 * faint)).edges, faint, atol=1 / 255)
    certain = (MIDDLE.round() == 30).astype(np.uint8)
    np.testing.assert_array_equal(*(saliency.survey(picture(LEFT), edges=e).edges for e in (certain, 255 * certain)))


def test_channels_first_are_refused_unless_named():
    planes = picture(LEFT).transpose(2, 0, 1)
    with pytest.raises(ValueError, match="channel_axis"):
        closure.extract(planes)
    assert iou(closure.extract(planes, model="light", channel_axis=0)[0].mask, LEFT) > 0.97


def test_the_table_between_many_coins_is_background():
    first = closure.extract(data.coins(), n_figures=1)[0]
    assert len(first.polygons) >= 12 and first.mask.mean() < 0.45


@pytest.mark.usefixtures("few_tokens")
def test_a_box_finds_a_small_object_in_a_large_image():
    truth = np.pad(LEFT, ((900, 500), (200, 1700)))
    figure = closure.extract(picture(truth), box=(920, 210, 980, 270), outside=[(0, 0)])[0]
    assert iou(figure.mask, truth) > 0.97


def test_the_paper_method_ranks_by_the_graphs_gap_over_area(photograph):
    figures = closure.solve(photograph, method="paper", refine=False)
    assert [f.cost for f in figures] == sorted(f.cost for f in figures)
    for figure in figures:
        frame, area = (sum(photograph.nodes[n][name] for n in figure.superpixels) for name in ("frame", "area"))
        assert figure.cost == pytest.approx((frame + nx.cut_size(photograph, figure.superpixels, weight="gap")) / area)
        np.testing.assert_array_equal(figure.mask, np.isin(photograph.graph["labels"], figure.superpixels))


@pytest.mark.parametrize("method", ["salient", "paper"])
@pytest.mark.parametrize("change", ["gap", "weight", "removal"])
@pytest.mark.usefixtures("few_tokens")
def test_changes_to_the_graph_are_solved(method, change):
    graph = closure.gap_graph(picture(LEFT, RIGHT), 10 * LEFT + 20 * RIGHT)
    graph.edges[0, 20]["gap"] = graph.edges[0, 10]["gap"] + 0.01  # so that the larger disc has the least gap over area
    assert 10 in closure.solve(graph, method=method)[0].superpixels
    if change == "gap":
        graph.edges[0, 10]["gap"] = 1e4
    elif change == "weight":
        graph.nodes[10]["area" if method == "paper" else "saliency"] = 1e-3
    else:
        graph.remove_node(10)
    first = closure.solve(graph, method=method)[0]
    assert first.superpixels.tolist() == [20] and iou(first.mask, RIGHT) > 0.97


@pytest.mark.usefixtures("few_tokens")
def test_a_saliency_map_of_ones_own_decides():
    for truth in (LEFT, RIGHT):
        assert iou(closure.extract(picture(LEFT, RIGHT), saliency=truth[::4, ::4])[0].mask, truth) > 0.97


@pytest.mark.usefixtures("few_tokens")
def test_many_labels_are_solved_and_too_many_refused():
    assert iou(closure.extract(picture(LEFT), labels=ROWS // 4 * 100 + COLS // 4)[0].mask, LEFT) > 0.97
    with pytest.raises(ValueError, match="at most 20,000"):
        closure.gap_graph(np.eye(150), np.arange(150 * 150).reshape(150, 150), model="light")


@pytest.mark.usefixtures("few_tokens")
def test_negative_labels_join_no_figure():
    labels = np.where(ROWS == 50, -1, LEFT + 2 * (ROWS // 10))
    mask = closure.extract(picture(LEFT), labels=labels)[0].mask
    assert not mask[50].any() and iou(mask, LEFT) > 0.9


def test_two_steps_equal_one_and_survive_pickling(two_discs):
    direct = closure.extract(picture(LEFT, RIGHT), model=two_discs.graph["model"])
    stepwise = pickle.loads(pickle.dumps(closure.solve(pickle.loads(pickle.dumps(two_discs)))))
    np.testing.assert_array_equal([f.alpha for f in direct], [f.alpha for f in stepwise])


@pytest.mark.parametrize(
    ("shape", "value"), [((1, 1), 0.3), ((400, 600, 3), 0.3), ((40, 60), np.finfo("f4").min), ((9, 9, 3), 1e300)]
)
@pytest.mark.usefixtures("few_tokens")
def test_a_flat_image_has_no_figure_and_says_so(shape, value):
    with pytest.warns(closure.NoFigureWarning, match="flat"):
        assert closure.extract(np.full(shape, value)) == []


@pytest.mark.parametrize("shape", [(1, 2), (2, 2), (1, 300), (300, 1, 3), (2, 100_000), (9, 9, 2)])
@pytest.mark.usefixtures("few_tokens")
def test_noise_of_any_shape_gives_figures_of_that_shape(shape):
    figures = closure.extract(np.random.default_rng(0).random(shape), n_figures=2)
    assert figures and all(f.mask.shape == shape[:2] and f.contours for f in figures)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inside": [(100, 0)]}, "inside has"),
        ({"outside": [(-1, 0)]}, "outside has"),
        ({"inside": [(np.nan, 0)]}, "inside has"),
        ({"inside": np.ones((5, 5), bool)}, "inside has shape"),
        ({"inside": [(5, 5)], "outside": [(5, 5)]}, "also in `outside`"),
        ({"inside": [(5, 5)], "box": (10, 10, 20, 20)}, "not in `box`"),
        ({"box": (20, 20, 10, 10)}, "box is"),
        ({"n_figures": 0}, "n_figures"),
        ({"method": "best"}, "method"),
    ],
)
def test_a_bad_option_is_named(two_discs, options, message):
    with pytest.raises(ValueError, match=message):
        closure.solve(two_discs, **options)


def test_a_bad_graph_is_named(two_discs):
    with pytest.raises(ValueError, match="gap_graph did not make"):
        closure.solve(nx.path_graph(3))
    graph = two_discs.copy()
    graph.add_edge(0, 200)
    nx.set_edge_attributes(graph, -1, "gap")
    with pytest.raises(ValueError, match="gap=-1"):
        closure.solve(graph)


def test_the_contact_sheet_has_a_panel_for_each_figure(photograph):
    figures = closure.solve(photograph, n_figures=7)
    sheet = closure.contact_sheet(data.chelsea()[::3, ::3], figures)
    assert [ax.get_title().split(":")[0] for ax in sheet.axes] == list("1234567")
