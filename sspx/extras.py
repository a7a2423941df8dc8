"""Libraries that only some users need."""

import importlib
from typing import Any


def require(module: str, extra: str, *, purpose: str = "this") -> Any:
    """Import a module that comes with an extra, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f'{purpose} needs {module}; install it with: pip install "sspx[{extra}]"') from error
