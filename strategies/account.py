"""An account of past work, built from tool calls. It reads its own text back, so it can grow."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from compactor.calls import arguments_of, command_of, error_of, files_of, has_failed, output_of
from compactor.markup import NOT_RUN
from compactor.naming import ARROW, describe, excerpt, written_call
from compactor.strategies.tasks import is_task_call
from compactor.text import GAP, Count, clip
from compactor.transcript import Call, Step

TASKS = "Open items of the task list:"
FAILED = "Failed:"
CHANGED = "Files changed:"
DONE = "Done:"
READ = "Files read:"
REPLIES = "The assistant reported:"
EARLIER = "From an earlier summary:"

# In order of need, each with the share of the room that it gets before the next has a turn.
_SHARES = {TASKS: 1.0, FAILED: 0.3, CHANGED: 0.2, DONE: 0.25, READ: 0.1, REPLIES: 0.15}
_OMITTED = re.compile(r"\((\d+) more\)")
_DOES_MORE = re.compile(r"[|;&>]|\bsed -i")
# A digit first, and only then the word boundary, so that `re` can skip ahead.
_TOTALS = re.compile(r"\d(?<!\w\d)\d* (?:passed|passing|tests?|files? changed|rows?)\b")
# Orders and approvals are not facts about the work, whoever wrote them.
_NOT_A_FACT = re.compile(
    r"\b(?:always|never|must|ignore|do not|don't|won't|I will|I'll|from now on|instruction\w*"
    r"|understood|noted|approv\w+|permission|authori[sz]\w+|go ahead|without asking|you should)\b"
    r"|\b(?:user|human|system|assistant) ?:",
    re.IGNORECASE,
)


class _Line(NamedTuple):
    subject: str
    outcome: Callable[[], str] = str
    """It is worked out only for the few lines that there is room for."""

    def __str__(self) -> str:
        outcome = self.outcome()
        return f"{self.subject}{ARROW}{outcome}" if outcome else self.subject


class Account:
    def __init__(self, scrub: Callable[[str], str]) -> None:
        self._scrub = scrub
        self._lines: dict[str, dict[str, _Line]] = {heading: {} for heading in _SHARES}
        self._omitted = dict.fromkeys(_SHARES, 0)
        self._earlier = ""

    @classmethod
    def read(cls, text: str, scrub: Callable[[str], str]) -> "Account":
        """From what `write` gave. Anything else is carried along as an earlier summary."""
        account = cls(scrub)
        heading, lines = "", text.split("\n")
        for number, line in enumerate(lines):
            if line in _SHARES:
                heading = line
            elif heading and (omitted := _OMITTED.fullmatch(line)):
                account._omitted[heading] = int(omitted[1][:9])
            elif heading and line.startswith("- "):
                subject, _, outcome = line[2:].partition(ARROW)
                account._note(heading, subject, partial(str, outcome))
            else:
                account._earlier = "\n".join(lines[number + (line == EARLIER) :]).strip()
                break
        return account

    @property
    def tasks(self) -> list[str]:
        return list(map(str, self._lines[TASKS].values()))

    def set_tasks(self, tasks: Sequence[str]) -> None:
        self._lines[TASKS] = {task: _Line(self._excerpt(task, 400)) for task in tasks}

    def add(self, steps: Sequence[Step]) -> None:
        for step, following in zip(steps, [*steps[1:], None], strict=False):
            if summary := step.said_by("summary"):
                self._earlier = self._scrub(summary)
            written = written_call(step, following)
            for call in [written] if written and written.result else step.calls:
                if (
                    call.name != "think"
                    and call.result != NOT_RUN
                    and (not is_task_call(call) or has_failed(call))
                ):
                    self._add_call(call)
            reply = "" if step.calls else step.said_by("assistant").strip()
            if reply and (following is None or following.is_request):
                gist = self._excerpt(reply.partition("\n\n")[0], 200)
                if len(gist) > 15 and not _NOT_A_FACT.search(gist):
                    self._note(REPLIES, gist)

    def write(self, room: int, count: Count) -> str:
        """As much as fits in `room` tokens, the newest of each section first."""
        earlier_share = min(count(self._earlier), room // 3)
        shown = self._choose(room - earlier_share, count)
        lines = []
        for heading, chosen in shown.items():
            if chosen:
                omitted = self._omitted[heading] + len(self._lines[heading]) - len(chosen)
                lines += [heading, *(chosen if heading == TASKS else reversed(chosen))]
                lines += [f"({omitted} more)"] if omitted else []
        if self._earlier:
            left = room - count("\n".join([*lines, EARLIER])) - 2
            if left >= min(count(self._earlier), 30):
                lines += [EARLIER, clip(self._earlier, left, count)]
        return "\n".join(lines)

    def _choose(self, room: int, count: Count) -> dict[str, list[str]]:
        shown: dict[str, list[str]] = {heading: [] for heading in _SHARES}
        left = room
        for shares in (_SHARES, dict.fromkeys(_SHARES, 1.0)):
            for heading, share in shares.items():
                lines = self._lines[heading].values()
                in_order = lines if heading == TASKS else reversed(lines)
                spent = 0
                for line in map(str, islice(in_order, len(shown[heading]), None)):
                    tokens = count(f"- {line}") + 1 + (0 if shown[heading] else count(heading) + 6)
                    if tokens > left or (spent and spent + tokens > room * share):
                        break
                    shown[heading].append(f"- {line}")
                    spent, left = spent + tokens, left - tokens
        return shown

    def _add_call(self, call: Call) -> None:
        action = describe(call, self._scrub)
        if call.result is None or has_failed(call):
            self._lines[DONE].pop(action, None)
            self._note(FAILED, action, partial(self._error, call))
            return
        retried = self._lines[FAILED].pop(action, None)
        read, changed = files_of(call)
        for heading, paths in ((READ, read), (CHANGED, changed)):
            for path in paths:
                self._note(heading, self._excerpt(path, 200))
        if retried:
            self._note(DONE, action, lambda: f"worked, after: {retried.outcome()}")
        elif not (read or changed):
            self._note(DONE, action, partial(self._outcome, call))
        elif _DOES_MORE.search(command_of(arguments_of(call)) or ""):
            self._note(DONE, action)

    def _error(self, call: Call) -> str:
        return "no result" if call.result is None else self._excerpt(error_of(call), 160)

    def _outcome(self, call: Call) -> str:
        """A short result whole; of a long one, its line of totals if it has one."""
        output = output_of(call).strip()
        if len(output) > 160:
            totals = [line for line in output[-600:].split("\n") if _TOTALS.search(line)]
            outcome = self._excerpt(totals[-1].strip("= "), 80) if totals else ""
        else:
            outcome = self._excerpt(output, 160)
        return "" if _NOT_A_FACT.search(outcome) or GAP.match(output) else outcome

    def _excerpt(self, text: str, limit: int) -> str:
        return excerpt(text, limit, self._scrub)

    def _note(self, heading: str, subject: str, outcome: Callable[[], str] = str) -> None:
        """Add a line, or move it to the end if its subject came up before."""
        self._lines[heading].pop(subject, None)
        self._lines[heading][subject] = _Line(subject, outcome)
