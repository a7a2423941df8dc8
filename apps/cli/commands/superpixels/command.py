"""``sspx segment``."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

import sspx
from sspx.apps.cli import options
from sspx.apps.cli.batches.naming import Task
from sspx.apps.cli.batches.outputs import FIGURE_SUFFIXES, Output
from sspx.apps.cli.batches.running import Progress, run_files
from sspx.apps.cli.commands.saliency import with_model_decided
from sspx.apps.cli.commands.superpixels.images import segment_image
from sspx.apps.cli.commands.superpixels.volumes import labels_suffix, segment_volume
from sspx.apps.cli.options import SALIENCY_MODELS, BatchOptions, EngineOptions, given, name_or_file, output
from sspx.files import (
    IMAGE_SUFFIXES,
    LABEL_SUFFIXES,
    NIFTI_SUFFIXES,
    WRITABLE_SUFFIXES,
)

if TYPE_CHECKING:
    pass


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
        saliency=with_model_decided(name_or_file(saliency, SALIENCY_MODELS, "--saliency")),
        strength=strength,
        mask=mask,
        no_data=no_data,
        start_label=start_label,
        tolerance=tolerance,
        in_pixels=in_pixels or None,
    )
    ending, reads = "-labels" + outputs["labels"].ending_for(inputs[0]), {*IMAGE_SUFFIXES, *NIFTI_SUFFIXES}
    action = functools.partial(_segment, workers=engine.workers or batch.workers_for(inputs))  # no output depends on it
    run_files("segment", action, inputs, outputs, settings, batch, default_ending=ending, reads=reads)


def _segment(task: Task, settings: dict[str, Any], _: Progress | None, *, workers: int) -> dict[str, Any]:
    is_volume = "spacing" in settings or sspx.files.is_volume(task.source)
    writers, facts = (segment_volume if is_volume else segment_image)(task, settings | {"workers": workers})
    written = sspx.run_each(lambda role: writers[role](task.outputs[role]), task.outputs, jobs=workers)
    if errors := [outcome.error for outcome in written if outcome.error]:
        raise errors[0]
    return facts
