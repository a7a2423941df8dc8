"""From a command's inputs and outputs to finished files, for one input or many."""

import contextlib
import errno
import os
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import typer

from sspx.apps.cli.options import Batch
from sspx.apps.cli.printing import MISTAKES, complain, explain, say, say_json, working
from sspx.experiments import batches
from sspx.experiments.batches import Task
from sspx.files.atomic import discard_stale_drafts
from sspx.files.formats import IMAGE_SUFFIXES

FIGURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf")

Progress = Callable[[float], None]
# A job makes one task's outputs, and returns facts about them. "summary" is the one that people see.
Job = Callable[[Task, dict[str, Any], Progress | None], dict[str, Any]]


class Output(NamedTuple):
    """An output option: what the user gave, how files in a folder end, and which suffixes it can write."""

    path: Path | None
    ending: str
    suffixes: Collection[str]


def run_files(
    command: str,
    job: Job,
    inputs: list[Path],
    outputs: Mapping[str, Output],
    settings: dict[str, Any],
    batch: Batch,
    *,
    default_ending: str,
    reads: Collection[str] = IMAGE_SUFFIXES,
) -> None:
    """Run a job on every input. With no output given, the first kind is written beside a single input."""
    chosen = {role: output for role, output in outputs.items() if output.path}
    paths = {role: output.path for role, output in chosen.items() if output.path}
    side_files = [value for value in settings.values() if isinstance(value, Path)]
    for path in side_files:
        path.stat()
    many = len(inputs) > 1 or inputs[0].is_dir()
    if many or (paths and all(map(_names_a_folder, paths.values()))):
        if not paths or (files := [path for path in paths.values() if _names_a_file(path)]):
            raise typer.BadParameter(
                f"many inputs need a folder{f', not {files[0]}' if paths else ''}", param_hint="-o"
            )
        targets = {role: (paths[role], output.ending) for role, output in chosen.items()}
        _run_many(command, job, inputs, targets, settings, batch, reads, side_files)
        return
    inputs[0].stat()
    paths = paths or {next(iter(outputs)): inputs[0].with_name(inputs[0].stem + default_ending)}
    for role, path in paths.items():
        paths[role] = path / (inputs[0].stem + outputs[role].ending) if path.is_dir() else path
        check_suffix(paths[role], outputs[role].suffixes)
    check_outputs(paths.values(), [inputs[0], *side_files], force=batch.force)
    _run_plan(command, job, batches.Plan([Task(inputs[0], paths)], [], []), settings, batch, alone=True)


def _names_a_folder(path: Path) -> bool:
    return path.is_dir() or not (path.suffix or path.exists())


def _names_a_file(path: Path) -> bool:
    return not path.is_dir() and (path.exists() or path.suffix.lower() in {*IMAGE_SUFFIXES, ".sspx", ".svg", ".json"})


def check_suffix(path: Path | None, suffixes: Collection[str]) -> None:
    """Refuse an output that could not be written, before any work is done."""
    if path and suffixes and path.suffix.lower() not in suffixes:
        raise ValueError(f"{path} must end in {' or '.join(suffixes)}")


def check_outputs(outputs: Iterable[Path | None], inputs: list[Path], *, force: bool) -> None:
    """Refuse outputs that are inputs, each other, unwritable or, without `force`, there already."""
    paths = [path for path in outputs if path]
    task = Task(inputs[0] if inputs else Path(), {str(number): path for number, path in enumerate(paths)})
    for _, reason in batches.plan([task], force=force, also_read=inputs).refused:
        raise ValueError(reason)
    for path in paths:
        if not (folder := path.resolve().parent).is_dir():
            raise ValueError(f"{path}: there is no folder {path.parent}")
        if not os.access(folder, os.W_OK):
            raise PermissionError(errno.EACCES, "its folder cannot be written to", str(path))


def cluster_client(address: str | None) -> AbstractContextManager[Any]:
    """A Dask client for the length of a ``with`` block, or None if there is no address."""
    from sspx.experiments.scheduling import connect

    return contextlib.nullcontext() if address is None else connect(address)


def _run_many(
    command: str,
    job: Job,
    inputs: list[Path],
    targets: dict[str, tuple[Path, str]],
    settings: dict[str, Any],
    batch: Batch,
    reads: Collection[str],
    side_files: list[Path],
) -> None:
    folders = [folder for folder, _ in targets.values()]
    ledger = batches.Ledger(folders[0], command, settings)
    found = batches.gather(inputs, reads, recursive=batch.recursive, apart_from=ledger.lists)
    if not found:
        hint = "" if batch.recursive else "; --recursive enters subfolders"
        raise ValueError(f"{inputs[0]} holds no file that `sspx {command}` reads{hint}")
    plan = batches.plan(batches.name_outputs(found, targets), force=batch.force, ledger=ledger, also_read=side_files)
    _run_plan(command, job, plan, settings, batch, alone=False, begin=partial(ledger.begin, plan.pending))


def _run_plan(
    command: str,
    job: Job,
    plan: batches.Plan,
    settings: dict[str, Any],
    batch: Batch,
    *,
    alone: bool,
    begin: Callable[[], None] = lambda: None,
) -> None:
    from sspx import run_each

    failures = 0

    def report(task: Task, status: str, **facts: Any) -> None:
        nonlocal failures
        failures += status == "failed"
        summary = facts.pop("summary", "")
        if status == "failed":
            complain(facts["error"])
        if batch.json:
            say_json(command, settings, input=task.source, outputs=task.outputs, status=status, **facts)
        elif alone and status == "done":
            say(f"{', '.join(map(str, task.outputs.values()))}: {summary} in {facts['seconds']:.2f} s")

    for task in plan.done:
        report(task, "skipped")
    for task, reason in plan.refused:
        report(task, "failed", error=reason)
    start = time.perf_counter()
    with cluster_client(batch.cluster) as client, working(command) as progress:
        begin()
        discard_stale_drafts(path for task in plan.pending for path in task.outputs.values())
        here = None if client is None else Path.cwd()
        work = partial(_do, job, settings, progress if alone and client is None else None, here)
        outcomes = run_each(work, plan.pending, jobs=batch.jobs, client=client)
        for number, (task, facts, error) in enumerate(outcomes, 1):
            if error is None:
                report(task, "done", **facts)
            elif alone and not isinstance(error, MISTAKES):
                raise error
            else:
                report(task, "failed", error=explain(error, task.source))
            progress(number / len(plan.pending))
    if not alone and not batch.json:
        made = len(plan.pending) + len(plan.refused) - failures
        say(f"{made} done in {time.perf_counter() - start:.1f} s, {len(plan.done)} done before, {failures} failed")
    if failures:
        raise typer.Exit(1)


def _do(job: Job, settings: dict[str, Any], progress: Progress | None, here: Path | None, task: Task) -> dict[str, Any]:
    """Run a job. `here` is the caller's folder, which a cluster's workers do not share."""
    if here is not None:
        task = Task(here / task.source, {role: here / path for role, path in task.outputs.items()})
        settings = {name: here / value if isinstance(value, Path) else value for name, value in settings.items()}
    start = time.perf_counter()
    for path in task.outputs.values():
        path.parent.mkdir(parents=True, exist_ok=True)
    return {**job(task, dict(settings), progress), "seconds": round(time.perf_counter() - start, 4)}
