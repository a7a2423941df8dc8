import json
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from scipy.spatial import KDTree
from shapes import disc, figure_of, iou, masks, rasterise
from skimage import data

from sspx.apps import closure
from sspx.apps.closure.exports import simplification

RING = disc(120, 50) - disc(120, 30) + disc(120, 10)


@given(masks)
def test_svg_and_coco_give_back_the_mask(mask):
    figure = figure_of(mask)
    path = ET.fromstring(closure.to_svg([figure]))[0].get("d")
    rings = [np.array([p.split(",") for p in part.strip("Z ").split()], float) for part in path.split("M")[1:]]
    np.testing.assert_array_equal(rasterise([ring[:, ::-1] - 0.5 for ring in rings], mask.shape), mask)

    (note,) = json.loads(json.dumps(closure.to_coco([figure])))["annotations"]
    if isinstance(note["segmentation"], dict):
        counts = note["segmentation"]["counts"]
        decoded = np.repeat(np.arange(len(counts)) % 2, counts).reshape(mask.shape, order="F")
    else:
        decoded = np.any(
            [rasterise([np.reshape(r, (-1, 2))[:, ::-1] - 0.5], mask.shape) for r in note["segmentation"]], 0
        )
    np.testing.assert_array_equal(decoded, mask)
    x, y, width, height = note["bbox"]
    assert note["area"] == mask[y : y + height, x : x + width].sum() == mask.sum()


@given(masks)
def test_slits_keep_holes_open(mask):
    (note,) = closure.to_coco([figure_of(mask)], polygons_only=True)["annotations"]
    rings = [np.reshape(ring, (-1, 2))[:, ::-1] - 0.5 + [1e-4, 3e-5] for ring in note["segmentation"]]  # off the slits
    np.testing.assert_array_equal(np.any([rasterise([ring], mask.shape) for ring in rings], 0), mask)


@pytest.mark.filterwarnings("ignore:__array__ implementation")
@pytest.mark.parametrize(
    ("polygons_only", "tolerance", "least"), [(False, 0.1, 0.99), (True, 0.1, 0.98), (True, 1, 0.9)]
)
def test_pycocotools_reads_many_images_objects_and_classes(tmp_path, polygons_only, tolerance, least):
    ring, spot, horse = figure_of(RING), figure_of(disc(120, 22)), figure_of(~data.horse())
    options = {"polygons_only": polygons_only, "tolerance": tolerance}
    merged = closure.merge_coco(
        [
            closure.to_coco([ring, spot], file_name='a "é".png', categories=["ring", "spot"], **options),
            closure.to_coco([horse], file_name="b.png", categories="horse", **options),
            closure.to_coco([spot], file_name='a "e\u0301".png', categories="ring", **options),
        ]
    )
    (tmp_path / "all.json").write_text(json.dumps(merged))
    coco = COCO(tmp_path / "all.json")
    notes = coco.loadAnns(coco.getAnnIds())
    assert [(coco.imgs[n["image_id"]]["file_name"][0], coco.cats[n["category_id"]]["name"]) for n in notes] == [
        ("a", "ring"),
        ("a", "spot"),
        ("b", "horse"),
        ("a", "ring"),
    ]
    for note, figure in zip(notes, [ring, spot, horse, spot], strict=True):
        assert iou(coco.annToMask(note) > 0, figure.mask) > least
        assert isinstance(note["segmentation"], list) or not polygons_only


def test_one_name_for_two_images_is_refused():
    with pytest.raises(ValueError, match="different sizes"):
        closure.merge_coco(closure.to_coco([figure_of(disc(side, 5))], file_name="a.png") for side in (20, 30))


def test_a_tolerance_leaves_a_few_dozen_vertices():
    figure = figure_of(disc(600, 250))
    (polygon,) = closure.to_coco([figure], tolerance=2)["annotations"][0]["segmentation"]
    assert len(figure.contours[0]) > 750 and len(polygon) // 2 < 40
    (speck,) = closure.to_coco([figure_of(disc(9, 2))], tolerance=50)["annotations"][0]["segmentation"]
    assert len(speck) >= 6


