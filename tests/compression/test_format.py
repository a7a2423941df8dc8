"""The format is a promise: old files keep their pixels, and bad files are refused.

Each file in pinned/ has its decoded pixels beside it. Never regenerate them: if they fail, the decoder has changed.
"""

import hashlib
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from compression import reference

from sspx.apps import compression
from sspx.apps.compression.container import Method, pack, unpack

HERE = Path(__file__).parent
FILES = sorted((HERE / "pinned").glob("*.sspx"))
PHOTO = (HERE / "pinned" / "photo.sspx").read_bytes()


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_pinned_files_keep_their_pixels_and_labels(path):
    data, expected = path.read_bytes(), np.load(path.with_suffix(".npz"))
    pixels = compression.decompress(data)
    assert (pixels.shape, pixels.dtype) == (expected["pixels"].shape, expected["pixels"].dtype)
    assert np.abs(pixels.astype(int) - expected["pixels"]).max() <= (unpack(data)[0].method < Method.SAMPLES)
    assert np.array_equal(compression.read_model(data).labels, expected["labels"])


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_decoder_written_from_the_specification_agrees(path):
    difference = np.abs(reference.decode(path.read_bytes()).astype(int) - np.load(path.with_suffix(".npz"))["pixels"])
    assert difference.max() <= 1
    assert difference.mean() < 0.002


def test_pinned_files_cover_the_format():
    headers = [unpack(path.read_bytes())[0] for path in FILES]
    assert {header.method for header in headers} == set(Method)
    assert {header.cell for header in headers} >= {1, 2, 4}
    for field in ("has_alpha", "has_emphasis", "depth", "metadata", "bound", "strength"):
        assert any(getattr(header, field) for header in headers)
    assert any(header.shrink > 1 for header in headers)


@pytest.mark.parametrize("name", ["probabilities.npz", "restoration.npz"])
def test_the_weights_are_those_that_the_specification_names(name):
    digest = hashlib.sha256(Path(compression.__file__).with_name(name).read_bytes()).hexdigest()
    assert digest in (HERE.parents[1] / "docs" / "format.md").read_text(encoding="utf-8")


def test_every_cut_and_every_flipped_bit_is_refused():
    for length in range(len(PHOTO)):
        with pytest.raises(ValueError, match="cut short"):
            compression.decompress(PHOTO[:length])
    for bit in range(8 * len(PHOTO)):
        with pytest.raises(ValueError, match="damaged" if bit < 8 * (len(PHOTO) - 6) else "data"):
            compression.decompress((int.from_bytes(PHOTO) ^ 1 << bit).to_bytes(len(PHOTO)))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\x89PNG\r\n\x1a\n" + bytes(30), "not an .sspx file.*PNG"),
        (PHOTO[:3] + b"\x02" + PHOTO[4:], "version 2.*newer"),
        (PHOTO + b"\0", "past its stated end"),
        ("photo.sspx", "must be the bytes"),
        (pack(replace(unpack(PHOTO)[0], shape=(20_000, 20_000)), b"", b""), "outside the limits"),
        (pack(replace(unpack(PHOTO)[0], depth=3), b"", b""), "malformed header"),
        (pack(unpack(PHOTO)[0], unpack(PHOTO)[1][:50], b""), "ends too soon"),
    ],
    ids=range(7),
)
def test_a_refusal_says_why(data, message):
    with pytest.raises(ValueError, match=message):
        compression.decompress(data)


def test_fuzzing_with_bounds_checks_finds_nothing():
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    done = subprocess.run(
        [sys.executable, HERE / "fuzz.py", "250"], env=environment, capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stderr
    assert int(done.stdout.split()[0]) > 30
