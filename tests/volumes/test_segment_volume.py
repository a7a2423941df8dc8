"""The promises of `segment_volume`."""

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import sspx
from sspx import parallel
from sspx.volumes import geodesic

methods = pytest.mark.parametrize("method", ["geodesic", "flic"])


def balls(shape=(20, 36, 44), spacing=(2, 1, 1), noise=0.05):
    """Two touching balls on a background, and which is where."""
    position = np.moveaxis(np.indices(shape), 0, -1) * spacing / (shape[-1] * spacing[-1])
    truth = np.zeros(shape, int)
    for label, centre in enumerate([(0.4, 0.35, 0.3), (0.5, 0.45, 0.62)], 1):
        truth[np.linalg.norm(position - centre, axis=-1) < 0.24] = label
    return truth / 2 + np.random.default_rng(0).normal(0, noise, shape), truth


@methods
@given(
    shape=st.tuples(*[st.integers(1, 14)] * 3),
    spacing=st.tuples(*[st.sampled_from([1, 1, 0.4, 3, 1e6])] * 3),
    channels=st.sampled_from([1, 2, 3, 12]),
    contrast=st.sampled_from([0, 1]),
    kept=st.sampled_from([1, 0.95, 0.4]),
    share=st.floats(0, 1),
    compactness=st.sampled_from([0, 10, 100]),
)
def test_any_volume_and_mask_get_an_exact_count_of_connected_supervoxels(
    method, shape, spacing, channels, contrast, kept, share, compactness
):
    rng = np.random.default_rng(0)
    volume, mask = contrast * rng.random((*shape, channels)), rng.random(shape) < kept
    mask.flat[0] = True
    islands = ndimage.label(mask)[1]
    count = islands + round(share**4 * (mask.sum() - islands))
    options = {"spacing": spacing, "mask": mask, "compactness": compactness, "start_label": 5, "channel_axis": -1}
    naive.assert_exact(sspx.segment_volume(volume, count, method=method, **options), count, mask, 5)


@methods
def test_supervoxels_follow_the_surfaces(method):
    volume, truth = balls()
    assert naive.accuracy(sspx.segment_volume(volume, 60, spacing=(2, 1, 1), method=method), truth) > 0.99


def test_faint_tissues_are_told_apart_beside_air_and_metal():
    volume, truth = balls()
    volume[:, :, :3], truth[:, :, :3] = -10, 3
    volume[:2, :4, -4:], truth[:2, :4, -4:] = 30, 4
    assert naive.accuracy(sspx.segment_volume(volume, 30, spacing=(2, 1, 1)), truth) > 0.995


