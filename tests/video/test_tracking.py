from itertools import count, islice

import naive
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage import data, measure

import sspx

SCENE = data.astronaut()


def assert_whole(labels, n_segments):
    assert len(np.unique(labels[labels >= 0])) == measure.label(labels + 1, connectivity=1).max() == n_segments


def test_labels_follow_a_pan_and_new_ones_get_unused_numbers():
    frames = (SCENE[40 + 2 * t : 200 + 2 * t, 100 + 5 * t : 300 + 5 * t] for t in count())  # endless, so it is lazy
    clip, used = list(islice(sspx.segment_video(frames, 80), 9)), set()
    assert (clip[0][16:, 40:] == clip[8][:-16, :-40]).mean() > 0.8
    for before, labels in zip([[], *clip], clip, strict=False):
        assert_whole(labels, 80)
        assert used.isdisjoint(np.setdiff1d(labels, before))
        used.update(np.unique(labels))


def test_labels_stay_on_an_object_that_moves_against_its_background():
    disc, frames, masks = np.hypot(*np.mgrid[-30:30, -30:30]) < 30, [], []
    for t in range(8):
        frames.append(data.chelsea()[:160, :240].copy())
        masks.append(np.pad(disc, ((50, 50), (20 + 7 * t, 160 - 7 * t))))
        frames[-1][masks[-1]] = SCENE[350:410, 130:190][disc]
    first, *_, last = sspx.segment_video(frames, 80)
    followed = np.isin(last, np.flatnonzero(sspx.pool(masks[0], first) > 0.5))
    assert (followed & masks[-1]).sum() / (followed | masks[-1]).sum() > 0.85


def test_a_cut_starts_afresh_but_sensor_noise_does_not():
    before, after = sspx.segment_video([SCENE[:150, :200], data.coffee()[:150, :200]], 40)
    naive.assert_exact(after, 40, start=40)
    before, after = sspx.segment_video(np.random.default_rng(0).normal(99, 3, (2, 150, 200)).astype(np.uint8), 40)
    assert (before == after).mean() > 0.8


def test_a_clip_that_fades_in_from_a_reused_buffer():
    truth, buffer = SCENE[:120, :160, 0] > 150, np.empty((120, 160), np.uint16)
    frames = (np.multiply(truth, np.uint16(level), out=buffer) for level in (0, 10, 4000))
    *_, last = sspx.segment_video(frames, 60)
    assert naive.accuracy(last, truth) > 0.97


@settings(max_examples=25)
@given(st.integers(1, 30), st.integers(1, 30), st.floats(0, 1), st.sampled_from([1, 3, 12]), st.booleans())
def test_every_frame_has_the_count(height, width, share, channels, masked):
    rng = np.random.default_rng(height)
    scene, mask = rng.random((height, width, channels)), rng.random((height, width)) > 0.3 * masked
    mask[0, 0] = True
    n_segments = max(ndimage.label(mask)[1], int(share**3 * mask.sum()))
    for labels in sspx.segment_video((np.roll(scene, t // 2, 1) for t in range(3)), n_segments, mask=mask):
        assert_whole(labels, n_segments)
        assert np.array_equal(labels >= 0, mask)


def test_a_frame_of_another_size_is_named():
    with pytest.raises(ValueError, match="frame 1"):
        list(sspx.segment_video([SCENE[:20], SCENE[:21]], 5))


def test_what_a_frame_hides_changes_nothing_when_the_mask_moves():
    def clip(hidden_value):
        for t in range(4):
            frame = np.ma.array(SCENE[:90, 2 * t : 120 + 2 * t] / 255)
            frame[20:50, 25 * t : 25 * t + 30] = np.ma.masked
            frame.data[frame.mask] = hidden_value
            yield frame

    first, second = (np.stack(list(sspx.segment_video(clip(value), 30))) for value in (np.nan, 1))
    assert np.array_equal(first, second)
    assert np.array_equal(first < 0, [frame.mask[..., 0] for frame in clip(0)])
    assert len(np.intersect1d(first[0], first[1])) > 20
