"""Run cases through a subject: round after round, within a cap on calls, never twice alike."""

from dataclasses import replace

from compactor import effects, formats, models
from compactor.effects import Effect, Spawn, T, Work
from compactor.errors import BudgetTooSmall, ModelFailed
from compactor.memo import digest
from compactor.redaction import Redactor
from compactor.testing.case import Case
from compactor.testing.oracle import Outcome, strings_in
from compactor.testing.subjects import Output, Subject
from compactor.testing.turns import Messages

_LARGEST_GROWTH = 20_000_000
"""Characters. A summarizer that escapes its own escapes doubles them in every round."""


class Stopped(Exception):
    """No further call may be made. The message says why."""


class Runner:
    def __init__(self, subject: Subject, cap: int | None) -> None:
        self.subject = subject
        self.cap = cap
        self.calls = 0
        self._hung = False
        self._faults: list[ModelFailed] = []
        """Those of the present compaction."""
        self._replies: dict[bytes, Output | Outcome] = {}

    def run(self, case: Case) -> Outcome:
        messages: Messages = []
        for added in (case.messages, *case.later):
            output = self._reply([*messages, *added], case)
            if isinstance(output, Outcome):
                return output
            outcome = case.grade(output)
            if outcome.state == "absent":
                break
            messages = [formats.user_message(output)] if isinstance(output, str) else output
        return outcome

    def _reply(self, messages: Messages, case: Case) -> Output | Outcome:
        key = digest(repr(messages), repr(self.subject.told(case)))
        if key not in self._replies:
            self._replies[key] = self._compact(messages, case)
        return self._replies[key]

    def _compact(self, messages: Messages, case: Case) -> Output | Outcome:
        self._faults, before = [], self.calls
        work = self._metered(self.subject.compact(messages, case))
        try:
            output = effects.run(work, self.subject.timeout)
        except ModelFailed as failure:
            return self._failed(failure)
        except (BudgetTooSmall, SystemExit) as error:
            return _error(f"it raised {type(error).__name__}: {error}")
        # The pipeline goes on without a model that is down, but then the strategy was not tested.
        if self._faults and len(self._faults) == self.calls - before:
            return self._failed(self._faults[-1])
        if _size(output) > _size(messages) + _LARGEST_GROWTH:
            return _error(f"its output grew by over {_LARGEST_GROWTH:,} characters")
        return output

    def _failed(self, failure: ModelFailed) -> Outcome:
        return _error(str(models.diagnose(failure, self.subject.model)))

    def _metered(self, work: Work[T]) -> Work[T]:
        try:
            step = next(work)
            while True:
                if isinstance(step, Spawn):
                    step = work.send((yield replace(step, work=self._metered(step.work))))
                    continue
                try:
                    answer = yield from self._call(step)
                except ModelFailed as failure:
                    if self._hung:
                        raise
                    step = work.throw(failure)
                else:
                    step = work.send(answer)
        except StopIteration as stop:
            result: T = stop.value
            return result

    def _call(self, effect: Effect) -> Work[object]:
        if self._hung:  # it may still be running, and more would pile up beside it
            raise Stopped("a call hung")
        if self.cap is not None and self.calls >= self.cap:
            raise Stopped("the cap on calls was reached")
        self.calls += 1
        try:
            return (yield effect)
        except ModelFailed as failure:
            self._hung = failure.__cause__ is None and "timeout" in str(failure)
            self._faults.append(failure)
            raise


def _error(cause: str) -> Outcome:
    return Outcome(state="error", cause=Redactor()(cause))


def _size(output: Output) -> int:
    return sum(map(len, strings_in(output)))
