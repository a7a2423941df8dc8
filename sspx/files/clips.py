"""Clips: video files through PyAV, animations, and folders of frames."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sspx.extras import require
from sspx.files.atomic import PathLike, atomic_path
from sspx.files.formats import CLIP_SUFFIXES, IMAGE_SUFFIXES, is_video, list_files
from sspx.files.readers.decoding import RefusalError, check_size, decoding
from sspx.files.reading import open_frames, raster_at, read_image

DEFAULT_RATE = 25.0

# Thin lines need far more bits than the encoders' default rates, which are set for natural video.
_BITS_PER_PIXEL = 0.6
# For H.264 and VP9, whose defaults would take longer than the superpixels. Each ignores the other's.
_QUICK_ENCODING = {"preset": "veryfast", "deadline": "realtime", "cpu-used": "8"}
# FFmpeg takes the end of a cut file for the end of the clip. Whole clips miss their stated duration by less than this.
_SLACK_SECONDS = 1


class Clip(NamedTuple):
    """Frames that are decoded one at a time, their number if it is known, and frames per second."""

    frames: Iterator[np.ndarray]
    length: int | None
    rate: float


def read_clip(source: PathLike | Sequence[PathLike]) -> Clip:
    """Open a video file, an animation, a TIFF stack, a folder of frames or a list of image files.

    Frames come upright, and lazily. A folder is read in counting order: frame2 before frame10. Video files need the
    ``video`` extra.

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
    if path.suffix.lower() in IMAGE_SUFFIXES and not is_video(path):
        return Clip(_read_pages(path), None, DEFAULT_RATE)
    with _open_video(path) as stream:
        return Clip(_decode_video(path), stream.frames or None, float(stream.average_rate or DEFAULT_RATE))


def _read_pages(path: Path) -> Iterator[np.ndarray]:
    with open_frames(path) as frames:
        for index in range(frames.total):
            yield raster_at(frames, index).image()


@contextlib.contextmanager
def _open_video(path: Path) -> Iterator[Any]:
    av = require("av", "video")
    # An open file and no protocols: FFmpeg would otherwise follow the addresses in a name or a playlist.
    with path.open("rb") as file, decoding(path):
        try:
            container = av.open(file, options={"protocol_whitelist": "none"})
        except av.InvalidDataError:
            raise RefusalError("it is not a video, or it is cut short") from None
        with container:
            if not container.streams.video:
                raise RefusalError("it holds no video")
            yield container.streams.best("video")


def _decode_video(path: Path) -> Iterator[np.ndarray]:
    with _open_video(path) as stream:
        count, reached = 0, 0.0
        for packet in stream.container.demux(stream):
            if packet.is_corrupt:
                raise EOFError(f"it ends inside a frame, after {count} whole ones")
            reached = max(reached, float(((packet.pts or packet.dts or 0) + (packet.duration or 0)) * stream.time_base))
            for frame in packet.decode():
                check_size(frame.height, frame.width)
                count += 1
                yield np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90)))
        if not count or reached < _stated_seconds(stream) - _SLACK_SECONDS:
            raise EOFError(f"it ends early, after {count} frames")


def _stated_seconds(stream: Any) -> float:
    hours, minutes, seconds = map(float, stream.metadata.get("DURATION", "0:0:0").split(":"))  # Matroska's way
    return float((stream.duration or 0) * stream.time_base) or 3600 * hours + 60 * minutes + seconds


@contextlib.contextmanager
def clip_writer(path: PathLike, *, rate: float = DEFAULT_RATE) -> Iterator[Callable[[np.ndarray], None]]:
    """Give a function that appends a uint8 RGB frame to a video file, which appears when the block ends well.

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
        raise ValueError(f"rate must be above 0 and at most 1000 frames per second, got {rate}")
    av = require("av", "video")
    with atomic_path(path) as draft, av.open(str(draft), "w") as container:
        stream = container.add_stream(container.default_video_codec, rate=Fraction(rate).limit_denominator(1001))
        stream.pix_fmt, stream.options = "yuv420p", dict(_QUICK_ENCODING)

        def append(frame: np.ndarray) -> None:
            even = np.pad(frame, ((0, frame.shape[0] % 2), (0, frame.shape[1] % 2), (0, 0)), mode="edge")
            if not stream.codec_context.is_open:
                stream.height, stream.width = even.shape[:2]
                stream.bit_rate = int(_BITS_PER_PIXEL * stream.height * stream.width * rate)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(even, format="rgb24")))

        yield append
        container.mux(stream.encode())
