"""A mistake gets one line that names the file or the option, and changes nothing."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import sspx
from sspx.apps.cli.printing import working

OUTPUTS = {
    "segment": "out.npy",
    "compress": "out.sspx",
    "decompress": "out.png",
    "compare": "out.png",
    "closure": "out.png",
    "saliency": "out.png",
    "video": "out.npy",
    "tiles -n 9": "out.zarr",
    "demo": "out.png",
}


@pytest.fixture
def refused(command):
    def check(line, named, status=1):
        before = snapshot()
        ran = command(line, status)
        assert len(ran.complaints) == 1
        assert named in ran.complaints[0]
        assert snapshot() == before

    return check


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize("name", OUTPUTS)
def test_bad_files(refused, photo, name):
    Path("empty.png").touch()
    Path("words.jpg").write_text("not an image")
    Path("cut.png").write_bytes(Path("photo.png").read_bytes()[:3000])
    Image.fromarray(photo).save("frames.gif", save_all=True, append_images=[Image.fromarray(~photo)])
    for file in ["missing.png", "empty.png", "words.jpg", "cut.png"] + ["frames.gif"] * (name != "video"):
        refused(f"{name} {file} -o {OUTPUTS[name]}", file)


@pytest.mark.parametrize("name", OUTPUTS)
def test_bad_destinations(refused, name):
    output = OUTPUTS[name]
    refused(f"{name} photo.png -o nowhere/{output}", "nowhere")
    refused(f"{name} photo.png -o out.doc", "out.doc")
    Path(output).write_text("precious")
    refused(f"{name} photo.png -o {output}", "--force")
    Path(output).unlink()
    Path(output).symlink_to("photo.png")
    refused(f"{name} photo.png -o {output} --force", "is an input")


@pytest.mark.parametrize(
    "line",
    [
        "video frames -o frames/a.tif",
        "video photo.png --edges frames/a.tif -o frames/a.tif",
        "evaluate images truth -o truth/a.csv",
        "evaluate images truth --plot images/a.png",
        "evaluate images truth --labels theirs --plot theirs/100/a.png",
        "segment images -o images --format png",
        "segment images -o truth --format png --mask truth/a.png",
    ],
)
def test_force_spares_inputs_however_they_were_given(refused, photo, line):
    for path in map(Path, ["frames/a.tif", "images/a.png", "truth/a.png", "theirs/100/a.png"]):
        path.parent.mkdir(parents=True)
        sspx.write_image(path, photo[..., 0])
    refused(f"{line} --force", "is an input")


@pytest.mark.parametrize("name", ["segment", "compress", "closure", "saliency", "video"])
def test_a_full_disk(refused, monkeypatch, name):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path(OUTPUTS[name]).write_text("precious")
    monkeypatch.setattr(os, "fsync", full)
    refused(f"{name} photo.png -o {OUTPUTS[name]} --force", f"{OUTPUTS[name]}: No space left")


@pytest.mark.parametrize(
    ("line", "named", "status"),
    [
        ("segment photo.png -n 0", "--n-segments", 2),
        ("segment photo.png -n 9999999", "--n-segments", 1),
        ("segment photo.png --method slic", "--method", 2),
        ("segment photo.png --method flic --edges learned", "--edges", 1),
        ("segment photo.png --edges sobel", "--edges", 1),
        ("segment photo.png --strength 2", "--saliency", 1),
        ("segment photo.png --mask none.png", "none.png", 1),
        ("segment photo.png -o a.png --overlay a.png", "a.png", 1),
        ("segment photo.png -o a.png --start-label 65500", "65535", 1),
        ("segment photo.png photo.png -o a.npy", "folder", 2),
        ("segment photo.png --colour", "--colour", 2),
        ("compress photo.png --max-bytes 2", "--max-bytes", 1),
        ("compress photo.png --psnr 30 --quality 50", "--psnr and --quality", 2),
        ("compress --saliency photo.png photo.png", "--saliency=photo.png", 2),
        ("segment photo.png --saliency photo.png photo.png -o out", "--saliency gbvs photo.png", 2),
        ("decompress photo.png -o a.png", "PNG", 1),
        ("info photo.png", "photo.png", 1),
        ("closure photo.png --inside 5", "--inside", 2),
        ("closure photo.png --inside 500,500", "inside", 1),
        ("tiles photo.png -n 9 --level 1", "--level must be 0", 1),
        ("tiles photo.png -n 9 --tile-size 32", "raise --n-segments, or raise --tile-size", 1),
        ("evaluate . nowhere", "nowhere", 1),
        ("evaluate . . -n many", "--counts", 2),
        ("segment photo.png --cluster nonsense://", "no Dask scheduler", 1),
        ("shrink photo.png", "shrink", 2),
    ],
)
def test_bad_options(refused, line, named, status):
    refused(line, named, status)


def test_a_flat_image_has_no_figure(refused):
    sspx.write_image("flat.png", np.zeros((40, 40), np.uint8))
    refused("closure flat.png", "flat.png: there is no figure")


@pytest.mark.parametrize(
    ("module", "line", "extra"), [("av", "video photo.png", "video"), ("zarr", "tiles photo.png -n 9", "dask")]
)
def test_a_missing_extra(refused, monkeypatch, module, line, extra):
    monkeypatch.setitem(sys.modules, module, None)
    refused(line, f'pip install "sspx[{extra}]"')


@pytest.mark.parametrize(
    "name", ["-n.png", "[red]é 猫$x$.PNG", "two\nlines.png", "n_segments", "--saliency", "*.png", "x" * 240 + ".png"]
)
def test_odd_names(command, name):
    shutil.copy("photo.png", name)
    assert len(command(f"segment --method flic -- '{name}'").out.splitlines()) == 1
    assert Path(f"{Path(name).stem}-labels.npy").exists()


def test_only_arguments_are_spelled_as_options(refused):
    Path("my n_segments 2.png").write_text("words")
    refused("segment 'my n_segments 2.png'", "sspx: my n_segments 2.png is not an image")


def test_compiling_is_announced_once(capsys):
    import numba

    with working("test"):
        for value in (1, 1.5):
            numba.njit(lambda x: x)(value)
    assert capsys.readouterr().err.count("compiling") == 1


def test_help_imports_nothing_heavy():
    script = "import sys; from sspx.apps.cli import run; run(['segment', '-h']); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


def test_ctrl_c_leaves_nothing_half_written(command):
    command("video photo.png photo.png -n 20 -o warm.npy")
    before = snapshot()
    line = [sys.executable, "-m", "sspx.apps.cli", "video", "-n", "20", "-o", "out.npy", *["photo.png"] * 5000]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not any(path.stat().st_size for path in Path().rglob("*.partial.npy")):
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.stderr.read()
    assert process.returncode == 130
    assert snapshot() == before
