"""A hidden file in a batch's output folder that says what each output was made from.

It lets a rerun tell its own finished files from stale or foreign ones. Each line is a JSON object, and the last line
about an output holds. It is written after the output's draft is complete and before the draft is moved into place, so
it never describes a file that another program could have made, whenever the run is killed.

============  =========================================================================================================
`output`      the path, relative to the ledger
`command`     the command's name
`settings`    JSON text, in which a file stands as its SHA-256
`stamp`       the input's size, times and inode; while they are unchanged, the input need not be read again
`sha256`      the input's content, which decides otherwise
`before`      the name, size and time of the file that the run was allowed to replace, or null
`after`       the same of the finished output, or null
============  =========================================================================================================

Version 0.1.0 knew an input, under `source`, and a file among the settings by name, size and time alone. It wrote a line
without `after` for every pending output when a run began.
"""

import contextlib
import enum
import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath
from typing import Any

from sspx.apps.cli.batches.naming import Task

LEDGER_NAME = ".sspx-batch.jsonl"
# Where 0.1.0 had only one model it recorded none, and what it made stays done whichever is chosen now.
_UNRECORDED_SETTING = "model"


class Status(enum.Enum):
    """What stands under an output's name."""

    DONE = "the finished output of this input and these settings"
    REPLACEABLE = "the file that an interrupted run with --force was about to replace"
    UNCONFIRMED = "a file that appeared after 0.1.0 began this task; it is ours only if we make the same bytes"
    FOREIGN = "anything else, or nothing"


class Ledger:
    """The ledger of a folder, as seen by one command with one set of settings."""

    def __init__(self, folder: Path, command: str, settings: Mapping[str, Any]) -> None:
        self._folder, self._command = folder, command
        self._settings = json.dumps(settings, sort_keys=True, default=_sha256)
        self._first_version_settings = json.loads(json.dumps(settings, default=_name_size_time))
        self._entries: dict[PurePath, dict[str, Any]] = {}
        self._replacing: dict[Path, list[Any] | None] = {}
        with contextlib.suppress(FileNotFoundError), (folder / LEDGER_NAME).open("rb") as lines:
            for line in lines:
                with contextlib.suppress(ValueError, KeyError, TypeError):  # a line cut short by a kill
                    entry = json.loads(line)
                    self._entries[PurePath(entry["output"])] = entry

    def is_output(self, path: Path, *, surely: bool) -> bool:
        """Whether a file was made by this command, and so is not one of its inputs."""
        entry = self._entry(path)
        if entry.get("command") != self._command or not path.exists():
            return False
        return _name_size_time(path) in (entry["before"], entry["after"]) if "after" in entry else not surely

    def status(self, source: Path, output: Path) -> Status:
        """What the file at `output` is to a task that would make it from `source`."""
        entry, found = self._entry(output), _name_size_time(output)
        if found is None or entry.get("command") != self._command or not self._same_task(entry, source):
            return Status.FOREIGN
        if found == entry["before"]:
            return Status.REPLACEABLE
        if "after" not in entry:
            return Status.UNCONFIRMED
        return Status.DONE if found == entry["after"] else Status.FOREIGN

    def begin(self, tasks: Iterable[Task], *, force: bool) -> set[Path]:
        """Note which files these tasks may replace, for a rerun without --force. Return the unconfirmed ones."""
        unconfirmed, entries = set(), []
        for source, outputs in tasks:
            for output in filter(Path.exists, outputs.values()):
                status = Status.REPLACEABLE if force else self.status(source, output)
                if status is Status.UNCONFIRMED:
                    unconfirmed.add(output)
                elif status is not Status.FOREIGN:
                    self._replacing[output] = _name_size_time(output)
                    entries.append(self._new_entry(output, {"stamp": _stamp(source)}, None))
        self._append(entries)
        return unconfirmed

    def record(self, drafts: Mapping[Path, Path], source: Mapping[str, Any]) -> None:
        """Note outputs whose finished drafts are about to be moved into place, and the `fingerprint` of their input."""
        self._append([self._new_entry(output, source, _name_size_time(draft)) for output, draft in drafts.items()])

    def _same_task(self, entry: Mapping[str, Any], source: Path) -> bool:
        if "source" in entry:
            recorded, ours = json.loads(entry["settings"]), dict(self._first_version_settings)
            recorded.pop("workers", None)  # 0.1.0 recorded it, though no output depends on it
            if _UNRECORDED_SETTING not in recorded:
                ours.pop(_UNRECORDED_SETTING, None)
            return (recorded, entry["source"]) == (ours, _name_size_time(source))
        if entry["settings"] != self._settings:
            return False
        return entry["stamp"] == _stamp(source) or entry.get("sha256", "") == _sha256(source)

    def _new_entry(self, output: Path, source: Mapping[str, Any], after: list[Any] | None) -> dict[str, Any]:
        task = {"output": self._name(output).as_posix(), "command": self._command, "settings": self._settings}
        return {**task, **source, "before": self._replacing.get(output), "after": after}

    def _append(self, entries: list[dict[str, Any]]) -> None:
        if entries:
            with (self._folder / LEDGER_NAME).open("a", encoding="utf-8") as file:
                file.write("".join("\n" + json.dumps(entry) for entry in entries))

    def _entry(self, output: Path) -> dict[str, Any]:
        return self._entries.get(self._name(output), {})

    def _name(self, output: Path) -> PurePath:
        try:
            return PurePath(os.path.relpath(output, self._folder))
        except ValueError:  # on Windows, no relative path leads to another drive
            return output.absolute()


def fingerprint(source: Path) -> dict[str, Any]:
    """How the ledger knows an input again. It is taken before the work, in case the file changes meanwhile."""
    return {"stamp": _stamp(source), "sha256": _sha256(source)}


def _sha256(path: Path) -> str | None:
    with contextlib.suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _stamp(path: Path) -> list[int] | None:
    with contextlib.suppress(OSError):
        status = path.stat()
        return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
    return None


def _name_size_time(path: Path) -> list[Any] | None:
    """Enough to notice that an output has changed, and all that a rename keeps."""
    stamp = _stamp(path)
    return stamp and [path.name, *stamp[:2]]
