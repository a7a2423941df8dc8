"""Bad files are refused with a reason, and reading a file needs nothing but the format."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import sspx
from sspx.apps import compression
from sspx.apps.compression import FormatError

PINNED = Path(__file__).parent / "format" / "pinned"
PHOTO = (PINNED / "photo.sspx").read_bytes()


def test_every_truncation_and_every_flipped_bit_is_refused():
    for length in range(len(PHOTO)):
        with pytest.raises(FormatError, match="cut short"):
            compression.decompress(PHOTO[:length])
    for bit in range(8 * len(PHOTO)):
        with pytest.raises(FormatError, match="damaged" if bit < 8 * (len(PHOTO) - 6) else "data"):
            compression.decompress((int.from_bytes(PHOTO) ^ 1 << bit).to_bytes(len(PHOTO)))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\x89PNG\r\n\x1a\n" + bytes(30), "not an .sspx file.*PNG"),
        (PHOTO[:3] + b"\x03" + PHOTO[4:], "version 3.*newer"),
        (PHOTO + b"\0", "past its stated end"),
    ],
    ids=range(3),
)
def test_a_refusal_says_why(data, message):
    with pytest.raises(FormatError, match=message):
        compression.decompress(data)


def test_a_refusal_is_a_value_error_and_a_path_is_a_bad_argument():
    assert issubclass(FormatError, ValueError)
    with pytest.raises(sspx.ArgumentError, match="data must be the bytes"):
        compression.decompress("photo.sspx")


def test_the_format_imports_only_itself_and_the_engines_plumbing():
    imports = set()
    for path in (Path(compression.__file__).parent / "format").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                imports |= {prefix + alias.name for alias in node.names}
    outside = {
        name for name in imports if name.startswith("sspx") and not name.startswith("sspx.apps.compression.format.")
    }
    assert outside == {"sspx.kernel", "sspx.load_weights"}


def test_reading_files_loads_no_encoder_module():
    code = """
import pathlib, sys
import sspx.apps.compression.pillow
from sspx.apps import compression
for path in pathlib.Path(sys.argv[1]).glob("*.sspx"):
    for read in (compression.decompress, compression.describe, compression.read_model, compression.read_metadata):
        read(path.read_bytes())
print(*sys.modules)
"""
    loaded = subprocess.run([sys.executable, "-c", code, PINNED], capture_output=True, text=True, check=True).stdout
    assert "sspx.apps.compression.format.picture" in loaded.split()
    assert [name for name in loaded.split() if name.startswith("sspx.apps.compression.encod")] == []
