"""With NUMBA_DISABLE_JIT=1 the codec is plain Python, and reads and writes the same files."""

import os
import pickle
import subprocess
import sys

import numpy as np

from sspx.apps.compression import compress, decompress, describe
from tests.compression.pictures import DEPTH, PHOTO

# NumPy warns when a scalar overflows, which is how arithmetic in a narrow type would differ from Numba's.
SCRIPT = """
import pickle, sys, warnings
from sspx.apps.compression import compress, decompress
warnings.simplefilter("error", RuntimeWarning)
cases, files = pickle.load(sys.stdin.buffer)
results = [compress(image, **options) for image, options in cases], [decompress(file) for file in files]
pickle.dump(results, sys.stdout.buffer)
"""
FACE = PHOTO[20:28, 44:53]
CASES = [
    (FACE, {"quality": 75, "labels": FACE[..., 0] // 90, "saliency": np.eye(2), "effort": 1}),
    (DEPTH[::8, ::8], {"quality": 40, "effort": 0}),
    (np.random.default_rng(0).integers(0, 65536, (3, 4, 4), np.uint16), {"max_error": 300}),
]


def test_files_pass_both_ways_between_the_compiled_codec_and_the_plain_one():
    files = [compress(image, **options) for image, options in CASES]
    assert {"outlines", "residual", "samples", "alpha"} <= {n for f in files for n in describe(f).sizes}
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        input=pickle.dumps((CASES, files)),
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr.decode()
    plain_files, plain_pixels = pickle.loads(done.stdout)
    for (image, _), file, plain_file, pixels in zip(CASES, files, plain_files, plain_pixels, strict=True):
        assert np.array_equal(pixels, decompress(file))
        # The encoder's floating point rounds differently, so a choice may differ, but not the file's worth.
        errors = [np.abs(decompress(data) - image.astype(float)).mean() for data in (file, plain_file)]
        assert abs(len(plain_file) - len(file)) <= 0.1 * len(file)
        assert errors[1] <= 1.2 * errors[0]
