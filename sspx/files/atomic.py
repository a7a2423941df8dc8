"""Writes that either happen completely or leave the destination as it was."""

import contextlib
import hashlib
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

PathLike = str | os.PathLike[str]

STAGING_FOLDER = re.compile(r"\.sspx-[0-9a-f]{8}\.partial")

_drafts: set[Path] = set()


@contextlib.contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Give a hidden path beside `path` to write to, and move the result into place if no exception is raised.

    The hidden path has the same suffix, so libraries pick the right format. It may become a file or a folder, but an
    existing folder is never replaced unless it is empty.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with atomic_path(Path(folder, "note.txt")) as draft:
    ...         _ = draft.write_text("whole")
    ...     [file.name for file in Path(folder).iterdir()]
    ['note.txt']
    """
    target = Path(path).resolve()  # write through a link, not over it
    if target.exists() and not (target.is_file() or target.is_dir()):
        raise ValueError(f"{path} is a device or a pipe; name a regular file")
    draft = target.with_name(f".{_tag(target)}-{uuid.uuid4().hex[:8]}.partial{Path(path).suffix}")
    _drafts.add(draft)
    try:
        yield draft
        # A file in a `Staging` folder is flushed when it is published, and the worker that wrote it need not wait.
        if draft.is_file() and not any(map(STAGING_FOLDER.fullmatch, target.parts)):
            with draft.open("rb+") as written:
                os.fsync(written.fileno())  # a full disk may only show here
            if target.is_file():
                shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.filename is None or draft.name in str(error.filename):
            raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
        raise
    finally:
        _discard(draft)


def discard_drafts() -> None:
    """Remove whatever any thread is still writing, for a process that is about to end abruptly."""
    for draft in list(_drafts):
        _discard(draft)


def discard_stale_drafts(paths: Iterable[Path]) -> None:
    """Remove what a killed process left of its attempts at these destinations."""
    tags = {(target.parent, _tag(target)) for target in map(Path.resolve, paths)}
    for folder in {folder for folder, _ in tags}:
        for draft in folder.glob(".*-*.partial*"):
            if (folder, draft.name[1:].partition("-")[0]) in tags:
                _discard(draft)


def _tag(target: Path) -> str:
    """Stands for the destination's name, which may be too long to add anything to."""
    return hashlib.sha256(os.fsencode(target.name)).hexdigest()[:12]


def _discard(draft: Path) -> None:
    shutil.rmtree(draft, ignore_errors=True)
    with contextlib.suppress(OSError):
        draft.unlink()
    _drafts.discard(draft)
