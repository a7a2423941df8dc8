"""A digest of everything that Numba freezes into a kernel's machine code.

It is taken from the objects in memory and not from source files. A file may change after it was imported, and most
edits to a file do not concern its kernels.
"""

import hashlib
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.core.typing.templates import builtin_registry
from numba.extending import is_jitted

# These are known by name and version, and are not looked into.
_LIBRARIES = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names} - {"__main__"}


class Fingerprint:
    """The digest of a value and of all that it refers to: code, constants, callees, intrinsics and overloads."""

    def __init__(self, value: object) -> None:
        self.kernels: list[Any] = []  # those that were met on the way
        self._seen: set[tuple[Any, tuple[str, ...]]] = set()
        self.digest = hashlib.sha256("\0".join(self._describe(value, ())).encode()).hexdigest()

    def _describe(self, value: Any, names: tuple[str, ...]) -> Iterator[str]:
        """`names` are the attributes that the code in hand might take from a module or a class."""
        if isinstance(value, ModuleType | type | FunctionType):
            module = value.__name__ if isinstance(value, ModuleType) else value.__module__
            yield f"{module}.{getattr(value, '__qualname__', '')}"
            if str(module).partition(".")[0] in _LIBRARIES:
                return
            if isinstance(value, FunctionType):
                names = _names(value.__code__)
            if (value, names) in self._seen:
                return
            self._seen.add((value, names))
        parts = self._parts(value, names)
        if parts is None:
            yield repr(value)  # where that holds an address, the kernel is compiled in every process
            return
        yield f"{type(value).__name__} of {len(parts)}"
        for part in parts:
            yield from self._describe(part, names)

    def _parts(self, value: Any, names: tuple[str, ...]) -> list[Any] | None:
        """What a value is made of, or None if its repr says it all."""
        match value:
            case str() | bytes() | int() | float() | None:
                return None
            case tuple() | list():
                return [type(value), *value]
            case Mapping():
                return list(value.items())
            case set() | frozenset():
                return sorted(value, key=repr)
            case np.ndarray():
                return [value.dtype, value.shape, value.strides, hashlib.sha256(value.tobytes()).hexdigest()]
            case CodeType():
                return [value.co_code, value.co_exceptiontable, value.co_consts, value.co_names, value.co_varnames]
            case FunctionType():
                used = {name: value.__globals__[name] for name in names if name in value.__globals__}
                return [
                    value.__code__,
                    value.__defaults__,
                    value.__kwdefaults__,
                    value.__closure__,
                    used,
                    _overloads(value),
                ]
            case ModuleType():
                return [(name, getattr(value, name)) for name in names if hasattr(value, name)]
            case type():
                attributes = (*names, "_fields", "_field_defaults", "__members__")  # of named tuples and enumerations
                return [(name, getattr(value, name)) for name in attributes if hasattr(value, name)]
            case CellType():
                return [] if value == CellType() else [value.cell_contents]
            case property():
                return [value.fget]
            case partial():
                return [value.func, value.args, value.keywords]
            case types.BaseTuple():  # the name of such a type leaves out the names of its fields
                return [getattr(value, name, None) for name in ("instance_class", "types")]
            case _ if is_jitted(value):
                self.kernels.append(value)
                return [value.py_func, value.targetoptions, value.locals]
            case _ if hasattr(value, "__wrapped__"):  # an intrinsic
                return [value.__wrapped__]
        return None


def _names(code: CodeType) -> tuple[str, ...]:
    """The globals and attributes that code names, in its inner functions too."""
    inner = (name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant))
    return (*code.co_names, *inner)


def _overloads(function: FunctionType) -> list[Any]:
    """The implementations that ``numba.extending.overload`` has registered for a function."""
    templates = [template for key, kind in builtin_registry.globals if key is function for template in kind.templates]
    return [item for template in templates for item in vars(template).values() if isinstance(item, staticmethod)]
