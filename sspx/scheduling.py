"""One loop over many tasks, run in this thread, in a pool of threads or on a Dask cluster."""

import asyncio
import contextlib
import itertools
import pickle
import queue
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from sspx.errors import ArgumentError
from sspx.extras import require
from sspx.inputs.gate import as_count

Item = TypeVar("Item")

# Tasks handed out per thread. More would hide more latency, but each may hold a tile of pixels.
_TASKS_AHEAD = 2
_CONNECT_SECONDS = 5
_POLL_SECONDS = 1  # between counts of a cluster's threads, which come and go


class Outcome(NamedTuple, Generic[Item]):
    """What became of one item: its result, or the exception that it raised."""

    item: Item
    result: Any
    error: Exception | None


def connect_cluster(address: str) -> Any:
    """A ``dask.distributed.Client`` for the scheduler at an address, to be used in a ``with`` block.

    Where nothing answers, this raises ``ConnectionError`` within seconds. Needs the ``dask`` extra.

    Examples
    --------
    >>> with connect_cluster("tcp://127.0.0.1:8786") as client:  # doctest: +SKIP
    ...     outcomes = list(run_each(abs, [-1, 2], client=client))
    """
    distributed = require("distributed", "dask")

    async def knock() -> None:
        await (await distributed.comm.connect(address, timeout=_CONNECT_SECONDS)).close()

    try:
        asyncio.run(knock())  # a Client that fails to connect stalls the exit, and prints a traceback
    except (OSError, ValueError) as error:
        raise ConnectionError(f"no Dask scheduler answers at {address}: {error}") from None
    return distributed.Client(address, set_as_default=False, timeout=2 * _CONNECT_SECONDS)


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
        Run on its cluster instead. A task whose worker dies is run again, so it must be safe to repeat. An
        item or a result that cannot be pickled is that item's error. A cluster with no workers is waited for, with a
        warning, and the loss of its scheduler raises ``ConnectionError``.

    Examples
    --------
    >>> [(outcome.result, outcome.error) for outcome in run_each(lambda x: 1 / x, [2, 0])]
    [(0.5, None), (None, ZeroDivisionError('division by zero'))]
    """
    jobs = as_count(jobs, "jobs")
    if client is not None and jobs > 1:
        raise ArgumentError("jobs", f"must be 1 with `client`, because a cluster has its own threads, got {jobs}")
    if client is not None:
        yield from _on_cluster(function, iter(items), client)
    elif jobs > 1:
        yield from _in_threads(partial(_attempt, function), iter(items), jobs)
    else:
        yield from (Outcome(item, *_attempt(function, item)) for item in items)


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


def _on_cluster(function: Callable[[Item], Any], items: Iterator[Item], client: Any) -> Iterator[Outcome[Item]]:
    """Tasks and outcomes travel as bytes, because Dask answers a failure to pickle by closing a connection."""
    import cloudpickle
    from PIL import Image

    pending: dict[Any, Item] = {}
    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
    attempt = partial(_attempt_pickled, cloudpickle.dumps(function), Image.MAX_IMAGE_PIXELS)
    try:
        for threads in _thread_counts(client):
            while len(pending) < _TASKS_AHEAD * max(threads, 1) and (drawn := list(itertools.islice(items, 1))):
                task, error = _attempt(cloudpickle.dumps, drawn[0])
                if error:
                    yield Outcome(drawn[0], None, error)
                    continue
                with _needing_the_scheduler(client):
                    future = client.submit(partial(attempt, task), pure=False)
                pending[future] = drawn[0]
                future.add_done_callback(finished.put)
            if not pending:
                return
            try:
                future = finished.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            with _needing_the_scheduler(client):
                result, error = _collect(future)
            yield Outcome(pending.pop(future), result, error)
    finally:
        if pending and client.status == "running":
            with contextlib.suppress(OSError):
                client.cancel(list(pending))


def _thread_counts(client: Any) -> Iterator[int]:
    """The cluster's threads, as often as asked. A warning is given each time that they have been 0 for two polls."""
    empty_polls = 0
    while True:
        with _needing_the_scheduler(client):
            threads = sum(client.nthreads().values())
        empty_polls = 0 if threads else empty_polls + 1
        if empty_polls == 2:
            warnings.warn(f"the cluster at {client.scheduler.address} has no workers; waiting for one", stacklevel=2)
        next_poll = time.monotonic() + _POLL_SECONDS
        yield threads
        while time.monotonic() < next_poll:
            yield threads


@contextlib.contextmanager
def _needing_the_scheduler(client: Any) -> Iterator[None]:
    """Dask reports a lost scheduler by several kinds of exception, depending on the call that notices."""
    lost = ConnectionError("the connection to the Dask scheduler was lost")
    if client.status != "running":
        raise lost
    try:
        yield
    except Exception as error:
        if isinstance(error, OSError | CancelledError) or client.status != "running":
            raise lost from error
        raise


def _attempt_pickled(function: bytes, pixel_limit: int | None, item: bytes) -> tuple[bytes, str]:
    """On a worker: the pickled result and error, and the error as text in case the caller cannot unpickle it."""
    import cloudpickle
    from PIL import Image

    if Image.MAX_IMAGE_PIXELS and (pixel_limit is None or pixel_limit > Image.MAX_IMAGE_PIXELS):
        Image.MAX_IMAGE_PIXELS = pixel_limit  # a worker reads whatever its caller would
    result, error = _attempt(lambda task: cloudpickle.dumps((pickle.loads(function)(pickle.loads(task)), None)), item)
    if error is None:
        return result, ""
    return _attempt(cloudpickle.dumps, (None, error))[0] or b"", f"{type(error).__name__}: {error}"


def _collect(future: Any) -> tuple[Any, Exception | None]:
    from distributed import KilledWorker

    if future.status == "error":  # outside the task's own code, as when the worker lacks sspx
        error = future.exception()
        return None, MemoryError("it killed every worker that tried it") if isinstance(error, KilledWorker) else error
    pickled, error_text = future.result()
    outcome, error = _attempt(pickle.loads, pickled)
    return outcome or (None, RuntimeError(error_text) if error_text else error)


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
