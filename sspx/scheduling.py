"""One loop over many tasks, run in this thread, in a pool of threads or on a Dask cluster."""

import asyncio
import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from sspx.extras import require
from sspx.inputs.gate import as_count

Item = TypeVar("Item")

# Tasks handed out per thread. More would hide more latency, but each may hold a tile of pixels.
_TASKS_AHEAD = 2
_CONNECT_SECONDS = 5


class Outcome(NamedTuple, Generic[Item]):
    """What became of one item: its result, or the exception that it raised."""

    item: Item
    result: Any
    error: Exception | None


def connect_cluster(address: str) -> Any:
    """A ``dask.distributed.Client`` for the scheduler at an address, to be used in a ``with`` block."""
    distributed = require("distributed", "dask")

    async def knock() -> None:
        await (await distributed.comm.connect(address, timeout=_CONNECT_SECONDS)).close()

    try:
        asyncio.run(knock())  # a Client that fails to connect stalls the exit, and prints a traceback
    except (OSError, ValueError) as error:
        raise ConnectionError(f"no Dask scheduler answers at {address}: {error}") from None
    return distributed.Client(address, set_as_default=False)


def run_each(
    function: Callable[[Item], Any], items: Iterable[Item], *, jobs: int = 1, client: Any = None
) -> Iterator[Outcome[Item]]:
    """Call a function on every item, and yield each outcome as it is ready. One failure does not stop the rest.

    Items are drawn only a little ahead of the work, so they may be large and made on demand.

    Parameters
    ----------
    jobs
        Threads on this machine. sspx's kernels release the GIL.
    client : dask.distributed.Client
        Run on its cluster instead. A task whose worker dies is run again, so it must be safe to repeat.

    Examples
    --------
    >>> [(outcome.result, outcome.error) for outcome in run_each(lambda x: 1 / x, [2, 0])]
    [(0.5, None), (None, ZeroDivisionError('division by zero'))]
    """
    jobs = as_count(jobs, "jobs")
    if client is not None and jobs > 1:
        raise ValueError(f"a cluster brings its own threads, so jobs must be 1, got {jobs}")
    attempt = partial(_attempt, function)
    if client is not None:
        yield from _on_cluster(attempt, iter(items), client)
    elif jobs > 1:
        yield from _in_threads(attempt, iter(items), jobs)
    else:
        yield from (Outcome(item, *attempt(item)) for item in items)


def _attempt(function: Callable[[Item], Any], item: Item) -> tuple[Any, Exception | None]:
    try:
        return function(item), None
    except Exception as error:
        return None, error


def _in_threads(attempt: Callable[[Item], Any], items: Iterator[Item], jobs: int) -> Iterator[Outcome[Item]]:
    pending: dict[Future[Any], Item] = {}
    pool = ThreadPoolExecutor(jobs)
    try:
        while True:
            pending |= {pool.submit(attempt, i): i for i in itertools.islice(items, _TASKS_AHEAD * jobs - len(pending))}
            if not pending:
                return
            for future in wait(pending, return_when=FIRST_COMPLETED).done:
                yield Outcome(pending.pop(future), *future.result())
    finally:
        pool.shutdown(cancel_futures=True)


def _on_cluster(attempt: Callable[[Item], Any], items: Iterator[Item], client: Any) -> Iterator[Outcome[Item]]:
    from distributed import KilledWorker, as_completed

    pending: dict[Any, Item] = {}
    completions = as_completed(loop=client.loop)
    try:
        while True:
            threads = max(client.scheduler_info(n_workers=0)["total_threads"], 1)  # workers come and go
            for item in itertools.islice(items, max(_TASKS_AHEAD * threads - len(pending), 0)):
                future = client.submit(partial(attempt, item), pure=False)
                pending[future] = item
                completions.add(future)
            if not pending:
                return
            for future in completions.next_batch():
                try:
                    result, error = future.result()
                except KilledWorker:
                    result, error = None, MemoryError("it killed every worker that tried it")
                yield Outcome(pending.pop(future), result, error)
    finally:
        if pending and client.status == "running":
            client.cancel(list(pending))


def run_all(
    function: Callable[[Item], Any], items: Iterable[Item], *, jobs: int, client: Any, tick: Callable[[], object]
) -> list[Any]:
    """The results of `run_each` in the items' order. The first error is raised once no task is still writing."""
    results: dict[int, Any] = {}
    errors: list[Exception] = []
    numbered = itertools.takewhile(lambda _: not errors, enumerate(items))
    for (number, _), result, error in run_each(partial(_on_second, function), numbered, jobs=jobs, client=client):
        results[number] = result
        errors += [error] if error else []
        tick()
    if errors:
        raise errors[0]
    return [results[number] for number in range(len(results))]


def _on_second(function: Callable[[Item], Any], pair: tuple[int, Item]) -> Any:
    return function(pair[1])
