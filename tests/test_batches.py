import os
import socket
import sys
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor

import pytest

from compactor import InvalidSettings, MissingExtra
from compactor.batches import open_executor, run_each


def test_local_jobs_run_in_another_process():
    with open_executor(jobs=1) as executor:
        assert executor.submit(os.getpid).result() != os.getpid()


@pytest.mark.parametrize("options", [{"jobs": 0}, {"jobs": 2, "dask": "tcp://127.0.0.1:1"}])
def test_bad_settings_are_refused(options):
    with pytest.raises(InvalidSettings, match="jobs"), open_executor(**options):
        pass


def test_dask_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(MissingExtra, match="`dask` extra"), open_executor(dask="tcp://127.0.0.1:1"):
        pass


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("compactor.batches._CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # and never listens
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(InvalidSettings, match="no scheduler"), open_executor(dask=address):
            pass


def test_an_error_is_the_outcome_of_its_item_alone():
    with ThreadPoolExecutor(2) as threads:
        outcomes = dict(run_each(int, ["1", "x", "3"], threads))
    assert isinstance(outcomes.pop("x"), ValueError)
    assert outcomes == {"1": 1, "3": 3}


def test_an_item_that_dask_blames_for_a_death_is_tried_alone():
    distributed = pytest.importorskip("distributed")

    class Blaming(Executor):
        def submit(self, function, item):
            future = Future()
            future.set_exception(distributed.KilledWorker("task", None, 3))
            return future

    assert list(run_each(abs, [-1], Blaming())) == [(-1, 1)]


def test_items_are_taken_only_as_there_is_room():
    items = iter(range(100_000))
    with ThreadPoolExecutor(1) as threads:
        next(run_each(abs, items, threads))
    assert next(items) < 10_000


@pytest.mark.parametrize("is_callers", [False, True])
def test_only_the_item_that_kills_a_worker_fails(is_callers):
    fatal = "__import__('os')._exit(1)"
    items = ["0", fatal, *map(str, range(1, 100))]
    with open_executor(jobs=1) as pool:
        outcomes = list(run_each(eval, items, pool if is_callers else None, jobs=1))
    assert [item for item, outcome in outcomes if isinstance(outcome, BrokenExecutor)] == [fatal]
    assert sorted(outcome for item, outcome in outcomes if item != fatal) == list(range(100))
