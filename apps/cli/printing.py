"""What the command says. Results go to standard output; mistakes, progress and notices to standard error."""

import contextlib
import json
import math
import mmap
import multiprocessing
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import sspx

# What the library raises when the fault lies in a file, an option or the machine. Anything else is a bug.
MISTAKES = (ValueError, OSError, ModuleNotFoundError, MemoryError)

# The library names its arguments; the user typed options. Most differ only by their hyphens.
_OTHER_NAMES = {"--cluster": "client", "--force": "overwrite"}
_spellings: dict[str, str] = {}
_WIPE = "\r\x1b[2K"  # the terminal's codes that clear the present line


def spell_arguments_as(options: Iterable[str]) -> None:
    """From now on, let errors name these options of the running command in place of the library's arguments."""
    _spellings.clear()
    for option in options:
        if option.startswith("--"):
            _spellings[_OTHER_NAMES.get(option, option[2:].replace("-", "_"))] = option


def say(line: str) -> None:
    """Print a result."""
    print(_one_line(line), flush=True)


def complain(line: str) -> None:
    """Print a mistake or a notice."""
    wipe = _WIPE if multiprocessing.parent_process() and os.isatty(2) else ""  # a forked job cannot move the bar aside
    print(f"{wipe}sspx: {_one_line(sspx.Staging.with_final_names(line))}", file=sys.stderr, flush=True)


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda control: repr(control[0])[1:-1], text)


def explain(error: BaseException, source: Path | None = None) -> str:
    """An exception as one line that names the file or the option."""
    if isinstance(error, OSError) and error.filename:
        return sspx.Staging.with_final_names(f"{error.filename}: {error.strerror}")
    text = error.spelled(_spellings) if isinstance(error, sspx.ArgumentError) else str(error)
    if isinstance(error, MemoryError):
        text = f"out of memory: {text}".removesuffix(": ")
    elif not isinstance(error, MISTAKES):
        text = f"{type(error).__name__}: {text}"
    text = sspx.Staging.with_final_names(text)
    return text if source is None or str(source) in text else f"{source}: {text}"


def say_json(command: str, settings: Mapping[str, Any], **facts: Any) -> None:
    """Print one line for scripts."""
    record = {**facts, "command": command, "settings": settings, "version": sspx.__version__}
    print(json.dumps(_strict(record), default=os.fspath), flush=True)


def _strict(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become strings."""
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def restore_terminal() -> str:
    """The codes that wipe a progress bar and bring the cursor back, if there is a terminal."""
    return f"{_WIPE}\x1b[?25h" if os.isatty(2) else ""


@contextlib.contextmanager
def working(description: str) -> Iterator[Callable[[float], None]]:
    """`engine_in_use` and `progress_bar` together."""
    with engine_in_use(), progress_bar(description) as progress:
        yield progress


@contextlib.contextmanager
def engine_in_use() -> Iterator[None]:
    """Let images be as large as the engine takes, and say so once if kernels have to be compiled."""
    from numba.core import event
    from PIL import Image

    given = mmap.mmap(-1, 1)  # a flag that forked processes share

    class Notice(event.Listener):
        def on_start(self, _: event.Event) -> None:
            if not given[0]:
                given[0] = True
                complain("compiling for this machine; this happens once (`sspx warmup` does it all ahead)")

        def on_end(self, _: event.Event) -> None:
            pass

    Image.MAX_IMAGE_PIXELS = sspx.MAX_PIXELS  # Pillow's own limit is below the largest phone photographs
    with event.install_listener("numba:compile", Notice()):
        yield


@contextlib.contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float], None]]:
    """Give a function that moves a bar to a share of the work. Only a terminal shows it."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, soft_wrap=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(description, total=None)
        yield lambda share: bar.update(task, completed=share, total=1)
