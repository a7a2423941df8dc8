"""What ``sspx segment`` does with a scan or a stack."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import sspx
from sspx.apps.cli.batches.naming import Task
from sspx.apps.cli.batches.outputs import check_suffix
from sspx.apps.cli.commands.superpixels.images import Writers
from sspx.apps.cli.commands.superpixels.regions import write_regions
from sspx.files import NIFTI_SUFFIXES, VOLUME_SUFFIXES, suffix_of

_FOR_IMAGES = ("edges", "saliency", "graph", "polygons")


def labels_suffix(source: Path) -> str:
    """A scan's or a stack's labels are in its own format, which keeps their geometry."""
    if suffix_of(source) in NIFTI_SUFFIXES:
        return ".nii.gz"
    return ".tif" if sspx.files.is_volume(source) else ".npy"


def segment_volume(task: Task, settings: dict[str, Any]) -> tuple[Writers, dict[str, Any]]:
    """`segment_image` for a volume."""
    import numpy as np

    if settings.get("edges") == "gradient":
        del settings["edges"]
    for name in _FOR_IMAGES:
        if name in settings or name in task.outputs:
            raise ValueError(f"--{name} is for flat images, and this is a volume")
    check_suffix(task.outputs.get("labels"), VOLUME_SUFFIXES)
    volume = sspx.read_volume(task.source)
    if "spacing" in settings:
        volume = replace(volume, spacing=settings.pop("spacing"))
    samples, mask = volume.samples, None
    if "mask" in settings:
        mask = sspx.files.read_volume_mask(settings.pop("mask"), volume)
    if "no_data" in settings:
        no_data = settings.pop("no_data")
        valid = np.array([sspx.data_mask(plane, no_data, channel_axis=-1) for plane in samples])
        mask = valid if mask is None else valid & mask
    # An array's axes have no names, so a shape that suggests other channels is refused.
    channel_axis: Any = "last" if suffix_of(task.source) == ".npy" else -1
    labels = sspx.segment_volume(samples, spacing=volume.spacing, mask=mask, channel_axis=channel_axis, **settings)
    signed = labels if mask is None else np.where(mask, labels, -1)

    def write_slices(path: Path, *, means: bool) -> None:
        (shown, spacing), (turned, _) = volume.upright(samples), volume.upright(signed)
        value_range = settings.get("value_range")
        sspx.write_image(
            path, sspx.plots.draw_slices(shown, turned, spacing=spacing, value_range=value_range, means=means)
        )

    writers: Writers = {
        "labels": lambda path: sspx.write_volume_labels(path, labels, like=volume),
        "overlay": lambda path: write_slices(path, means=False),
        "mean_colours": lambda path: write_slices(path, means=True),
        "regions": lambda path: write_regions(path, samples, samples, signed),
    }
    voxel = " × ".join(f"{side:.4g}" for side in volume.spacing) + (f" {volume.unit}" if volume.unit else "")
    summary = f"{settings['n_segments']:,} supervoxels (spacing {voxel})"
    return writers, {"shape": labels.shape, "spacing": volume.spacing, "summary": summary}
