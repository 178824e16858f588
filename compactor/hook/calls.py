"""An event's tool call, in the shape that the gate reads, and the code that approves it."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import NamedTuple

from compactor.hook.protocol import Event

_SHELLS = ("Bash", "PowerShell", "shell", "shell_command", "exec_command")
# They do not change what a command does, and the agent words them anew on each try.
_ABOUT_A_COMMAND = "description justification timeout timeout_ms yield_time_ms max_output_tokens"
_MOST_APPROVALS = 20
_APPROVAL = re.compile(
    r"(?im)^[ \t]*(?:(?:yes|ok|okay|please|i)[,.]? )?[`\"']?approve ([\da-f]{8})\b[`\"']?(?!\?)\.?"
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
        elif isinstance(arguments, dict) and tool == "apply_patch":
            # Under the name `command`, a patch would be read as a shell script.
            arguments = {"patch" if k == "command" else k: v for k, v in arguments.items()}
        return cls(tool, arguments, event.text("cwd"))

    def in_project(self, first_folder: str) -> "ToolCall":
        """After `cd vendor`, a call's paths start there, and a rule's `vendor/` still does not."""
        here = Path(self.cwd)
        above = (here, *here.parents) if here.is_absolute() else ()
        roots = (p for p in above if p == Path(first_folder) or os.path.lexists(p / ".git"))
        root = next(roots, here)
        if root == here or not isinstance(self.arguments, dict):
            return self
        if self.tool.startswith("mcp__"):  # a server does not follow the shell
            return self._replace(cwd=str(root))
        workdir = here / str(self.arguments.get("workdir") or "")
        return ToolCall(self.tool, {**self.arguments, "workdir": str(workdir)}, str(root))

    @property
    def code(self) -> str:
        return hashlib.sha256(json.dumps(self, sort_keys=True).encode()).hexdigest()[:8]


def approvals_in(prompt: str) -> tuple[tuple[str, ...], str]:
    """The codes that a prompt approves, and the rest of it."""
    from compactor.formats.origin import split_by_origin

    own = "\n".join(text for origin, text in split_by_origin(prompt, "") if origin == "user")
    codes = tuple(code.lower() for code in _APPROVAL.findall(own)[:_MOST_APPROVALS])
    return codes, _APPROVAL.sub("", prompt) if codes else prompt
