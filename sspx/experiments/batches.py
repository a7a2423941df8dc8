"""Which output each file of a batch gets, and which of them an earlier run has already made."""

import contextlib
import json
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sspx.files.formats import list_files

LEDGER_NAME = ".sspx-batch.jsonl"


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


class Ledger:
    """A hidden file in the output folder that says what each output is made from.

    An existing file counts as done only if the ledger shows the same input and settings. Entries are written before
    the work and outputs appear atomically, so a kill at any moment leaves the two in agreement.
    """

    def __init__(self, folder: Path, command: str, settings: Mapping[str, Any]) -> None:
        self._folder, self._command = folder, command
        self._settings = json.dumps(settings, sort_keys=True, default=_identity)
        self._entries: dict[str, dict[str, Any]] = {}
        with contextlib.suppress(FileNotFoundError), (folder / LEDGER_NAME).open(encoding="utf-8") as lines:
            for line in lines:
                with contextlib.suppress(ValueError):  # a line cut short by a kill
                    entry = json.loads(line)
                    self._entries[entry["output"]] = entry

    def lists(self, path: Path) -> bool:
        """Whether a file is the output of this command, and so not one of its inputs."""
        return self._entries.get(self._name(path), {}).get("command") == self._command

    def covers(self, source: Path, output: Path) -> bool:
        """Whether this very output was begun before, from the same input and settings."""
        entry = self._entries.get(self._name(output), {})
        return self.lists(output) and (entry["source"], entry["settings"]) == (_identity(source), self._settings)

    def is_done(self, source: Path, output: Path) -> bool:
        """Whether it was also finished: it exists, and is not the older file that it was to replace."""
        return self.covers(source, output) and _identity(output) not in (
            None,
            self._entries[self._name(output)]["replaces"],
        )

    def begin(self, tasks: Iterable[Task]) -> None:
        """Record outputs that are about to be made."""
        entries = [
            {"output": self._name(o), "source": _identity(t.source), "replaces": _identity(o)}
            | {"command": self._command, "settings": self._settings}
            for t in tasks
            for o in t.outputs.values()
        ]
        if news := [json.dumps(entry) for entry in entries if entry != self._entries.get(str(entry["output"]))]:
            self._folder.mkdir(parents=True, exist_ok=True)
            with (self._folder / LEDGER_NAME).open("a", encoding="utf-8") as file:
                file.write("\n" + "\n".join(news))

    def _name(self, output: Path) -> str:
        return os.path.relpath(output, self._folder)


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
        if output.exists() and not force and not (ledger and ledger.covers(source, output)):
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
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else None


def _identity(path: Path) -> list[Any] | None:
    """Enough to notice that a file has changed, without reading it."""
    return [path.name, path.stat().st_size, path.stat().st_mtime_ns] if path.exists() else None
