"""The object that stands for a kernel, and answers both Python's calls and those of other kernels."""

import contextlib
import gc
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from numba import types
from numba.core import compiler, errors, typing
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.targetconfig import ConfigStack

from sspx.compiling.cache import KernelCache
from sspx.compiling.fingerprint import Fingerprint
from sspx.compiling.pipeline import Callee, EntryCompiler


class Kernel(CPUDispatcher):
    """A Numba dispatcher with the cache of `cache.py` and the compilers of `pipeline.py`."""

    def __init__(self, py_func: Any, locals: dict[str, Any], targetoptions: dict[str, Any]) -> None:
        super().__init__(py_func, locals, targetoptions, EntryCompiler)
        self._inline = targetoptions["inline"] == "always"
        self._callees: dict[Any, Callee] = {}
        if Path(py_func.__code__.co_filename).is_file():  # one typed at a prompt has no folder to be kept in
            self._cache = KernelCache(self)

    def compile(self, sig: Any) -> Any:
        """Load or compile the kernel for a call from Python."""
        with global_compiler_lock, _without_garbage_collection():
            return super().compile(sig)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Numba asks this while it infers a caller's types."""
        if self._is_recursive:
            return super().get_call_template(args, kws)
        parameters, args = self._compiler.fold_argument_types(args, kws)  # type: ignore[attr-defined]
        name, signature = self.py_func.__name__, self._callee(tuple(args)).signature
        return typing.make_concrete_template(name, key=name, signatures=[signature]), parameters, args, {}

    def get_overload(self, sig: Any) -> Any:
        """Numba asks this, with the arguments' types, when it writes the code of a call."""
        return super().get_overload(sig) if self._is_recursive else self._callee(tuple(sig)).lowered

    @cached_property
    def _is_recursive(self) -> bool:
        """Numba resolves recursion through finished machine code, so such kernels go its way."""
        return self in Fingerprint(self.py_func).kernels

    def _callee(self, args: tuple[Any, ...]) -> Callee:
        if self._inline:  # LLVM will see the constants anyway, so one version serves them all
            with contextlib.suppress(errors.TypingError):  # unless one picks from a tuple of mixed types
                return self._typed(tuple(map(types.unliteral, args)))
        return self._typed(args)

    def _typed(self, args: tuple[Any, ...]) -> Callee:
        flags: Any = compiler.Flags()
        self.targetdescr.options.parse_as_flags(flags, self.targetoptions)
        flags.no_compile = flags.no_cpython_wrapper = True
        flags.forceinline = self._inline
        if self._inline and (caller := ConfigStack.top_or_none()):
            flags.fastmath, flags.nrt = caller.fastmath, caller.nrt
        key = args, flags.fastmath.encode(), flags.nrt
        if key not in self._callees:
            if isinstance(self._cache, KernelCache):
                self._cache.note_fingerprint()
            self._callees[key] = compiler.compile_extra(
                self.typingctx, self.targetctx, self.py_func, args, None, flags, self.locals, pipeline_class=Callee
            )
        return self._callees[key]


@contextlib.contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """The compiler makes millions of small objects, and searching them for cycles would take an eighth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
