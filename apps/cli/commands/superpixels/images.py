"""What ``sspx segment`` does with a flat image."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sspx
from sspx.apps.cli.batches.naming import Task
from sspx.apps.cli.batches.outputs import check_suffix
from sspx.apps.cli.commands.saliency import saliency_map
from sspx.apps.cli.commands.superpixels.regions import write_regions
from sspx.apps.cli.options import load_maps
from sspx.files import LABEL_SUFFIXES

if TYPE_CHECKING:
    from sspx.files import Meaning, Raster

Writers = dict[str, Callable[[Path], None]]


def segment_image(task: Task, settings: dict[str, Any]) -> tuple[Writers, dict[str, Any]]:
    """A function for each kind of output, which writes it to a path, and the facts to report."""
    import numpy as np

    check_suffix(task.outputs.get("labels"), LABEL_SUFFIXES)
    raster, settings = sspx.files.read_raster(task.source), load_maps(settings)
    image, valid, meaning = raster.image(), raster.valid(), raster.meaning
    tolerance, place = settings.pop("tolerance", 0), None if settings.pop("in_pixels", False) else meaning
    if "no_data" in settings:
        valid = sspx.data_mask(raster.samples, settings.pop("no_data"), mask=valid, channel_axis=-1)
        chosen = sspx.as_mask(settings.get("mask"), valid.shape)
        settings["mask"] = valid if chosen is None else valid & chosen
    labels, no_data = _superpixels(image, settings), settings["start_label"] - 1
    # Pixels that are left out have the label `no_data` in the file of labels, but must be negative for the library.
    signed = labels if no_data < 0 else np.where(labels == no_data, -1, labels)
    writers: Writers = {
        "labels": lambda path: sspx.write_labels(path, labels, like=meaning, no_data=no_data),
        "overlay": lambda path: _write_picture(path, sspx.plots.draw_boundaries(raster, signed), valid, meaning),
        "mean_colours": lambda path: _write_picture(
            path, sspx.plots.draw_mean_colours(raster, signed), signed >= 0, meaning
        ),
        "graph": lambda path: _write_graph(path, raster, signed),
        "regions": lambda path: write_regions(path, raster, image, signed),
        "polygons": lambda path: _write_polygons(path, signed, place, tolerance),
    }
    return writers, {"shape": labels.shape, "summary": f"{settings['n_segments']:,} superpixels"}


def _superpixels(image: Any, settings: dict[str, Any]) -> Any:
    if "saliency" not in settings:
        return sspx.segment(image, channel_axis=-1, **settings)
    from sspx.apps import saliency

    chosen = settings.pop("saliency")
    is_default = isinstance(chosen, str) and chosen == "gbvs"  # `saliency.segment` runs that itself, under the mask
    return saliency.segment(
        image, saliency=None if is_default else saliency_map(image, chosen), channel_axis=-1, **settings
    )


def _write_graph(path: Path, raster: "Raster", labels: Any) -> None:
    figure, axes = sspx.plots.panels(1, 1, labels.shape, width=9)
    sspx.plots.graph(raster, labels, ax=axes[0, 0])
    sspx.plots.save(figure, path)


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
