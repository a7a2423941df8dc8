"""``sspx closure``."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import BadParameter, Option

import sspx
from sspx.apps.cli import options
from sspx.apps.cli.batches.naming import Task
from sspx.apps.cli.batches.outputs import FIGURE_SUFFIXES, Output
from sspx.apps.cli.batches.running import Progress, run_files
from sspx.apps.cli.options import EDGE_MODELS, BatchOptions, given, load_maps, name_or_file, output
from sspx.files import WRITABLE_SUFFIXES, atomic_path

_HINTS = "Hints"
_POINT = "ROW,COL|FILE"


def closure(
    inputs: options.Images,
    *,
    mask: Annotated[Path | None, output("--output", "-o", help="The mask: white on the figure.")] = None,
    cutout: Annotated[Path | None, output(help="The figure on a clear ground, with a smooth edge: .png.")] = None,
    svg: Annotated[Path | None, output(help="The outline as SVG.")] = None,
    coco: Annotated[Path | None, output(help="The outline as COCO JSON.")] = None,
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
        list[str] | None, Option(metavar=_POINT, help="The same, for the ground.", rich_help_panel=_HINTS)
    ] = None,
    box: Annotated[
        str | None, Option(metavar="TOP,LEFT,BOTTOM,RIGHT", help="Look only here.", rich_help_panel=_HINTS)
    ] = None,
    method: Annotated[Literal["salient", "paper"], Option(help="paper is the plain published cost.")] = "salient",
    edges: Annotated[str, Option(metavar="NAME|FILE", help="learned, gradient, blended or your own map.")] = "learned",
    labels: Annotated[Path | None, Option(help="Your own superpixels.")] = None,
    batch: BatchOptions,
) -> None:
    """Outline the foreground of images."""
    outputs = {
        "mask": Output(mask, ".png", WRITABLE_SUFFIXES),
        "cutout": Output(cutout, "-cutout.png", (".png", ".webp", ".avif", ".tif", ".tiff")),
        "svg": Output(svg, ".svg", (".svg",)),
        "coco": Output(coco, ".json", (".json",)),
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
        box=box and _numbers(box, "TOP,LEFT,BOTTOM,RIGHT", "--box"),
    )
    run_files("closure", _closure, inputs, outputs, settings, batch, default_ending="-mask.png")


def _hint(values: list[str] | None, option: str) -> Path | list[list[int]] | None:
    if values and len(values) == 1 and Path(values[0]).is_file():
        return Path(values[0])
    return [_numbers(value, "ROW,COL", option) for value in values] if values else None


def _numbers(text: str, form: str, option: str) -> list[int]:
    words = [word.strip() for word in text.split(",")]
    if len(words) != len(form.split(",")) or not all(word.isdecimal() and len(word) < 10 for word in words):
        raise BadParameter(f"it takes {form} in whole pixels from 0, got {text}", param_hint=option)
    return [int(word) for word in words]


def _closure(task: Task, settings: dict[str, Any], _: Progress | None) -> dict[str, Any]:
    from sspx.apps import closure

    image, paths, rank = sspx.read_image(task.source), task.outputs, settings.pop("rank")
    figures = closure.extract(image, **load_maps(settings))
    if not figures:
        raise ValueError("there is no figure: the image is flat, or the hints leave no room")
    if rank > len(figures):
        raise ValueError(f"--rank must be at most the {len(figures)} figures found, got {rank}")
    figure = figures[rank - 1]
    if "cutout" in paths:
        sspx.write_image(paths["cutout"], closure.cutout(image, figure))
    if "mask" in paths:
        sspx.write_image(paths["mask"], figure.mask)
    if "svg" in paths:
        _write_text(paths["svg"], closure.to_svg([figure]))
    if "coco" in paths:
        _write_text(paths["coco"], json.dumps(closure.to_coco([figure], file_name=task.source.name)))
    if "sheet" in paths:
        sspx.plots.save(closure.contact_sheet(image, figures), paths["sheet"])
    share = float(figure.mask.mean())
    summary = f"figure {rank} of {len(figures)}, on {share:.0%} of the image,"
    return {
        "figures": len(figures),
        "area_share": share,
        "score": figure.score,
        "cost": figure.cost,
        "summary": summary,
    }


def _write_text(path: Path, text: str) -> None:
    with atomic_path(path) as draft:
        draft.write_text(text, encoding="utf-8")
