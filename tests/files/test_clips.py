import sys
from fractions import Fraction

import av
import numpy as np
import pytest
import skimage.data
import tifffile
from PIL import Image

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


def encode(path, frames, codec="ffv1", source="rgb24", times=None, title=None, muxer=None, **settings):
    with av.open(str(path), "w", options=muxer) as container:
        container.metadata.update({"title": title} if title else {})
        stream = container.add_stream(codec, rate=25)
        size = dict(zip(("height", "width"), frames[0].shape, strict=False))
        for name, value in ({"pix_fmt": "yuv420p"} | size | settings).items():
            setattr(stream.codec_context, name, value)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format=source)
            frame.pts = times[index] if times else index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_phones_clip_is_shown_as_its_matrix_says(tmp_path, turns, mirrored):
    path = write(tmp_path / "a.mp4", FRAMES[:1])
    stored, data = next(sspx.read_clip(path).frames), bytearray(path.read_bytes())
    clockwise = np.linalg.matrix_power([[0, 1], [-1, 0]], turns)  # acting on rows (x, y)
    (a, b), (c, d) = 65536 * clockwise @ np.diag([-1 if mirrored else 1, 1])
    matrix = data.rindex(b"tkhd") + 44
    data[matrix : matrix + 20] = np.array([a, b, 0, c, d], ">i4").tobytes()
    path.write_bytes(data)
    shown = np.rot90(stored, -turns)[:, :: -1 if mirrored else 1]
    np.testing.assert_array_equal(next(sspx.read_clip(path).frames), shown)


def test_frames_that_change_size_are_scaled_to_the_first(tmp_path):
    parts = [
        encode(tmp_path / "a.m2v", [np.full((side, side, 3), 90, "u1")] * 3, "mpeg2video").read_bytes()
        for side in (32, 64)
    ]
    (tmp_path / "a.m2v").write_bytes(b"\0\0\1\xb7".join(parts))  # the code that ends a sequence
    frames = list(sspx.read_clip(tmp_path / "a.m2v").frames)
    assert len(frames) > 4
    assert {frame.shape for frame in frames} == {(32, 32, 3)}


def test_oblong_pixels_are_made_square(tmp_path):
    path = encode(tmp_path / "a.mp4", [FRAMES[0][:32]], "mpeg4", sample_aspect_ratio=Fraction(3, 2))
    assert next(sspx.read_clip(path).frames).shape == (32, 96, 3)


@pytest.mark.parametrize(
    ("source", "peak", "bands"), [("gray16le", 65535, ()), ("gray10le", 1023, ()), ("rgb48le", 65535, (3,))]
)
def test_deep_video_keeps_its_depth(tmp_path, source, peak, bands):
    frames = np.random.default_rng(0).integers(0, peak, (2, 16, 16, *bands), np.uint16)
    path = encode(tmp_path / "a.mkv", frames, source=source, pix_fmt=source)
    np.testing.assert_array_equal(list(sspx.read_clip(path).frames), frames, strict=True)


def test_hlg_is_converted(tmp_path):
    signal = np.uint16([40203, 16812, 11990])  # sRGB's (200, 40, 40) by BT.2408, at 203 cd/m² for white
    frames = np.broadcast_to(signal, (1, 16, 16, 3))
    path = encode(tmp_path / "a.mkv", frames, source="rgb48le", pix_fmt="rgb48le", color_primaries=9, color_trc=18)
    np.testing.assert_allclose(next(sspx.read_clip(path).frames)[8, 8] / 257, [200, 40, 40], atol=4)


@pytest.mark.parametrize("suffix", CLIP_SUFFIXES)
def test_a_clip_is_written_with_its_colour_matrix(tmp_path, suffix):
    path = write(tmp_path / f"a{suffix}", [np.full((32, 32, 3), (30, 220, 40), np.uint8)] * 3)
    np.testing.assert_allclose(next(sspx.read_clip(path).frames)[8, 8], [30, 220, 40], atol=4)
    with av.open(str(path)) as container:
        assert suffix == ".avi" or next(container.decode(video=0)).colorspace == 6


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp"])
def test_an_animations_rate_comes_from_its_durations(tmp_path, suffix):
    first, *rest = map(Image.fromarray, FRAMES[:4])
    first.save(tmp_path / f"a{suffix}", save_all=True, append_images=rest, duration=[100, 300, 100, 300])
    clip = sspx.read_clip(tmp_path / f"a{suffix}")
    assert (clip.length, clip.rate) == (4, pytest.approx(5))


@pytest.mark.parametrize("suffix", [".mkv", ".mp4", ".avi"])
def test_a_variable_rate_is_its_average(tmp_path, suffix):
    times = [*range(20), *range(20, 200, 9)]
    path = encode(tmp_path / f"a{suffix}", [FRAMES[0][:32]] * len(times), "mpeg4", times=times)
    assert sspx.read_clip(path).rate == pytest.approx(25 * len(times) / times[-1], rel=0.05)


def test_a_title_in_latin_1(tmp_path):
    path = encode(tmp_path / "a.avi", [FRAMES[0][:32]], title="cafe")
    path.write_bytes(path.read_bytes().replace(b"cafe", b"caf\xe9"))
    assert len(list(sspx.read_clip(path).frames)) == 1


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_a_clip_that_lacks_even_its_last_frame_is_refused(tmp_path, suffix):
    muxer = {"movflags": "faststart"} if suffix == ".mp4" else None
    path = encode(tmp_path / f"cut{suffix}", [frame[:32] for frame in FRAMES], "mpeg4", muxer=muxer)
    with av.open(str(path)) as container:
        last = max(packet.pos for packet in container.demux() if packet.size)
    path.write_bytes(path.read_bytes()[: last - 8 * (suffix != ".mp4")])
    with pytest.raises(ValueError, match="cut short"):
        list(sspx.read_clip(path).frames)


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


@pytest.mark.parametrize("name", ["a.npy", "a.tif"])
@pytest.mark.parametrize(
    ("frames", "message"),
    [([[[1, 2]], [[1], [2]]], "first frame's shape"), ([[[2**31]]], "32-bit"), ([[[0.5]]], "integers"), ([], "empty")],
)
def test_a_label_stack_that_would_be_wrong_is_not_written(tmp_path, name, frames, message):
    with pytest.raises(ValueError, match=message), sspx.label_stack_writer(tmp_path / name) as append:
        for labels in frames:
            append(labels)
    assert not list(tmp_path.iterdir())


def test_an_array_of_three_axes_is_a_grey_clip(tmp_path):
    np.save(tmp_path / "a.npy", stack := np.random.default_rng(0).random((9, 6, 8)))
    np.testing.assert_array_equal(list(sspx.read_clip(tmp_path / "a.npy").frames), stack)


def test_a_missing_extra_gives_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(ImportError, match=r'pip install "sspx\[video\]"'):
        sspx.read_clip("a.mp4")
