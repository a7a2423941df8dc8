import csv

import numpy as np
import pytest
import rasterio
import tifffile
from coverages import label_images
from hypothesis import given
from hypothesis import strategies as st

import sspx
from sspx.files import Meaning, Raster


def written(folder, table):
    sspx.write_table(folder / "a.csv", table)
    with (folder / "a.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@given(labels=label_images(), dtype=st.sampled_from(["u1", "i2", "f4", "f8"]))
def test_the_file_has_each_bands_statistics(labels, dtype, tmp_path):
    image = np.random.default_rng(0).uniform(0, 250, (*labels.shape, 2)).astype(dtype)
    rows = written(tmp_path, sspx.region_table(image, labels))
    assert [int(row["label"]) for row in rows] == np.unique(labels[labels >= 0]).tolist()
    for row in rows:
        inside = labels == int(row["label"])
        assert int(row["area"]) == inside.sum()
        assert [float(row["row"]), float(row["col"])] == pytest.approx(np.argwhere(inside).mean(0))
        for name in ("mean", "std", "min", "max", "median"):
            expected = getattr(np, name)(image[inside].astype(float), axis=0)
            assert [float(row[f"{name}_{band}"]) for band in (1, 2)] == pytest.approx(expected)


def test_a_raster_is_measured_as_stored_without_its_no_data(tmp_path):
    raster = Raster(np.uint8([[[1], [15], [3], [15]]]), Meaning(peak=15, model="white-is-zero", no_data=15))
    rows = written(tmp_path, sspx.region_table(raster, [[0, 0, 0, 1]]))
    assert [(row["area"], row["mean_1"]) for row in rows] == [("2", "2"), ("0", "")]


def test_a_palette_holds_classes_in_a_tiff_and_colours_elsewhere():
    samples, palette = np.uint8([[[1], [1], [0]]]), np.uint8([[0, 0, 0], [30, 60, 90]])
    classes = sspx.region_table(Raster(samples, Meaning(palette=palette, indices_are_data=True)), [[0, 0, 0]])
    assert list(classes)[4:] == ["majority_1"] and classes["majority_1"] == 1
    assert sspx.region_table(Raster(samples, Meaning(palette=palette)), [[0, 0, 0]])["mean_3"] == 60


def test_a_volume_has_three_coordinates():
    table = sspx.region_table(np.ones((3, 5, 7)), np.zeros((3, 5, 7), int))
    assert [table[name].item() for name in ("plane", "row", "col", "mean_1")] == [1, 2, 3, 1]


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("kind", ["GDAL", "OME"])
def test_bands_keep_the_names_in_their_file(kind, tmp_path):
    names, path = ["=1+1", 'Å, "a" & <b>', "nir", "nir", ""], tmp_path / "a.tif"
    bands = np.arange(5, dtype="u2")[:, None, None] * np.ones((8, 8), "u2")
    if kind == "OME":
        tifffile.imwrite(path, bands, ome=True, metadata={"axes": "CYX", "Channel": {"Name": names}})
    else:
        with rasterio.open(path, "w", width=8, height=8, count=5, dtype="uint16") as file:
            file.write(bands)
            file.descriptions = names
    (row,) = written(
        tmp_path, sspx.region_table(sspx.files.read_raster(path), np.ones((8, 8), int), statistics=["max"])
    )
    expected = ["max_=1+1", 'max_Å, "a" & <b>', "max_nir_3", "max_nir_4", "max_5"]
    assert list(row.items())[4:] == list(zip(expected, "01234", strict=True))


def test_text_is_never_a_formula(tmp_path):
    assert written(tmp_path, {"@a": ["-b"], "c": [-1.5]}) == [{"'@a": "'-b", "c": "-1.5"}]


@pytest.mark.parametrize("options", [{"statistics": "max"}, {"statistics": ["mode"]}, {"band_names": ["a", "b"]}])
def test_bad_arguments_are_named(options):
    with pytest.raises(sspx.ArgumentError, match=next(iter(options))):
        sspx.region_table([[1]], [[0]], **options)


def test_columns_of_two_lengths_are_refused(tmp_path):
    with pytest.raises(sspx.ArgumentError, match="one length"):
        written(tmp_path, {"a": [1], "b": [1, 2]})