@pytest.mark.parametrize(("alpha", "most"), [(disc(300, 120), 16), (np.pad(np.ones((50, 90)), 5), 12)])
def test_curves_are_few_and_stay_within_the_tolerance(alpha, most):
    figure = figure_of(alpha)
    path = ET.fromstring(closure.to_svg([figure], smooth=True))[0].get("d")
    points = np.array([pair.split(",") for pair in path.strip("MZ").replace("C", " ").split()], float)[:, ::-1] - 0.5
    t = np.linspace(0, 1, 2000)[:, None]
    pieces = [points[k : k + 4] for k in range(0, len(points) - 1, 3)]
    drawn = np.vstack([(1 - t) ** 3 * a + 3 * t * (1 - t) * ((1 - t) * b + t * c) + t**3 * d for a, b, c, d in pieces])
    assert len(pieces) <= most and (points[0] == points[-1]).all()
    assert KDTree(drawn).query(figure.contours[0])[0].max() < 0.55
    assert KDTree(figure.contours[0]).query(drawn)[0].max() < 0.8  # the ring's points are up to a pixel apart


@given(masks)
def test_any_mask_has_closed_curves(mask):
    figure = figure_of(mask)
    path = ET.fromstring(closure.to_svg([figure], smooth=True))[0].get("d")
    assert path.count("M") == path.count("Z") == len(figure.contours) and "nan" not in path


@given(masks, st.sampled_from([0, 0.3, 1, 5]))
def test_simplified_rings_stay_within_the_tolerance(mask, tolerance):
    rings = figure_of(mask).contours
    for ring, simple in zip(rings, simplification.vertices(rings, tolerance), strict=True):
        starts = simple[:, ::-1] - 0.5
        sides, offsets = np.roll(starts, -1, 0) - starts, ring[:, None] - starts
        along = ((offsets * sides).sum(-1) / (sides**2).sum(-1)).clip(0, 1)[..., None]
        assert len(simple) >= 3 and np.linalg.norm(offsets - along * sides, axis=-1).min(1).max() <= tolerance + 0.01


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32])
def test_zeros_and_ones_of_any_type_are_a_mask(dtype):
    """pycocotools gives uint8, in column order."""
    figure = closure.Figure.from_alpha(np.asfortranarray(RING > 0.5).astype(dtype))
    np.testing.assert_array_equal(figure.alpha, 255 * (RING > 0.5))


def foreign(name, licence):
    return {
        "info": {"description": name},
        "licenses": [{"id": 7, "name": licence}],
        "images": [{"id": "x", "file_name": name, "height": 9, "width": 9, "license": 7}],
        "categories": [{"id": 0, "name": "cat"}],
        "annotations": [{"id": 5, "image_id": "x", "category_id": 0, "keypoints": [1, 2, 2]}],
    }


def test_other_programs_data_sets_keep_their_licences_and_fields():
    unlabelled = {"images": [{"id": 1, "file_name": "c.png", "height": 9, "width": 9}]}
    merged = closure.merge_coco([foreign("a.png", "CC0"), foreign("b.png", "CC BY"), unlabelled])
    licences = {each["id"]: each["name"] for each in merged["licenses"]}
    assert [licences.get(image.get("license")) for image in merged["images"]] == ["CC0", "CC BY", None]
    assert merged["annotations"][1] == {"id": 2, "image_id": 2, "category_id": 1, "keypoints": [1, 2, 2]}
    assert merged["info"] == {"description": "a.png"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"categories": []}, "lacks 'category_id 0'"),
        ({"categories": [{"id": 0, "name": "cat"}, {"id": 0, "name": "dog"}]}, "two categories with the id 0"),
        ({"images": [{"id": "x", "file_name": "a.png"}]}, "lacks 'height'"),
    ],
)
def test_a_broken_data_set_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        closure.merge_coco([foreign("a.png", "CC0") | change])


def test_one_thing_in_place_of_a_list_is_named():
    with pytest.raises(ValueError, match="list of COCO dictionaries"):
        closure.merge_coco(foreign("a.png", "CC0"))
    with pytest.raises(ValueError, match="one figure"):
        closure.to_svg(figure_of(RING))


def test_a_comb_is_simplified_in_few_rounds(monkeypatch):
    comb, rounds, fit = np.zeros((12, 600)), [], simplification._fit_lines
    comb[0] = comb[:, ::2] = 1
    monkeypatch.setattr(simplification, "_fit_lines", lambda runs: rounds.append(1) or fit(runs))
    (outline,) = simplification.vertices(figure_of(comb).contours, 0.1)
    assert len(rounds) < 70 and 7 * 300 <= len(outline) < 10 * 300
