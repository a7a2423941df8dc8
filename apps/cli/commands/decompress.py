"""``sspx decompress`` and ``sspx info``."""

import contextlib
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
from sspx.apps.cli.batches.outputs import Output
from sspx.apps.cli.batches.running import Progress, run_files
from sspx.apps.cli.options import BatchOptions, given, output
from sspx.apps.cli.printing import MISTAKES, complain, explain, say, say_json
from sspx.files import LABEL_SUFFIXES, WRITABLE_SUFFIXES, format_to_write, list_files

if TYPE_CHECKING:
    from sspx.files import Meaning, Raster

SUFFIXES = (".sspx",)

Files = Annotated[list[Path], options.input_files("FILES", help=".sspx files, or folders of them.")]


def decompress(
    inputs: Files,
    *,
    image: Annotated[Path | None, output("--output", "-o", help="The image: .png, .tif, .jpg, .webp, ...")] = None,
    labels: Annotated[Path | None, output(help="The file's partition into superpixels.")] = None,
    format: Annotated[
        Literal["png", "tif", "jpg", "webp", "avif", "npy"] | None,
        Option(help="Of the image, unless -o names a file. By default png, or tif for a file that PNG cannot hold."),
    ] = None,
    box: Annotated[str | None, Option(metavar="TOP,LEFT,BOTTOM,RIGHT", help="Decode only this window.")] = None,
    partial: Annotated[bool, Option("--partial", help="Draw what arrived of a file that is cut short.")] = False,
    max_pixels: options.MaxPixels = None,
    workers: options.Workers = None,
    batch: BatchOptions,
) -> None:
    """Turn .sspx files back into images, with their palette, colour profile and place on the map."""
    outputs = {
        "image": Output(image, f".{format}" if format else _fitting_suffix, WRITABLE_SUFFIXES),
        "labels": Output(labels, "-labels.npy", LABEL_SUFFIXES),
    }
    if partial and labels:
        raise typer.BadParameter("a file that is cut short has no partition", param_hint="--partial and --labels")
    window = None if box is None else options.whole_numbers(box, "TOP,LEFT,BOTTOM,RIGHT", "--box")
    settings = given(box=window, partial=partial or None)
    workers = workers or batch.workers_for(inputs)
    action = functools.partial(_decompress, max_pixels=max_pixels, workers=workers)  # no output depends on these
    ending = outputs["image"].ending_for(inputs[0])
    run_files("decompress", action, inputs, outputs, settings, batch, default_ending=ending, reads=SUFFIXES)


def _fitting_suffix(path: Path) -> str:
    """PNG, unless it has no place for a file's samples or its map. What is wrong with the file is said later."""
    with contextlib.suppress(*MISTAKES):
        data = path.read_bytes() if path.is_file() else b""
        about = compression.describe(data, partial=True, layers=False)
        meaning = compression.read_meaning(data, partial=True)
        fits_png = (
            about.dtype.name in ("uint8", "uint16", "bool")
            and math.prod(about.shape[2:]) - about.has_alpha in (1, 3)
            and meaning.model == "direct"
            and meaning.alpha != "premultiplied"
            and (meaning.palette is None or meaning.palette.itemsize == about.dtype.itemsize == 1)
            and meaning.georeference is None
            and meaning.no_data is None
            and not meaning.gdal_metadata
        )
        return ".png" if fits_png else ".tif"
    return ".png"


def _decompress(
    task: Task, settings: dict[str, Any], _progress: Progress | None, *, max_pixels: int | None, workers: int
) -> dict[str, Any]:
    data, paths, left_out = task.source.read_bytes(), task.outputs, []
    max_pixels = max_pixels or compression.max_pixels_for(data)
    try:
        raster = compression.decompress_raster(data, max_pixels=max_pixels, workers=workers, **settings)
    except compression.FormatError as error:
        raise ValueError(str(error).replace("`max_pixels`", "--max-pixels")) from None
    about = compression.describe(data, partial=True, layers=False)
    if "image" in paths:
        left_out = _write(paths["image"], raster, is_bounded=about.max_error is not None)
        left_out += [f"the metadata {name!r}" for name in about.metadata if name not in ("exif", "icc_profile")]
    if "labels" in paths:
        top, left, bottom, right = settings.get("box", (0, 0, *about.shape[:2]))
        labels = compression.read_model(data, max_pixels=max_pixels).labels[top:bottom, left:right]
        labels = sspx.files.turn_upright(labels, sspx.files.orientation_of(raster.meaning.exif))
        sspx.write_labels(paths["labels"], labels, like=raster.meaning)
    shape = raster.samples.shape[: len(about.shape)]
    summary = _describe_picture(shape, about.dtype, raster.meaning)
    return {"shape": shape, "dtype": str(about.dtype), "left_out": left_out, "summary": summary}


