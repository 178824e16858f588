"""An event's tool call, in the shape that the gate reads, and the code that approves it."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import NamedTuple

from compactor.hook.protocol import Event

_SHELLS = ("Bash", "PowerShell", "shell", "shell_command", "exec_command")
_IN_A_FOLDER = (*_SHELLS, "apply_patch", "Grep", "Glob")
# They do not change what a command does, and the agent words them anew on each try.
_ABOUT_A_COMMAND = "description justification timeout timeout_ms yield_time_ms max_output_tokens"
_MOST_APPROVALS = 20
_APPROVAL = re.compile(
    r"(?im)^[ \t]*(?:(?:yes|yeah|yep|ok|okay|sure|fine|go ahead|please|i)[,.:!]? ){0,3}"
    r"[`*\"']{0,2}approved?:? `?([\da-f]{8})\b[`*\"']{0,2}+(?!\?)\.?"
)


class ToolCall(NamedTuple):
    tool: str
    arguments: object
    cwd: str

    @classmethod
    def of(cls, event: Event) -> "ToolCall":
        tool, arguments = event.required("tool_name"), event.fields.get("tool_input")
        if isinstance(arguments, dict) and tool in _SHELLS:
            arguments = {k: v for k, v in arguments.items() if k not in _ABOUT_A_COMMAND.split()}
        return cls(tool, arguments, event.text("cwd"))

    def in_project(self, first_folder: str) -> "ToolCall":
        """After `cd vendor`, a call's paths start there, and a rule's `vendor/` still does not."""
        here = Path(self.cwd)
        above = (here, *here.parents) if here.is_absolute() else ()
        roots = (p for p in above if p == Path(first_folder) or os.path.lexists(p / ".git"))
        root = next(roots, here)
        if root == here or not isinstance(self.arguments, dict):
            return self
        if not self._starts_at_the_shell(self.arguments):
            return self._replace(cwd=str(root))
        workdir = here / str(self.arguments.get("workdir") or "")
        return ToolCall(self.tool, {**self.arguments, "workdir": str(workdir)}, str(root))

    def _starts_at_the_shell(self, arguments: dict[str, object]) -> bool:
        """To any other call, the name of the shell's folder would only lend words to object to."""
        if self.tool.startswith("mcp__"):  # a server does not follow the shell
            return False
        paths = [str(value) for name, value in arguments.items() if name.endswith("path")]
        return not all(map(os.path.isabs, paths)) if paths else self.tool in _IN_A_FOLDER

    @property
    def code(self) -> str:
        return hashlib.sha256(json.dumps(self, sort_keys=True).encode()).hexdigest()[:8]


def approvals_in(prompt: str) -> tuple[tuple[str, ...], str]:
    """The codes that a prompt approves, and the rest of it."""
    from compactor.formats.origin import split_by_origin

    own = "\n".join(text for origin, text in split_by_origin(prompt, "") if origin == "user")
    codes = tuple(code.lower() for code in _APPROVAL.findall(own)[:_MOST_APPROVALS])
    return codes, _APPROVAL.sub("", prompt) if codes else prompt
