"""Run the pipeline, sync or async. It is a generator that yields the calls it wants made."""

import asyncio
import contextvars
import inspect
import threading
import time
from collections.abc import Awaitable, Callable, Generator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from compactor.errors import InvalidSettings, ModelFailed

T = TypeVar("T")
Q = TypeVar("Q")

_tasks: set[asyncio.Task[None]] = set()
"""An event loop holds its tasks only weakly."""


@dataclass(frozen=True, slots=True)
class Effect:
    """A call to the user's model or summarizer, which may be sync or async."""

    function: Callable[[Any], object]
    argument: Any


@dataclass(frozen=True, slots=True)
class Spawn:
    """Work that goes on after the caller has its result, with a timeout of its own."""

    work: "Work[None]"
    claim: Callable[[], bool]
    """Called just before it starts, which a cancelled caller never gets to. False calls it off."""
    release: Callable[[], None]
    """Called when it has ended, however that came about."""
    on_this_loop: bool
    """If the caller is async, run as a task on its loop, where its clients live."""


Work = Generator[Effect | Spawn, object, T]
"""Each yield gives back the function's answer, or raises `ModelFailed`."""


@dataclass(frozen=True, slots=True)
class _Done(Generic[T]):
    value: T


class _Deadline:
    def __init__(self, seconds: float | None) -> None:
        self._seconds = seconds
        self._start = time.monotonic()

    def left(self) -> float | None:
        if self._seconds is None:
            return None
        if (left := self._start + self._seconds - time.monotonic()) <= 0:
            raise TimeoutError
        return left

    def explain(self, error: Exception) -> Exception:
        if isinstance(error, ModelFailed | InvalidSettings):
            return error
        if isinstance(error, TimeoutError) and self._seconds and not str(error):
            return ModelFailed(f"it gave no answer within the timeout of {self._seconds:g} s")
        failure = ModelFailed(f"it raised {type(error).__name__}")
        failure.__cause__ = error  # its message may hold a key, which only the model layer knows
        return failure


class _OwnLoop:
    """One loop for the async models of sync callers, since connections die with their loop."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: tuple[asyncio.AbstractEventLoop, threading.Thread] | None = None

    def get(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if not (self._running and self._running[1].is_alive()):  # as it is not after a fork
                loop = asyncio.new_event_loop()
                thread = threading.Thread(target=loop.run_forever, name="compactor", daemon=True)
                thread.start()
                self._running = loop, thread
            return self._running[0]


_own_loop = _OwnLoop()


def run(work: Work[T], timeout: float | None) -> T:
    deadline = _Deadline(timeout)
    state = _advance(work, None, None)
    while not isinstance(state, _Done):
        answer, failure = None, None
        try:
            if isinstance(state, Spawn):
                _start(state, timeout, as_task=False)
            else:
                left = deadline.left()
                answer = _in_thread(_call_blocking, state, left).result(left)
        except Exception as error:
            failure = deadline.explain(error)
        state = _advance(work, answer, failure)
    return state.value


async def arun(work: Work[T], timeout: float | None) -> T:
    """Counting a long history takes a while, so it stays off the event loop."""
    deadline = _Deadline(timeout)
    state = await asyncio.to_thread(_advance, work, None, None)
    while not isinstance(state, _Done):
        answer, failure = None, None
        try:
            if isinstance(state, Spawn):
                _start(state, timeout, as_task=state.on_this_loop)
            else:
                async with asyncio.timeout(deadline.left()):
                    answer = await _call(state)
        except Exception as error:
            failure = deadline.explain(error)
        state = await asyncio.to_thread(_advance, work, answer, failure)
    return state.value


def relay(asking: Generator[Q, str, T], answer: Callable[[Q], Work[str]]) -> Work[T]:
    """Run code that yields questions. It gets each answer, or the `ModelFailed` in its place."""
    try:
        question = next(asking)
        while True:
            try:
                reply = yield from answer(question)
            except ModelFailed as failure:
                question = asking.throw(failure)
            else:
                question = asking.send(reply)
    except StopIteration as stop:
        result: T = stop.value
        return result


def settled(answer: object, timeout: float | None = None) -> object:
    """What a function of the user's answered, waited for if that function is async."""

    async def wait(pending: Awaitable[object]) -> object:
        return await asyncio.wait_for(pending, timeout)

    if not inspect.isawaitable(answer):
        return answer
    return asyncio.run_coroutine_threadsafe(wait(answer), _own_loop.get()).result()


async def asettled(answer: object) -> object:
    return await answer if inspect.isawaitable(answer) else answer


def is_async(function: object) -> bool:
    return any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))


def _advance(work: Work[T], answer: object, failure: Exception | None) -> Effect | Spawn | _Done[T]:
    try:
        return work.throw(failure) if failure else work.send(answer)
    except StopIteration as stop:
        return _Done(stop.value)


def _start(spawn: Spawn, timeout: float | None, *, as_task: bool) -> None:
    if not spawn.claim():
        return
    if as_task:
        task = asyncio.create_task(arun(spawn.work, timeout), name="compactor-background")
        _tasks.add(task)
        task.add_done_callback(_tasks.discard)
        task.add_done_callback(lambda _: spawn.release())
    else:
        _in_thread(run, spawn.work, timeout).add_done_callback(lambda _: spawn.release())


async def _call(effect: Effect) -> object:
    if is_async(effect.function):
        answer = effect.function(effect.argument)
    else:
        answer = await asyncio.wrap_future(_in_thread(effect.function, effect.argument))
    return await asettled(answer)


def _call_blocking(effect: Effect, timeout: float | None) -> object:
    return settled(effect.function(effect.argument), timeout)


def _in_thread(function: Callable[..., object], *arguments: object) -> Future[object]:
    """Not an executor: a call that never returns must not keep the program from exiting."""
    future: Future[object] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function(*arguments))
            except StopIteration:  # which asyncio refuses to pass on
                future.set_exception(RuntimeError("StopIteration"))
            except BaseException as error:
                future.set_exception(error)

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(work,), name="compactor-call", daemon=True).start()
    return future
