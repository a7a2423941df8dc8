"""Numba's compiler, rearranged so that it does each piece of work once.

Left alone, Numba treats a kernel that another one calls as if Python called it: it gets a wrapper, is optimised and
becomes machine code, and all that is done again inside each caller, and for every signature that type inference tries
on its way. Here a callee is typed when it is asked about, turned into LLVM's code only if a call remains, and optimised
as part of the kernel that Python calls, as a C compiler treats the functions of one file.
"""

from functools import cached_property
from typing import Any

from numba.core import compiler, typing
from numba.core.codegen import JITCodeLibrary
from numba.core.targetconfig import ConfigStack
from numba.core.untyped_passes import InlineInlinables

from sspx.compiling.scalars import ExpandScalarBuiltins

_PASSES: Any = compiler.DefaultPassBuilder


class _Library(JITCodeLibrary):
    """The LLVM code of a kernel that Python calls."""

    def _optimize_functions(self, module: Any) -> None:
        """Numba would set up a pass manager for each declaration too, and most functions are only declared."""
        super()._optimize_functions(_Definitions(module, self._codegen._data_layout))

    def _optimize_final_module(self) -> None:
        """Callees become private, as C's static functions are. LLVM then drops their unused arguments and copies."""
        private = self.callee_symbols
        for function in self._final_module.functions:
            if function.name in private:
                function.linkage = "internal"
        super()._optimize_final_module()

    @cached_property
    def callee_symbols(self) -> set[str]:
        """The names of the kernels that are compiled as part of this one."""
        callees = [library for library in self._linking_libraries if isinstance(library, _CalleeLibrary)]
        return {symbol for callee in callees for symbol in (callee.symbol, *callee.callee_symbols)}


class _Definitions:
    """A view of an LLVM module that lists only the functions with a body."""

    def __init__(self, module: Any, data_layout: str) -> None:
        self._module, module.data_layout = module, data_layout
        self.functions = [function for function in module.functions if not function.is_declaration]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)


class _CalleeLibrary(_Library):
    """Code that is only ever linked into callers."""

    symbol: str

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Setting(compiler.Flags):
    """Flags that no longer change. Numba compares the present ones for every overload that it tries, and slowly."""

    @cached_property
    def _text(self) -> str:
        return str(self.get_mangle_string())

    def __hash__(self) -> int:
        return hash(self._text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Setting) and self._text == other._text

    def copy(self) -> Any:
        return compiler.Flags(self)


class _Compiler(compiler.CompilerBase):
    def _run(self, *pipelines: Any) -> None:
        """Numba's own functions inherit these flags, and are compiled again for each new combination."""
        setting: Any = _Setting()
        for name in ("fastmath", "nrt", "error_model"):
            setattr(setting, name, getattr(self.state.flags, name))
        with ConfigStack().enter(setting):
            for pipeline in pipelines:
                pipeline.run(self.state)


class EntryCompiler(_Compiler):
    """Compiles a kernel for calls from Python."""

    def _compile_core(self) -> Any:
        state = self.state
        state.library = _Library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        self._run(_adapted(_PASSES.define_nopython_pipeline(state)))
        for environment in state.cr._find_referenced_environments():  # callees keep objects there, as for `print`
            state.cr.codegen.set_env(environment.env_name, environment)
        return state.cr


class Callee(_Compiler):
    """A kernel as other kernels call it, with one signature. Compiling it only infers its types."""

    def _compile_core(self) -> "Callee":
        state, context = self.state, self.state.targetctx
        if state.flags.forceinline:  # it may return a view of an argument, which Numba allows only with counting on
            state.targetctx = context.subtarget(enable_nrt=True)
        self._run(_adapted(_PASSES.define_untyped_pipeline(state)), _PASSES.define_typed_pipeline(state))
        state.targetctx = context
        self.signature = typing.signature(state.return_type, *state.args)
        return self

    @cached_property
    def lowered(self) -> Any:
        """The key under which Numba finds the code for a call."""
        state = self.state
        state.library = _CalleeLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        self._run(_PASSES.define_nopython_lowering_pipeline(state))
        state.library.symbol = state.cr.fndesc.llvm_func_name
        state.targetctx.insert_user_function(self, state.cr.fndesc, [state.library])
        return self


def _adapted(pipeline: Any) -> Any:
    """Numba inlines by typing and lowering a body again at every call. LLVM does the same job far more cheaply."""
    pipeline.add_pass_after(ExpandScalarBuiltins, InlineInlinables)
    pipeline.passes = [step for step in pipeline.passes if step[0] is not InlineInlinables]
    pipeline.finalize()
    return pipeline
