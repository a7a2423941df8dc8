"""A window of a mosaic is the same window of what `read_image` gives."""

import dask.array
import imagecodecs
import numpy as np
import pytest
import skimage.data
import tifffile
import zarr
from numpy.testing import assert_array_equal
from PIL import Image

import sspx
from sspx.files import Georeference
from sspx.tiles.mosaics import open_mosaic
from sspx.tiles.patches import MaskedMosaic

SMALL = skimage.data.coffee()[:120, 200:370].copy()
GREY, PLANES = SMALL[..., 1].copy(), SMALL.transpose(2, 0, 1).copy()
TILED = {"tile": (32, 48), "compression": "zlib"}
HOLED = np.where(GREY > 60, GREY / 255, -9999).astype(np.float32)
NO_DATA = [(42113, "s", 0, "-9999")]
LINEAR = imagecodecs.cms_profile("gray", whitepoint=[0.3127, 0.329, 1], gamma=1.0)
TIFFS = {
    "one strip": (SMALL, {}),
    "one compressed strip": (SMALL, {"compression": "zlib", "rowsperstrip": 120}),
    "strips": (SMALL, {"compression": "lzw", "rowsperstrip": 7, "predictor": True}),
    "JPEG": (SMALL, TILED | {"compression": "jpeg"}),
    "uncompressed tiles": (SMALL, {"tile": (32, 32)}),
    "planes": (PLANES.astype(">u2"), TILED | {"photometric": "rgb", "planarconfig": "separate", "byteorder": ">"}),
    "OME channels": (PLANES[:2], TILED | {"ome": True, "metadata": {"axes": "CYX"}}),
    "ImageJ channels": (PLANES[:2], {"imagej": True, "metadata": {"axes": "CYX"}}),
    "bands as pages": (np.dstack([SMALL, SMALL]), {"photometric": "minisblack"}),
    "one bit": (GREY > 99, TILED),
    "palette": (GREY, TILED | {"colormap": np.arange(768, dtype=np.uint16).reshape(3, 256) * 85}),
    "white is zero": (GREY, TILED | {"photometric": "miniswhite"}),
    "CMYK": (np.dstack([SMALL, GREY]), TILED | {"photometric": "separated"}),
    "CIELAB": (SMALL, {"photometric": "cielab"}),
    "profile": (GREY, TILED | {"iccprofile": LINEAR}),
    "turned": (SMALL, TILED | {"extratags": [(274, "H", 1, 6)]}),
    "no data": (HOLED, TILED | {"extratags": NO_DATA}),
    "sparse": (
        [*np.ones((4, 32, 48), np.float32), None] * 2 + [None] * 2,
        TILED | {"shape": (120, 130), "dtype": "f4", "extratags": NO_DATA},
    ),
}


@pytest.mark.parametrize("kind", TIFFS)
def test_windows_of_a_tiff(tmp_path, kind):
    data, options = TIFFS[kind]
    tifffile.imwrite(tmp_path / "a.tif", iter(data) if kind == "sparse" else data, **options)
    whole = np.ma.atleast_3d(sspx.read_image(tmp_path / "a.tif"))
    mosaic = open_mosaic(tmp_path / "a.tif", "image")
    assert mosaic.samples.on_disk == (kind not in ("one compressed strip", "bands as pages", "CIELAB", "turned"))
    for window in (np.s_[0 : len(whole), 0 : whole.shape[1]], np.s_[31:97, 47:101], np.s_[119:120, 119:120]):
        pixels, usable = MaskedMosaic(mosaic, None, None).patch(window).read()
        assert_array_equal(pixels, whole.data[window], strict=True)
        assert_array_equal(usable, ~np.ma.getmaskarray(whole)[window].any(2))


@pytest.mark.parametrize("options", [{}, TILED], ids=["strip", "tiles"])
def test_a_cut_tiff_is_refused(tiled, tmp_path, options):
    file = tmp_path / "a.tif"
    tifffile.imwrite(file, SMALL, **options)
    file.write_bytes(file.read_bytes()[:-40])
    with pytest.raises(ValueError, match=r"a\.tif is damaged or cut short"):
        tiled(file)


def test_cut_arrays_are_refused(tiled, tmp_path):
    np.save(tmp_path / "a.npy", SMALL)
    zarr.create_array(tmp_path / "a.zarr", data=SMALL, chunks=(50, 50, 3))
    for name, file in {"a.npy": tmp_path / "a.npy", "a.zarr": tmp_path / "a.zarr/c/1/1/0"}.items():
        file.write_bytes(file.read_bytes()[:-40])
        with pytest.raises(ValueError, match=f"{name} is damaged or cut short"):
            tiled(tmp_path / name)


