import warnings

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from shapes import COLS, LEFT, MODELS, horse_on_grass, iou, picture
from skimage import data

from sspx.apps import closure, saliency
from sspx.apps.saliency.dinov2 import weights


def test_without_the_backbone_the_default_is_light_with_one_warning(offline):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        graphs = [closure.gap_graph(picture(LEFT)) for _ in range(2)]
        found = saliency.objects(picture(LEFT))
    assert [warning.category for warning in caught] == [saliency.LightModelWarning]
    assert [graph.graph["model"] for graph in graphs] == ["light", "light"]
    np.testing.assert_array_equal(found, saliency.objects(picture(LEFT), model="light"))


def test_asking_for_the_backbone_by_name_and_not_getting_it_is_an_error(offline):
    for call in (lambda: closure.extract(picture(LEFT), model="dinov2"), lambda: saliency.fixations(picture(LEFT))):
        with pytest.raises(saliency.BackboneUnavailableError, match=r"sspx warmup.*SSPX_DINOV2"):
            call()


@pytest.mark.usefixtures("few_tokens")
def test_a_named_folder_is_used_and_checked(tmp_path, monkeypatch, request):
    real = weights.locate()
    request.getfixturevalue("offline")
    monkeypatch.setenv("SSPX_DINOV2", str(tmp_path))
    with pytest.raises(ValueError, match=r"has no model.safetensors"):
        saliency.objects(picture(LEFT))
    (tmp_path / "model.safetensors").write_bytes(real.read_bytes()[:1000])
    with pytest.raises(ValueError, match=r"is not the model.safetensors"):
        saliency.objects(picture(LEFT))
    monkeypatch.setenv("SSPX_DINOV2", str(real.parent))
    assert saliency.analyse(picture(LEFT)).model == "dinov2"


def test_many_bands_go_to_the_light_model_unless_the_other_is_named():
    bands = np.tile(picture(LEFT), 3)
    assert saliency.analyse(bands).model == "light"
    with pytest.raises(ValueError, match="9 bands"):
        saliency.objects(bands, model="dinov2")
    with pytest.raises(ValueError, match="model is 'best'"):
        saliency.objects(bands, model="best")


def test_an_infrared_band_is_not_taken_for_alpha():
    infrared = np.random.default_rng(0).integers(0, 256, LEFT.shape, np.uint8)
    made = saliency.as_picture(np.dstack([picture(LEFT), infrared]))
    assert made.visible is None
    np.testing.assert_array_equal(made.pixels, np.dstack([picture(LEFT), infrared]))


@pytest.mark.parametrize("model", MODELS)
def test_objects_finds_the_subject(model):
    image, truth = horse_on_grass()
    assert iou(saliency.objects(image, model=model) > 0.5, truth) > (0.93 if model == "dinov2" else 0.7)


@pytest.mark.parametrize("find", [saliency.gbvs, saliency.fixations, saliency.objects])
@pytest.mark.usefixtures("few_tokens")
def test_maps_ignore_what_is_hidden_and_are_zero_for_a_flat_image(find):
    opacity = np.uint8(255) * (COLS < 100)
    images = [np.dstack([np.where(opacity[..., None], picture(LEFT), np.uint8(v)), opacity]) for v in (0, 200)]
    one, other = map(find, images)
    np.testing.assert_array_equal(one, other)
    assert one.any() and not one[:, 100:].any()
    assert not find(np.full((30, 40), 1e30)).any()


def test_fixations_go_to_a_face_and_to_text_in_clutter():
    scene = np.dstack([data.brick()[:384]] * 3)
    scene[40:130, 60:135] = data.astronaut()[20:200:2, 150:300:2]
    canvas = Image.fromarray(scene)
    ImageDraw.Draw(canvas).text((380, 300), "WAY OUT", "white", ImageFont.load_default(26), "mm")
    attention = saliency.fixations(canvas)
    assert min(attention[70:110, 80:115].mean(), attention[290:310, 335:425].mean()) > 5 * attention.mean()
