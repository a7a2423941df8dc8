"""Video files through PyAV, frame by frame as a player shows them."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from sspx.extras import require
from sspx.files.exif import turn_upright
from sspx.files.meaning import Cicp, Meaning
from sspx.files.raster import Raster
from sspx.files.readers.boxes import walk_boxes
from sspx.files.readers.decoding import RefusalError, check_size, decoding

# A display matrix shows (x, y) at (a x + c y, b x + d y). These are EXIF's orientations, by the signs of a, b, c, d.
_ORIENTATIONS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}
# Containers whose stated rate is only nominal. In MP4 it is the true average, and broadcast formats keep to theirs.
_NOMINAL_RATES = ("matroska,webm", "avi", "flv", "asf", "nut")
_SLACK_SECONDS = 1  # whole clips miss their stated duration by less than this
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"


def length_and_rate(path: Path) -> tuple[int | None, float | None]:
    """The number of frames and their average rate, as far as they are known without decoding."""
    with _open_stream(path) as stream:
        stated = float(stream.average_rate) if stream.average_rate else None
        if stream.container.format.name not in _NOMINAL_RATES:
            return stream.frames or None, stated
        packets = (packet for packet in stream.container.demux(stream) if packet.size)
        stamps = (packet.dts if packet.pts is None else packet.pts for packet in packets)
        ticks = [stamp for stamp in stamps if stamp is not None]
        if len(set(ticks)) < 2:
            return None, stated
        seconds, tick = float((max(ticks) - min(ticks)) * stream.time_base), float(stream.time_base)
        is_steady = stated is not None and abs(seconds - (len(ticks) - 1) / stated) < tick
        return len(ticks), stated if is_steady else (len(ticks) - 1) / seconds


def decode_video(path: Path) -> Iterator[Raster]:
    """Every frame, upright and at the size of the first: RGB of 8 or 16 bits, or deep grey as stored."""
    with _open_stream(path) as stream:
        reformatter = require("av", "video").video.reformatter.VideoReformatter()
        count, reached = 0, 0.0
        for packet in stream.container.demux(stream):
            if packet.is_corrupt:
                raise EOFError(f"it ends inside a frame, after {count} whole ones")
            reached = max(reached, float(((packet.pts or packet.dts or 0) + (packet.duration or 0)) * stream.time_base))
            for frame in packet.decode():
                check_size(frame.height, frame.width)
                if not count:
                    layout, orientation = _layout(frame, stream), _orientation(frame)
                count += 1
                samples = np.atleast_3d(reformatter.reformat(frame, **layout).to_ndarray())
                cicp = Cicp(int(frame.color_primaries), int(frame.color_trc)) if samples.shape[2] == 3 else None
                yield Raster(turn_upright(samples, orientation), Meaning(cicp=cicp, orientation=orientation))
        if not count or reached < _stated_seconds(stream) - _SLACK_SECONDS:
            raise EOFError(f"it ends early, after {count} frames")


@contextlib.contextmanager
def _open_stream(path: Path) -> Iterator[Any]:
    av = require("av", "video")
    # Before version 19, PyAV fails on a title that is not UTF-8 unless told otherwise.
    lenient = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
    # An open file and no protocols: FFmpeg would otherwise follow the addresses in a name or a playlist.
    with path.open("rb") as file, decoding(path):
        if (stated := _stated_bytes(file)) > (size := file.seek(0, 2)):
            raise EOFError(f"it has {size:,} of its {stated:,} bytes")
        file.seek(0)
        try:
            container = av.open(file, options={"protocol_whitelist": "none"}, **lenient)
        except av.InvalidDataError:
            raise RefusalError("it is not a video, or it is cut short") from None
        with container:
            if not container.streams.video:
                raise RefusalError("it holds no video")
            stream = container.streams.best("video")
            stream.codec_context.thread_count = 1
            yield stream


def _layout(frame: Any, stream: Any) -> dict[str, Any]:
    """The size with square pixels, and a pixel format that keeps the depth."""
    components = frame.format.components
    is_deep = components[0].bits > 8
    return {
        "height": frame.height,
        "width": max(round(frame.width * float(stream.sample_aspect_ratio or 1)), 1),
        "format": "rgb24" if not is_deep else frame.format.name if len(components) == 1 else "rgb48le",
    }


def _orientation(frame: Any) -> int:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1
    corner = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]].astype(float)
    signs = np.sign(corner) * (np.abs(corner) > np.abs(corner).max() / 100)
    return _ORIENTATIONS.get(tuple(signs.astype(int).tolist()), 1)


def _stated_bytes(file: BinaryIO) -> int:
    """The least size that an MP4, AVI or Matroska file gives itself. FFmpeg takes a cut for the end of the clip."""
    head = file.read(128)
    if head[4:8] in (b"ftyp", b"moov", b"mdat", b"wide", b"free"):
        return max((end for kind, _, end in walk_boxes(file) if kind in (b"moov", b"moof", b"mdat")), default=0)
    end = 0
    while head.startswith(b"RIFF") and head[4:8] != b"\xff" * 4:  # an AVI over a gigabyte has several parts
        end = file.seek(end + 8 + int.from_bytes(head[4:8], "little"))
        head = file.read(8)
    if head.startswith(b"\x1aE\xdf\xa3") and (start := head.find(_MATROSKA_SEGMENT) + 4) >= 4:
        width = 9 - head[start].bit_length()  # of the length, which is all ones in a live recording
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(head[start : start + width]) & unknown
        return 0 if length == unknown else start + width + length
    return end


def _stated_seconds(stream: Any) -> float:
    if stream.container.format.name == "flv" and len(stream.container.streams) == 1:
        return (stream.container.duration or 0) / 1e6
    return float((stream.duration or 0) * stream.time_base)
