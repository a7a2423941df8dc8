"""A hidden folder in which a long run prepares its outputs, so that no two runs write the same file."""

import contextlib
import errno
import json
import re
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar, Self

from sspx.files import PathLike, atomic_path, discard_drafts, discard_stale_drafts
from sspx.files.atomic import STAGING_FOLDER

_LOCK, _CLAIMS = ".lock", ".claims.json"


class Staging:
    """Reserve outputs for the length of a ``with`` block, and replace only what was there when the object was made.

    The block is refused with ``FileExistsError`` if a live run has reserved one of the outputs in the same folder. The
    run holds a lock, which ends with its process, so what a killed run left is recognised and removed.

    Parameters
    ----------
    folder
        The folder that holds the outputs, directly or in subfolders.
    outputs
        The files or folders that may be written.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     note = Path(folder, "note.txt")
    ...     with Staging(folder, [note]) as staging:
    ...         _ = staging.draft(note).write_text("whole")
    ...         staging.publish(note)
    ...     [file.name for file in Path(folder).iterdir()]
    ['note.txt']
    """

    _open: ClassVar[set[Path]] = set()

    def __init__(self, folder: PathLike, outputs: Iterable[PathLike]) -> None:
        self._folder = Path(folder)
        self._found = {Path(output): _state(Path(output)) for output in outputs}
        self._workspace = self._folder / f".sspx-{uuid.uuid4().hex[:8]}.partial"
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> Self:
        from filelock import FileLock

        with contextlib.ExitStack() as cleanup:
            self._open.add(self._workspace)
            cleanup.callback(self._open.discard, self._workspace)
            cleanup.callback(_remove, self._workspace)
            self._workspace.mkdir(parents=True)
            cleanup.enter_context(FileLock(self._workspace / _LOCK))
            claims = {str(output.relative_to(self._folder)).casefold(): output for output in self._found}
            (self._workspace / _CLAIMS).write_text(json.dumps(list(claims)))
            # Each run writes its claims before it reads the others', so of two rivals at least one gives way.
            if taken := sorted(claims.keys() & self._claims_of_others()):
                advice = "another run of sspx is making it; wait for that run, or choose another output"
                raise FileExistsError(errno.EEXIST, advice, str(claims[taken[0]]))
            discard_stale_drafts(self._found)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def draft(self, output: PathLike) -> Path:
        """The temporary path at which to write an output. It has the output's own file name."""
        path = self._workspace / Path(output).relative_to(self._folder)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def publish(self, output: PathLike) -> None:
        """Move a finished draft into place, unless another program has written there in the meantime."""
        output = Path(output)
        output.parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(output) as arrived:
            shutil.move(self.draft(output), arrived)
            if _state(output) not in (None, self._found[output]):
                advice = "another program wrote it during this run, so it is kept"
                raise FileExistsError(errno.EEXIST, advice, str(output))
            if arrived.is_dir() and output.is_dir():  # a folder cannot be renamed over another
                shutil.move(output.resolve(), self.draft(output))

    @classmethod
    def discard_all(cls) -> None:
        """Remove every draft of this process, which is about to end abruptly."""
        for workspace in list(cls._open):
            _remove(workspace)
        discard_drafts()

    @staticmethod
    def with_final_names(message: str) -> str:
        """A message in which each draft's path has become its output's."""
        return re.sub(STAGING_FOLDER.pattern + r"[/\\]*", "", message)

    def _claims_of_others(self) -> set[str]:
        from filelock import FileLock, Timeout

        claims = set()
        for other in self._folder.glob(".sspx-*.partial"):
            if other != self._workspace and STAGING_FOLDER.fullmatch(other.name):
                with contextlib.suppress(OSError, ValueError):  # it is just starting, or has just ended
                    claimed = json.loads((other / _CLAIMS).read_text())
                    try:
                        FileLock(other / _LOCK).acquire(blocking=False).lock.release()
                    except (Timeout, PermissionError):  # alive, or another user's
                        claims.update(claimed)
                    else:
                        _remove(other)
        return claims


def _remove(workspace: Path) -> None:
    for _ in range(3):  # a thread or a cluster's worker may add a file during a pass
        shutil.rmtree(workspace, ignore_errors=True)


def _state(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
