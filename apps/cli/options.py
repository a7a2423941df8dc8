"""Options that several commands share."""

import functools
import glob
import inspect
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option

import sspx

SALIENCY_MODELS = ("gbvs", "fixations", "objects", "objects-light")
EDGE_MODELS = ("gradient", "learned", "blended")
_MANY = "Many files"
_MOST_THREADS = 8  # by default, because each may hold a tile in memory


def input_files(metavar: str, *, help: str) -> Any:
    """The argument that lists a command's inputs."""
    return Argument(metavar=metavar, readable=False, callback=_expand_wildcards, help=help)


def _expand_wildcards(paths: list[Path]) -> list[Path]:
    """Windows' shells pass ``*.jpg`` on as it is. A name that exists, or that matches nothing, stays."""
    expanded = []
    for path in paths:
        matches = [] if os.path.lexists(path) else sorted(glob.glob(_without_classes(path)))  # noqa: PTH207
        expanded += [Path(match) for match in matches] or [path]
    return expanded


def _without_classes(pattern: Path) -> str:
    """Only * and ? are wildcards on Windows, and brackets are common in file names."""
    return str(pattern).replace("[", "[[]")


Images = Annotated[list[Path], input_files("IMAGES", help="Image files, or folders of them.")]
Count = Annotated[int, Option("--n-segments", "-n", min=1, help="The exact number of superpixels.")]
Method = Annotated[
    Literal["geodesic", "flic", "geodesic-paper", "flic-paper"],
    Option(metavar="NAME", help="geodesic is the most accurate, flic the fastest; add -paper for either as published."),
]
MaxPixels = Annotated[
    int | None,
    Option(min=1, help="Refuse larger images. By default 67 million, or 1,000 for each byte if that is more."),
]
Force = Annotated[bool, Option("--force", "-f", help="Replace existing outputs.")]
Json = Annotated[bool, Option("--json", help="Print a JSON line per input, with the version and the settings.")]
Jobs = Annotated[int, Option("--jobs", "-j", min=1, max=1024, help="Work on this many at once.", rich_help_panel=_MANY)]
Cluster = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Run on a Dask cluster whose workers see the same files.", rich_help_panel=_MANY),
]
Mask = Annotated[Path | None, Option(help="An image that is black where pixels are to be left out.")]
NoData = Annotated[float | None, Option(help="Leave out pixels that have this value in every band, or NaN in any.")]
StartLabel = Annotated[int, Option(min=0, help="The first label. Pixels that are left out get one less.")]
Strength = Annotated[float | None, Option(min=0, help="How strongly saliency draws superpixels (λ of Eq. 30).")]
Effort = Annotated[int | None, Option(min=0, help="Trade time for bytes: 0 is quickest, higher is smaller.")]
Workers = Annotated[
    int | None, Option(min=1, max=1024, help="Threads within one image. By default, a single input gets the cores.")
]
Saliency = Annotated[
    str | None,
    Option(
        metavar="[NAME|FILE]",
        help="Put the detail where a map is high: gbvs (if alone), fixations, objects or a file.",
    ),
]


def output(*names: str, help: str) -> Any:
    """An option that names a file for one input, and a folder for many."""
    return Option(*names, metavar="PATH", help=help, rich_help_panel="Outputs (files for one input, folders for many)")


@dataclass(frozen=True)
class BatchOptions:
    """How the files of a command are run."""

    force: Force = False
    json: Json = False
    jobs: Jobs = 1
    cluster: Cluster = None
    recursive: Annotated[bool, Option("--recursive", "-r", help="Enter subfolders too.", rich_help_panel=_MANY)] = False

    def workers_for(self, inputs: Sequence[Path]) -> int:
        """The default of --workers. A single file gets the cores; in a batch, they are for --jobs to share out."""
        return cores() if len(inputs) == 1 and not inputs[0].is_dir() and self.cluster is None else 1


