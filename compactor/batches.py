"""Where a batch of independent jobs runs: in local processes, or on a Dask cluster."""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ProcessPoolExecutor,
    wait,
)
from contextlib import ExitStack, contextmanager
from multiprocessing.context import SpawnContext, SpawnProcess
from types import ModuleType
from typing import TypeVar

from compactor.errors import InvalidSettings
from compactor.extras import needs_extra

J = TypeVar("J")
R = TypeVar("R")

_CONNECT_SECONDS = 10
_LEAST_IN_FLIGHT = 32

_starting = threading.Lock()


@contextmanager
def open_executor(jobs: int | None = None, dask: str | None = None) -> Iterator[Executor]:
    """`jobs` local processes (one for each core by default), or the scheduler at `dask`."""
    if jobs is not None and dask is not None:
        raise InvalidSettings("jobs: a Dask cluster has its own workers, so give only one of them")
    check_jobs(jobs)
    if dask is None:
        # A forked child could inherit a lock that one of the caller's threads holds.
        with _pool(jobs, SpawnContext()) as pool:
            yield pool
        return
    with needs_extra("dask", "A Dask cluster"):
        from distributed import Client
    try:
        client = Client(dask, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InvalidSettings(f"dask: no scheduler answers at {dask}: {error}") from None
    with client:
        # Jobs read files and call models, so equal arguments do not mean an equal result.
        yield client.get_executor(pure=False)


def check_jobs(jobs: int | None) -> None:
    if jobs is not None and (not isinstance(jobs, int) or jobs < 1):
        raise InvalidSettings("jobs: expected 1 or more")


def run_each(
    function: Callable[[J], R],
    items: Iterable[J],
    executor: Executor | None = None,
    jobs: int | None = None,
) -> Iterator[tuple[J, R | BaseException]]:
    """Each item with its result or its error, as they finish. No item can stop the others.

    Items are taken only as there is room for them. With no executor, or once it has broken, they
    run in `jobs` local processes, which import `function` from its module.
    """
    waiting = iter(items)
    while True:
        suspects: list[J] = []
        with ExitStack() as stack:
            pool = executor or stack.enter_context(_pool(jobs, _Scriptless()))
            yield from _until_broken(function, waiting, pool, suspects)
        if not suspects:
            return
        yield from _one_by_one(function, deque(suspects))
        executor = None


def _until_broken(
    function: Callable[[J], R], items: Iterator[J], executor: Executor, unfinished: list[J]
) -> Iterator[tuple[J, R | BaseException]]:
    """A worker that dies takes other jobs with it, or the whole pool. They go to `unfinished`."""
    running: dict[Future[R], J] = {}
    room = max(_LEAST_IN_FLIGHT, 2 * (os.cpu_count() or 1))

    def collect(until: int) -> Iterator[tuple[J, R | BaseException]]:
        while len(running) > until:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                item, outcome = running.pop(future), _outcome(future)
                if _is_a_death(outcome):
                    unfinished.append(item)
                else:
                    yield item, outcome

    try:
        for item in items:
            try:
                running[executor.submit(function, item)] = item
            except BrokenExecutor:
                unfinished.append(item)
                break
            yield from collect(until=room - 1)
        yield from collect(until=0)
    finally:
        for future in running:
            future.cancel()


def _one_by_one(
    function: Callable[[J], R], items: deque[J]
) -> Iterator[tuple[J, R | BaseException]]:
    """Alone in a process, the item that kills it is known."""
    while items:
        with _pool(1, _Scriptless()) as pool:
            outcome: R | BaseException | None = None
            while items and not isinstance(outcome, BrokenExecutor):
                item = items.popleft()
                outcome = _outcome(pool.submit(function, item))
                yield item, outcome


def _is_a_death(outcome: object) -> bool:
    return isinstance(outcome, BrokenExecutor) or type(outcome).__name__ == "KilledWorker"  # Dask's


def _outcome(future: Future[R]) -> R | BaseException:
    return CancelledError() if future.cancelled() else future.exception() or future.result()


@contextmanager
def _pool(jobs: int | None, context: SpawnContext) -> Iterator[Executor]:
    # On Ctrl-C a worker just ends, and prints no traceback of its own.
    pool = ProcessPoolExecutor(jobs, context, signal.signal, (signal.SIGINT, signal.SIG_DFL))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


class _ScriptlessProcess(SpawnProcess):
    """A spawned child first runs its parent's script, which needs a `__main__` guard for that.
    This one is not shown the script."""

    def start(self) -> None:
        with _starting:
            script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
            try:
                super().start()
            finally:
                sys.modules["__main__"] = script


class _Scriptless(SpawnContext):
    Process = _ScriptlessProcess
