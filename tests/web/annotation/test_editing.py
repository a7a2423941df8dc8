import numpy as np
import pytest
from annotating import Tab
from shapes import COLS, LEFT, RIGHT, ROWS, iou, picture, rasterise

import sspx


def filled(rings):
    return rasterise([np.reshape(ring, (-1, 2))[:, ::-1] - 0.5 for ring in rings], LEFT.shape)


def test_the_suggestion_is_shown_but_saved_only_when_it_is_kept(tab, photos):
    assert iou(filled(tab.get("suggestion").json["rings"]), LEFT | RIGHT) > 0.95
    assert sorted(path.name for path in photos.iterdir()) == ["a.png", "b.png"]
    assert tab.edit("accept") is None
    assert tab.state["annotated"] and iou(tab.mask(1), LEFT | RIGHT) > 0.95


def test_a_click_and_a_box_each_make_an_object_and_show_it_before_it_is_saved(tab):
    for number, kind, where, truth in [(1, "add", (50, 40), LEFT), (2, "box", (25, 85, 75, 140), RIGHT)]:
        assert tab.edit(kind, where, category=kind) is None
        assert iou(filled(tab.previews[0]["preview"]), truth) > 0.95 and iou(tab.mask(number), truth) > 0.95
        exact = tab.get(f"outlines/{tab.state['objects'][-1]['digest']}").json["rings"]
        np.testing.assert_array_equal(filled(exact), tab.mask(number))
    assert tab.categories == ["add", "box"]


def test_a_removal_trims_the_suggestion_and_a_click_adds_to_a_kept_one(tab):
    tab.edit("remove", (50, 40))
    assert iou(tab.mask(), RIGHT) > 0.95
    tab.edit("add", (50, 40), object=1)
    assert iou(tab.mask(1), LEFT | RIGHT) > 0.95


@pytest.mark.parametrize("size", [1, 3, 9, 25])
def test_the_brush_is_round_and_as_wide_as_it_says(tab, size):
    tab.edit("delete")
    tab.edit("paint", [(50, 70)], size=size)
    distance, mask = np.hypot(ROWS - 50, COLS - 70), tab.mask()
    assert mask[50].sum() == mask[:, 70].sum() == size
    assert mask[distance <= size / 2 - 0.5].all() and not mask[distance > size / 2 + 0.5].any()
    tab.edit("erase", [(50, -30), (50, 300)], size=size + 2, object=1)
    assert tab.state["objects"] == []


def test_painted_pixels_outlive_a_restart_and_clicks_elsewhere(tab, photos):
    tab.edit("add", (50, 40))
    tab.edit("paint", [(50, 40), (5, 40)], size=1, object=1)
    tab.edit("erase", [(55, 35)], size=1, object=1)
    before, later = tab.mask(), Tab.of(photos)
    assert before[5, 39:42].tolist() == [False, True, False] and not before[55, 35]
    later.edit("add", (50, 112), object=1)
    np.testing.assert_array_equal(later.mask()[:, :75], before[:, :75])
    assert iou(later.mask() & (COLS > 75), RIGHT) > 0.9


def test_every_kind_of_edit_is_undone_and_redone(tab):
    states = [tab.state]
    for kind, fields in [
        ("add", {"where": (50, 40)}),
        ("rename", {"object": 1, "category": "disc"}),
        ("erase", {"object": 1, "where": [(50, 40)], "size": 5}),
        ("delete", {"object": 1}),
    ]:
        assert tab.edit(kind, **fields) is None
        states.append(tab.state)
    revisions = [state["revision"] for state in states]
    assert len(set(revisions)) == 5
    assert [tab.edit("undo") or tab.state["revision"] for _ in range(5)] == [*revisions[3::-1], revisions[0]]
    assert not tab.state["annotated"]
    assert [tab.edit("redo") or tab.state["revision"] for _ in range(5)] == [*revisions[1:], revisions[4]]


def test_classes_that_look_alike_are_one_and_the_folder_knows_those_in_use(tab):
    tab.edit("accept", category="misspelt")
    tab.edit("rename", object=1, category="caf\u00e9 cup")
    other = Tab(tab.app, 1)
    other.edit("accept", category=" cafe\u0301\u00a0 cup\n")
    assert other.state["categories"] == ["caf\u00e9 cup"]


@pytest.mark.parametrize(
    ("kind", "fields", "word"),
    [
        ("add", {"where": (500, 0)}, "point"),
        ("box", {"where": (5, 5, 5, 5)}, "box"),
        ("add", {"where": (5, 5), "object": 7}, "no object 7"),
        ("paint", {"where": [(1e30, 0)], "size": 3}, "stroke"),
        ("paint", {"where": [(5, 5)], "size": 10**9 + 1}, "brush"),
        ("rename", {"object": 1, "category": " "}, "class"),
        ("fly", {}, "no action"),
    ],
)
def test_a_bad_edit_is_named_and_changes_nothing(tab, kind, fields, word):
    tab.edit("accept")
    assert word in tab.edit(kind, **fields)
    assert tab.get("state").json == tab.state


def test_clear_pixels_are_in_no_object(photos):
    sspx.write_image(photos / "a.png", np.dstack([picture(LEFT), np.uint8(255) * (COLS < 100)]))
    tab = Tab.of(photos)
    assert "clear" in tab.edit("add", (50, 120))
    tab.edit("paint", [(5, 0), (5, 149)], size=1)
    np.testing.assert_array_equal(tab.mask()[5], COLS[5] < 100)


def test_a_flat_image_has_no_suggestion_and_can_still_be_painted(photos):
    sspx.write_image(photos / "a.png", np.zeros((20, 30), np.uint8))
    tab = Tab.of(photos)
    assert tab.get("suggestion").json["rings"] == [] and "no object" in tab.get("downloads/mask").json["error"]
    tab.edit("paint", [(5, 5)], size=1)
    assert tab.mask().sum() == 1
