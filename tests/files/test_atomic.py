import errno
import os

import pytest

from sspx.files.atomic import atomic_path, discard_stale_drafts


@pytest.mark.parametrize("mishap", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path, mishap):
    path = tmp_path / "a.txt"
    path.write_text("old")
    with pytest.raises(type(mishap)), atomic_path(path) as draft:
        draft.write_text("half")
        raise mishap
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_errors_name_the_destination(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"nowhere/a\.txt"), atomic_path(tmp_path / "nowhere/a.txt") as draft:
        draft.write_text("new")


def test_links_and_permissions_survive(tmp_path):
    real, link = tmp_path / ("long" * 62 + ".txt"), tmp_path / "link.txt"
    real.write_text("old")
    real.chmod(0o600)
    link.symlink_to(real)
    with atomic_path(link) as draft:
        draft.write_text("new")
    assert link.is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match="pipe"), atomic_path(tmp_path / "pipe"):
        pass


def test_a_folder_appears_whole_but_never_replaces_a_full_one(tmp_path):
    def write(name):
        with atomic_path(tmp_path / "store") as draft:
            draft.mkdir()
            (draft / name).touch()

    write("first")
    with pytest.raises(OSError, match="store"):
        write("second")
    assert [path.name for path in tmp_path.rglob("*")] == ["store", "first"]


def test_what_a_killed_process_left_is_cleared_for_that_destination_only(tmp_path):
    unfinished = [atomic_path(tmp_path / name) for name in ("a.txt", "b.txt")]
    drafts = [write.__enter__() for write in unfinished]
    for draft in drafts:
        draft.touch()
    discard_stale_drafts([tmp_path / "a.txt"])
    assert list(tmp_path.iterdir()) == drafts[1:]
