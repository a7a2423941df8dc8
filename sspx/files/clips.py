"""Clips: video files through PyAV, animations, and folders of frames."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sspx.errors import ArgumentError
from sspx.extras import require
from sspx.files.atomic import PathLike, atomic_path
from sspx.files.formats import CLIP_SUFFIXES, IMAGE_SUFFIXES, is_video, list_files
from sspx.files.raster import Raster
from sspx.files.readers.decoding import naming
from sspx.files.readers.npy import grey_frames
from sspx.files.readers.video import decode_video, length_and_rate
from sspx.files.reading import open_frames, raster_at, read_image

DEFAULT_RATE = 25.0

# Thin lines need far more bits than the encoders' default rates, which are set for natural video.
_BITS_PER_PIXEL = 0.6
# For H.264 and VP9, whose defaults would take longer than the superpixels. Without "cpu-independent", x264 can give
# different files for the same frames.
_QUICK_ENCODING = {
    "libx264": {"preset": "veryfast", "x264-params": "cpu-independent=1"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
}
# FFmpeg's codes. The colour matrix is BT.601's because AVI cannot name one, and that is what FFmpeg then assumes.
_BT709, _BT601, _LIMITED_RANGE = 1, 6, 1


class Clip(NamedTuple):
    """Frames that are decoded one at a time, their number if it is known, and the average frames per second."""

    frames: Iterator[np.ndarray]
    length: int | None
    rate: float


def read_clip(source: PathLike | Sequence[PathLike]) -> Clip:
    """Open a video file, an animation, a TIFF or NumPy stack, a folder of frames or a list of image files.

    Frames come lazily, as a player shows them: upright, in sRGB and all of one size. Video of more than 8 bits gives
    uint16. A folder is read in natural order: frame2 before frame10. Video files need the ``video`` extra.

    Examples
    --------
    >>> import skimage.data
    >>> clip = read_clip([Path(skimage.data.data_dir, "coins.png")] * 2)
    >>> [frame.shape for frame in clip.frames]
    [(303, 384), (303, 384)]
    """
    if isinstance(source, Sequence) and not isinstance(source, str):
        return Clip(map(read_image, source), len(source), DEFAULT_RATE)
    path = Path(source)
    if path.is_dir():
        files = list_files(path)
        if not files:
            raise ValueError(f"{path} holds no image")
        if len(suffixes := sorted({file.suffix.lower() for file in files})) > 1:
            raise ValueError(
                f"{path} mixes {' and '.join(suffixes)} files; list the frames, as in {path}/*{suffixes[0]}"
            )
        return read_clip(files)
    if path.suffix.lower() == ".npy" and (grey := grey_frames(path)) is not None:
        return Clip(map(np.array, grey), len(grey), DEFAULT_RATE)
    if path.suffix.lower() in IMAGE_SUFFIXES and not is_video(path):
        with open_frames(path) as frames:
            seconds = sum(map(frames.seconds, range(frames.total))) if frames.seconds else None
        return Clip(_images(_pages(path), path), frames.total, frames.total / seconds if seconds else DEFAULT_RATE)
    length, rate = length_and_rate(path)
    return Clip(_images(decode_video(path), path), length, rate or DEFAULT_RATE)


def _pages(path: Path) -> Iterator[Raster]:
    with open_frames(path) as frames:
        for index in range(frames.total):
            yield raster_at(frames, index)


def _images(rasters: Iterator[Raster], path: Path) -> Iterator[np.ndarray]:
    for raster in rasters:
        with naming(path):
            image = raster.image()
        yield image


@contextlib.contextmanager
def clip_writer(path: PathLike, *, rate: float = DEFAULT_RATE) -> Iterator[Callable[[np.ndarray], None]]:
    """A context manager whose function appends a uint8 RGB frame to a video. The file appears only on success.

    The codec is FFmpeg's default for the suffix. An odd height or width is padded by one pixel, as players demand.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with clip_writer(Path(folder, "black.mp4")) as append:
    ...         append(np.zeros((16, 16, 3), np.uint8))
    ...     read_clip(Path(folder, "black.mp4")).length
    1
    """
    if Path(path).suffix.lower() not in CLIP_SUFFIXES:
        raise ValueError(f"{path} must end in one of {', '.join(CLIP_SUFFIXES)}")
    if not 0 < rate <= 1000:
        raise ArgumentError("rate", f"must be above 0 and at most 1000 frames per second, got {rate}")
    av = require("av", "video")
    with atomic_path(path) as draft, av.open(str(draft), "w") as container:
        stream = container.add_stream(container.default_video_codec, rate=Fraction(rate).limit_denominator(1001))
        encoder = stream.codec_context
        encoder.options = dict(_QUICK_ENCODING.get(encoder.name, {}))
        encoder.thread_count = 1  # otherwise the file would depend on the number of cores
        encoder.pix_fmt, encoder.color_range = "yuv420p", _LIMITED_RANGE
        encoder.colorspace, encoder.color_primaries, encoder.color_trc = _BT601, _BT709, _BT709

        def append(frame: np.ndarray) -> None:
            frame = np.asarray(frame)
            if frame.dtype != np.uint8 or frame.shape[2:] != (3,):
                problem = f"must be uint8 of shape (H, W, 3), got {frame.dtype} of {frame.shape}; use plots.as_rgb"
                raise ArgumentError("frame", problem)
            even = np.pad(frame, ((0, frame.shape[0] % 2), (0, frame.shape[1] % 2), (0, 0)), mode="edge")
            if not encoder.is_open:
                encoder.height, encoder.width = even.shape[:2]
                encoder.bit_rate = int(_BITS_PER_PIXEL * encoder.height * encoder.width * rate)
            rgb = av.VideoFrame.from_ndarray(even, format="rgb24")
            container.mux(
                stream.encode(rgb.reformat(format="yuv420p", dst_colorspace="ITU601", dst_color_range="MPEG"))
            )

        yield append
        container.mux(stream.encode())
