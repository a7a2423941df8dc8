"""Images per second through the command, start-up and files included, with one job, two, and a local cluster.

python benchmarks/batch.py JPEG_FOLDER [NAME ...]
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from distributed import LocalCluster

SLOW_IMAGES = 40  # enough for closure and the codec, which take far longer than starting up
ROUNDS = 3  # of one job and two in turn, since the machine's speed drifts
COMMANDS = {
    "flic": "segment --method flic -n 400",
    "geodesic": "segment -n 400",
    "closure": "closure",
    "compress": "compress --max-bytes 2000",
}


def rate(command: str, inputs: list[Path], *options: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        line = [sys.executable, "-m", "sspx.apps.cli", *command.split(), *inputs, "-o", folder, "--json", *options]
        start = time.perf_counter()
        records = subprocess.run(line, check=True, capture_output=True).stdout.splitlines()
        seconds = time.perf_counter() - start
    assert all(json.loads(record)["status"] == "done" for record in records)
    return len(records) / seconds


def main(images: Path, names: list[str]) -> None:
    files = sorted(images.rglob("*.jpg"))
    few = files[:4]
    print(f"{'images per second':30}{'1 job':>8}{'2 jobs':>8}{'cluster':>8}")
    for command in (COMMANDS[name] for name in names):
        inputs = files[:SLOW_IMAGES] if command.startswith(("closure", "compress")) else files
        rate(command, few)  # compiles
        rounds = [[rate(command, inputs, "--jobs", jobs) for jobs in "12"] for _ in range(ROUNDS)]
        rates = [statistics.median(column) for column in zip(*rounds, strict=True)]
        with LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster:
            rate(command, few, "--cluster", cluster.scheduler_address)  # the workers load their kernels
            rates.append(rate(command, inputs, "--cluster", cluster.scheduler_address))
        print(f"{command:30}" + "".join(f"{value:8.1f}" for value in rates), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(COMMANDS))
