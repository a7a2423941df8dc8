"""A real Dask cluster, with worker processes, on loopback."""

import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
import skimage.data
from distributed import Client, LocalCluster
from PIL import Image

import sspx
from sspx.apps.cli import run

PHOTO = skimage.data.coffee()[:240, :360]


LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    "worker_dashboard_address": "127.0.0.1:0",
}


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_a_batch_runs_on_a_cluster_given_by_address(client, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)  # the workers are elsewhere
    for name in "ab":
        sspx.write_image(f"{name}.png", PHOTO)
    expected = sspx.segment(PHOTO, 400, method="flic")
    (tmp_path / "bad.png").write_text("words")
    assert run(["segment", ".", "-o", "out", "--method", "flic", "--cluster", client.scheduler.address]) == 1
    assert "bad.png is not an image" in capsys.readouterr().err
    for name in "ab":
        np.testing.assert_array_equal(np.load(f"out/{name}.npy"), expected)


def test_any_callable_is_evaluated_on_a_cluster(client, tmp_path):
    sspx.write_image(tmp_path / "a.png", np.uint8([[0, 0, 9, 9]] * 4))
    result = sspx.evaluate({"same": lambda image, n: image}, tmp_path, tmp_path, counts=[2], client=client)
    assert result.scores[0].achievable_accuracy == 1


def test_workers_read_as_many_pixels_as_their_caller(client, monkeypatch):
    def limit(_):
        from PIL import Image

        return Image.MAX_IMAGE_PIXELS

    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10**10)
    assert [outcome.result for outcome in sspx.run_each(limit, range(4), client=client)] == [10**10] * 4


def test_what_cannot_be_pickled_fails_alone(client):
    class TwoPartError(Exception):
        def __init__(self, first, second):
            super().__init__(f"{first} {second}")

    def work(item):
        import threading

        if item == "result":
            return threading.Lock()
        if item == "error":
            raise ValueError("locked", threading.Lock())
        if item == "error on arrival":
            raise TwoPartError("two", "parts")
        return item

    lock = threading.Lock()
    items = ["result", "error", "error on arrival", lock, *range(9)]
    outcomes = {outcome.item: outcome for outcome in sspx.run_each(work, items, client=client)}
    assert [outcomes[number][1:] for number in range(9)] == [(number, None) for number in range(9)]
    for item, words in zip(items, ["pickle", "locked", "two parts", "pickle"], strict=False):
        assert words in str(outcomes[item].error)


def test_a_cluster_without_workers_is_announced_and_its_loss_is_one_line(tmp_path):
    sspx.write_image(tmp_path / "a.png", PHOTO)
    with LocalCluster(n_workers=0, **LOOPBACK) as cluster:
        line = [sys.executable, "-m", "sspx.apps.cli", "segment", tmp_path / "a.png", "--cluster"]
        process = subprocess.Popen([*line, cluster.scheduler_address], stderr=subprocess.PIPE, text=True)
        deadline = threading.Timer(60, process.kill)
        deadline.start()
        warning = process.stderr.readline()
    rest = process.communicate()[1]
    deadline.cancel()
    assert "has no workers" in warning
    assert (process.returncode, rest) == (1, "sspx: the connection to the Dask scheduler was lost\n")
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]


def test_a_cluster_writes_the_same_tiff_and_table(client, tmp_path):
    for name, runner in {"a": None, "b": client}.items():
        options = {"regions": tmp_path / f"{name}.csv", "tile_size": 200, "method": "flic", "client": runner}
        sspx.segment_tiled(PHOTO[:200], 200, tmp_path / f"{name}.tif", **options)
    for suffix in ("tif", "csv"):
        assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"b.{suffix}").read_bytes()


def test_tiles_survive_a_killed_worker(client, tmp_path):
    np.save(tmp_path / "a.npy", PHOTO)
    options = {"tile_size": 90, "method": "flic"}
    expected = sspx.segment_tiled(PHOTO, 900, tmp_path / "b.zarr", **options)  # first, so workers need not compile
    victims, killed = list(client.run(os.getpid).values()), []

    def kill_one_midway(share):
        if share > 0.4 and not killed:
            killed.append(victims[0])
            os.kill(victims[0], signal.SIGKILL)

    found = sspx.segment_tiled(
        tmp_path / "a.npy", 900, tmp_path / "a.zarr", client=client, progress=kill_one_midway, **options
    )
    assert killed
    np.testing.assert_array_equal(found, expected)
