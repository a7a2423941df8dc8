"""``sspx compress``, ``decompress``, ``info`` and ``compare``."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option

import sspx
from sspx.apps.cli import options
from sspx.apps.cli.batches.naming import Task
from sspx.apps.cli.batches.outputs import FIGURE_SUFFIXES, Output
from sspx.apps.cli.batches.running import Progress, run_files
from sspx.apps.cli.commands.saliency import saliency_map
from sspx.apps.cli.options import SALIENCY_MODELS, BatchOptions, given, load_maps, name_or_file, output
from sspx.apps.cli.printing import MISTAKES, complain, explain, say, say_json
from sspx.files import EXIF_SUFFIXES, LABEL_SUFFIXES, WRITABLE_SUFFIXES, atomic_path, list_files

_TARGET = "Size or quality (one at most; with none, it looks like a good JPEG)"
_SUFFIXES = (".sspx",)

Files = Annotated[list[Path], options.input_files("FILES", help=".sspx files, or folders of them.")]


def compress(
    inputs: options.Images,
    *,
    file: Annotated[Path | None, output("--output", "-o", help="The .sspx file.")] = None,
    max_bytes: Annotated[int | None, Option(min=1, help="Never exceed this size.", rich_help_panel=_TARGET)] = None,
    psnr: Annotated[float | None, Option(help="Reach this PSNR, in dB.", rich_help_panel=_TARGET)] = None,
    quality: Annotated[float | None, Option(min=0, max=100, help="From 0 to 100.", rich_help_panel=_TARGET)] = None,
    max_error: Annotated[
        int | None, Option(min=0, help="Bound every pixel's error. 0 is lossless.", rich_help_panel=_TARGET)
    ] = None,
    effort: options.Effort = None,
    saliency: options.Saliency = None,
    labels: Annotated[Path | None, Option(help="Code this partition exactly.")] = None,
    keep_exif: Annotated[
        bool, Option("--keep-exif", help="Keep EXIF, which may hold a place and a time. Otherwise it is dropped.")
    ] = False,
    batch: BatchOptions,
) -> None:
    """Compress images to .sspx files. EXIF is kept only with --keep-exif."""
    target = given(max_bytes=max_bytes, psnr=psnr, quality=quality, max_error=max_error)
    if len(target) > 1:
        raise typer.BadParameter(
            "give one at most", param_hint=" and ".join(f"--{t.replace('_', '-')}" for t in target)
        )
    settings = target | given(
        effort=effort,
        saliency=name_or_file(saliency, SALIENCY_MODELS, "--saliency"),
        labels=labels,
        keep_exif=keep_exif,
    )
    run_files(
        "compress",
        _compress,
        inputs,
        {"file": Output(file, ".sspx", _SUFFIXES)},
        settings,
        batch,
        default_ending=".sspx",
    )


def _compress(task: Task, settings: dict[str, Any], progress: Progress | None) -> dict[str, Any]:
    from sspx.apps import compression

    image, settings = sspx.read_image(task.source), load_maps(settings)
    if settings.pop("keep_exif") and (exif := sspx.read_exif(task.source)):
        settings["metadata"] = {"exif": exif}
    if "saliency" in settings:
        settings["saliency"] = saliency_map(image, settings["saliency"])
    data = compression.compress(image, progress=progress, **settings)
    psnr = sspx.metrics.psnr(image, compression.decompress(data))
    with atomic_path(task.outputs["file"]) as draft:
        draft.write_bytes(data)
    rate = 8 * len(data) / (image.shape[0] * image.shape[1])
    summary = f"{len(data):,} bytes, {rate:.3f} bits per pixel, {'lossless' if math.isinf(psnr) else f'{psnr:.2f} dB'},"
    return {"bytes": len(data), "bits_per_pixel": rate, "psnr": psnr, "summary": summary}


def decompress(
    inputs: Files,
    *,
    image: Annotated[Path | None, output("--output", "-o", help="The image: .png, .tif, .jpg, .webp, ...")] = None,
    labels: Annotated[Path | None, output(help="The file's partition into superpixels.")] = None,
    format: Annotated[
        Literal["png", "tif", "jpg", "webp", "avif", "npy"], Option(help="Of the image, unless -o names a file.")
    ] = "png",
    batch: BatchOptions,
) -> None:
    """Turn .sspx files back into images."""
    outputs = {
        "image": Output(image, f".{format}", WRITABLE_SUFFIXES),
        "labels": Output(labels, "-labels.npy", LABEL_SUFFIXES),
    }
    run_files("decompress", _decompress, inputs, outputs, {}, batch, default_ending=f".{format}", reads=_SUFFIXES)


def _decompress(task: Task, _settings: dict[str, Any], _progress: Progress | None) -> dict[str, Any]:
    from sspx.apps import compression

    data, paths = task.source.read_bytes(), task.outputs
    image = compression.decompress(data)
    if "image" in paths:
        exif = compression.read_metadata(data).get("exif", b"")
        if exif and paths["image"].suffix.lower() not in EXIF_SUFFIXES:
            complain(f"{paths['image']} is written without the EXIF of {task.source}; .png would keep it")
            exif = b""
        sspx.write_image(paths["image"], image, exif=exif)
    if "labels" in paths:
        sspx.write_labels(paths["labels"], compression.read_model(data).labels)
    return {"shape": image.shape, "dtype": str(image.dtype), "summary": _picture(image.shape, image.dtype)}


def _picture(shape: tuple[int, ...], dtype: object) -> str:
    kind = ("grey", "grey and alpha", "RGB", "RGBA")[math.prod(shape[2:]) - 1]
    return f"{shape[1]} × {shape[0]} {kind} {dtype}"


def info(inputs: Files, json: options.Json = False) -> None:
    """Show what .sspx files hold, and where their bytes went."""
    from sspx.apps import compression

    files = [file for path in inputs for file in (list_files(path, _SUFFIXES) if path.is_dir() else [path])]
    if not files:
        raise ValueError(f"{inputs[0]} holds no .sspx file")
    failed = False
    for file in files:
        try:
            about = compression.describe(file.read_bytes())
        except MISTAKES as error:
            failed = True
            complain(explain(error, file))
            if json:
                say_json("info", {}, input=file, status="failed", error=explain(error, file))
            continue
        size = sum(about.sizes.values())
        if json:
            facts = {"shape": about.shape, "dtype": str(about.dtype), "format": about.version, "bytes": size}
            facts |= {"n_regions": about.n_regions, "max_error": about.max_error, "sizes": about.sizes}
            say_json("info", {}, input=file, status="done", metadata=list(about.metadata), **facts)
            continue
        bound = {None: "", 0: ", lossless"}.get(about.max_error, f", every pixel within {about.max_error}")
        regions = f"{about.n_regions:,} superpixels"
        say(f"{file}: {_picture(about.shape, about.dtype)}, {regions}, format {about.version}{bound}")
        for part, count in about.sizes.items():
            say(f"  {part:<14}{count:>12,} bytes {count / size:>7.1%}")
        say(f"  {'total':<14}{size:>12,} bytes {8 * size / math.prod(about.shape[:2]):>7.3f} bits per pixel")
        if about.metadata:
            say(f"  metadata: {', '.join(about.metadata)}")
    if failed:
        raise typer.Exit(1)


def compare(
    inputs: options.Images,
    *,
    figure: Annotated[Path | None, output("--output", "-o", help="The figure: .png, .svg or .pdf.")] = None,
    max_bytes: Annotated[int | None, Option(min=1, help="The size at which the crops are compared.")] = None,
    effort: options.Effort = None,
    batch: BatchOptions,
) -> None:
    """Draw size against quality, and crops at equal size, beside JPEG, WebP and AVIF."""
    outputs = {"figure": Output(figure, "-compare.png", FIGURE_SUFFIXES)}
    settings = given(max_bytes=max_bytes, effort=effort)
    run_files("compare", _compare, inputs, outputs, settings, batch, default_ending="-compare.png")


def _compare(task: Task, settings: dict[str, Any], progress: Progress | None) -> dict[str, Any]:
    from sspx.apps import compression

    figure = compression.compare(sspx.read_image(task.source), progress=progress, **settings)
    sspx.plots.save(figure, task.outputs["figure"])
    return {"summary": "four codecs compared"}
