"""A batch's jobs run in forked processes, which give what one job gives and never outlive the command."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere jobs are threads")

LINE = [sys.executable, "-m", "sspx.apps.cli", "segment", "in", "-o", "out", "--jobs", "2", "--json"]


@contextlib.contextmanager
def under_way(count):
    """A batch that has finished its first image, and the ids of its jobs. It cannot end before its output is read."""
    Path("in").mkdir()
    for number in range(count):
        Path(f"in/{number}.png").symlink_to("../photo.png")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        LINE, **pipes, text=True, start_new_session=True, env=os.environ | {"SSPX_COMPILERS": "1"}
    ) as run:
        while run.poll() is None and not any(Path().glob("out/*.npy")):
            time.sleep(0.005)
        stats = {}
        for path in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                stats[int(path.parent.name)] = int(path.read_text().rpartition(")")[2].split()[1])
        yield run, [job for job, parent in stats.items() if parent == run.pid]


def test_two_jobs_give_the_files_and_the_messages_of_one(command, folder, listing):
    Path("in/bad.png").write_text("not an image")
    alone = command("segment in -o alone --json", 1)
    forked = subprocess.run(LINE, capture_output=True, text=True)
    assert (forked.returncode, [line for line in forked.stderr.splitlines() if "compiling" not in line]) == (
        1,
        alone.complaints,
    )
    assert listing("out") == listing("alone") != []
    assert all(Path("out", name).read_bytes() == Path("alone", name).read_bytes() for name in listing("out"))


@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)])
def test_the_jobs_end_with_the_command(command, listing, send, number):
    with under_way(1000) as (run, jobs):
        assert len(jobs) == 2
        send(run.pid, number)
        _, complaints = run.communicate(timeout=60)  # the pipes close only when every job has ended
    assert "Traceback" not in complaints
    if number == signal.SIGINT:
        assert complaints.count("interrupted") == 1
        assert not [name for name in listing("out") if "partial" in name]


def test_a_job_that_is_killed_costs_one_image(command):
    with under_way(500) as (run, jobs):
        os.kill(jobs[0], signal.SIGKILL)
        records = [json.loads(line) for line in run.communicate(timeout=120)[0].splitlines()]
    (failed,) = (record for record in records if record["status"] != "done")
    assert (len(records), "was killed" in failed["error"]) == (500, True)
