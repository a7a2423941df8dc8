"""Which tasks of a batch are still to do, which are done, and which would destroy something."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from sspx.apps.cli.batches.ledger import Ledger, Status
from sspx.apps.cli.batches.naming import Task, folded


class BatchPlan(NamedTuple):
    """The tasks to do, those done already, and those refused, each with its reason."""

    pending: list[Task]
    done: list[Task]
    refused: list[tuple[Task, str]]


def plan_batch(
    tasks: Sequence[Task], *, force: bool = False, ledger: Ledger | None = None, also_read: Iterable[Path] = ()
) -> BatchPlan:
    """Sort tasks so that no input is overwritten, no output is written twice, and nothing is replaced unasked.

    Parameters
    ----------
    force
        Redo everything, and replace existing outputs.
    also_read
        Further inputs to protect, such as a mask.
    """
    inputs = {_inode(path) for path in (*(task.source for task in tasks), *also_read)} - {None}
    taken: dict[str, Path] = {}
    plan = BatchPlan([], [], [])

    def objection(source: Path, output: Path, status: Status) -> str | None:
        if _inode(output) in inputs:
            return f"{output} is an input; choose another output"
        if (key := folded(output.resolve())) in taken:
            return f"{output} is already an output of {taken[key]}; choose another name"
        taken[key] = source
        if output.exists() and not force and status is Status.FOREIGN:
            return exists_already(output) if ledger else f"{output} exists; --force replaces it"
        return None

    for task in tasks:
        statuses = {
            output: ledger.status(task.source, output) if ledger and not force else Status.FOREIGN
            for output in task.outputs.values()
        }
        reasons = [objection(task.source, output, statuses[output]) for output in task.outputs.values()]
        if reason := next(filter(None, reasons), None):
            plan.refused.append((task, reason))
        else:
            (plan.done if set(statuses.values()) == {Status.DONE} else plan.pending).append(task)
    return plan


def exists_already(output: Path) -> str:
    """Why a batch leaves a file alone."""
    return f"{output} exists, from another input or other settings; --force replaces it"


def _inode(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
