import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shapes import LEFT, MODELS, RIGHT, horse_on_grass, iou, picture
from skimage import data

from sspx.apps import closure


def rewound(selection):
    for _ in range(10):
        selection.undo()
    return selection


@pytest.fixture(scope="module", params=MODELS)
def made_once(request):
    return [closure.Selection(image, model=request.param) for image in (picture(LEFT, RIGHT), data.chelsea()[::3, ::3])]


@pytest.fixture
def discs(made_once):
    return rewound(made_once[0])


@pytest.mark.usefixtures("few_tokens")
def test_it_starts_as_the_automatic_figure():
    image = data.coffee()[::3, ::3]
    np.testing.assert_array_equal(closure.Selection(image).figure.alpha, closure.extract(image)[0].alpha)


def test_a_first_click_selects_one_object_and_others_add_or_remove_theirs(discs):
    assert iou(discs.add((50, 112)).mask, RIGHT) > 0.96
    assert iou(discs.add((50, 40)).mask, LEFT | RIGHT) > 0.96
    assert iou(discs.remove((50, 112)).mask, LEFT) > 0.96  # on the very pixel that was added
    assert discs.figure.confidence > 0.5


def test_a_first_removal_corrects_the_automatic_figure(discs):
    assert iou(discs.figure.mask, LEFT | RIGHT) > 0.96
    assert iou(discs.remove((50, 40)).mask, RIGHT) > 0.96


def test_a_box_selects_its_object_until_a_click_goes_beyond_it(discs):
    discs.add((50, 40))
    assert iou(discs.box((25, 85, 75, 140)).mask, RIGHT) > 0.96
    assert iou(discs.add((50, 40)).mask, LEFT | RIGHT) > 0.96


def test_undo_and_redo_retrace_the_steps(discs):
    steps = [discs.figure.alpha, discs.add((50, 40)).alpha, discs.add((50, 112)).alpha]
    np.testing.assert_array_equal([discs.undo().alpha for _ in range(3)], [steps[1], steps[0], steps[0]])
    np.testing.assert_array_equal(discs.redo().alpha, steps[1])
    other = discs.remove((50, 20)).alpha
    np.testing.assert_array_equal(discs.redo().alpha, other)


@settings(max_examples=6)
@given(st.lists(st.tuples(st.booleans(), st.tuples(st.integers(0, 99), st.integers(0, 150))), min_size=1, max_size=5))
def test_every_click_is_obeyed(made_once, clicks):
    selection, wanted = rewound(made_once[1]), {}
    for inside, point in clicks:
        wanted[point] = inside
        mask = (selection.add if inside else selection.remove)(point).mask
        assert {point: mask[point] for point in wanted} == wanted


def test_a_correction_is_local():
    image, truth = horse_on_grass()
    selection = closure.Selection(image)
    before = selection.add((90, 110)).mask
    assert iou(before, truth) > 0.93
    after = selection.remove((110, 42)).mask  # on the tail
    assert (before & ~after).sum() > 30 and (before != after)[:, 130:].sum() == 0


def test_a_flat_image_starts_empty():
    figure = closure.Selection(np.zeros((30, 30)), model="light").figure
    assert not figure.mask.any() and figure.polygons == [] and closure.to_coco([figure])["annotations"] == []


@pytest.mark.parametrize("point", [(100, 0), (), (np.nan, 3), "here"])
def test_a_bad_click_is_named_and_changes_nothing(discs, point):
    before = discs.figure
    with pytest.raises(ValueError, match="point"):
        discs.add(point)
    assert discs.figure is before


def test_branches_leave_each_other_and_their_selection_alone(discs):
    left, right = discs.branch(), discs.branch()
    assert iou(left.add((50, 40)).mask, LEFT) > 0.96 and iou(right.add((50, 112), close_up=False).mask, RIGHT) > 0.9
    both = left.branch()
    assert iou(both.add((50, 112)).mask, LEFT | RIGHT) > 0.96
    np.testing.assert_array_equal(rewound(both).figure.alpha, left.figure.alpha)
    assert iou(discs.figure.mask, LEFT | RIGHT) > 0.96


def test_a_branch_keeps_its_start_exactly_except_where_clicks_change_it(discs):
    start = LEFT * np.uint8(255)
    start[15:30, 40], start[55, 35], start[22:28, 42] = 255, 0, 90  # a thread, a pinhole and a faint strand
    branch = discs.branch(start)
    np.testing.assert_array_equal(branch.figure.alpha, start)
    both = pickle.loads(pickle.dumps(branch.add((50, 112))))
    np.testing.assert_array_equal(both.alpha[:, :75], start[:, :75])
    assert iou(both.mask, LEFT | RIGHT) > 0.94
    assert not discs.branch(both.alpha).remove((50, 42)).alpha[:, :75].any()
    np.testing.assert_array_equal(branch.undo().alpha, start)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.usefixtures("few_tokens")
def test_clicks_are_obeyed_in_details_that_the_working_size_does_not_resolve(model):
    left, right = (np.kron(disc, np.ones((12, 12), bool)) for disc in (LEFT, RIGHT))
    start = left.copy()
    start[600, 480], start[100:400, 480] = False, True
    branch = closure.Selection(picture(left, right), model=model).branch(start)
    np.testing.assert_array_equal(branch.add((600, 1344)).mask[:, :900], start[:, :900])
    assert branch.add((600, 480)).mask[600, 480] and not branch.remove((150, 480)).mask[150, 480]


def test_an_empty_start_is_a_new_object_and_a_wrong_one_is_named(discs):
    branch = discs.branch(np.zeros_like(LEFT))
    assert not branch.figure.mask.any() and iou(branch.add((50, 40)).mask, LEFT) > 0.96
    for start in (LEFT[1:], LEFT * 0.7):
        with pytest.raises(ValueError, match="start"):
            discs.branch(start)