def test_every_kind_of_source_gives_the_same_labels(tiled, tmp_path):
    image = SMALL.astype(np.uint16) * 16
    np.save(tmp_path / "a.npy", image)
    sspx.write_image(tmp_path / "a.png", image)
    tifffile.imwrite(tmp_path / "tiles.tif", image, tile=(32, 32), compression="zlib")
    tifffile.imwrite(
        tmp_path / "planes.tif", image.transpose(2, 0, 1), photometric="rgb", planarconfig="separate", byteorder=">"
    )
    stored = zarr.create_array(tmp_path / "a.zarr", data=image, chunks=(50, 50, 3))
    files = [tmp_path / name for name in ("a.npy", "a.png", "tiles.tif", "planes.tif", "a.zarr")]
    expected = tiled(image)
    arrays = [stored, np.load(files[0], mmap_mode="r"), dask.array.from_array(image, 50), image.tolist()]
    for source in (*files, *arrays):
        assert_array_equal(tiled(source), expected)
    assert_array_equal(tiled(image.transpose(2, 0, 1), channel_axis=0, jobs=2), expected)


def test_a_pil_image_is_taken_in_its_true_colours(tiled):
    picture = Image.fromarray(SMALL).quantize(50)
    assert_array_equal(tiled(picture), tiled(np.array(picture.convert("RGB"))))


@pytest.mark.parametrize(
    ("array", "channel_axis", "expected"),
    [
        (SMALL[None], None, SMALL),
        (SMALL[None, ..., None], None, SMALL),
        (PLANES[None, :, None], 1, SMALL),
        (PLANES[None, :, None], -4, SMALL),
        (GREY[None], None, GREY),
        (GREY[None, None, None], None, GREY),
        (GREY[None, ..., None], None, GREY),
        (SMALL[:1], None, SMALL[:1]),
    ],
)
def test_axes_of_length_one_are_passed_over(array, channel_axis, expected):
    samples = open_mosaic(array, "image", channel_axis=channel_axis).samples
    assert_array_equal(samples.read(np.s_[0 : samples.shape[0], 0 : samples.shape[1]]), np.atleast_3d(expected))


def write_ome_zarr(path, version, depth=1):
    group = zarr.open_group(path, mode="w", zarr_format=3 if version == "0.5" else 2)
    for level in range(2):
        data = PLANES[None, :, None, :: 2**level, :: 2**level].repeat(depth, 2)
        group.create_array(str(level), shape=data.shape, dtype=data.dtype, chunks=(1, 1, 1, 50, 50))[:] = data
    scales = [[{"type": "scale", "scale": [1, 1, 1, 0.5 * 2**level, 0.25 * 2**level]}] for level in range(2)]
    pyramid = {"datasets": [{"path": str(n), "coordinateTransformations": scales[n]} for n in range(2)]}
    pyramid |= {} if version == "0.1" else {"axes": [{"name": name} for name in "tczyx"]}
    group.attrs.update({"ome": {"multiscales": [pyramid]}} if version == "0.5" else {"multiscales": [pyramid]})


@pytest.mark.parametrize("version", ["0.1", "0.4", "0.5"])
def test_ome_zarr_by_its_root_its_image_or_its_level(tiled, tmp_path, version):
    zarr.open_group(tmp_path / "slide", mode="w", attributes={"bioformats2raw.layout": 3}, zarr_format=2)
    write_ome_zarr(tmp_path / "slide/0", version)
    expected = tiled(SMALL[::2, ::2])
    for path, level in [("slide/0", 1), ("slide/0/1", 0), *[("slide", 1)] * (version != "0.5")]:
        assert_array_equal(tiled(tmp_path / path, level=level), expected)
        steps = zarr.open(tmp_path / "labels.zarr").attrs["coordinateTransformations"]
        assert steps == [{"type": "scale", "scale": [1, 0.5]}]
    with pytest.raises(ValueError, match="level must be from 0 to 1"):
        tiled(tmp_path / "slide/0", level=2)


def test_a_stack_is_refused_by_its_axis(tiled, tmp_path):
    write_ome_zarr(tmp_path / "stack", "0.4", depth=4)
    with pytest.raises(ValueError, match="4 planes along z"):
        tiled(tmp_path / "stack")


PLACE = Georeference((30, 20, 0), (0, 0, 0, 5000, 9000, 0), keys=(1, 1, 0, 1, 3072, 0, 1, 32633))


