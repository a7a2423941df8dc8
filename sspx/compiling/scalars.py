"""``min``, ``max`` and ``int`` as a few instructions in place.

Numba compiles a function of its own for each of them and each set of types, which takes a tenth of a first run.
"""

import operator
from typing import Any

from numba import types
from numba.core import ir, ir_utils
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.cpython.builtins import do_minmax
from numba.extending import intrinsic


def _extreme(beats: Any) -> Any:
    @intrinsic
    def extreme(typer: Any, first: Any, second: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return do_minmax(context, builder, signature.args, values, beats)

        result = typer.unify_types(first, second)
        return None if result is None else (result(first, second), emit)

    return extreme


@intrinsic
def _to_integer(_: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.cast(builder, values[0], number, signature.return_type)

    if isinstance(number, types.Integer | types.Float | types.Boolean):
        return (number if isinstance(number, types.Integer) else types.intp)(number), emit
    return None


_REPLACEMENTS = (min, 2, _extreme(operator.lt)), (max, 2, _extreme(operator.gt)), (int, 1, _to_integer)


@register_pass(mutates_CFG=False, analysis_only=False)
class ExpandScalarBuiltins(FunctionPass):
    """Point each plain call of these functions at its replacement."""

    _name = "sspx_expand_scalar_builtins"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        """Rewrite one kernel, before its types are inferred."""
        for call in (call for block in state.func_ir.blocks.values() for call in block.find_exprs("call")):
            callee = ir_utils.guard(ir_utils.get_definition, state.func_ir, call.func) if call.func.is_temp else None
            if isinstance(callee, ir.Global) and not (call.kws or call.vararg):
                for builtin, n_arguments, replacement in _REPLACEMENTS:
                    if callee.value is builtin and len(call.args) == n_arguments:
                        callee.value = replacement
        return True
