"""What ``sspx segment`` does with a scan or a stack."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import sspx
from sspx.apps.cli.batches.naming import Task
from sspx.apps.cli.batches.outputs import check_suffix
from sspx.files import NIFTI_SUFFIXES, VOLUME_SUFFIXES, suffix_of

_FOR_IMAGES = ("edges", "saliency", "graph", "polygons")


def labels_suffix(source: Path) -> str:
    """A scan's or a stack's labels are in its own format, which keeps their geometry."""
    if suffix_of(source) in NIFTI_SUFFIXES:
        return ".nii.gz"
    return ".tif" if sspx.files.is_volume(source) else ".npy"


def segment_volume(task: Task, settings: dict[str, Any]) -> tuple[Any, Any, dict[str, Any]]:
    """Write the labels and the pictures. Returns the samples and the labels, for their statistics, and the facts."""
    import numpy as np

    paths, settings = (
        task.outputs,
        {key: value for key, value in settings.items() if (key, value) != ("edges", "gradient")},
    )
    for name in _FOR_IMAGES:
        if name in settings or name in paths:
            raise ValueError(f"--{name} is for flat images, and this is a volume")
    check_suffix(paths.get("labels"), VOLUME_SUFFIXES)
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

    if "labels" in paths:
        sspx.write_volume_labels(paths["labels"], labels, like=volume)
    if mask is not None:
        labels[~mask] = -1
    for role in paths.keys() & {"overlay", "mean_colours"}:
        (shown, spacing), (turned, _) = volume.upright(samples), volume.upright(labels)
        picture = sspx.plots.draw_slices(
            shown, turned, spacing=spacing, value_range=settings.get("value_range"), means=role == "mean_colours"
        )
        sspx.write_image(paths[role], picture)
    voxel = " × ".join(f"{side:.4g}" for side in volume.spacing) + (f" {volume.unit}" if volume.unit else "")
    summary = f"{settings['n_segments']:,} supervoxels (spacing {voxel})"
    return samples, labels, {"shape": labels.shape, "spacing": volume.spacing, "summary": summary}
