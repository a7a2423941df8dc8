"""Write sspx/compiling/first_runs.jsonl again, after kernels or their arguments have changed.

python -m tests.compiling.record_first_runs
"""

import inspect
import json
import multiprocessing
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import skimage.data
from numba import from_dtype, types

from sspx.apps.cli import run
from sspx.compiling.ahead import FIRST_RUNS
from sspx.compiling.dispatcher import Kernel

# Helpers compile the kernels that all runs with the missing one share, so a further run only makes them more careful.
RUNS = {
    "flic": "segment photo.png --method flic -f",
    "geodesic": "segment photo.png -f",
    "learned": "segment photo.png --edges learned -f",
    "video": "video photo.png photo.png -o clip.npy",
    "closure": "closure photo.png",
    "small": "compress photo.png -o small.sspx --max-bytes 4000",
    "ordinary": "compress photo.png -o ordinary.sspx",
    "psnr": "compress photo.png -o psnr.sspx --max-bytes 4000 --tune psnr",
    "lossless": "compress photo.png -o lossless.sspx --max-error 0",
    "read-small": "decompress small.sspx -o small.png",
    "read-ordinary": "decompress ordinary.sspx -o ordinary.png",
    "read-psnr": "decompress psnr.sspx -o psnr.png",
    "read-lossless": "decompress lossless.sspx -o lossless.png",
}


def describe(kind):
    """The inverse of `numba_type`."""
    match kind:
        case types.Array():
            details = {"ndim": kind.ndim, "layout": kind.layout} | ({} if kind.mutable else {"readonly": True})
            return {"array": describe(kind.dtype)} | details
        case types.Record():
            return {"record": name_of_record(kind)}
        case types.BaseNamedTuple():
            name = f"{kind.instance_class.__module__}:{kind.instance_class.__qualname__}"
            return {"tuple": name, "fields": [*map(describe, kind)]}
        case types.BaseTuple():
            return [*map(describe, kind)]
    return "boolean" if kind == types.boolean else str(kind)


def name_of_record(kind):
    """The constant that holds a record's dtype, in the module that defines it."""
    return next(
        f"{name}:{key}"
        for name, module in sorted(sys.modules.items())
        if name.startswith("sspx.")
        for key, value in vars(module).items()
        if isinstance(value, np.dtype) and from_dtype(value) == kind and f"\n{key} = " in inspect.getsource(module)
    )


def kernels_of(command):
    """In a new process: each kernel that Python calls for a command, with its arguments, in order."""
    called, compile_or_load = [], Kernel.compile

    def noting(kernel, signature):
        called.append((f"{kernel.py_func.__module__}:{kernel.py_func.__qualname__}", signature))
        return compile_or_load(kernel, signature)

    Kernel.compile = noting
    assert run(command.split()) == 0
    return [json.dumps([name, [*map(describe, signature)]]) for name, signature in called if "<" not in name]


def main():
    runs_of = {}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        shutil.copy(Path(skimage.data.data_dir, "coffee.png"), "photo.png")
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            for name, command in RUNS.items():
                for entry in dict.fromkeys(pool.apply(kernels_of, [command])):
                    runs_of.setdefault(entry, []).append(name)
    with FIRST_RUNS.open("w", encoding="utf-8") as file:
        for entry, runs in runs_of.items():
            kernel, arguments = json.loads(entry)
            print(json.dumps({"kernel": kernel, "runs": runs, "arguments": arguments}), file=file)


if __name__ == "__main__":
    main()
