"""``sspx segment`` and ``sspx video``."""

import contextlib
import functools
import itertools
import time
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

import sspx
from sspx.apps.cli import options
from sspx.apps.cli.batches.naming import Task
from sspx.apps.cli.batches.outputs import FIGURE_SUFFIXES, Output, check_suffix, drafts_for
from sspx.apps.cli.batches.running import Progress, run_files
from sspx.apps.cli.commands.saliency import saliency_map, settled
from sspx.apps.cli.commands.supervoxels import labels_suffix, segment_volume
from sspx.apps.cli.options import SALIENCY_MODELS, BatchOptions, EngineOptions, given, load_maps, name_or_file, output
from sspx.apps.cli.printing import say, say_json, working
from sspx.files import (
    CLIP_SUFFIXES,
    IMAGE_SUFFIXES,
    LABEL_SUFFIXES,
    NIFTI_SUFFIXES,
    STACK_SUFFIXES,
    WRITABLE_SUFFIXES,
    atomic_path,
    list_files,
)

if TYPE_CHECKING:
    from sspx.files import Meaning


def segment(
    inputs: options.Images,
    *,
    n_segments: options.Count = 400,
    labels: Annotated[Path | None, output("--output", "-o", help="The labels: .npy, .tif, .png or .nii.gz.")] = None,
    overlay: Annotated[Path | None, output(help="A picture of the borders over the image, or three slices.")] = None,
    mean_colours: Annotated[Path | None, output(help="A picture of the mean colours.")] = None,
    graph: Annotated[Path | None, output(help="A picture of the adjacency graph.")] = None,
    regions: Annotated[Path | None, output(help="Statistics of each band, as .csv; or the graph, as .npz.")] = None,
    polygons: Annotated[Path | None, output(help="The outlines, as .geojson.")] = None,
    format: Annotated[
        Literal["npy", "tif", "png", "nii.gz"] | None,
        Option(help="Of the labels, unless -o names a file. By default npy, or that of a scan or a stack."),
    ] = None,
    regions_format: Annotated[Literal["npz", "csv"], Option(help="Unless --regions names a file.")] = "npz",
    tolerance: Annotated[float | None, Option(min=0, help="Simplify the polygons by up to this many pixels.")] = None,
    in_pixels: Annotated[bool, Option("--in-pixels", help="Polygons in pixels, even with a georeference.")] = False,
    spacing: Annotated[
        tuple[float, float, float] | None,
        Option(
            metavar="A B C",
            help="A voxel's size in place of the file's: x y z for NIfTI, z y x for TIFF. Makes a .npy a volume.",
        ),
    ] = None,
    method: options.Method = "geodesic",
    engine: EngineOptions,
    saliency: options.Saliency = None,
    strength: options.Strength = None,
    mask: options.Mask = None,
    no_data: options.NoData = None,
    start_label: options.StartLabel = 0,
    batch: BatchOptions,
) -> None:
    """Cut images into superpixels, and NIfTI scans or TIFF stacks into supervoxels."""
    if strength is not None and saliency is None:
        raise ValueError("--strength needs --saliency")
    if (tolerance is not None or in_pixels) and polygons is None:
        raise ValueError(f"{'--in-pixels' if in_pixels else '--tolerance'} needs --polygons")
    if labels and labels.suffix == ".zarr":
        raise ValueError(f"{labels}: Zarr is written tile by tile; use `sspx tiles`")
    outputs = {
        "labels": Output(labels, f".{format}" if format else labels_suffix, (*LABEL_SUFFIXES, *NIFTI_SUFFIXES)),
        "overlay": Output(overlay, "-overlay.png", WRITABLE_SUFFIXES),
        "mean_colours": Output(mean_colours, "-means.png", WRITABLE_SUFFIXES),
        "graph": Output(graph, "-graph.png", FIGURE_SUFFIXES),
        "regions": Output(regions, f"-regions.{regions_format}", (".npz", ".csv")),
        "polygons": Output(polygons, ".geojson", (".geojson", ".json")),
    }
    settings = engine.settings() | given(
        n_segments=n_segments,
        method=method,
        spacing=spacing,
        saliency=settled(name_or_file(saliency, SALIENCY_MODELS, "--saliency")),
        strength=strength,
        mask=mask,
        no_data=no_data,
        start_label=start_label,
        tolerance=tolerance,
        in_pixels=in_pixels or None,
    )
    ending, reads = "-labels" + outputs["labels"].ending_for(inputs[0]), {*IMAGE_SUFFIXES, *NIFTI_SUFFIXES}
    action = functools.partial(_segment, workers=batch.workers_for(inputs))
    run_files("segment", action, inputs, outputs, settings, batch, default_ending=ending, reads=reads)


