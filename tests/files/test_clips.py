import sys

import av
import numpy as np
import pytest
import skimage.data
import tifffile

import sspx
from sspx.files.formats import CLIP_SUFFIXES

FRAMES = [skimage.data.coffee()[100:147, 200 + shift : 264 + shift] for shift in range(12)]


def write(path, frames=FRAMES, rate=30000 / 1001):
    with sspx.clip_writer(path, rate=rate) as append:
        for frame in frames:
            append(frame)
    return path


@pytest.mark.parametrize("suffix", CLIP_SUFFIXES)
def test_a_clip_comes_back_with_its_rate(tmp_path, suffix):
    clip = sspx.read_clip(write(tmp_path / f"é: a{suffix}").rename(tmp_path / "é: misnamed.png"))
    assert np.abs(np.array(list(clip.frames), int)[:, :47] - FRAMES).mean() < 12
    assert clip.rate == pytest.approx(29.97, abs=0.01)


def test_a_phones_clip_is_turned_upright(tmp_path):
    path = write(tmp_path / "a.mp4")
    data = bytearray(path.read_bytes())
    matrix = data.rindex(b"tkhd") + 44
    data[matrix : matrix + 20] = np.array([0, 65536, 0, -65536, 0], ">i4").tobytes()  # a quarter turn clockwise
    upright = next(sspx.read_clip(path).frames)
    path.write_bytes(data)
    np.testing.assert_array_equal(next(sspx.read_clip(path).frames), np.rot90(upright, -1))


@pytest.mark.parametrize("suffix", CLIP_SUFFIXES)
@pytest.mark.parametrize("share", [0, 0.6])
def test_a_cut_clip_is_refused(tmp_path, suffix, share):
    path = write(tmp_path / f"cut{suffix}", FRAMES * 4, rate=5)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=path.name):
        list(sspx.read_clip(path).frames)


def test_sound_alone_is_refused(tmp_path):
    with av.open(str(tmp_path / "a.wav"), "w") as container:
        container.add_stream("pcm_s16le", rate=8000)
        container.start_encoding()
    with pytest.raises(ValueError, match="no video"):
        sspx.read_clip(tmp_path / "a.wav")


def test_folders_and_stacks(tmp_path):
    tifffile.imwrite(tmp_path / "stack.tif", np.array(FRAMES))
    np.save(tmp_path / "stack.npy", FRAMES)
    (tmp_path / "frames").mkdir()
    for index, frame in enumerate(FRAMES):
        sspx.write_image(tmp_path / f"frames/{index}.png", frame)
    for name in ("stack.tif", "stack.npy", "frames"):
        np.testing.assert_array_equal(list(sspx.read_clip(tmp_path / name).frames), FRAMES)
    sspx.write_image(tmp_path / "frames/0.jpg", FRAMES[0])
    with pytest.raises(ValueError, match=r"mixes \.jpg and \.png"):
        sspx.read_clip(tmp_path / "frames")


@pytest.mark.parametrize(("name", "load"), [("a.npy", np.load), ("a.tif", tifffile.imread)])
def test_label_stacks(tmp_path, name, load):
    stack = np.arange(-1, 11 * 20_000 - 1, dtype=np.int32).reshape(11, 100, 200)
    with sspx.label_stack_writer(tmp_path / name) as append:
        for labels in stack:
            append(labels)
    np.testing.assert_array_equal(load(tmp_path / name), stack, strict=True)


def test_a_missing_extra_gives_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(ImportError, match=r'pip install "sspx\[video\]"'):
        sspx.read_clip("a.mp4")
