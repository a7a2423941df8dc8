import re
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect
from pycocotools.coco import COCO
from shapes import LEFT, RIGHT, iou

import sspx


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # pycocotools' own
@pytest.mark.parametrize("model", ["light", "dinov2"])
def test_two_objects_in_each_of_three_images_outlive_a_crash_and_load_in_pycocotools(start, photos, model):
    originals = {path: path.read_bytes() for path in photos.iterdir()}
    user = start(model=model)
    for _ in range(3):
        user.click((50, 40))
        user.name("large")
        user.press("n")
        user.click((50, 112))
        user.name("small")
        expect(user.page.get_by_role("status").first).to_have_text("Saved")
        user.press("ArrowRight")
    user.page.reload()
    user.wait()
    assert user.page.locator("#name").inner_text() == "3.png" and user.categories == ["large", "small"]
    user.server.kill()

    user = start(model=model)
    expect(user.page.locator("#done")).to_have_text("3 of 3 done")
    assert user.categories == ["large", "small"]
    assert [user.is_tinted(point) for point in [(50, 40), (50, 112), (50, 78)]] == [True, True, False]
    download = user.download("COCO")
    coco = COCO(download.path())
    assert download.suggested_filename == "photos-coco.json"
    assert [image["file_name"] for image in coco.imgs.values()] == ["1.png", "2.png", "3.png"]
    for image in coco.imgs:
        notes = coco.imgToAnns[image]
        assert [coco.cats[note["category_id"]]["name"] for note in notes] == ["large", "small"]
        assert min(iou(coco.annToMask(note) > 0, disc) for note, disc in zip(notes, (LEFT, RIGHT), strict=True)) > 0.93
    assert {path: path.read_bytes() for path in originals} == originals


def test_the_suggestion_is_corrected_by_clicks_a_box_undo_and_redo(start):
    user = start()
    expect(user.page.locator("#suggestion")).to_contain_text("% confident")
    assert user.is_tinted((5, 5)) and not user.is_tinted((50, 40))  # the background is dimmed
    user.press("Enter")
    assert iou(user.mask(), LEFT | RIGHT) > 0.93
    user.click((50, 40), button="right")
    assert iou(user.mask(), RIGHT) > 0.93 and not user.is_tinted((50, 40))
    user.press("Control+z")
    assert user.is_tinted((50, 40))
    user.press("Control+Shift+z")
    assert not user.is_tinted((50, 40))
    user.click((50, 40))
    user.page.keyboard.down("Alt")
    user.click((50, 112))
    user.page.keyboard.up("Alt")
    assert iou(user.mask(), LEFT) > 0.93
    user.drag((75, 138), (25, 86))
    assert len(user.categories) == 2
    user.press("ArrowUp", "Delete")
    assert iou(user.mask(), RIGHT) > 0.93
    assert sspx.read_image(user.download("Cut-out").path())[50, [40, 112], 3].tolist() == [0, 255]
    assert len(ElementTree.parse(user.download("Outlines").path()).getroot()) == 1


def test_the_brush_reaches_single_pixels_after_zooming_and_panning(start):
    user = start()
    user.click((50, 40))
    expected, fitted = user.mask(), user.on_screen((20, 60))
    user.page.mouse.move(*fitted)
    user.page.mouse.wheel(0, -300)
    expect(user.page.locator("#fit")).to_have_text(re.compile(r"1\d\d\d%"))
    assert user.on_screen((20, 60)) == pytest.approx(fitted, abs=2)
    user.page.keyboard.down("Space")
    user.drag((20, 60), (25, 65))
    user.page.keyboard.up("Space")
    assert np.subtract(user.on_screen((15, 55)), fitted) == pytest.approx([0, 0], abs=3)
    user.press("b", *"[" * 8)
    user.drag((15, 50), (15, 60))
    user.click((40, 40), button="right")
    expected[15, 50:61], expected[40, 40] = True, False
    np.testing.assert_array_equal(user.mask(), expected)
    user.press("f")
    assert user.on_screen((20, 60)) == pytest.approx(fitted)


def test_steps_taken_faster_than_they_are_saved_are_all_applied_in_order(start):
    user = start()
    left, right, mouse, keyboard = (
        user.on_screen((50, 40)),
        user.on_screen((50, 112)),
        user.page.mouse,
        user.page.keyboard,
    )
    held = []
    user.page.route("**/edits", lambda route: held.append(route), times=1)
    mouse.click(*left)
    keyboard.press("n")
    mouse.click(*right)
    keyboard.press("c")
    keyboard.type("last\n")
    keyboard.press("ArrowRight")
    held[0].continue_()
    user.wait()
    assert user.categories == []
    user.press("ArrowLeft")
    assert user.categories == ["object", "last"] and iou(user.mask(), LEFT | RIGHT) > 0.93
