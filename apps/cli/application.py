"""The commands, gathered, and how a run ends: a result, one line about a mistake, or Ctrl-C."""

import gc
import io
import logging
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, Any

import typer

import sspx
from sspx import Staging  # now, because a signal handler cannot safely import
from sspx.apps.cli.commands import (
    annotate,
    closure,
    compress,
    decompress,
    demo,
    evaluate,
    saliency,
    superpixels,
    tiles,
    view,
)
from sspx.apps.cli.options import cores, expand_groups, with_default_saliency
from sspx.apps.cli.printing import MISTAKES, complain, explain, restore_terminal, spell_arguments_as

app = typer.Typer(
    add_completion=False, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)

_MOST_COMPILERS = 4  # processes on a first run; each takes about 200 MB
_PANELS: dict[str, list[Any]] = {
    "Getting started": [demo.demo, demo.warmup],
    "Superpixels": [superpixels.segment, superpixels.video, tiles.tiles, evaluate.evaluate],
    "Compression": [compress.compress, decompress.decompress, decompress.info, view.view, compress.compare],
    "Foreground": [closure.closure, annotate.annotate, saliency.saliency],
}
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel)(expand_groups(_command))


@app.callback(invoke_without_command=True)
def _overview(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Structure-sensitive superpixels, with an image codec, contour closure and saliency built on them.

    Start with `sspx demo`. An existing file is replaced only with --force.
    """
    if version or context.invoked_subcommand is None:
        typer.echo(f"sspx {sspx.__version__}" if version else context.get_help())
        raise typer.Exit
    command = context.command.get_command(context, context.invoked_subcommand)  # type: ignore[attr-defined]
    spell_arguments_as(option for parameter in command.params for option in parameter.opts)


def run(arguments: Sequence[str]) -> int:
    """Run a command line in this process, and return its exit status: 0, 1 for a failure, 2 for wrong usage.

    Examples
    --------
    >>> run(["--version"])  # doctest: +ELLIPSIS
    sspx ...
    0
    """
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: complain(f"warning: {message}")
            warnings.filterwarnings("ignore", "there is no figure")  # reported as a failure, with the file's name
            warnings.filterwarnings("ignore", module="PIL")  # about damage, or a size, that the readers judge too
            return app(with_default_saliency(arguments), prog_name="sspx", standalone_mode=False) or 0
    except typer.TyperException as error:
        complain(error.format_message())
        return error.exit_code
    except MISTAKES as error:
        complain(explain(error))
        return 1


def main() -> None:
    """The entry point: `run`, with the settings that only a whole process may make."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # file names need not be in the terminal's encoding
    # The matrices here are small: BLAS's threads would only spin on the cores that --jobs needs.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("SSPX_COMPILERS", str(min(cores(), _MOST_COMPILERS)))
    logging.disable()  # libraries log, with tracebacks, the same failures that are reported here in one line
    for name in (signal.SIGINT, signal.SIGTERM):
        signal.signal(name, _stop)
    status = run(sys.argv[1:])
    gc.freeze()  # collecting Numba's objects on the way out would take longer than segmenting a photograph
    sys.exit(status)


def _stop(number: int, _frame: object) -> None:
    """Leave at once. A KeyboardInterrupt would wait for other threads, and is lost if it lands inside the compiler."""
    Staging.discard_all()
    os.write(2, f"{restore_terminal()}sspx: interrupted; finished files are kept, and none is half written\n".encode())
    os._exit(128 + number)
