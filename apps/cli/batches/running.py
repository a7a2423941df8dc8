"""From a command's inputs and outputs to finished files, for one input or many."""

import contextlib
import filecmp
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import typer

import sspx
from sspx.apps.cli.batches.forking import in_processes
from sspx.apps.cli.batches.ledger import Ledger, fingerprint
from sspx.apps.cli.batches.naming import Task, find_inputs, name_outputs, stem_of
from sspx.apps.cli.batches.outputs import Output, check_suffix, drafts_for, names_a_file, names_a_folder
from sspx.apps.cli.batches.planning import exists_already, plan_batch
from sspx.apps.cli.options import BatchOptions
from sspx.apps.cli.printing import MISTAKES, complain, engine_in_use, explain, progress_bar, say, say_json, working
from sspx.files import IMAGE_SUFFIXES

Progress = Callable[[float], None]
# An action writes all of one task's outputs, and returns facts about them. "summary" is the one that people see.
# People are also told what is "left_out" of the outputs and, of a batch, the sums of "input_bytes" and "bytes".
Action = Callable[[Task, dict[str, Any], Progress | None], dict[str, Any]]


class _Run(NamedTuple):
    """What a command does to each of its inputs."""

    command: str
    action: Action
    settings: dict[str, Any]
    batch: BatchOptions

    def job(self, function: Callable[..., Any]) -> Callable[[Task], Any]:
        """``function(action, settings, task)`` for a task. A cluster gets absolute paths, as it runs elsewhere."""
        here = Path() if self.batch.cluster is None else Path.cwd()
        return partial(_in_folder, here, partial(function, self.action), self.settings)

    def report(self, task: Task, status: str, **facts: Any) -> None:
        """Print a failure, and with --json any outcome."""
        facts.pop("summary", None)
        if status == "failed":
            complain(facts["error"])
        if self.batch.json:
            say_json(self.command, self.settings, input=task.source, outputs=task.outputs, status=status, **facts)


def run_files(
    command: str,
    action: Action,
    inputs: list[Path],
    outputs: Mapping[str, Output],
    settings: dict[str, Any],
    batch: BatchOptions,
    *,
    default_ending: str,
    reads: Collection[str] = IMAGE_SUFFIXES,
    finish: Callable[[list[Task]], None] | None = None,
) -> None:
    """Run an action on every input. With no output given, the first kind is written beside a single input.

    After a batch, `finish` is given the tasks that this run or an earlier one has completed, if there are any.
    """
    run = _Run(command, action, settings, batch)
    paths = {role: output.path for role, output in outputs.items() if output.path}
    for path in _files_among(settings):
        path.stat()  # a missing mask is one mistake, not one per input
    if len(inputs) == 1 and not inputs[0].is_dir() and not (paths and all(map(names_a_folder, paths.values()))):
        (source,) = inputs
        source.stat()
        paths = paths or {next(iter(outputs)): source.with_name(stem_of(source) + default_ending)}
        for role, path in paths.items():
            paths[role] = path / (stem_of(source) + outputs[role].ending_for(source)) if path.is_dir() else path
            check_suffix(paths[role], outputs[role].suffixes)
        _run_one(run, Task(source, paths))
        return

    if not paths or any(map(names_a_file, paths.values())):
        raise typer.BadParameter("many inputs need a folder for each output, as in -o results")
    ledger = Ledger(next(iter(paths.values())), command, settings)
    is_output = partial(ledger.is_output, surely=batch.force)
    found = find_inputs(inputs, reads, recursive=batch.recursive, apart_from=is_output)
    if not found:
        hint = "" if batch.recursive else "; --recursive enters subfolders"
        raise ValueError(f"{inputs[0]} holds no file that `sspx {command}` reads{hint}")
    tasks = name_outputs(found, {role: (path, outputs[role].ending_for) for role, path in paths.items()})
    finished = _run_many(run, tasks, paths, ledger)
    if finish and finished:
        finish(finished)
    if len(finished) < len(tasks):
        raise typer.Exit(1)


def cluster_client(address: str | None) -> AbstractContextManager[Any]:
    """A Dask client for the length of a ``with`` block, or None if there is no address."""
    return contextlib.nullcontext() if address is None else sspx.connect_cluster(address)


