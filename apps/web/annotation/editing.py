"""Edits of an image's record: each is checked against what the page last saw, applied, and saved."""

import threading
import unicodedata
from collections import deque
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from sspx.apps import closure
from sspx.apps.web.annotation import tools
from sspx.apps.web.annotation.folder import ConflictError, Folder, Saved
from sspx.apps.web.annotation.photos import Photo, stamp
from sspx.apps.web.annotation.records import Record

KEPT_PHOTOS = 4  # the one shown, the one before, the next, and one for another tab
KEPT_HISTORIES, UNDO_STEPS = 10, 100
MAX_CATEGORY = 200  # characters


@dataclass
class UndoStack:
    """The records before and after the saved one. They hold only while its revision is the one that was saved here."""

    saved: Saved = field(default=Saved(None, ""))
    before: deque[Record | None] = field(default_factory=lambda: deque(maxlen=UNDO_STEPS))
    after: deque[Record | None] = field(default_factory=deque)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def follow(self, saved: Saved) -> Saved:
        """Note what the file holds. Gives the known copy of it, which shares its mattes with the other steps."""
        if saved.revision != self.saved.revision:
            self.saved = saved
            self.before.clear()
            self.after.clear()
        return self.saved


class Editor:
    """The records of a folder, with a few of its images in memory. The files are the truth, and are read each time."""

    def __init__(self, folder: Folder, model: str | None) -> None:
        self.folder = folder
        self._photos = lru_cache(KEPT_PHOTOS)(lambda path, _stamp: Photo(path, model))
        self._histories = lru_cache(KEPT_HISTORIES)(lambda _index: UndoStack())

    def photo(self, index: int) -> Photo:
        path = self.folder.images[index]
        return self._photos(path, stamp(path))

    def state(self, index: int) -> dict[str, Any]:
        """What the page needs to show an image, apart from pixels and outlines."""
        photo, history = self.photo(index), self._histories(index)
        with history.lock:
            saved = history.follow(self.folder.load(index))
            return _state(photo, saved, history, self.folder.categories)

    def edit(self, index: int, action: Mapping[str, Any]) -> Iterator[closure.Figure | dict[str, Any]]:
        """Apply an action. Yields any quick figures to show meanwhile, and then the state once it is saved."""
        photo, history, kind = self.photo(index), self._histories(index), action["kind"]
        with history.lock:
            saved = history.follow(self.folder.load(index))
            if action["revision"] != _revision(photo, saved):
                raise ConflictError
            if _is_outdated(photo, saved):
                saved = history.follow(self._settle(index, photo, saved, kind))
            elif kind in ("undo", "redo"):
                source, target = (history.before, history.after) if kind == "undo" else (history.after, history.before)
                if source:
                    old, saved = saved.record, self.folder.save(index, source[-1], saved.revision)
                    source.pop()
                    target.append(old)
            elif (record := (yield from _edited(photo, saved.record, action))) != saved.record:
                old, saved = saved.record, self.folder.save(index, record, saved.revision)
                history.before.append(old)
                history.after.clear()
            history.saved = saved
            state = _state(photo, saved, history, self.folder.categories)
        yield state

    def _settle(self, index: int, photo: Photo, saved: Saved, kind: str) -> Saved:
        """Keep the record of an image that has changed, or set it aside."""
        assert saved.record is not None
        if kind == "keep" and saved.record.shape == photo.picture.shape:
            return self.folder.save(index, saved.record._replace(sha256=photo.sha256), saved.revision)
        if kind == "restart":
            return self.folder.save(index, None, saved.revision, keep_old=True)
        raise ValueError("this image has changed since it was outlined; keep its outlines or start again first")


def _edited(
    photo: Photo, saved: Record | None, action: Mapping[str, Any]
) -> Generator[closure.Figure, None, Record | None]:
    """The record after an action on one object. With no object named, a new one is made.

    An image with no record shows the suggestion, and a new object that is trimmed or painted starts from that.
    """
    record, kind, number = saved or Record(photo.sha256, photo.picture.shape), action["kind"], action.get("object")
    if number is None:
        category, matte = _as_category(action["category"]), None
    else:
        number, category, matte = record.instance(number)
    starts_from_suggestion = saved is None and kind in ("accept", "remove", "paint", "erase")
    start = photo.suggestion.matte if starts_from_suggestion else matte
    match kind:
        case "accept":
            matte = start
        case "rename":
            category = _as_category(action["category"])
        case "delete":
            return record.with_instance(number, category, None)
        case "remove" if start is None:
            return saved
        case "add" | "remove" | "box":
            matte = yield from tools.select(photo, matte, kind, action["where"])
        case "paint" | "erase":
            matte = tools.brush(photo, start, action["where"], action["size"], 255 if kind == "paint" else 0)
        case _:
            raise ValueError(f"there is no action {kind!r}")
    if number is None and matte is None and start is None:
        raise ValueError("there is no object there. Try a click, a box round it, or the brush")
    return record.with_instance(number, category, matte)


def _as_category(text: object) -> str:
    """Names that look the same are one class."""
    name = " ".join(unicodedata.normalize("NFC", text).split()) if isinstance(text, str) else ""
    if not 0 < len(name) <= MAX_CATEGORY:
        raise ValueError(f"a class needs a name of 1 to {MAX_CATEGORY} characters")
    return name


def _revision(photo: Photo, saved: Saved) -> str:
    return f"{photo.sha256[:16]}-{saved.revision}"


def _is_outdated(photo: Photo, saved: Saved) -> bool:
    return saved.record is not None and saved.record[:2] != (photo.sha256, photo.picture.shape)


def _state(photo: Photo, saved: Saved, history: UndoStack, categories: list[str]) -> dict[str, Any]:
    record = saved.record
    return {
        "revision": _revision(photo, saved),
        "sha256": photo.sha256,
        "shape": photo.picture.shape,
        "annotated": record is not None,
        "outdated": _is_outdated(photo, saved),
        "fits": record is None or record.shape == photo.picture.shape,
        "objects": [
            {"id": number, "category": category, "digest": matte.digest}
            for number, category, matte in (record.instances if record else ())
        ],
        "categories": categories,
        "canUndo": bool(history.before),
        "canRedo": bool(history.after),
    }
