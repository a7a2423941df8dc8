"""A real Dask cluster, with worker processes, on loopback."""

import os
import signal

import numpy as np
import pytest
import skimage.data
from distributed import Client, LocalCluster

import sspx
from sspx.apps.cli import run

PHOTO = skimage.data.coffee()[:240, :360]


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, worker_dashboard_address="127.0.0.1:0", **options) as cluster,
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
