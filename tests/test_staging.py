import subprocess
import sys

import pytest

import sspx

HOLDER = """
import sys, sspx
with sspx.Staging(sys.argv[1], [sys.argv[2]]) as staging:
    staging.draft(sys.argv[2]).write_text("half")
    print(flush=True)
    input()
"""


def test_a_reservation_lasts_as_long_as_its_process(tmp_path):
    output = tmp_path / "deep/a.txt"
    line = [sys.executable, "-c", HOLDER, tmp_path, output]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(FileExistsError, match="another run"), sspx.Staging(tmp_path, [output]):
            pass
        assert [path.read_text() for path in tmp_path.rglob("a.txt")] == ["half"]
        holder.kill()
    with sspx.Staging(tmp_path, [output]):
        pass
    assert list(tmp_path.iterdir()) == []


def test_a_link_is_written_through_and_permissions_are_kept(tmp_path):
    target, link = tmp_path / "target.txt", tmp_path / "link.txt"
    target.write_text("old")
    target.chmod(0o600)
    link.symlink_to(target)
    with sspx.Staging(tmp_path, [link]) as staging:
        staging.draft(link).write_text("new")
        staging.publish(link)
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_an_output_is_flushed_to_disk_once_before_it_gets_its_name(tmp_path, monkeypatch):
    output, existed = tmp_path / "labels.npy", []
    monkeypatch.setattr("os.fsync", lambda _: existed.append(output.exists()))
    with sspx.Staging(tmp_path, [output]) as staging:
        sspx.write_labels(staging.draft(output), [[0, 1]])
        staging.publish(output)
    assert existed == [False]