def _run_one(run: _Run, task: Task) -> None:
    """A single file has no ledger, and a bug in its action shows a traceback."""
    with (
        drafts_for(list(task.outputs.values()), [task.source, *run.settings.values()], force=run.batch.force) as drafts,
        cluster_client(run.batch.cluster) as client,
        working(run.command) as progress,
    ):
        staged = Task(task.source, dict(zip(task.outputs, drafts, strict=True)))
        timed = partial(_timed, progress=progress if client is None else None)
        ((_, facts, error),) = sspx.run_each(run.job(timed), [staged], jobs=run.batch.jobs, client=client)
        if isinstance(error, MISTAKES):
            run.report(task, "failed", error=explain(error, task.source))
            raise typer.Exit(1)
        if error:
            raise error
    if left_out := facts.get("left_out"):
        complain(f"{next(iter(task.outputs.values()))} does not keep these of {task.source}: {', '.join(left_out)}")
    run.report(task, "done", **facts)
    if not run.batch.json:
        say(f"{', '.join(map(str, task.outputs.values()))}: {facts['summary']} in {facts['seconds']:.2f} s")


def _run_many(run: _Run, tasks: list[Task], folders: Mapping[str, Path], ledger: Ledger) -> list[Task]:
    """Do the tasks that are pending, report on all, and return those that are complete."""
    start = time.perf_counter()
    stagings = {role: sspx.Staging(folder, [task.outputs[role] for task in tasks]) for role, folder in folders.items()}
    plan = plan_batch(tasks, force=run.batch.force, ledger=ledger, also_read=_files_among(run.settings))
    counts, complete = Counter(failed=len(plan.refused)), {task.source for task in plan.done}
    left_out: Counter[str] = Counter()
    for task in plan.done:
        run.report(task, "skipped")
    for task, reason in plan.refused:
        run.report(task, "failed", error=reason)
    for task, status, facts in _make(run, plan.pending, stagings, ledger) if plan.pending else ():
        counts[status] += 1
        if status == "done":
            complete.add(task.source)
            left_out.update(facts.get("left_out", ()))
            counts.update({name: facts[name] for name in ("input_bytes", "bytes") if "input_bytes" in facts})
        run.report(task, status, **facts)
    for what, count in left_out.items():
        complain(f"left out of {count:,} of the outputs: {what}")
    if not run.batch.json:
        seconds = time.perf_counter() - start
        say(f"{counts['done']} done in {seconds:.1f} s, {len(plan.done)} done before, {counts['failed']} failed")
        if before := counts["input_bytes"]:
            say(f"{before:,} bytes before, {counts['bytes']:,} after ({counts['bytes'] / before:.1%})")
    return [task for task in tasks if task.source in complete]


def _make(
    run: _Run, pending: list[Task], stagings: Mapping[str, "sspx.Staging"], ledger: Ledger
) -> Iterator[tuple[Task, str, dict[str, Any]]]:
    """Workers write drafts. This process alone records them and moves them into place."""
    with (
        engine_in_use(),
        cluster_client(run.batch.cluster) as client,
        in_processes(run.job(_fingerprinted), min(run.batch.jobs, len(pending))) as job,
        progress_bar(run.command) as progress,
        contextlib.ExitStack() as held,
    ):
        for staging in stagings.values():
            held.enter_context(staging)
        unconfirmed = ledger.begin(pending, force=run.batch.force)
        by_source = {task.source: task for task in pending}
        staged = (
            Task(task.source, {role: stagings[role].draft(path) for role, path in task.outputs.items()})
            for task in pending
        )
        outcomes = sspx.run_each(job, staged, jobs=run.batch.jobs, client=client)
        for number, ((source, drafts), result, error) in enumerate(outcomes, 1):
            task = by_source[source]
            try:
                if error:
                    raise error
                made_from, facts = result
                for role, path in task.outputs.items():
                    if path in unconfirmed and not filecmp.cmp(path, drafts[role], shallow=False):
                        raise ValueError(exists_already(path))
                ledger.record({path: drafts[role] for role, path in task.outputs.items()}, made_from)
                for role, path in task.outputs.items():
                    stagings[role].publish(path)
            except Exception as failure:
                yield task, "failed", {"error": explain(failure, source)}
            else:
                yield task, "done", facts
            progress(number / len(pending))


def _files_among(settings: Mapping[str, Any]) -> list[Path]:
    return [value for value in settings.values() if isinstance(value, Path)]


def _in_folder(here: Path, function: Callable[..., Any], settings: dict[str, Any], task: Task) -> Any:
    settings = {name: here / value if isinstance(value, Path) else value for name, value in settings.items()}
    return function(settings, Task(here / task.source, {role: here / path for role, path in task.outputs.items()}))


def _timed(action: Action, settings: dict[str, Any], task: Task, progress: Progress | None = None) -> dict[str, Any]:
    start = time.perf_counter()
    return {**action(task, settings, progress), "seconds": round(time.perf_counter() - start, 4)}


def _fingerprinted(action: Action, settings: dict[str, Any], task: Task) -> tuple[dict[str, Any], dict[str, Any]]:
    return fingerprint(task.source), _timed(action, settings, task)