@pytest.mark.parametrize(("level", "transform"), [(0, [30, 0, 5000, 0, -20, 9000]), (1, [60, 0, 5000, 0, -40, 9000])])
def test_labels_lie_where_a_level_of_a_geotiff_does(tiled, tmp_path, level, transform):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:  # overviews, as GDAL writes them
        tiff.write(HOLED, **TILED, metadata=None, extratags=PLACE.tiff_tags() + NO_DATA)
        tiff.write(HOLED[::2, ::2], **TILED, metadata=None, subfiletype=1)
    plane = HOLED[:: level + 1, :: level + 1]
    expected = tiled(plane, 400, mask=plane >= 0, start_label=1)
    assert_array_equal(tiled(tmp_path / "a.tif", 400, level=level, start_label=1), expected)
    labels = zarr.open(tmp_path / "labels.zarr")
    assert (labels.attrs["spatial:transform"], labels.attrs["proj:code"]) == (transform, "EPSG:32633")
    assert labels.fill_value == labels.attrs["_FillValue"] == 0


def test_a_turned_geotiff_keeps_its_place(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", GREY, extratags=[*PLACE.tiff_tags(), (274, "H", 1, 6)])
    # Turned clockwise, the stored bottom left corner is the first, and the columns run north.
    assert open_mosaic(tmp_path / "a.tif", "image").place["spatial:transform"] == [0, 30, 5000, 20, 0, 9000 - 20 * 120]


def test_a_store_from_rioxarray_gives_its_axes_no_data_and_place(tiled, tmp_path):
    group = zarr.open_group(tmp_path / "scene.zarr", mode="w")
    bands = np.stack([HOLED, HOLED])
    options = {"dimension_names": ("band", "y", "x"), "attributes": {"_FillValue": -9999}}
    group.create_array("bands", shape=bands.shape, dtype=bands.dtype, **options)[:] = bands
    mapping = {"crs_wkt": "PROJCRS[]", "GeoTransform": "5000 30 0 9000 0 -20"}
    group.create_array("spatial_ref", shape=(), dtype="i4", attributes=mapping)
    assert_array_equal(tiled(tmp_path / "scene.zarr/bands", 400) >= 0, HOLED >= 0)
    attributes = zarr.open(tmp_path / "labels.zarr").attrs
    assert (attributes["spatial:transform"], attributes["proj:wkt2"]) == ([30, 0, 5000, 0, -20, 9000], "PROJCRS[]")


@pytest.mark.parametrize(
    ("version", "dtype", "fill", "attributes", "expected"),
    [
        (3, "f4", np.nan, {"_FillValue": "AAAAAICHw8A="}, -9999),
        (2, "i2", -9999, {"_ARRAY_DIMENSIONS": ["y", "x"]}, -9999),
        (2, "u2", 0, {"_ARRAY_DIMENSIONS": ["y", "x"], "grid_mapping": "spatial_ref"}, 0),
        (2, "u2", None, {"_ARRAY_DIMENSIONS": ["y", "x"], "grid_mapping": "spatial_ref"}, None),
        (2, "u2", 0, {"_ARRAY_DIMENSIONS": ["y", "x"]}, None),
        (3, "u1", 255, {}, None),
    ],
)
def test_no_data_as_xarray_saves_it(version, dtype, fill, attributes, expected):
    array = zarr.create_array(
        {}, shape=(4, 5), dtype=dtype, fill_value=fill, attributes=attributes, zarr_format=version
    )
    assert open_mosaic(array, "image").meaning.no_data == expected


@pytest.mark.parametrize(
    ("columns", "expected"),
    [([0, 1, 2], [30, 0, 5000, 0, -20, 9000]), ([10, 12, 14], [60, 0, 5285, 0, -20, 9000]), ([0, 1, 9], None)],
    ids=["whole", "cropped and thinned", "uneven"],
)
def test_a_stores_coordinates_outrank_the_transform_of_its_source(tmp_path, columns, expected):
    group = zarr.open_group(tmp_path / "scene.zarr", mode="w")
    group.create_array("band", shape=(2, 3), dtype="u1", dimension_names=("y", "x"))
    mapping = {"crs_wkt": "PROJCRS[]", "GeoTransform": "5000 30 0 9000 0 -20"}
    group.create_array("spatial_ref", shape=(), dtype="i4", attributes=mapping)
    for name, centres in {"x": 5015 + 30 * np.array(columns), "y": [8990, 8970]}.items():
        group.create_array(name, shape=len(centres), dtype="f8")[:] = centres
    assert open_mosaic(tmp_path / "scene.zarr/band", "image").place.get("spatial:transform") == expected