@dataclass(frozen=True)
class EngineOptions:
    """The settings that stills, clips and tiles share."""

    edges: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE",
            help="For the geodesic methods: gradient (the default), learned, blended or your own map.",
        ),
    ] = None
    compactness: Annotated[
        float | None, Option(help="From 0, hugging every edge, to 100, nearly square; 10 by default.")
    ] = None
    value_range: Annotated[
        tuple[float, float] | None,
        Option(
            metavar="LOW HIGH", help="The values of black and white. By default 0 255 for 8 bits, else the content."
        ),
    ] = None
    workers: Workers = None

    def settings(self) -> dict[str, Any]:
        """The settings that were given, apart from `workers`, on which no result depends. A file stands as its path."""
        edges = name_or_file(self.edges, EDGE_MODELS, "--edges")
        return given(edges=edges, compactness=self.compactness, value_range=self.value_range)


def cores() -> int:
    """How many threads to use by default: the cores that this process may run on, up to a limit."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, _MOST_THREADS)


def given(**options: Any) -> dict[str, Any]:
    """The options that have a value, so that the library's own defaults hold for the rest."""
    return {name: value for name, value in options.items() if value is not None}


def name_or_file(value: str | None, names: Sequence[str], option: str) -> str | Path | None:
    """Tell a model's name from the path of the user's own map."""
    if value is None or value in names:
        return value
    if not Path(value).exists():
        raise ValueError(f"{option} must be {', '.join(names)} or an image file, got {value}")
    return Path(value)


def whole_numbers(text: str, form: str, option: str) -> list[int]:
    """A point or a box, written with commas as `form` shows."""
    words = [word.strip() for word in text.split(",")]
    if len(words) != len(form.split(",")) or not all(word.isdecimal() and len(word) < 10 for word in words):
        raise BadParameter(f"it takes {form} in whole pixels from 0, got {text}", param_hint=option)
    return [int(word) for word in words]


def load_maps(settings: dict[str, Any]) -> dict[str, Any]:
    """Replace each path among the settings by what its file holds."""
    readers = {"labels": sspx.read_labels} | dict.fromkeys(("mask", "inside", "outside"), sspx.read_mask)
    return {
        name: readers.get(name, sspx.read_map)(value) if isinstance(value, Path) else value
        for name, value in settings.items()
    }


def with_default_saliency(arguments: Sequence[str]) -> list[str]:
    """Let --saliency stand without a value, which Typer cannot express, and refuse a map that may be an input."""
    words = list(arguments)
    for at in range(words.index("--") if "--" in words else len(words)):
        if words[at] == "--saliency":
            value, following = [*words[at + 1 : at + 3], "-", "-"][:2]
            if value.startswith("-"):
                words[at] = f"--saliency={SALIENCY_MODELS[0]}"
            elif value not in SALIENCY_MODELS and not following.startswith("-"):
                raise BadParameter(
                    f"{value} could be a map or an input; write --saliency={value} for a map, "
                    f"or --saliency {SALIENCY_MODELS[0]} {value} for an input",
                    param_hint="--saliency",
                )
    return words


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each dataclass among a command's parameters as that class's fields, and rebuild it for the call.

    Typer reads options from a function's signature and nowhere else, and has no groups. The alternatives are longer:
    nine more parameters to declare and pass on in each command, or a class per command that inherits them, which
    would also put the shared options first in its help.
    """
    declared = inspect.signature(command).parameters
    groups = {name: p.annotation for name, p in declared.items() if p.annotation in (BatchOptions, EngineOptions)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}
    parameters = [
        field.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in declared.items()
        for field in (fields[name].values() if name in groups else [parameter])
    ]

    @functools.wraps(command)
    def expanded(**values: Any) -> None:
        built = {name: group(**{field: values.pop(field) for field in fields[name]}) for name, group in groups.items()}
        command(**values, **built)

    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return expanded
