"""Where a batch of independent jobs runs: in local processes, or on a Dask cluster."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager

from compactor.errors import InvalidSettings
from compactor.extras import needs_extra

_CONNECT_SECONDS = 10


@contextmanager
def open_executor(jobs: int | None = None, dask: str | None = None) -> Iterator[Executor]:
    """`jobs` local processes (one for each core by default), or the scheduler at `dask`."""
    if jobs is not None and dask is not None:
        raise InvalidSettings("jobs: a Dask cluster has its own workers, so give only one of them")
    if jobs is not None and jobs < 1:
        raise InvalidSettings("jobs: expected 1 or more")
    with ExitStack() as stack:
        if dask is None:
            # A forked child could inherit a lock that one of the caller's threads holds.
            pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"))
            stack.callback(pool.shutdown, cancel_futures=True)
            yield pool
            return
        with needs_extra("dask", "A Dask cluster"):
            from distributed import Client
        try:
            client = Client(dask, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InvalidSettings(f"dask: no scheduler answers at {dask}: {error}") from None
        # Jobs read files and call models, so equal arguments do not mean an equal result.
        yield stack.enter_context(client).get_executor(pure=False)
