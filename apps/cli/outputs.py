"""What an output option names, and the checks that come before any work."""

import errno
import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from sspx.apps.cli import batches
from sspx.apps.cli.batches import Task
from sspx.files.formats import IMAGE_SUFFIXES

FIGURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf")


class Output(NamedTuple):
    """An output option: what the user gave, how files in a folder end, and which suffixes it can write."""

    path: Path | None
    ending: str
    suffixes: Collection[str]


def names_a_folder(path: Path) -> bool:
    """Whether a path can only be meant as a folder."""
    return path.is_dir() or not (path.suffix or path.exists())


def names_a_file(path: Path) -> bool:
    """Whether it can only be meant as a file. "out.v2" may be either, and the number of inputs decides."""
    return not path.is_dir() and (path.exists() or path.suffix.lower() in {*IMAGE_SUFFIXES, ".sspx", ".svg", ".json"})


def check_suffix(path: Path | None, suffixes: Collection[str]) -> None:
    """Refuse an output that could not be written, before any work is done."""
    if path and path.suffix.lower() not in suffixes:
        raise ValueError(f"{path} must end in {'one of ' * (len(suffixes) > 1)}{', '.join(suffixes)}")


def check_outputs(outputs: Iterable[Path | None], inputs: list[Path], *, force: bool) -> None:
    """Refuse outputs that are inputs, each other, unwritable or, without `force`, there already."""
    paths = [path for path in outputs if path]
    task = Task(inputs[0] if inputs else Path(), {str(number): path for number, path in enumerate(paths)})
    for _, reason in batches.plan([task], force=force, also_read=inputs).refused:
        raise ValueError(reason)
    for path in paths:
        if not (folder := path.resolve().parent).is_dir():
            raise ValueError(f"{path}: there is no folder {path.parent}")
        if not os.access(folder, os.W_OK):
            raise PermissionError(errno.EACCES, "its folder cannot be written to", str(path))
