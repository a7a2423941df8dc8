"""``sspx compress``, ``decompress``, ``info`` and ``compare``."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Option

import sspx
from sspx.apps.cli import options
from sspx.apps.cli.batches.naming import Task
from sspx.apps.cli.batches.outputs import FIGURE_SUFFIXES, Output
from sspx.apps.cli.batches.running import Progress, run_files
from sspx.apps.cli.commands.saliency import saliency_map, settled
from sspx.apps.cli.options import SALIENCY_MODELS, BatchOptions, given, load_maps, name_or_file, output
from sspx.apps.cli.printing import MISTAKES, complain, explain, say, say_json
from sspx.files import LABEL_SUFFIXES, WRITABLE_SUFFIXES, atomic_path, format_to_write, list_files

if TYPE_CHECKING:
    from sspx.files import Raster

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
        saliency=settled(name_or_file(saliency, SALIENCY_MODELS, "--saliency")),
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
    import numpy as np

    from sspx.apps import compression

    raster, settings = sspx.files.read_raster(task.source), load_maps(settings)
    metadata: dict[str, bytes] = {}
    is_bounded = "max_error" in settings
    if is_bounded:  # the bound is on the file's own samples, so they keep their colour space
        if model := raster.meaning.needs_conversion:
            raise ValueError(
                f"--max-error cannot be kept: .sspx files do not hold {model}, and converting it to sRGB changes the "
                "samples; use --psnr or --quality"
            )
        direct = raster.direct()
        image = direct.samples[..., 0] if direct.samples.shape[2] == 1 else direct.samples
        metadata |= given(icc_profile=direct.profile())
    else:
        image = np.asarray(raster.image())
    if settings.pop("keep_exif") and (exif := sspx.read_exif(task.source)):
        metadata["exif"] = exif
    if "saliency" in settings:
        settings["saliency"] = saliency_map(raster.image(), settings["saliency"])
    data = compression.compress(image, progress=progress, metadata=metadata, **settings)
    psnr = sspx.metrics.psnr(image, compression.decompress(data))
    with atomic_path(task.outputs["file"]) as draft:
        draft.write_bytes(data)
    left_out = _left_out(raster, is_bounded or math.isinf(psnr), "icc_profile" in metadata)
    if left_out:
        complain(f"{task.outputs['file']} does not keep these of {task.source}: {', '.join(left_out)}")
    rate = 8 * len(data) / (image.shape[0] * image.shape[1])
    fidelity = f"{psnr:.2f} dB" if math.isfinite(psnr) else "the same picture" if left_out else "lossless"
    summary = f"{len(data):,} bytes, {rate:.3f} bits per pixel, {fidelity},"
    return {"bytes": len(data), "bits_per_pixel": rate, "psnr": psnr, "left_out": left_out, "summary": summary}


def _left_out(raster: "Raster", is_exact: bool, has_profile: bool) -> list[str]:
    """What an image file says that an .sspx file does not. How it stored its colours matters to exact files only."""
    meaning, direct = raster.meaning, raster.direct()
    bands = direct.samples.shape[2]
    lost = {
        "the place on the map": meaning.georeference is not None,
        "the no-data value": meaning.no_data is not None,
        f"the kind of band {bands}, which becomes alpha": bands in (2, 4) and direct.meaning.alpha is None,
    }
    if is_exact:
        lost |= {
            "the palette's indices": meaning.palette is not None,
            f"the values 0 to {meaning.peak}, which are stretched": meaning.palette is None
            and meaning.peak != direct.meaning.peak,
            "white as zero": meaning.model == "white-is-zero",
            "the premultiplied colours": meaning.alpha == "premultiplied",
            "the colour space, which becomes sRGB": not has_profile
            and bool(meaning.needs_conversion or direct.profile()),
        }
    return [what for what, is_lost in lost.items() if is_lost]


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
    import numpy as np

    from sspx.apps import compression

    data, paths = task.source.read_bytes(), task.outputs
    image = compression.decompress(data)
    if "image" in paths:
        metadata, holds = compression.read_metadata(data), format_to_write(paths["image"]).holds
        exif, profile = metadata.get("exif", b""), metadata.get("icc_profile")
        if exif and "exif" not in holds:
            complain(f"{paths['image']} is written without the EXIF of {task.source}; .png would keep it")
        if profile and "profile" not in holds:
            complain(f"{paths['image']} is written without the colour profile of {task.source}; .png would keep it")
        samples = np.atleast_3d(image)
        meaning = sspx.files.Meaning(
            alpha="straight" if samples.shape[2] in (2, 4) else None, profile=profile, exif=exif
        )
        sspx.files.write_raster(paths["image"], sspx.files.Raster(samples, meaning))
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
        bound = f", every pixel within {about.max_error}" if about.max_error else ", lossless" * (about.max_error == 0)
        regions = f"{about.n_regions:,} superpixels" if about.n_regions else "superpixels not counted"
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
