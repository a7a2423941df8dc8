"""`sspx segment` on scans and stacks."""

import csv
import gzip
from pathlib import Path

import naive
import nibabel
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

import sspx

VOLUME = (np.random.default_rng(0).integers(0, 40, (8, 20, 24)) + 200 * (np.arange(24) > 9)).astype(np.uint16)
OBLIQUE = np.array([[0, 0.6, -0.8, 30], [-2.5, 0, 0, 12], [0, 0.8, 0.6, -7], [0, 0, 0, 1]])
OME = {"PhysicalSizeZ": 2, "PhysicalSizeY": 0.25, "PhysicalSizeX": 500, "PhysicalSizeXUnit": "nm"}


def save_scan(path, samples=VOLUME, affine=OBLIQUE, kind=nibabel.Nifti1Image):
    scan = kind(samples, affine)
    scan.set_qform(affine, "scanner")
    scan.header.set_xyzt_units("mm")
    scan.header["descrip"] = "a patient's name"
    scan.to_filename(path)
    return scan


def save_imagej(path, samples=VOLUME, axes="ZYX"):
    metadata = {"axes": axes, "spacing": 2, "unit": "um"}
    tifffile.imwrite(path, samples, imagej=True, resolution=(2, 4), metadata=metadata)


@pytest.mark.parametrize(("name", "kind"), [("scan.nii.gz", nibabel.Nifti1Image), ("scan.nii", nibabel.Nifti2Image)])
def test_a_scans_labels_lie_where_it_does(command, name, kind):
    scan = save_scan(name, kind=kind)
    assert "12 supervoxels (spacing 2.5 × 1 × 1 mm)" in command(f"segment {name} -n 12").out
    labels = nibabel.load("scan-labels.nii.gz")
    assert_array_equal(labels.dataobj, sspx.segment_volume(VOLUME, 12, spacing=(2.5, 1, 1)))
    for form in ("get_qform", "get_sform"):
        (found, code), (wanted, wanted_code) = (getattr(image, form)(coded=True) for image in (labels, scan))
        assert_allclose(found, wanted)
        assert code == wanted_code
    assert (labels.get_data_dtype(), labels.header["descrip"], labels.header.get_intent()[0]) == ("i4", b"", "label")


