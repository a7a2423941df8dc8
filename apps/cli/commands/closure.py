"""``sspx closure``."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

import sspx
from sspx.apps.cli import options
from sspx.apps.cli.batches.coco import JointCoco
from sspx.apps.cli.batches.naming import Task
from sspx.apps.cli.batches.outputs import FIGURE_SUFFIXES, Output
from sspx.apps.cli.batches.running import Progress, run_files
from sspx.apps.cli.options import EDGE_MODELS, BatchOptions, given, load_maps, name_or_file, output
from sspx.files import WRITABLE_SUFFIXES, atomic_path

_HINTS, _EXPORTS = "Hints", "Exports"
_CUTOUT_SUFFIXES = (".png", ".webp", ".avif", ".tif", ".tiff")
_POINT = "ROW,COL|FILE"


def closure(
    inputs: options.Images,
    *,
    mask: Annotated[Path | None, output("--output", "-o", help="The mask: white on the figure.")] = None,
    cutout: Annotated[Path | None, output(help="The figure with a soft edge, on nothing or on --background.")] = None,
    svg: Annotated[Path | None, output(help="The outline as SVG.")] = None,
    coco: Annotated[Path | None, output(help="COCO JSON. Many inputs may share one .json file.")] = None,
    sheet: Annotated[Path | None, output(help="A contact sheet of the ranked figures.")] = None,
    rank: Annotated[int, Option(min=1, help="Which figure of the contact sheet to write.")] = 1,
    n_figures: Annotated[int, Option(min=1, max=100, help="How many figures to rank.")] = 10,
    inside: Annotated[
        list[str] | None,
        Option(
            metavar=_POINT, help="A point on the figure, or scribbles on black. Repeatable.", rich_help_panel=_HINTS
        ),
    ] = None,
    outside: Annotated[
        list[str] | None, Option(metavar=_POINT, help="The same, for the background.", rich_help_panel=_HINTS)
    ] = None,
    box: Annotated[
        str | None, Option(metavar="TOP,LEFT,BOTTOM,RIGHT", help="Look only here.", rich_help_panel=_HINTS)
    ] = None,
    method: Annotated[Literal["salient", "paper"], Option(help="paper is the plain published cost.")] = "salient",
    model: Annotated[
        Literal["dinov2", "light"] | None,
        Option(help="dinov2 is downloaded once, and is the default if it can be had. light needs no download."),
    ] = None,
    edges: Annotated[str, Option(metavar="NAME|FILE", help="learned, gradient, blended or your own map.")] = "learned",
    labels: Annotated[Path | None, Option(help="Your own superpixels.")] = None,
    background: Annotated[
        str | None, Option(metavar="COLOUR", help="Lay the cut-out on white, #00b140...", rich_help_panel=_EXPORTS)
    ] = None,
    tolerance: Annotated[
        float | None,
        Option(min=0, help="Pixels that SVG and COCO may stray, for fewer points.", rich_help_panel=_EXPORTS),
    ] = None,
    smooth: Annotated[bool, Option("--smooth", help="Curves in the SVG.", rich_help_panel=_EXPORTS)] = False,
    category: Annotated[
        str | None, Option(metavar="NAME", help="The figure's class in COCO.", rich_help_panel=_EXPORTS)
    ] = None,
    polygons_only: Annotated[
        bool, Option("--polygons-only", help="No run lengths in COCO, even for holes.", rich_help_panel=_EXPORTS)
    ] = False,
    batch: BatchOptions,
) -> None:
    """Outline the foreground of images."""
    for option, value, needs, used in (
        ("--background", background, "--cutout", cutout),
        ("--tolerance", tolerance, "--svg or --coco", svg or coco),
        ("--smooth", smooth or None, "--svg", svg),
        ("--category", category, "--coco", coco),
        ("--polygons-only", polygons_only or None, "--coco", coco),
    ):
        if value is not None and not used:
            raise ValueError(f"{option} needs {needs}")
    many = len(inputs) > 1 or inputs[0].is_dir()
    joint = JointCoco(coco, force=batch.force) if coco and many and coco.suffix.lower() == ".json" else None
    outputs = {
        "mask": Output(mask, ".png", WRITABLE_SUFFIXES),
        "cutout": Output(cutout, "-cutout.png", WRITABLE_SUFFIXES if background else _CUTOUT_SUFFIXES),
        "svg": Output(svg, ".svg", (".svg",)),
        "coco": Output(joint.parts if joint else coco, ".json", (".json",)),
        "sheet": Output(sheet, "-sheet.png", FIGURE_SUFFIXES),
    }
    settings = given(
        rank=rank,
        n_figures=max(n_figures, rank),
        method=method,
        edges=name_or_file(edges, EDGE_MODELS, "--edges"),
        labels=labels,
        inside=_hint(inside, "--inside"),
        outside=_hint(outside, "--outside"),
        box=box and options.whole_numbers(box, "TOP,LEFT,BOTTOM,RIGHT", "--box"),
        background=background,
        tolerance=tolerance,
        smooth=smooth or None,
        category=category,
        polygons_only=polygons_only or None,
        model=model or (_default_model(inputs) if method == "salient" else None),
    )
    action, finish = partial(_closure, model is not None), joint.write if joint else None
    run_files("closure", action, inputs, outputs, settings, batch, default_ending="-mask.png", finish=finish)


def _default_model(inputs: list[Path]) -> str | None:
    """It depends on a download, so a batch decides once and its ledger records that. A mistyped input starts none."""
    if not any(path.exists() for path in inputs):
        return None
    from sspx.apps import saliency

    return saliency.default_model()


def _hint(values: list[str] | None, option: str) -> Path | list[list[int]] | None:
    if values and len(values) == 1 and Path(values[0]).is_file():
        return Path(values[0])
    return [options.whole_numbers(value, "ROW,COL", option) for value in values] if values else None


def _closure(model_is_named: bool, task: Task, settings: dict[str, Any], _: Progress | None) -> dict[str, Any]:
    from sspx.apps import closure, saliency

    raster, paths, rank = sspx.files.read_raster(task.source), task.outputs, settings.pop("rank")
    exports = {
        name: settings.pop(name, None) for name in ("background", "tolerance", "smooth", "category", "polygons_only")
    }
    image = raster.image()
    picture = saliency.as_picture(image, channel_axis=-1)
    if not (model_is_named or picture.is_photographic):
        settings["model"] = "light"
    if "sheet" not in paths:
        settings["n_figures"] = rank
    figures = closure.extract(picture, **load_maps(settings))
    if not figures:
        raise ValueError("there is no figure: the image is flat, or the hints leave no room")
    if rank > len(figures):
        raise ValueError(f"--rank must be at most the {len(figures)} figures found, got {rank}")
    figure = figures[rank - 1]
    if "cutout" in paths:
        _write_cutout(paths["cutout"], image, raster.direct().meaning, figure, exports["background"])
    if "mask" in paths:
        sspx.write_image(paths["mask"], raster.masked(figure.mask), like=raster.meaning)
    if "svg" in paths:
        _write_text(
            paths["svg"], closure.to_svg([figure], smooth=bool(exports["smooth"]), tolerance=exports["tolerance"])
        )
    if "coco" in paths:
        choices = given(
            categories=exports["category"], polygons_only=exports["polygons_only"], tolerance=exports["tolerance"]
        )
        _write_text(paths["coco"], json.dumps(closure.to_coco([figure], file_name=task.source.name, **choices)))
    if "sheet" in paths:
        sspx.plots.save(closure.contact_sheet(picture, figures), paths["sheet"])
    share = float(figure.mask.mean())
    return {
        **given(model=settings.get("model")),
        "area_share": share,
        "confidence": figure.confidence,
        "score": figure.score,
        "cost": figure.cost,
        "summary": f"figure {rank}, on {share:.0%} of the image, with confidence {figure.confidence:.2f},",
    }


def _write_cutout(path: Path, image: Any, meaning: "sspx.files.Meaning", figure: Any, background: str | None) -> None:
    from sspx.apps import closure

    if image.ndim == 3 and image.shape[2] in (2, 4) and not meaning.alpha:
        image = image[..., :-1]  # a band such as infrared, which `cutout` would take for alpha
    rgba = closure.cutout(image, figure, background=background)
    sspx.write_image(path, rgba if background is None else rgba[..., :3], like=meaning)


def _write_text(path: Path, text: str) -> None:
    with atomic_path(path) as draft:
        draft.write_text(text, encoding="utf-8")
