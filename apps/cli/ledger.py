"""A hidden file in a batch's output folder that says what each output was made from.

It lets a rerun tell its own finished files from stale or foreign ones. An output gets one line before the work and one
after it, and appears atomically in between, so a kill at any moment leaves something that a rerun understands.
"""

import contextlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

LEDGER_NAME = ".sspx-batch.jsonl"


class Ledger:
    """The ledger of a folder, as seen by one command with one set of settings."""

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
        """Whether a file is an output of this command, and so not one of its inputs."""
        return self._entry(path).get("command") == self._command

    def owns(self, source: Path, output: Path) -> bool:
        """Whether this output was begun from the same input and settings, and nothing else has changed it since."""
        entry, now = self._entry(output), _identity(output)
        same = self.lists(output) and (entry["source"], entry["settings"]) == (_identity(source), self._settings)
        return same and entry.get("after", now) == now

    def is_done(self, source: Path, output: Path) -> bool:
        """Whether it was also finished: it exists, and is not the older file that it was to replace."""
        return self.owns(source, output) and _identity(output) not in (None, self._entry(output)["before"])

    def begin(self, pairs: Iterable[tuple[Path, Path]]) -> None:
        """Record (input, output) pairs that are about to be made."""
        recipe = {"command": self._command, "settings": self._settings}
        self._append(
            {"output": self._name(output), "source": _identity(source), **recipe, "before": _identity(output)}
            for source, output in pairs
        )

    def end(self, outputs: Iterable[Path]) -> None:
        """Record how outputs were left, made or not."""
        self._append({**self._entry(output), "after": _identity(output)} for output in outputs)

    def _append(self, entries: Iterable[dict[str, Any]]) -> None:
        if news := {entry["output"]: entry for entry in entries}:
            self._entries |= news
            self._folder.mkdir(parents=True, exist_ok=True)
            with (self._folder / LEDGER_NAME).open("a", encoding="utf-8") as file:
                file.write("".join("\n" + json.dumps(entry) for entry in news.values()))

    def _entry(self, output: Path) -> dict[str, Any]:
        return self._entries.get(self._name(output), {})

    def _name(self, output: Path) -> str:
        return os.path.relpath(output, self._folder)


def _identity(path: Path) -> list[Any] | None:
    """Enough to notice that a file has changed, without reading it."""
    try:
        status = path.stat()
    except OSError:
        return None
    return [path.name, status.st_size, status.st_mtime_ns]