def _segment(task: Task, settings: dict[str, Any], _: Progress | None, *, workers: int) -> dict[str, Any]:
    import numpy as np

    settings = {"workers": workers} | settings
    if "spacing" in settings or sspx.files.is_volume(task.source):
        samples, labels, facts = segment_volume(task, settings)
        if "regions" in task.outputs:
            _write_regions(task.outputs["regions"], samples, samples, labels)
        return facts
    check_suffix(task.outputs.get("labels"), LABEL_SUFFIXES)
    raster, settings = sspx.files.read_raster(task.source), load_maps(settings)
    image, valid = raster.image(), raster.valid()
    tolerance, place = settings.pop("tolerance", 0), None if settings.pop("in_pixels", False) else raster.meaning
    if "no_data" in settings:
        valid = sspx.data_mask(raster.samples, settings.pop("no_data"), mask=valid, channel_axis=-1)
        chosen_pixels = sspx.as_mask(settings.get("mask"), valid.shape)
        settings["mask"] = valid if chosen_pixels is None else valid & chosen_pixels
    if "saliency" in settings:
        from sspx.apps import saliency

        chosen = settings.pop("saliency")
        attention = None if isinstance(chosen, str) and chosen == "gbvs" else saliency_map(image, chosen)
        labels = saliency.segment(image, saliency=attention, channel_axis=-1, **settings)
    else:
        labels = sspx.segment(image, channel_axis=-1, **settings)

    paths, rows = task.outputs, labels - settings["start_label"]
    if "labels" in paths:
        sspx.write_labels(paths["labels"], labels, like=raster.meaning, no_data=settings["start_label"] - 1)
    if "overlay" in paths:
        _write_picture(paths["overlay"], sspx.plots.draw_boundaries(raster, rows), valid, raster.meaning)
    if "mean_colours" in paths:
        _write_picture(paths["mean_colours"], sspx.plots.draw_mean_colours(raster, rows), rows >= 0, raster.meaning)
    if "graph" in paths:
        figure, axes = sspx.plots.panels(1, 1, image.shape, width=9)
        sspx.plots.graph(raster, rows, ax=axes[0, 0])
        sspx.plots.save(figure, paths["graph"])
    if "polygons" in paths:
        _write_polygons(paths["polygons"], np.where(rows < 0, -1, labels), place, tolerance)
    if "regions" in paths:
        _write_regions(paths["regions"], raster, image, np.where(rows < 0, -1, labels))
    return {"shape": labels.shape, "summary": f"{settings['n_segments']:,} superpixels"}


def _write_regions(path: Path, stored: Any, image: Any, labels: Any) -> None:
    """The table measures the stored samples, and the graph the image that was segmented."""
    import numpy as np

    if path.suffix.lower() == ".csv":
        sspx.write_table(path, sspx.region_table(stored, labels, channel_axis=-1))
        return
    with atomic_path(path) as draft, draft.open("wb") as file:
        np.savez(file, **sspx.measure_regions(image, labels, channel_axis=-1)._asdict())


def _write_polygons(path: Path, labels: Any, place: "Meaning | None", tolerance: float) -> None:
    try:
        sspx.write_geojson(path, labels, like=place, tolerance=tolerance)
    except sspx.ArgumentError as error:
        if error.argument != "like":
            raise
        raise ValueError(f"{error.__cause__}; --in-pixels writes the polygons without it") from error


def _write_picture(path: Path, picture: Any, valid: Any, source: "Meaning") -> None:
    """Write a drawing where its source lies. In a TIFF, 0 is its no-data value, so other pixels have 1 at least."""
    import numpy as np

    if valid is not None and not valid.all() and path.suffix.lower() in (".tif", ".tiff"):
        picture = np.ma.masked_array(np.maximum(picture, 1), np.dstack([~valid] * 3))
    sspx.write_image(path, picture, like=source)


def video(
    inputs: Annotated[
        list[Path],
        options.input_files("CLIP", help="A video, an animation, a TIFF stack, a folder of frames, or frames."),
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
        source = _meaning_of_frames(inputs[0])
        add_labels = labels and files.enter_context(
            sspx.label_stack_writer(labels_draft, like=source, no_data=start_label - 1)
        )
        add_picture = overlay and files.enter_context(
            sspx.clip_writer(overlay_draft, rate=clip.rate if rate is None else rate)
        )
        waiting: deque[Any] = deque()  # frames that have been read, and not yet drawn
        arguments: dict[str, Any] = {"workers": options.cores()} | load_maps(settings)
        tracked = sspx.segment_video(_noted(itertools.islice(clip.frames, frames), waiting), **arguments)
        contrast = engine.value_range
        for count, found in enumerate(tracked, 1):
            frame, rows = waiting.popleft(), found - start_label
            if add_labels:
                add_labels(found)
            if add_picture:
                shown = frame[..., : 1 if frame.shape[2] < 3 else 3] if _has_bands(frame, source) else frame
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


def _has_bands(frame: Any, source: "Meaning | None") -> bool:
    return frame.ndim == 3 and source is not None and source.alpha is None


def _widened(seen: tuple[float, float] | None, frame: Any, mask: Any) -> tuple[float, float] | None:
    """The range of the frames so far, which is what the engine sees. Each frame's own would flicker."""
    if frame.dtype.name == "uint8":
        return None
    low, high = sspx.content_range(frame, mask=mask)
    return (low, high) if seen is None else (min(low, seen[0]), max(high, seen[1]))


def _noted(frames: Iterable[Any], waiting: deque[Any]) -> Iterator[Any]:
    """Unlike ``itertools.tee``, which frees its items 57 at a time, this holds only the frames in flight."""
    for frame in frames:
        waiting.append(frame)
        yield frame
