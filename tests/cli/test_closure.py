import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from pycocotools.coco import COCO
from shapes import COLS, LEFT, iou, picture

import sspx
from sspx.apps import closure, saliency


def test_the_exports_take_their_options(command, photo):
    options = "--background white --smooth --tolerance 2 --category 'a <cup>' --polygons-only"
    command(f"closure photo.png --model light --cutout a.bmp --svg b.svg --coco c.json {options}")
    figure = closure.extract(photo, model="light")[0]
    assert_array_equal(sspx.read_image("a.bmp"), closure.cutout(photo, figure, background="white")[..., :3])
    assert Path("b.svg").read_text() == closure.to_svg([figure], smooth=True, tolerance=2)
    expected = closure.to_coco([figure], file_name="photo.png", categories="a <cup>", polygons_only=True, tolerance=2)
    assert json.loads(Path("c.json").read_text()) == expected
    assert "--smooth needs --svg" in command("closure photo.png --smooth", 1).complaints[0]


def test_a_folder_becomes_one_coco_file_that_a_rerun_extends_unless_it_was_edited(command, folder, photo):
    line = "closure in -r --model light --coco all.json"
    command(line)
    sspx.write_image("in/later.png", photo)
    assert "1 done" in command(line).out
    assert (
        "lacks 3 of its images"
        in command("closure in/later.png in/b.v2.png --model light --coco all.json", 1).complaints[0]
    )
    coco = COCO("all.json")
    names = sorted(image["file_name"] for image in coco.imgs.values())
    assert names == ["a.JPG", "a.png", "b.v2.png", "deep/a.png", "later.png"] and len(coco.anns) == 5
    Path("all.json").write_text("corrected elsewhere")
    assert "all.json" in command(line, 1).complaints[-1]
    assert Path("all.json").read_text() == "corrected elsewhere"


@pytest.mark.filterwarnings("always")
def test_a_batch_decides_its_model_once_and_records_it(command, folder, offline):
    ran = command("closure in -o out -j 2 --json")
    assert {(record["model"], record["settings"]["model"]) for record in ran.records} == {("light", "light")}
    assert len(ran.complaints) == 1 and "light model" in ran.complaints[0]
    assert (
        command("saliency photo.png --model objects -o a.npy --json").records[0]["settings"]["model"] == "objects-light"
    )
    assert "model" not in command("closure photo.png --method paper -o b.png --json").records[0]["settings"]
    assert "SSPX_DINOV2" in command("closure photo.png --model dinov2", 1).complaints[0]


def test_a_scene_keeps_its_place_its_no_data_and_its_fourth_band(command):
    bands = np.dstack([picture(LEFT), np.full(LEFT.shape, 90, np.uint8) + (COLS % 7).astype(np.uint8)])
    bands[:, 120:] = 0
    tags = [
        (33550, "d", 3, (30, 30, 0), False),
        (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0), False),
        (42113, "s", 0, "0", False),
    ]
    tifffile.imwrite("scene.tif", bands, photometric="rgb", extrasamples=["unspecified"], extratags=tags)
    command("closure scene.tif -o mask.tif --cutout cutout.tif")
    command("saliency scene.tif -o map.tif --labels labels.tif -n 20")
    place = sspx.files.read_meaning("scene.tif").georeference
    assert all(
        sspx.files.read_meaning(f"{name}.tif").georeference == place for name in ("mask", "cutout", "map", "labels")
    )
    assert iou(sspx.read_mask("mask.tif"), LEFT) > 0.95 and sspx.read_image("cutout.tif")[50, 40, 3] == 255
    assert np.ma.getmaskarray(sspx.read_image("map.tif")).sum() == 30 * 100


def test_fixations_serve_wherever_a_map_does(command, photo):
    command("segment photo.png -n 30 --saliency fixations -o a.npy")
    assert_array_equal(np.load("a.npy"), saliency.segment(photo, 30, saliency=saliency.fixations(photo)))
