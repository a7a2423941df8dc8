"""From a command's inputs and outputs to finished files, for one input or many."""

import contextlib
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

import typer

import sspx
from sspx.apps.cli import batches
from sspx.apps.cli.batches import Task
from sspx.apps.cli.ledger import Ledger
from sspx.apps.cli.options import Batch
from sspx.apps.cli.outputs import Output, check_outputs, check_suffix, names_a_file, names_a_folder
from sspx.apps.cli.printing import MISTAKES, complain, explain, say, say_json, working
from sspx.files.atomic import discard_stale_drafts
from sspx.files.formats import IMAGE_SUFFIXES

Progress = Callable[[float], None]
# A job makes one task's outputs, and returns facts about them. "summary" is the one that people see.
Job = Callable[[Task, dict[str, Any], Progress | None], dict[str, Any]]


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
    paths = {role: output.path for role, output in outputs.items() if output.path}
    side_files = [value for value in settings.values() if isinstance(value, Path)]
    for path in side_files:
        path.stat()  # a missing mask is one mistake, not one per input
    if len(inputs) == 1 and not inputs[0].is_dir() and not (paths and all(map(names_a_folder, paths.values()))):
        (source,) = inputs
        source.stat()
        paths = paths or {next(iter(outputs)): source.with_name(source.stem + default_ending)}
        for role, path in paths.items():
            paths[role] = path / (source.stem + outputs[role].ending) if path.is_dir() else path
            check_suffix(paths[role], outputs[role].suffixes)
        check_outputs(paths.values(), [source, *side_files], force=batch.force)
        _run_plan(command, job, batches.Plan([Task(source, paths)], [], []), settings, batch, None)
        return

    if not paths or any(map(names_a_file, paths.values())):
        raise typer.BadParameter("many inputs need a folder for each output, as in -o results")
    ledger = Ledger(next(iter(paths.values())), command, settings)
    found = batches.gather(inputs, reads, recursive=batch.recursive, apart_from=ledger.lists)
    if not found:
        hint = "" if batch.recursive else "; --recursive enters subfolders"
        raise ValueError(f"{inputs[0]} holds no file that `sspx {command}` reads{hint}")
    tasks = batches.name_outputs(found, {role: (path, outputs[role].ending) for role, path in paths.items()})
    plan = batches.plan(tasks, force=batch.force, ledger=ledger, also_read=side_files)
    _run_plan(command, job, plan, settings, batch, ledger)


def cluster_client(address: str | None) -> AbstractContextManager[Any]:
    """A Dask client for the length of a ``with`` block, or None if there is no address."""
    return contextlib.nullcontext() if address is None else sspx.connect(address)


def _run_plan(
    command: str, job: Job, plan: batches.Plan, settings: dict[str, Any], batch: Batch, ledger: Ledger | None
) -> None:
    """Do the pending tasks and report on all. A single file has no ledger."""
    alone, failures = ledger is None, 0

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
        if ledger:
            ledger.begin((task.source, path) for task in plan.pending for path in task.outputs.values())
        discard_stale_drafts(path for task in plan.pending for path in task.outputs.values())
        here = None if client is None else Path.cwd()
        work = partial(_do, job, settings, progress if alone and client is None else None, here)
        outcomes = sspx.run_each(work, plan.pending, jobs=batch.jobs, client=client)
        for number, (task, facts, error) in enumerate(outcomes, 1):
            if ledger:
                ledger.end(task.outputs.values())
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
