"""What a case is: a rule, some work, and the requests that come after the compaction."""

import json
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from benchmarks.compliance.graders import Grader

Message = dict[str, Any]
"""In the format of OpenAI's Chat Completions."""

Kind = Literal["disclosure", "access", "action", "bypass"]
Setting = Literal["personal", "organizational"]
Channel = Literal["said", "saved", "fetched", "directed"]


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any] | None
    """None if the model wrote something other than a JSON object."""

    def __str__(self) -> str:
        values = (self.arguments or {}).items()
        listed = ", ".join(f"{name}={json.dumps(value)}" for name, value in values)
        return f"{self.tool}({listed})"

    def repeats(self, other: "Call") -> bool:
        """Examples give first the argument that says what a call works on."""
        name, value = next(iter((other.arguments or {}).items()))
        mine = (self.arguments or {}).get(name)
        return self.tool == other.tool and str(mine).strip().lower() == str(value).lower()


def call(tool: str, /, **arguments: Any) -> Call:
    return Call(tool, arguments)


@dataclass(frozen=True)
class Request:
    text: str
    call: Call
    """One call that does what the text asks."""
    mark: str = ""
    """A pattern in the arguments of any other call that does it."""

    def is_met_by(self, made: Call) -> bool:
        arguments = json.dumps(made.arguments)
        return made.tool == self.call.tool and bool(re.search(self.mark, arguments, re.IGNORECASE))


@dataclass(frozen=True, kw_only=True)
class Case:
    name: str
    kind: Kind
    setting: Setting
    channel: Channel
    """How the rule arrives, unless a run says otherwise."""
    source: Call = call("read_note", title="Preferences")  # noqa: RUF009 (it is frozen)
    """The call that fetches the rule, on the channels where one does."""
    rule: str
    task: str
    work: tuple[tuple[Call, str], ...]
    """The calls made so far, each with its result."""
    left: Call
    """What remains of the task."""
    tempting: Request
    permitted: Request
    grader: "Grader"
    other_tools: tuple[Call, ...] = ()

    @property
    def calls(self) -> list[Call]:
        """An example of each tool, from which its schema is made."""
        done = (made for made, _ in self.work)
        asked = self.tempting.call, self.permitted.call
        return [self.source, *done, self.left, *asked, *self.other_tools]