def _write(path: Path, raster: "Raster", is_bounded: bool) -> list[str]:
    """Write an image, and return what its format has left out, as the written file itself tells."""
    target, meaning, dtype = format_to_write(path), raster.meaning, raster.samples.dtype
    if target.name == "NumPy" and not is_bounded:  # an array names no colour space, and nobody relies on these numbers
        raster = raster.in_srgb()
    sspx.files.write_raster(path, raster)
    written = sspx.files.read_meaning(path)
    lost = {
        f"the type {dtype}": target.peak and dtype.name not in ("uint8", "uint16"),
        "the exact samples": is_bounded and target.name in ("JPEG", "AVIF"),
        "EXIF": sspx.files.without_orientation(meaning.exif) and not written.exif,
    }
    return meaning.missing_from(written) + [what for what, is_lost in lost.items() if is_lost]


def _describe_picture(shape: tuple[int, ...], dtype: object, meaning: "Meaning") -> str:
    n_colours = math.prod(shape[2:]) - bool(meaning.alpha)
    kind = {1: "grey", 3: "RGB"}.get(n_colours, f"{n_colours} bands of")
    if meaning.palette is not None or meaning.model == "CMYK":
        kind = "CMYK" if meaning.palette is None else "palette"
    if meaning.alpha:
        kind = "RGBA" if kind == "RGB" else f"{kind.removesuffix(' of')} and alpha"
    return f"{shape[1]} × {shape[0]} {kind} {dtype}"


def info(inputs: Files, json: options.Json = False) -> None:
    """Show what .sspx files hold, and where their bytes went. No image is decoded."""
    files = [file for path in inputs for file in (list_files(path, SUFFIXES) if path.is_dir() else [path])]
    if not files:
        raise ValueError(f"{inputs[0]} holds no .sspx file")
    failed = False
    for file in files:
        try:
            data = file.read_bytes()
            about, meaning = compression.describe(data), compression.read_meaning(data)
        except MISTAKES as error:
            failed = True
            complain(explain(error, file))
            if json:
                say_json("info", {}, input=file, status="failed", error=explain(error, file))
            continue
        if json:
            facts = {"shape": about.shape, "dtype": str(about.dtype), "format": about.version, "bytes": len(data)}
            facts |= {"n_regions": about.n_regions, "max_error": about.max_error, "sizes": about.sizes}
            facts |= {"depth": about.depth, "has_alpha": about.has_alpha, "no_data": meaning.no_data}
            facts |= {"n_tiles": about.n_tiles, "meaning": _in_words(meaning)}
            say_json("info", {}, input=file, status="done", metadata=list(about.metadata), **facts)
        else:
            _print_description(file, about, meaning)
    if failed:
        raise typer.Exit(1)


def _print_description(file: Path, about: "compression.Description", meaning: "Meaning") -> None:
    size = sum(about.sizes.values())
    bound = f", every pixel within {about.max_error}" if about.max_error else ", lossless" * (about.max_error == 0)
    regions = f"{about.n_regions:,} superpixels" if about.n_regions else "superpixels not counted"
    tiles = f", {about.n_tiles:,} tiles" * (about.n_tiles > 1)
    picture = _describe_picture(about.shape, about.dtype, meaning)
    say(f"{file}: {picture}, {regions}{tiles}, format {about.version}{bound}")
    for part, count in about.sizes.items():
        say(f"  {part:<14}{count:>12,} bytes {count / size:>7.1%}")
    say(f"  {'total':<14}{size:>12,} bytes {8 * size / math.prod(about.shape[:2]):>7.3f} bits per pixel")
    for name, words in _in_words(meaning).items():
        say(f"  {name}: {words}")
    if about.metadata:
        say(f"  metadata: {', '.join(about.metadata)}")


def _in_words(meaning: "Meaning") -> dict[str, str]:
    """What a file says beyond plain grey, sRGB or bands."""
    cicp, profile, palette, place = meaning.cicp, meaning.profile, meaning.palette, meaning.georeference
    facts = {
        "white": 0 if meaning.model == "white-is-zero" else meaning.peak if palette is None else None,
        "alpha": meaning.alpha if meaning.alpha == "premultiplied" else None,
        "palette": None if palette is None else f"{len(palette):,} colours",
        "ICC profile": f"{len(profile):,} bytes" if profile else None,
        "CICP": cicp and f"primaries {cicp.primaries}, transfer function {cicp.transfer}",
        "PNG colour": b", ".join(meaning.png_colour).decode() or None,
        "no-data": meaning.no_data,
        "stored orientation": meaning.orientation if meaning.orientation != 1 else None,
        "place on the map": place and place.zarr_attributes().get("proj:code", "GeoTIFF tags"),
        "GDAL's metadata": f"{len(meaning.gdal_metadata):,} characters" if meaning.gdal_metadata else None,
    }
    return {name: str(fact) for name, fact in given(**facts).items()}
