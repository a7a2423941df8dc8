from xml.etree import ElementTree

import imagecodecs
import numpy as np
import pytest
from annotating import Tab
from pycocotools.coco import COCO
from shapes import LEFT, RIGHT, iou, picture

import sspx


@pytest.fixture
def two_objects(tab):
    tab.edit("add", (50, 40), category="<ring>")
    tab.edit("erase", [(50, 40)], size=15, object=1)
    tab.edit("add", (50, 112), category="disc")
    return tab


def test_downloads_hold_one_object_or_all(two_objects):
    tab = two_objects
    np.testing.assert_array_equal(tab.mask(), tab.mask(1) | tab.mask(2))
    rgba = imagecodecs.png_decode(tab.get("downloads/cutout?object=2").data)
    np.testing.assert_array_equal(rgba[..., 3] > 127, tab.mask(2))
    assert rgba[50, 112].tolist() == [*picture(LEFT, RIGHT)[50, 112], 255] and not rgba[50, 20].any()
    assert [len(ElementTree.fromstring(tab.get(f"downloads/svg{query}").text)) for query in ("", "?object=1")] == [2, 1]


def test_a_cut_out_keeps_16_bits(photos):
    sspx.write_image(photos / "a.png", deep := picture(LEFT) * np.uint16(201))
    rgba = imagecodecs.png_decode(Tab.of(photos).get("downloads/cutout").data)
    assert rgba[50, 40].tolist() == [*deep[50, 40], 65535]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # pycocotools' own
@pytest.mark.parametrize(("query", "least", "forms"), [("", 0.99, [dict, list]), ("?editors", 0.93, [list, list])])
def test_the_coco_file_gives_back_the_masks_and_lists_an_image_that_was_marked_empty(two_objects, query, least, forms):
    assert len(two_objects.coco(query)[0]["images"]) == 1  # a suggestion that nobody kept is no annotation
    Tab(two_objects.app, 1).edit("delete")
    coco = COCO()
    coco.dataset, left_out = two_objects.coco(query)
    coco.createIndex()
    assert [image["file_name"] for image in coco.imgs.values()] == ["a.png", "b.png"] and left_out == []
    assert [coco.cats[note["category_id"]]["name"] for note in coco.anns.values()] == ["<ring>", "disc"]
    assert [type(note["segmentation"]) for note in coco.anns.values()] == forms
    for number, note in coco.anns.items():
        assert iou(coco.annToMask(note) > 0, two_objects.mask(number)) > least and "score" not in note
