"""Machine code on disk, in one file for each kernel, signature and processor.

Numba's own cache watches only a kernel's own source file, raises on a damaged file or a failed write, and ignores a
folder that it cannot write to. Here a file starts with a checksum over the kernel's fingerprint and the file's
contents. One that is outdated or damaged fails that test alike, and the kernel is compiled again.
"""

import contextlib
import hashlib
import pickle
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numba.cpython.hashing  # defines symbols that a stored kernel may name
import numpy as np
from numba.core.caching import CompileResultCacheImpl
from numba.core.runtime import rtsys

from sspx.compiling.ahead import compile_ahead
from sspx.compiling.fingerprint import Fingerprint

_VERSIONS = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__
_SETTINGS = "BOUNDSCHECK", "DEBUGINFO_DEFAULT", "LOOP_VECTORIZE", "OPT", "SLP_VECTORIZE"  # these change the code
_CHECKSUM_BYTES = 32


class KernelCache(CompileResultCacheImpl):
    """What a Numba dispatcher asks before and after it compiles. Only `reduce` and `rebuild` are inherited."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self._source = Path(kernel.py_func.__code__.co_filename).absolute()
        self._fingerprints: set[str] = set()  # under which this process has compiled or loaded the kernel

    @property
    def cache_path(self) -> str:
        return str(next(self._folders()))

    def note_fingerprint(self) -> str:
        """The kernel's present fingerprint, which is remembered because code is about to be made or loaded."""
        fingerprint = Fingerprint(self._kernel).digest
        self._fingerprints.add(fingerprint)
        return fingerprint

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled kernel if it is on disk, or is being put there by a helper process; otherwise None."""
        rtsys.initialize(context)  # all that machine code needs; the compiler's tables take long to import
        found, function = self._load(signature, context), self._kernel.py_func
        if found is None and compile_ahead(f"{function.__module__}:{function.__qualname__}"):
            return self._load(signature, context)
        return found

    def _load(self, signature: Any, context: Any) -> Any:
        """From the first folder that has a sound file."""
        fingerprint, name = self.note_fingerprint(), self._file_name(signature, context.codegen())
        for folder in self._folders():
            # Unpickling can raise anything, for example where a class has moved. Compiling is always the remedy.
            with contextlib.suppress(Exception):
                stored = (folder / name).read_bytes()
                checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
                if checksum == _checksum(fingerprint, name, payload):
                    return self.rebuild(context, pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        """Write the compiled kernel to the first folder that takes it, if any does."""
        fingerprint, name = Fingerprint(self._kernel), self._file_name(signature, result.codegen)
        if result.library.has_dynamic_globals or any(map(_is_outdated, set(fingerprint.kernels))):
            return  # the code holds addresses in this process, or constants that have changed since
        try:
            payload = pickle.dumps(self.reduce(result))
        except (pickle.PicklingError, AttributeError, TypeError):  # an argument's class is local to a function
            return
        for folder in self._folders():
            with contextlib.suppress(OSError):
                _write(folder / name, _checksum(fingerprint.digest, name, payload) + payload)
                return

    def flush(self) -> None:
        """Numba calls this to forget outdated code, which is never loaded anyway."""

    def _file_name(self, signature: Any, codegen: Any) -> str:
        """Variants that may be wanted side by side get a file each. An edited kernel overwrites its old one."""
        function, settings = self._kernel.py_func, [getattr(numba.config, name) for name in _SETTINGS]
        variant = (
            signature,
            function.__qualname__,
            self._kernel.targetoptions,
            codegen.magic_tuple(),
            settings,
            _VERSIONS,
        )
        return f"{self._source.stem}.{function.__name__.strip('<>')}-{Fingerprint(variant).digest[:16]}.kernel"

    def _folders(self) -> Iterator[Path]:
        """NUMBA_CACHE_DIR or else the folder beside the source, and then the user's own cache."""
        home, chosen = self._source.parent, vars(numba.config)["CACHE_DIR"]
        subfolder = f"{home.name}-{Fingerprint(str(home)).digest[:16]}"
        yield Path(chosen, subfolder) if chosen else home / "__pycache__"
        import platformdirs

        yield platformdirs.user_cache_path("sspx") / subfolder


def _is_outdated(kernel: Any) -> bool:
    """Whether this process holds machine code for a kernel from before one of its constants or callees changed."""
    cache = kernel._cache
    return isinstance(cache, KernelCache) and not cache._fingerprints <= {Fingerprint(kernel).digest}


def _checksum(fingerprint: str, name: str, payload: bytes) -> bytes:
    return hashlib.sha256(f"{fingerprint}{name}".encode() + payload).digest()


def _write(path: Path, contents: bytes) -> None:
    """Readers and other writers see the old file or the new one. `tempfile` would hide it from other users."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(contents)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
