"""Which output each file of a batch gets, and which of them an earlier run has already made."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sspx.apps.cli.ledger import Ledger
from sspx.files.formats import list_files


class Task(NamedTuple):
    """One input, and its outputs by role."""

    source: Path
    outputs: dict[str, Path]


class Plan(NamedTuple):
    """A batch, sorted into what is to be done, what is done already, and what must not be done, with the reason."""

    pending: list[Task]
    done: list[Task]
    refused: list[tuple[Task, str]]


def gather(
    inputs: Sequence[Path], suffixes: Collection[str], *, recursive: bool, apart_from: Callable[[Path], bool]
) -> dict[Path, Path]:
    """Expand files and folders. Each file comes once, with its path below the folder that holds all the inputs."""
    root = os.path.commonpath([_absolute(path if path.is_dir() else path.parent) for path in inputs])
    found: dict[Path, Path] = {}
    for path in inputs:
        for file in list_files(path, suffixes, recursive=recursive) if path.is_dir() else [path]:
            if not apart_from(file):
                found.setdefault(_absolute(file).relative_to(root), file)
    return {file: place for place, file in found.items()}


def name_outputs(places: Mapping[Path, Path], targets: Mapping[str, tuple[Path, str]]) -> list[Task]:
    """Give each file, for each role's (folder, ending), the output folder/place with the ending for its suffix.

    Files that differ only in their suffix keep it: a.jpg and a.png become a.jpg.npy and a.png.npy.
    """
    stems = Counter(_folded(place.parent / place.stem) for place in places.values())
    tasks = []
    for file, place in places.items():
        stem = place.stem if stems[_folded(place.parent / place.stem)] == 1 else place.name
        tasks.append(Task(file, {role: f / place.parent / (stem + ending) for role, (f, ending) in targets.items()}))
    return tasks


def plan(
    tasks: Sequence[Task], *, force: bool = False, ledger: Ledger | None = None, also_read: Iterable[Path] = ()
) -> Plan:
    """Sort tasks so that no input is overwritten, no output is written twice, and nothing is replaced unasked.

    Parameters
    ----------
    force
        Redo everything, and replace existing outputs.
    also_read
        Further inputs to protect, such as a mask.
    """
    inputs = {_inode(path) for path in (*(task.source for task in tasks), *also_read)} - {None}
    taken: dict[str, Path] = {}
    result = Plan([], [], [])

    def objection(source: Path, output: Path) -> str | None:
        if _inode(output) in inputs:
            return f"{output} is an input; choose another output"
        if (key := _folded(output.resolve())) in taken:
            return f"{output} is already an output of {taken[key]}; choose another name"
        taken[key] = source
        if _inode(output) and not force and not (ledger and ledger.owns(source, output)):
            return f"{output} exists{', from another input or other settings' * bool(ledger)}; --force replaces it"
        return None

    for task in tasks:
        if reasons := [reason for output in task.outputs.values() if (reason := objection(task.source, output))]:
            result.refused.append((task, reasons[0]))
        elif ledger and not force and all(ledger.is_done(task.source, output) for output in task.outputs.values()):
            result.done.append(task)
        else:
            result.pending.append(task)
    return result


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))  # links keep their own names


def _folded(path: Path) -> str:
    return str(path).casefold()  # macOS and Windows take A.png and a.png for one file


def _inode(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