def test_a_scan_is_read_in_its_real_values_with_any_channels(tmp_path):
    scan = nibabel.Nifti1Image(VOLUME, OBLIQUE)
    scan.header.set_slope_inter(2, -1024)
    scan.to_filename(path := tmp_path / "a.nii")
    assert_array_equal(sspx.read_volume(path).samples[..., 0], VOLUME * 2.0 - 1024)
    channels = np.stack([VOLUME, VOLUME // 2, VOLUME // 3], -1).astype(np.uint8)
    for samples in (channels, channels[:, :, :, None], channels.view([(name, "u1") for name in "RGB"])[..., 0]):
        save_scan(path, samples)
        assert_array_equal(sspx.read_volume(path).samples, channels)


def test_a_stacks_labels_keep_its_format_and_spacing(command):
    save_imagej("a.tif")
    tifffile.imwrite("b.ome.tif", VOLUME, metadata={"axes": "ZYX", **OME})
    command("segment a.tif b.ome.tif -n 12 -o out")
    for name in ("a.tif", "b.ome.tif"):
        assert_array_equal(tifffile.imread(f"out/{name}"), sspx.segment_volume(VOLUME, 12, spacing=(8, 1, 2)))
    with tifffile.TiffFile("out/a.tif") as tiff:
        assert (tiff.imagej_metadata["spacing"], tiff.pages[0].resolution, tiff.series[0].axes) == (2, (2, 4), "ZYX")
    ome = sspx.read_volume("out/b.ome.tif")
    assert (ome.is_ome, ome.spacing, ome.unit) == (True, (2000, 250, 500), "nm")


def test_stacks_however_they_were_saved(tmp_path):
    path, two = tmp_path / "a.tif", np.stack([VOLUME, VOLUME // 2], -1)
    save_imagej(path, np.moveaxis(two, -1, 1), "ZCYX")
    assert_array_equal(sspx.read_volume(path).samples, two)
    tifffile.imwrite(path, np.moveaxis(two, -1, 0), ome=True, metadata={"axes": "CZYX"})
    assert_array_equal(sspx.read_volume(path).samples, two)
    with tifffile.TiffWriter(path) as tiff:
        for plane in VOLUME:
            tiff.write(plane, compression="lzw")
    assert sspx.files.is_volume(path)
    assert_array_equal(sspx.read_volume(path).samples[..., 0], VOLUME)
    for axes in ("CYX", "TYX"):  # not a volume unless the user says so
        save_imagej(path, axes=axes)
        assert not sspx.files.is_volume(path)
        assert_array_equal(sspx.read_volume(path).samples[..., 0], VOLUME)


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif", "a.nii.gz"])
@pytest.mark.parametrize("values", [(0, 65535), (-1, 9), (-1, 2**31 - 1)])
def test_labels_and_spacing_survive_any_format(tmp_path, name, values):
    labels = np.resize(values, (5, 3, 3))
    sspx.write_volume_labels(tmp_path / name, labels, like=sspx.files.Volume(labels, (3, 0.5, 0.25), "mm"))
    found, order = sspx.read_volume(tmp_path / name), -1 if "nii" in name else 1
    assert_array_equal(found.samples[..., 0].transpose([0, 1, 2][::order]), labels)
    assert (found.spacing[::order], found.unit) == ((3, 0.5, 0.25), "mm")


def test_a_mask_and_no_data_with_every_output(command):
    save_scan("scan.nii.gz", np.where(np.arange(24) < 22, VOLUME, np.nan))
    mask = np.indices(VOLUME.shape)[1] > 3
    tifffile.imwrite("mask.tif", np.uint8(mask.T), imagej=True, metadata={"axes": "ZYX"})
    outputs = "-o a.tif --overlay a.png --mean-colours b.png --regions a.csv"
    command(f"segment scan.nii.gz -n 9 --method flic --mask mask.tif --no-data nan --start-label 1 {outputs}")
    labels = tifffile.imread("a.tif").T.astype(np.int32)
    naive.assert_exact(labels, 9, mask & (np.arange(24) < 22), 1)
    with Path("a.csv").open() as file:
        means = [float(row["mean_1"]) for row in csv.DictReader(file)]
    assert_allclose(means, [VOLUME[labels == label].mean() for label in range(1, 10)])
    assert (sspx.read_image("a.png") == sspx.plots.YELLOW).all(-1).any()
    assert len(np.unique(sspx.read_image("b.png"))) <= 11


def test_spacing_makes_an_array_a_volume(command):
    np.save("a.npy", VOLUME)
    command("segment a.npy -n 9 --spacing 3 1 1")
    assert_array_equal(np.load("a-labels.npy"), sspx.segment_volume(VOLUME, 9, spacing=(3, 1, 1)))


def test_a_folder_of_images_and_scans_resumes(command, listing):
    Path("in").mkdir()
    Path("photo.png").rename("in/photo.png")
    save_scan("in/scan.nii.gz")
    command("segment in -n 9 -o out")
    assert listing("out") == ["photo.npy", "scan.nii.gz"]
    assert "2 done before" in command("segment in -n 9 -o out").out


def test_a_scan_is_drawn_with_the_head_up_and_true_to_scale(tmp_path):
    save_scan(tmp_path / "a.nii", affine=np.diag([-2.0, 1, 3, 1]))
    scan = sspx.read_volume(tmp_path / "a.nii")
    turned, spacing = scan.upright(scan.samples[..., 0])
    assert_array_equal(turned, VOLUME.T[::-1, ::-1, ::-1])
    assert spacing == (3, 1, 2)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("scan.nii -o a.png", "a.png must end in one of .nii.gz"),
        ("photo.png -o a.nii.gz", "a.nii.gz must end in one of .npy"),
        ("photo.png --spacing 1 1 1", "photo.png is not a volume"),
        ("scan.nii --spacing 1 0 1", "--spacing must be 3 positive numbers"),
        ("scan.nii --polygons a.geojson", "--polygons is for flat images"),
        ("scan.nii --edges learned", "--edges is for flat images"),
        ("scan.nii --method flic-paper", "geodesic, flic for a volume"),
        ("scan.nii --mask flipped.nii", "flipped.nii lies elsewhere in space"),
        ("scan.nii --mask short.nii", "short.nii must have the volume's shape"),
        ("cut.nii.gz", "cut.nii.gz is damaged or cut short"),
        ("times.tif", "save one time point alone"),
        ("uneven.tif", "page 2 differs from the first"),
    ],
)
def test_mistakes_get_one_line_and_leave_nothing(command, listing, line, message):
    save_scan("scan.nii")
    save_scan("flipped.nii", affine=OBLIQUE * [-1, 1, 1, 1])
    save_scan("short.nii", VOLUME[:4])
    Path("cut.nii.gz").write_bytes(gzip.compress(Path("scan.nii").read_bytes())[:2000])
    save_imagej("times.tif", np.stack([VOLUME] * 2), "TZYX")
    for plane in (VOLUME[0], VOLUME[0, :9]):
        tifffile.imwrite("uneven.tif", plane, append=True)
    before = listing(".")
    (complaint,) = command(f"segment {line}", 1).complaints
    assert message in complaint
    assert listing(".") == before