@methods
@pytest.mark.parametrize("spacing", [(1, 1, 1), (4, 1, 1), (1, 1, 3), (2, 2, 1)])
def test_supervoxels_of_a_flat_volume_are_about_as_long_each_way_in_space(method, spacing):
    labels = sspx.segment_volume(np.zeros(48 // np.array(spacing)), 64, spacing=spacing, method=method)
    box = sspx.measure_regions(labels, labels).box
    sides = (box[:, 3:] - box[:, :3]).mean(0) * spacing
    assert sides.max() < 1.4 * sides.min()


@methods
def test_compactness_shortens_the_borders(method):
    volume, _ = balls(noise=0.2)
    found = [sspx.segment_volume(volume, 60, method=method, compactness=value) for value in (0, 10, 100)]
    loose, usual, compact = (sspx.measure_regions(volume, labels).border_length.sum() for labels in found)
    assert loose > usual > compact


@methods
def test_type_layout_scale_and_constant_channels_change_nothing(method):
    volume = np.rint(balls()[0] * 100 + 50).astype(np.int16)
    volume.flags.writeable = False
    expected = sspx.segment_volume(volume, 40, method=method)
    assert expected.flags.c_contiguous
    same = [volume.astype(">f8") * 2**-40, np.asfortranarray(volume), volume + np.int64(10**12), volume.tolist()]
    for other in same:
        assert np.array_equal(sspx.segment_volume(other, 40, method=method), expected)
    with_constant = np.stack([volume, np.ones_like(volume)])
    assert np.array_equal(sspx.segment_volume(with_constant, 40, method=method, channel_axis=0), expected)
    assert np.array_equal(sspx.segment_volume(volume.T, 40, method=method).T, expected)


@methods
@pytest.mark.parametrize("channels", [2, 3, 20])
def test_every_channel_counts(method, channels):
    volume, truth = balls()
    stack = np.random.default_rng(1).normal(0.2, 0.02, (*volume.shape, channels))
    stack[..., -1] = volume
    labels = sspx.segment_volume(stack, 60, spacing=(2, 1, 1), method=method)
    assert naive.accuracy(labels, truth) > 0.98


@methods
def test_masked_values_change_nothing(method):
    volume, truth = balls()
    mask = truth > 0
    mask[0, 0, 0] = True
    labels = sspx.segment_volume(volume, 12, mask=mask, method=method)
    naive.assert_exact(labels, 12, mask)
    hidden = np.ma.masked_invalid(np.where(mask, volume, np.nan))
    assert np.array_equal(sspx.segment_volume(hidden, 12, method=method), labels)


@methods
def test_bands_and_coarse_levels_keep_the_promises_for_any_workers(method, monkeypatch):
    monkeypatch.setattr(parallel, "_BAND_PIXELS", 500)
    monkeypatch.setattr(parallel, "_BAND_ROWS", 3)
    monkeypatch.setattr(geodesic, "_WORKING_VOXELS", 5000)
    volume, truth = balls((41, 45, 51), (1, 1, 1))
    mask = np.ones(volume.shape, bool)
    mask[:, 5] = mask[:9, :, :9] = False
    mask[2, 2, 2] = True
    labels = sspx.segment_volume(volume, 20, mask=mask, method=method)
    naive.assert_exact(labels, 20, mask)
    assert naive.accuracy(labels[mask], truth[mask]) > 0.97
    assert np.array_equal(sspx.segment_volume(volume, 20, mask=mask, method=method, workers=3), labels)


def test_more_labels_than_sixteen_bits_hold():
    volume = np.random.default_rng(0).random((44, 44, 44))
    naive.assert_exact(sspx.segment_volume(volume, 70_000), 70_000)


@pytest.mark.parametrize(
    ("volume", "options", "message"),
    [
        (np.zeros((4, 4)), {}, "volume.*segment takes images"),
        (np.zeros((0, 4, 4)), {}, "not empty"),
        (np.zeros((4, 4, 4), complex), {}, "real numbers"),
        (np.full((4, 4, 4), np.nan), {}, "NaN.*mask"),
        (np.zeros((1, 1, 1)), {}, "only 1 voxels"),
        (np.zeros((2, 20, 20, 20)), {}, "channels on axis 0"),
        (np.zeros((20, 2, 20, 20)), {}, "channels on axis 1"),
        (np.zeros((4, 4, 4)), {"channel_axis": 0}, "has no channels"),
        (np.zeros((4, 4, 4, 2)), {"channel_axis": 4}, "channel_axis"),
        (np.zeros((4, 4, 4)), {"spacing": (1, 1)}, "3 positive numbers"),
        (np.zeros((4, 4, 4)), {"spacing": (1, 0, 1)}, "3 positive numbers"),
        (np.zeros((4, 4, 4)), {"method": "flic-paper"}, "geodesic, flic"),
        (np.zeros((4, 4, 4)), {"mask": np.ones((4, 4))}, "mask"),
        (np.zeros((4, 4, 4)), {"mask": np.zeros((4, 4, 4))}, "False everywhere"),
        (np.zeros((3, 3, 3)), {"mask": np.indices((3, 3, 3)).sum(0) % 2}, "13 separate islands"),
        (np.broadcast_to(0, (1000, 1000, 1000)), {}, "more than 500,000,000 voxels"),
    ],
)
def test_mistakes_are_named(volume, options, message):
    with pytest.raises(sspx.ArgumentError, match=message):
        sspx.segment_volume(volume, 2, **options)
