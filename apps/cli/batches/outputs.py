"""What an output option names, and the checks that come before any work."""

import contextlib
import errno
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import sspx
from sspx.apps.cli.batches.naming import Task
from sspx.apps.cli.batches.planning import plan_batch
from sspx.files import IMAGE_SUFFIXES, NIFTI_SUFFIXES, list_files, suffix_of

FIGURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf")
_FILE_SUFFIXES = {*IMAGE_SUFFIXES, *NIFTI_SUFFIXES, ".sspx", ".svg", ".json", ".geojson", ".csv", ".npz"}


class Output(NamedTuple):
    """An output option: what the user gave, how files in a folder end, and which suffixes it can write."""

    path: Path | None
    ending: str | Callable[[Path], str]  # a function chooses one for each input
    suffixes: Collection[str]

    def ending_for(self, source: Path) -> str:
        """How the output of this input ends in a folder."""
        return self.ending if isinstance(self.ending, str) else self.ending(source)


def names_a_folder(path: Path) -> bool:
    """Whether a path can only be meant as a folder."""
    return path.is_dir() or not (path.suffix or path.exists())


def names_a_file(path: Path) -> bool:
    """Whether it can only be meant as a file. "out.v2" may be either, and the number of inputs decides."""
    return not path.is_dir() and (path.exists() or suffix_of(path) in _FILE_SUFFIXES)


def check_suffix(path: Path | None, suffixes: Collection[str]) -> None:
    """Refuse an output that could not be written, before any work is done."""
    if path and suffix_of(path) not in suffixes:
        raise ValueError(f"{path} must end in {'one of ' * (len(suffixes) > 1)}{', '.join(suffixes)}")


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Any], *, force: bool) -> None:
    """Refuse outputs that are inputs, each other, unwritable or, without `force`, there already.

    Every path among `inputs` counts, so a command may pass all its settings. A folder stands for its images too.
    """
    read = [path for path in inputs if isinstance(path, Path)]
    read += [file for path in read if path.is_dir() for file in list_files(path)]
    task = Task(read[0] if read else Path(), {str(number): path for number, path in enumerate(outputs)})
    for _, reason in plan_batch([task], force=force, also_read=read).refused:
        raise ValueError(reason)
    for path in task.outputs.values():
        if not (folder := path.resolve().parent).is_dir():
            raise ValueError(f"{path}: there is no folder {path.parent}")
        if not os.access(folder, os.W_OK):
            raise PermissionError(errno.EACCES, "its folder cannot be written to", str(path))


@contextlib.contextmanager
def drafts_for(outputs: Sequence[Path | None], inputs: Iterable[Any], *, force: bool) -> Iterator[list[Any]]:
    """Check and reserve outputs, and give a draft's path for each, or None for None. They appear if all goes well."""
    stagings = {path: sspx.Staging(path.parent, [path]) for path in outputs if path}
    check_outputs(filter(None, outputs), inputs, force=force)
    with contextlib.ExitStack() as reserved:
        yield [path and reserved.enter_context(stagings[path]).draft(path) for path in outputs]
        for path, staging in stagings.items():
            staging.publish(path)
