"""Whole-process seconds of each command from an empty Numba cache, and again in a second process.

python benchmarks/first_run.py [NAME ...]

After `warmup`, every other command is run on its cache, to show that nothing is left to compile.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import skimage.data

COMMANDS = {
    "flic": "segment photo.png --method flic -f",
    "geodesic": "segment photo.png -f",
    "learned": "segment photo.png --edges learned -f",
    "compress": "compress photo.png -o out.sspx --max-bytes 4000 -f",
    "lossless": "compress photo.png -o out.sspx --max-error 0 -f",
    "decompress": "decompress photo.sspx -o out.png -f",
    "closure": "closure photo.png -f",
    "demo": "demo",
    "warmup": "warmup",
}


def run(command: str, folder: Path, cache: Path | None) -> tuple[float, bool]:
    """The seconds that a command takes, and whether it compiled anything."""
    environment = os.environ | ({"NUMBA_CACHE_DIR": str(cache)} if cache else {})
    line, start = [sys.executable, "-m", "sspx.apps.cli", *command.split()], time.perf_counter()
    done = subprocess.run(line, cwd=folder, env=environment, check=True, capture_output=True, text=True)
    return time.perf_counter() - start, "compiling" in done.stderr


def main(folder: Path, names: list[str]) -> None:
    shutil.copy(Path(skimage.data.data_dir, "coffee.png"), folder / "photo.png")
    if {"decompress", "warmup"} & set(names):
        run("compress photo.png --max-bytes 4000", folder, None)
    print(f"{'seconds':12}{'first':>8}{'second':>8}")
    for name in names:
        (first, _), (second, compiled) = (run(COMMANDS[name], folder, folder / name) for _ in range(2))
        print(f"{name:12}{first:8.1f}{second:8.2f}{'  compiled again' * compiled}", flush=True)
    if "warmup" in names:
        missed = [name for name, command in COMMANDS.items() if run(command, folder, folder / "warmup")[1]]
        print("Still compiled after warmup:", ", ".join(missed) or "nothing")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:] or list(COMMANDS))
