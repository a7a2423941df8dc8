"""``sspx compress`` and ``sspx compare``."""

import functools
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Option

import sspx
from sspx.apps import compression
from sspx.apps.cli import options
from sspx.apps.cli.batches.naming import Task
from sspx.apps.cli.batches.outputs import FIGURE_SUFFIXES, Output
from sspx.apps.cli.batches.running import Progress, run_files
from sspx.apps.cli.commands.decompress import SUFFIXES
from sspx.apps.cli.commands.saliency import saliency_map, with_model_decided
from sspx.apps.cli.options import SALIENCY_MODELS, BatchOptions, given, load_maps, name_or_file, output
from sspx.files import atomic_path

if TYPE_CHECKING:
    from sspx.files import Raster

_TARGET = "Size or quality (one at most; with none, it looks like a good JPEG, and palettes and classes are lossless)"


def compress(
    inputs: options.Images,
    *,
    file: Annotated[Path | None, output("--output", "-o", help="The .sspx file.")] = None,
    max_bytes: Annotated[int | None, Option(min=1, help="Never exceed this size.", rich_help_panel=_TARGET)] = None,
    psnr: Annotated[float | None, Option(help="Reach this PSNR, in dB.", rich_help_panel=_TARGET)] = None,
    quality: Annotated[float | None, Option(min=0, max=100, help="From 0 to 100.", rich_help_panel=_TARGET)] = None,
    max_error: Annotated[
        float | None,
        Option(min=0, help="Bound every sample's error, in its own units. 0 is lossless.", rich_help_panel=_TARGET),
    ] = None,
    tune: Annotated[
        Literal["looks", "psnr"] | None,
        Option(help="What to aim at. By default looks for pictures, and psnr for measurements."),
    ] = None,
    effort: options.Effort = None,
    saliency: options.Saliency = None,
    labels: Annotated[Path | None, Option(help="Code this partition exactly.")] = None,
    no_data: Annotated[
        float | None, Option(help="Keep samples of this value exactly. By default, the one that the file declares.")
    ] = None,
    alpha: Annotated[
        bool | None, Option("--alpha/--no-alpha", help="Whether the last band is alpha. By default, as the file says.")
    ] = None,
    keep_exif: Annotated[
        bool, Option("--keep-exif", help="Keep EXIF, which may hold a place and a time. Otherwise it is dropped.")
    ] = False,
    workers: options.Workers = None,
    batch: BatchOptions,
) -> None:
    """Compress images to .sspx files, with their colour profile and place on the map. EXIF needs --keep-exif."""
    target = given(max_bytes=max_bytes, psnr=psnr, quality=quality, max_error=max_error)
    if len(target) > 1:
        raise typer.BadParameter(
            "give one at most", param_hint=" and ".join(f"--{t.replace('_', '-')}" for t in target)
        )
    settings = target | given(
        tune=tune,
        effort=effort,
        saliency=with_model_decided(name_or_file(saliency, SALIENCY_MODELS, "--saliency")),
        labels=labels,
        no_data=no_data,
        alpha=alpha,
        keep_exif=keep_exif,
    )
    workers = workers or batch.workers_for(inputs)
    action = functools.partial(_compress, workers=workers)  # no output depends on it
    outputs = {"file": Output(file, ".sspx", SUFFIXES)}
    run_files("compress", action, inputs, outputs, settings, batch, default_ending=".sspx")


def _compress(task: Task, settings: dict[str, Any], progress: Progress | None, *, workers: int) -> dict[str, Any]:
    import numpy as np

    raster, settings = sspx.files.read_raster(task.source), load_maps(settings)
    if "saliency" in settings:
        settings["saliency"] = saliency_map(raster.image(), settings["saliency"])
    data = compression.compress_raster(raster, progress=progress, workers=workers, **settings)
    back = compression.decompress_raster(data, max_pixels=None, workers=workers)
    with atomic_path(task.outputs["file"]) as draft:
        draft.write_bytes(data)

    is_same = np.array_equal(raster.samples, back.samples, equal_nan=True)
    is_converted = raster.direct().code_points() != back.direct().code_points()
    coded = raster.in_srgb() if is_converted else raster.direct()
    shows_hidden = "psnr" in settings or "max_error" in settings
    psnr = math.inf if is_same else _psnr(coded, back.direct(), shows_hidden)
    missing = raster.meaning.missing_from(back.meaning)
    has_exif = not settings["keep_exif"] and sspx.files.without_orientation(raster.meaning.exif)
    metadata = ["EXIF (--keep-exif keeps it)"] * bool(has_exif) + list(raster.meaning.other_metadata)
    if is_same and not missing:
        fidelity = "lossless pixels" if metadata else "lossless"
    else:
        fidelity = f"{psnr:.2f} dB" if math.isfinite(psnr) else "the same picture"
        if not is_converted and raster.meaning.model != "CMYK":  # the colours are described in other words
            missing = [what for what in missing if not what.startswith("the colour")]
    rate = 8 * len(data) / math.prod(raster.samples.shape[:2])
    return {
        "input_bytes": task.source.stat().st_size,
        "bytes": len(data),
        "bits_per_pixel": rate,
        "psnr": psnr,
        "left_out": missing + metadata,
        "summary": f"{len(data):,} bytes, {rate:.3f} bits per pixel, {fidelity},",
    }


def _psnr(original: "Raster", decoded: "Raster", shows_hidden: bool) -> float:
    """As `compress` defines it, over the samples that hold data and, unless told otherwise, can be seen."""
    import numpy as np

    squares, count, low, high = 0.0, 0, math.inf, -math.inf
    for row, back in zip(original.samples, decoded.samples, strict=True):
        counted = np.isfinite(row) & (row != decoded.meaning.no_data if decoded.meaning.no_data is not None else True)
        if decoded.meaning.alpha and not shows_hidden:
            counted[row[:, -1] == 0, :-1] = False
        values = row[counted].astype(float)
        with np.errstate(over="ignore"):
            squares, count = squares + float(np.square(values - back[counted]).sum()), count + values.size
        low, high = values.min(initial=low), values.max(initial=high)
    if not squares:
        return math.inf
    peak = high - low if original.samples.dtype.kind == "f" else 2 ** max(8, int(max(high, 0)).bit_length()) - 1
    return 20 * math.log10(peak or 1) - 10 * math.log10(squares / count)


def compare(
    inputs: options.Images,
    *,
    figure: Annotated[Path | None, output("--output", "-o", help="The figure: .png, .svg or .pdf.")] = None,
    max_bytes: Annotated[int | None, Option(min=1, help="The size at which the crops are compared.")] = None,
    tune: Annotated[
        Literal["looks", "psnr"] | None, Option(help="What sspx and AVIF aim at; looks by default.")
    ] = None,
    effort: options.Effort = None,
    batch: BatchOptions,
) -> None:
    """Draw size against quality, and crops at equal size, beside AVIF, JPEG XL, WebP and JPEG."""
    outputs = {"figure": Output(figure, "-compare.png", FIGURE_SUFFIXES)}
    settings = given(max_bytes=max_bytes, tune=tune, effort=effort)
    run_files("compare", _compare, inputs, outputs, settings, batch, default_ending="-compare.png")


def _compare(task: Task, settings: dict[str, Any], progress: Progress | None) -> dict[str, Any]:
    figure = compression.compare(sspx.files.read_raster(task.source), progress=progress, **settings)
    sspx.plots.save(figure, task.outputs["figure"])
    return {"summary": "five codecs compared"}
