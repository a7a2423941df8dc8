import errno
import shutil
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import numpy as np
import pytest
from annotating import Tab
from shapes import LEFT, RIGHT, iou, picture

import sspx
from sspx.apps import web


def test_work_is_all_there_after_a_restart_and_a_move_and_originals_are_untouched(tab, photos):
    originals = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in photos.iterdir()}
    tab.edit("add", (50, 40), category="left")
    tab.edit("add", (50, 112), category="right")
    assert {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in originals} == originals
    moved = shutil.copytree(photos, photos.with_name("moved"), copy_function=shutil.copyfile)
    for later in (Tab.of(moved), Tab.of(moved / "a.png"), Tab.of(moved.parent, recursive=True)):
        assert later.state["objects"] == tab.state["objects"] and not later.state["outdated"]
        np.testing.assert_array_equal(later.mask(2), tab.mask(2))


def test_an_edit_is_saved_though_the_page_goes_away_after_its_first_answer(tab):
    response = tab.post("add", (50, 40))
    assert b"preview" in next(response.iter_encoded())
    response.close()
    assert iou(tab.mask(1), LEFT) > 0.95


@pytest.mark.parametrize("other_server", [False, True])
def test_a_tab_that_is_behind_overwrites_nothing(tab, photos, other_server):
    tab.edit("add", (50, 40), category="first")
    other = Tab.of(photos) if other_server else Tab(tab.app)
    other.edit("add", (50, 112), category="second")
    for kind in ("delete", "undo"):
        assert "changed elsewhere" in tab.edit(kind, object=1)
    tab.state = tab.get("state").json
    assert tab.categories == ["first", "second"] and tab.state["canUndo"] != other_server


def test_of_servers_that_save_at_once_exactly_one_wins(photos):
    tabs, errors, barrier = [Tab.of(photos) for _ in range(3)], {}, threading.Barrier(3)

    def race(number):
        response = tabs[number].post("add", (50, 40), category=str(number))  # it has passed the first check
        barrier.wait()
        errors[str(number)] = "changed elsewhere" in response.text

    threads = [threading.Thread(target=race, args=[number]) for number in range(3)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert len(errors) == 3 and Tab.of(photos).categories == [name for name, lost in errors.items() if not lost]


def test_a_full_disk_is_reported_and_keeps_the_last_save(tab, photos, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    tab.edit("accept")
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        assert "a.png.json: No space left" in tab.edit("delete", object=1)
    assert tab.get("state").json == tab.state and not list(photos.rglob("*partial*"))
    assert tab.edit("delete", object=1) is None


def test_a_server_killed_in_the_middle_of_a_save_leaves_the_last_one_and_no_lock(tab, photos):
    tab.edit("accept", category="kept")
    code = f"""
        import os, pathlib
        from sspx.apps.web.annotation.folder import Folder
        folder = Folder(pathlib.Path({str(photos)!r}))
        record, revision = folder.load(0)
        os.fsync = lambda _: os._exit(9)
        folder.save(0, record._replace(instances=()), revision)
    """
    assert subprocess.run([sys.executable, "-c", textwrap.dedent(code)]).returncode == 9
    later = Tab.of(photos)
    assert later.categories == ["kept"] and list(photos.rglob("*partial*"))
    assert later.edit("delete", object=1) is None and not list(photos.rglob("*partial*"))


def test_a_changed_image_is_noticed_and_its_outlines_can_be_kept(tab, photos):
    tab.edit("add", (50, 40))
    sspx.write_image(photos / "a.png", picture(LEFT))
    assert "changed elsewhere" in tab.edit("add", (50, 112))
    tab = Tab(tab.app)
    assert tab.state["outdated"] and "has changed" in tab.edit("delete", object=1)
    assert "has changed" in tab.get("downloads/cutout").json["error"]
    coco, left_out = tab.coco()
    assert coco["images"] == [] and left_out == ["a.png: it has changed since it was outlined"]
    assert tab.edit("keep") is None and not tab.state["outdated"] and iou(tab.mask(), LEFT) > 0.95


def test_starting_again_on_a_resized_image_keeps_a_copy_of_the_old_record(tab, photos):
    tab.edit("accept")
    old = (photos / "sspx-annotations/a.png.json").read_bytes()
    sspx.write_image(photos / "a.png", picture(LEFT, RIGHT)[:90])
    tab = Tab(tab.app)
    assert not tab.state["fits"] and "has changed" in tab.edit("keep")
    assert tab.edit("restart") is None and not tab.state["annotated"]
    assert [path.read_bytes() for path in photos.rglob("a.png.*.old")] == [old]


@pytest.mark.parametrize(
    ("change", "word"),
    [(lambda data: data[:-9], "damaged"), (lambda data: data.replace(b'"version": 1', b'"version": 2'), "version 2")],
)
def test_a_record_that_cannot_be_read_is_reported_and_never_replaced(tab, photos, change, word):
    tab.edit("accept")
    path = photos / "sspx-annotations/a.png.json"
    path.write_bytes(data := change(path.read_bytes()))
    assert word in tab.get("state").json["error"] and word in tab.edit("delete", object=1) and word in tab.coco()[1][0]
    assert path.read_bytes() == data


def test_annotations_can_be_kept_elsewhere(photos, tmp_path):
    Tab.of(photos, annotations=tmp_path / "new/notes").edit("accept")
    assert [path.relative_to(tmp_path) for path in tmp_path.rglob("*.json")] == [Path("new/notes/a.png.json")]
    with pytest.raises(ValueError, match="nothing can be saved"):
        web.annotation_app(photos, annotations=photos / "a.png/notes")
