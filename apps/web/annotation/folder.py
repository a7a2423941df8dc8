"""The images to annotate, and the file in which each one's record is saved."""

import contextlib
import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from sspx.apps.web.annotation import records
from sspx.apps.web.annotation.records import Record
from sspx.files import atomic_path, discard_stale_drafts, list_files

SUBFOLDER = "sspx-annotations"
LOCK_SECONDS = 10  # another server holds the lock for one write, so a longer wait is a fault


class ConflictError(ValueError):
    """An image or its record is no longer the one that a change was meant for."""

    def __str__(self) -> str:
        return "this image was changed elsewhere, so your last step was not applied. You now see its latest state"


class Saved(NamedTuple):
    """What a record's file holds. Without a file there is no record, and the revision is empty."""

    record: Record | None
    revision: str


class Folder:
    """A fixed list of images, which are known by their places in it.

    Parameters
    ----------
    source
        A folder of images, or one image.
    annotations
        Where records are saved. By default, in a subfolder beside each image, so that an image has one record
        whether it is opened alone, with its folder, or with a folder above.
    """

    def __init__(self, source: Path, *, recursive: bool = False, annotations: Path | None = None) -> None:
        source.stat()
        source, self._annotations = Path(os.path.normpath(source.absolute())), annotations
        self.root = source if source.is_dir() else source.parent
        self.images = list_files(source, recursive=recursive) if source.is_dir() else [source]
        if not self.images:
            raise ValueError(f"{source} holds no images" + ("" if recursive else "; --recursive looks in subfolders"))
        self.names = [path.relative_to(self.root).as_posix() for path in self.images]
        self.home = annotations or self.root / SUBFOLDER
        nearest = next(path for path in (self.home, *self.home.absolute().parents) if path.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise ValueError(f"nothing can be saved in {nearest}; name a folder that you can write with --annotations")
        self._categories: dict[int, set[str]] = {}  # of the records seen so far
        self._swept: set[int] = set()

    @property
    def categories(self) -> list[str]:
        """The classes that are in use."""
        return sorted(set().union(*list(self._categories.values())))

    def record_path(self, index: int) -> Path:
        if self._annotations is not None:
            return self._annotations / f"{self.names[index]}.json"
        return self.images[index].parent / SUBFOLDER / f"{self.images[index].name}.json"

    def is_annotated(self, index: int) -> bool:
        return os.path.exists(self.record_path(index))  # noqa: PTH110 (Path.exists raises on a name that is too long)

    def load(self, index: int) -> Saved:
        path = self.record_path(index)
        data = _contents(path)
        try:
            return self._seen(index, None if data is None else records.decode(data), data)
        except ValueError as error:
            raise ValueError(f"{path} {error}. It is left as it is; move it away to start again") from error

    def gather_categories(self) -> None:
        """Read every record once. One that is unreadable is reported when its image is opened."""
        for index in range(len(self.images)):
            with contextlib.suppress(ValueError, OSError):
                self.load(index)

    def save(self, index: int, record: Record | None, over: str, *, keep_old: bool = False) -> Saved:
        """Replace or delete a record in one step, if its revision is still `over`. Other servers take the same lock."""
        path, data = self.record_path(index), None if record is None else records.encode(record)
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(".lock"), timeout=LOCK_SECONDS):
            if _revision(_contents(path)) != over:
                raise ConflictError
            if index not in self._swept:
                discard_stale_drafts([path])
                self._swept.add(index)
            if keep_old:
                path.rename(path.with_suffix(f".{over}.old"))
            if data is None:
                path.unlink(missing_ok=True)
            else:
                with atomic_path(path) as draft:
                    draft.write_bytes(data)
        return self._seen(index, record, data)

    def _seen(self, index: int, record: Record | None, data: bytes | None) -> Saved:
        self._categories[index] = {instance.category for instance in record.instances} if record else set()
        return Saved(record, _revision(data))


def _contents(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _revision(data: bytes | None) -> str:
    return "" if data is None else hashlib.sha256(data).hexdigest()[:16]
