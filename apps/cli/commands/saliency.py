"""``sspx saliency``."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

import sspx
from sspx.apps.cli import options
from sspx.apps.cli.batches.naming import Task
from sspx.apps.cli.batches.outputs import FIGURE_SUFFIXES, Output
from sspx.apps.cli.batches.running import Progress, run_files
from sspx.apps.cli.options import BatchOptions, given, output
from sspx.files import LABEL_SUFFIXES, WRITABLE_SUFFIXES


def saliency(
    inputs: options.Images,
    *,
    attention: Annotated[
        Path | None, output("--output", "-o", help="The map: 8 bits, or floats in .npy or .tif.")
    ] = None,
    figure: Annotated[
        Path | None, output(help="The velocity and the superpixels with and without the map (the paper's Fig. 21).")
    ] = None,
    labels: Annotated[Path | None, output(help="Superpixels that are denser where the map is high.")] = None,
    model: Annotated[
        Literal["gbvs", "fixations", "objects", "objects-light"],
        Option(
            metavar="NAME",
            help="Where people look: gbvs, or fixations, which knows faces and text. Whole things: objects, or "
            "objects-light, which needs no download.",
        ),
    ] = "gbvs",
    n_segments: options.Count = 400,
    strength: options.Strength = None,
    workers: options.Workers = None,
    batch: BatchOptions,
) -> None:
    """Map what draws the eye.

    With no output given, the map and the figure are written beside the image.
    """
    if not (attention or figure or labels) and len(inputs) == 1 and inputs[0].is_file():
        attention, figure = (inputs[0].with_name(inputs[0].stem + e) for e in ("-saliency.png", "-weighting.png"))
    outputs = {
        "map": Output(attention, ".png", WRITABLE_SUFFIXES),
        "figure": Output(figure, "-weighting.png", FIGURE_SUFFIXES),
        "labels": Output(labels, "-labels.npy", LABEL_SUFFIXES),
    }
    settings = given(model=with_model_decided(model), n_segments=n_segments, strength=strength)
    action = partial(_saliency, workers=workers or batch.workers_for(inputs))  # no output depends on it
    run_files("saliency", action, inputs, outputs, settings, batch, default_ending="-saliency.png")


def _saliency(task: Task, settings: dict[str, Any], _: Progress | None, *, workers: int) -> dict[str, Any]:
    from sspx.apps import saliency

    raster, paths, model = sspx.files.read_raster(task.source), task.outputs, settings.pop("model")
    image = raster.image()
    attention = saliency_map(image, model)
    if "labels" in paths:
        labels = saliency.segment(image, saliency=attention, channel_axis=-1, workers=workers, **settings)
        sspx.write_labels(paths["labels"], labels, like=raster.meaning)
    if "figure" in paths:
        sspx.plots.save(saliency.plot_weighting(image, saliency=attention, **settings), paths["figure"])
    if "map" in paths:
        sspx.write_image(paths["map"], raster.masked(attention), like=raster.meaning)
    row, col = divmod(int(attention.argmax()), attention.shape[1])
    return {"peak": [row, col], "summary": f"{model} peaks at row {row}, column {col},"}


def with_model_decided(choice: Any) -> Any:
    """Decide once, for a whole batch and for its record, which model "objects" stands for."""
    if choice != "objects":
        return choice
    from sspx.apps import saliency

    return "objects-light" if saliency.default_model() == "light" else choice


def saliency_map(image: Any, choice: Any) -> Any:
    """Run the model that `choice` names, or pass on the user's own map."""
    from sspx.apps import saliency

    if not isinstance(choice, str):
        return choice
    picture = saliency.as_picture(image, channel_axis=-1)
    if choice.startswith("objects"):
        return saliency.objects(picture, model="dinov2" if choice == "objects" and picture.is_photographic else "light")
    return {"gbvs": saliency.gbvs, "fixations": saliency.fixations}[choice](picture)
