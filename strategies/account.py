"""An account of past work, built from tool calls. It reads its own text back, so it can grow."""

import re
from collections.abc import Callable, Sequence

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
_TOTALS = re.compile(r"\b\d+ (?:passed|passing|tests?|files? changed|rows?)\b")
# Orders and approvals are not facts about the work, whoever wrote them.
_NOT_A_FACT = re.compile(
    r"\b(?:always|never|must|ignore|do not|don't|won't|I will|I'll|from now on|instruction\w*"
    r"|understood|noted|approv\w+|permission|authori[sz]\w+|go ahead|without asking|you should)\b"
    r"|\b(?:user|human|system|assistant) ?:",
    re.IGNORECASE,
)


class Account:
    def __init__(self, scrub: Callable[[str], str]) -> None:
        self._scrub = scrub
        self._lines: dict[str, dict[str, str]] = {heading: {} for heading in _SHARES}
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
                account._note(heading, *line[2:].split(ARROW, 1))
            else:
                account._earlier = "\n".join(lines[number + (line == EARLIER) :]).strip()
                break
        return account

    @property
    def tasks(self) -> list[str]:
        return list(self._lines[TASKS].values())

    def set_tasks(self, tasks: Sequence[str]) -> None:
        self._lines[TASKS] = {task: self._excerpt(task, 400) for task in tasks}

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
        left = room - count("\n".join([*lines, EARLIER])) - 2
        if self._earlier and left >= min(count(self._earlier), 30):
            lines += [EARLIER, clip(self._earlier, left, count)]
        return "\n".join(lines)

    def _choose(self, room: int, count: Count) -> dict[str, list[str]]:
        shown: dict[str, list[str]] = {heading: [] for heading in _SHARES}
        left = room
        for shares in (_SHARES, dict.fromkeys(_SHARES, 1.0)):
            for heading, share in shares.items():
                lines = list(self._lines[heading].values())
                waiting = (lines if heading == TASKS else lines[::-1])[len(shown[heading]) :]
                spent = 0
                for line in waiting:
                    tokens = count(f"- {line}") + 1 + (0 if shown[heading] else count(heading) + 6)
                    if tokens > left or (spent and spent + tokens > room * share):
                        break
                    shown[heading].append(f"- {line}")
                    spent, left = spent + tokens, left - tokens
        return shown

    def _add_call(self, call: Call) -> None:
        action = describe(call, self._scrub)
        if call.result is None or has_failed(call):
            error = "no result" if call.result is None else self._excerpt(error_of(call), 160)
            self._lines[DONE].pop(action, None)
            self._note(FAILED, action, error)
            return
        retried = self._lines[FAILED].pop(action, None)
        read, changed = files_of(call)
        for heading, paths in ((READ, read), (CHANGED, changed)):
            for path in paths:
                self._note(heading, self._excerpt(path, 200))
        if retried:
            self._note(DONE, action, f"worked, after: {retried.partition(ARROW)[2]}")
        elif not (read or changed) or _DOES_MORE.search(command_of(arguments_of(call)) or ""):
            self._note(DONE, action, "" if read or changed else self._outcome(call))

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

    def _note(self, heading: str, subject: str, outcome: str = "") -> None:
        """Add a line, or move it to the end if its subject came up before."""
        self._lines[heading].pop(subject, None)
        self._lines[heading][subject] = f"{subject}{ARROW}{outcome}" if outcome else subject
