"""``sspx video``."""

import contextlib
import itertools
import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import sspx
from sspx.apps.cli import options
from sspx.apps.cli.batches.outputs import check_suffix, drafts_for
from sspx.apps.cli.options import EngineOptions, given, load_maps
from sspx.apps.cli.printing import say, say_json, working
from sspx.files import (
    CLIP_SUFFIXES,
    STACK_SUFFIXES,
    list_files,
)

if TYPE_CHECKING:
    from sspx.files import Meaning


def video(
    inputs: Annotated[
        list[Path],
        options.input_files(
            "CLIP", help="A video, an animation, a TIFF or NumPy stack, a folder of frames, or frames."
        ),
    ],
    *,
    n_segments: options.Count = 400,
    labels: Annotated[
        Path | None, Option("--output", "-o", help="The labels: a .npy of (frames, H, W), or a .tif with a page each.")
    ] = None,
    overlay: Annotated[Path | None, Option(help="A clip of the borders: .mp4, .mov, .mkv, .webm or .avi.")] = None,
    rate: Annotated[
        float | None, Option(help="Frames per second of the overlay. By default the clip's, or 25.")
    ] = None,
    frames: Annotated[int | None, Option(min=1, help="Stop after this many frames.")] = None,
    engine: EngineOptions,
    mask: options.Mask = None,
    start_label: options.StartLabel = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Follow superpixels through a clip.

    With no output given, the labels and the overlay are written beside it.
    """
    if not (labels or overlay):
        beside = inputs[0].absolute().resolve() if inputs[0].name in ("", "..") else inputs[0]
        labels, overlay = (beside.with_name(beside.stem + ending) for ending in ("-labels.npy", "-overlay.mp4"))
    check_suffix(labels, STACK_SUFFIXES)
    check_suffix(overlay, CLIP_SUFFIXES)
    settings = engine.settings() | given(n_segments=n_segments, mask=mask, start_label=start_label)
    start = time.perf_counter()
    with (
        drafts_for([labels, overlay], [*inputs, *settings.values()], force=force) as (labels_draft, overlay_draft),
        working("video") as progress,
        contextlib.ExitStack() as files,
    ):
        clip = sspx.read_clip(inputs if len(inputs) > 1 else inputs[0])
        source, workers = _meaning_of_frames(inputs[0]), engine.workers or options.cores()
        add_labels = labels and files.enter_context(
            sspx.label_stack_writer(labels_draft, like=source, no_data=start_label - 1)
        )
        add_picture = overlay and files.enter_context(
            sspx.clip_writer(overlay_draft, rate=clip.rate if rate is None else rate)
        )
        tracked = _tracked(itertools.islice(clip.frames, frames), load_maps(settings), workers)
        contrast = engine.value_range
        for count, (frame, found) in enumerate(_one_ahead(tracked, files) if workers > 1 else tracked, 1):
            if add_labels:
                add_labels(found)
            if add_picture:
                shown, rows = _colours(frame, source), found - start_label
                contrast = engine.value_range or _widened(contrast, shown, rows >= 0)
                add_picture(sspx.plots.draw_tracks(sspx.plots.as_rgb(shown, value_range=contrast), rows))
            if total := frames or clip.length:
                progress(count / total)
    seconds, outputs = time.perf_counter() - start, given(labels=labels, overlay=overlay)
    if json:
        say_json(
            "video", settings, input=inputs[0], outputs=outputs, status="done", frames=count, seconds=round(seconds, 4)
        )
    else:
        say(f"{', '.join(map(str, outputs.values()))}: {count} frames of {n_segments:,} superpixels in {seconds:.1f} s")


def _meaning_of_frames(clip: Path) -> "Meaning | None":
    """What the first frame declares, if it is a TIFF. No other format for frames has a place or extra bands."""
    first = list_files(clip)[0] if clip.is_dir() else clip
    return sspx.files.read_meaning(first) if first.suffix.lower() in (".tif", ".tiff") else None


def _colours(frame: Any, source: "Meaning | None") -> Any:
    """Without a TIFF's further bands, one of which would be drawn as alpha."""
    has_bands = frame.ndim == 3 and source is not None and source.alpha is None
    return frame[..., : 1 if frame.shape[2] < 3 else 3] if has_bands else frame


def _widened(seen: tuple[float, float] | None, frame: Any, mask: Any) -> tuple[float, float] | None:
    """The range of the frames so far, which is what the engine sees. Each frame's own would flicker."""
    if frame.dtype.name == "uint8":
        return None
    low, high = sspx.content_range(frame, mask=mask)
    return (low, high) if seen is None else (min(low, seen[0]), max(high, seen[1]))


def _tracked(frames: Iterable[Any], settings: dict[str, Any], workers: int) -> Iterator[tuple[Any, Any]]:
    """Each frame with its labels. ``itertools.tee`` would hold up to 57 frames in memory."""
    waiting: deque[Any] = deque()

    def noted() -> Iterator[Any]:
        for frame in frames:
            waiting.append(frame)
            yield frame

    for labels in sspx.segment_video(noted(), channel_axis=-1, workers=workers, **settings):
        yield waiting.popleft(), labels


def _one_ahead(items: Iterator[Any], cleanup: contextlib.ExitStack) -> Iterator[Any]:
    """Make the next item in another thread, so that a frame is segmented while the last is drawn and encoded."""
    thread = cleanup.enter_context(ThreadPoolExecutor(1))
    coming = thread.submit(next, items, None)
    while (item := coming.result()) is not None:
        coming = thread.submit(next, items, None)
        yield item
