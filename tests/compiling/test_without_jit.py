"""Every kernel of the engine is also plain Python, so that a debugger or a coverage tool can step through it."""

import os
import pickle
import subprocess
import sys

import numpy as np
from samples import CROP, METHODS

import sspx


def run_everything():
    image, mask = CROP[::4, ::4], np.hypot(*np.mgrid[-12:12, -16:16]) < 16
    mask[0, 0] = True
    bands = np.dstack([image, image[::-1]]) / 9
    methods = [*METHODS, sspx.FlicPaper(neighbours=8), sspx.GeodesicPaper(merging=True)]
    stripes = np.indices(mask.shape)[0] // 5 - 1
    labels = [
        *(sspx.segment(image, 6, method=method) for method in methods),
        *(sspx.segment(bands, 6, method=method, mask=mask) for method in methods),
        sspx.segment(image, 6, method="flic", importance=[[1, 3]]),
        *sspx.segment_nested(image, [2, 6]),
        *sspx.segment_video([image, np.roll(image, 1, 1)], 6),
    ]
    numbers = [
        sspx.edge_map(image[:16, :16], "learned"),
        sspx.pool(image, stripes),
        *sspx.measure_regions(image, stripes),
    ]
    return labels, numbers


def test_the_engine_gives_the_same_results_with_the_jit_off():
    code = (
        f"import pickle, runpy, sys; pickle.dump(runpy.run_path({__file__!r})['run_everything'](), sys.stdout.buffer)"
    )
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    # NumPy only warns where its narrow integers overflow.
    line = [sys.executable, "-W", "error::RuntimeWarning", "-c", code]
    plain_labels, plain_numbers = pickle.loads(subprocess.check_output(line, env=environment))
    labels, numbers = run_everything()
    for plain, compiled in zip(plain_labels, labels, strict=True):  # rounding differs, and may move a border
        assert sspx.metrics.achievable_accuracy(plain, compiled) > 0.9
        assert np.array_equal(np.unique(plain), np.unique(compiled))
    for plain, compiled in zip(plain_numbers, numbers, strict=True):
        assert np.allclose(plain, compiled, atol=1e-3)
