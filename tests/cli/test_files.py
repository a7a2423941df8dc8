"""The commands honour what a file declares, and carry it into what they write."""

import av
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

import sspx
from sspx.files import Georeference, read_raster

PLACE = Georeference((30.0, 30.0, 0.0), (0.0, 0.0, 0.0, 500000.0, 4600000.0, 0.0))
ADOBE_RGB = imagecodecs.cms_profile("adobergb")


def write_scene(name, photo):
    """A float GeoTIFF whose top rows have no data. Returns which pixels have."""
    scene = photo[..., 1].astype(np.float32)
    scene[:10] = -9999
    tifffile.imwrite(name, scene, extratags=[*PLACE.tiff_tags(), (42113, "s", 0, "-9999")])
    return scene != -9999


@pytest.mark.parametrize("start", [0, 1])
def test_outputs_of_a_geotiff_have_its_place_its_gaps_and_its_contrast(command, photo, start):
    valid = write_scene("scene.tif", photo)
    command(f"segment scene.tif -n 30 --start-label {start} -o labels.tif --overlay lines.tif --mean-colours means.tif")
    for name in ("labels.tif", "lines.tif", "means.tif"):
        output = read_raster(name)
        assert output.meaning.georeference == PLACE
        np.testing.assert_array_equal(output.valid(), valid)
        assert name == "labels.tif" or output.samples[valid].std() > 30
    assert np.unique(sspx.read_labels("labels.tif")).tolist() == list(range(start - 1, start + 30))


def test_the_labels_of_georeferenced_frames_have_their_place(command, photo):
    valid = write_scene("a.tif", photo)
    command("video a.tif a.tif -n 30 -o labels.tif --overlay tracks.mp4")
    second = read_raster("labels.tif", frame=1)
    assert second.meaning.georeference == PLACE
    np.testing.assert_array_equal(second.valid(), valid)


def test_no_data_is_compared_with_the_stored_samples(command, photo):
    photo[:8] = (10, 10, 10)
    Image.fromarray(photo).save("a.tif", icc_profile=ADOBE_RGB)
    sspx.write_image("mask.png", np.indices(photo.shape[:2])[1] > 5)
    command("segment a.tif -n 20 --no-data 10 --mask mask.png")
    expected = (photo == 10).all(axis=2) | ~sspx.read_mask("mask.png")
    np.testing.assert_array_equal(np.load("a-labels.npy") < 0, expected)


def test_infrared_is_not_drawn_as_alpha(command, photo):
    tifffile.imwrite("a.tif", np.dstack([photo, photo[..., 0] // 8]), extrasamples=["unspecified"])
    command("segment a.tif -n 20 --mean-colours means.png")
    assert sspx.read_image("means.png").mean() == pytest.approx(photo.mean(), abs=1)


def test_a_deep_clips_overlay_does_not_flicker(command, photo):
    grey = photo[..., 1].astype(np.uint16) * 16
    np.save("clip.npy", np.array([grey, grey // 2])[..., None])
    command("video clip.npy -n 4")
    with av.open("clip-overlay.mp4") as container:
        bright, dim = (frame.to_ndarray(format="gray").mean() for frame in container.decode(video=0))
    assert dim < 0.85 * bright


def test_bands_that_a_file_declares_are_never_taken_for_columns(command):
    bands = np.random.default_rng(0).integers(1, 256, (12, 40, 30), np.uint8)
    tifffile.imwrite("a.tif", bands, photometric="minisblack", planarconfig="contig")
    outputs = "-o a.npy --overlay a.png --mean-colours b.png --graph c.png --regions a.npz"
    command(f"segment a.tif -n 9 --no-data 0 {outputs}")
    np.testing.assert_array_equal(np.load("a.npy"), sspx.segment(bands, 9, channel_axis=-1))
